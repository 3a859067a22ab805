import numpy as np
import pytest

from gpuclust.report import sample_rows
from tests.report.runs import Given, run_of


def test_a_small_table_is_taken_whole():
    labels = np.array([3, -1, 0, 3, 3])
    assert sample_rows(labels, 4, seed=0).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("n_clusters", "n_features", "most"), [(5, 8, 11_000), (200_000, 8, 19_000), (5, 10**5, 1200)]
)
def test_the_sample_is_bounded(n_clusters, n_features, most):
    labels = np.random.default_rng(0).integers(n_clusters, size=600_000, dtype=np.int32)
    rows = sample_rows(labels, n_features, seed=1)
    assert most / 2 < len(rows) < most
    assert (np.diff(rows) > 0).all()
    assert rows[-1] > 590_000
    assert np.array_equal(rows, sample_rows(labels, n_features, seed=1))


def test_small_clusters_get_more_rows_which_weigh_less():
    labels = np.repeat(np.int32([0, -1, 2]), [500_000, 30, 1000])
    run = run_of(Given(labels), np.zeros((len(labels), 1)))
    assert np.bincount(run.codes)[0] == 30
    assert np.bincount(run.codes)[2] > 70
    assert np.bincount(run.codes, run.weights) == pytest.approx([30, 500_000, 1000], rel=0.25)
    assert (run.codes[run.uniform] != 1).mean() < 0.005
