import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust import mean_center, median_center, medoid, point_to_set, set_to_set
from gpuclust.backends.cpu.backend import CpuBackend
from tests import reference
from tests.samples import METRICS, column, hard_rows, metric_params

REDUCTIONS = {"min": np.min, "max": np.max, "average": np.mean}
X, Y = (hard_rows("normal", n, 5, seed=n).round(1) + 0.05 * np.eye(1, 5) for n in (37, 70))


def _scores(table):
    others = table[~np.eye(len(table), dtype=bool)].reshape(len(table), -1)
    return {medoid: table.sum(axis=1), median_center: np.median(others, axis=1)}


@pytest.fixture(params=METRICS)
def measure(request):
    return {"metric": request.param, **metric_params(request.param, 5)}


def _check_extremes_and_averages(backend, **measure):
    table = reference.distances(X, Y, **measure)
    for kind, reduce in REDUCTIONS.items():
        found = point_to_set(X, Y, kind, backend=backend, **measure)
        assert_allclose(found, reduce(table, axis=1), rtol=1e-11)
        assert set_to_set(X, Y, kind, backend=backend, **measure) == pytest.approx(reduce(table))


def test_extremes_and_averages_in_every_metric(measure):
    _check_extremes_and_averages("numpy", **measure)


def test_extremes_and_averages_on_every_backend(backend):
    _check_extremes_and_averages(backend, metric="euclidean")


@pytest.mark.parametrize("rows", [X, Y], ids=["odd", "even"])
def test_members_that_represent_in_every_metric(measure, rows):
    best = np.max if measure["metric"] == "dot" else np.min
    for function, scores in _scores(reference.distances(rows, rows, **measure)).items():
        assert scores[function(rows, **measure)] == pytest.approx(best(scores), rel=1e-12)


def test_the_three_representatives_differ(backend):
    rows = column([0, 1, 2, 3, 4, 30, 50, 70])
    assert mean_center(rows, backend=backend).tolist() == [20]
    assert (medoid(rows, backend=backend), median_center(rows, backend=backend)) == (3, 2)
    for kind, due in {"mean_center": 80, "medoid": 97, "median_center": 98}.items():
        assert point_to_set([[100.0]], rows, kind, backend=backend).tolist() == [due]
        assert set_to_set(2 * rows, rows, kind, backend=backend) == 100 - due


def test_ties_go_to_the_lowest_row_and_one_row_is_its_own_centre():
    for function in (medoid, median_center):
        assert function(column([9, 3, 3, 3])) == 1
        assert function([[5.0, 1.0]]) == 0


def test_a_mean_does_not_round(backend):
    rows = column([2.0**40, 1, -(2.0**40), 2**-20], np.float32)
    assert mean_center(rows, backend=backend).tolist() == [(1 + 2**-20) / 4]
    assert mean_center(np.full((1000, 1), 1e6 + 0.1), backend=backend).tolist() == [1e6 + 0.1]


def test_a_matrix_or_a_function_gives_what_the_name_does():
    table, within = (reference.distances(rows, Y, "manhattan") for rows in (X, Y))
    for kind in REDUCTIONS:
        named = point_to_set(X, Y, kind, "manhattan")
        assert_array_equal(point_to_set(table, kind=kind, metric="precomputed"), named)
        assert_allclose(point_to_set(X, Y, kind, lambda a, b: abs(a - b).sum()), named)
    for function in (medoid, median_center):
        assert function(within, "precomputed") == function(Y, "manhattan")


def test_blocks_change_nothing(monkeypatch):
    members = hard_rows("offset", 1100, 5)

    def results():
        kinds = (*REDUCTIONS, "mean_center", "medoid", "median_center")
        return [point_to_set(X, members, kind) for kind in kinds]

    whole = results()
    assert_allclose(whole[1], reference.distances(X, members).max(axis=1), rtol=0)
    monkeypatch.setattr(CpuBackend, "block_rows", lambda *_: 11)
    assert_array_equal(results(), whole)


def test_results_stay_on_the_device(cupy):
    found = point_to_set(cupy.asarray(X), cupy.asarray(Y), "mean_center", backend="cuda")
    assert isinstance(found, cupy.ndarray)
    assert_array_equal(found.get(), point_to_set(X, Y, "mean_center"))


@pytest.mark.parametrize("kind", ["max", "average", "median_center"])
def test_no_table_of_all_pairs(kind):
    rows = hard_rows("normal", 6000, 2)
    set_to_set(rows[:9], rows[:9], kind)
    tracemalloc.start()
    point_to_set(rows, rows, kind)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(rows) ** 2 / 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y, "mean"), "kind must be one of"),
        ((X,), "Give the set as Y"),
        ((X, Y, "min", "precomputed"), "only the matrix"),
        ((abs(X), None, "medoid", "precomputed"), "needs the set's rows"),
        ((X, Y[:, :2]), "has 5 columns"),
        ((X, Y[:0]), "0 sample"),
        ((X, np.r_[Y[:1], -Y[:1]], "mean_center", "cosine"), "the mean_center of Y is zero"),
    ],
)
def test_refusals(arguments, message):
    for function in (point_to_set, set_to_set):
        with pytest.raises(ValueError, match=message):
            function(*arguments)
