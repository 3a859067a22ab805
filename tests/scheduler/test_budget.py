"""A job that cannot fit is refused at once, with its size and a way out."""

import numpy as np
import pytest

from gpuclust import CLEVER, metrics, nearest, pairwise_distances

MILLION = np.arange(1e6)[:, None]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: pairwise_distances(MILLION), r"8,000,000,000,000 bytes.*Use nearest\(\)"),
        (lambda: nearest(MILLION, n_neighbors=500_000), "8,000,000,000,000 bytes.*fewer"),
        (lambda: nearest(MILLION, metric=lambda a, b: 0), "8,000,000,000,000 bytes.*by name"),
        (lambda: metrics.purity(*[np.arange(10**6)] * 2), "8,000,000,000,000 bytes.*class label"),
    ],
)
def test_too_large_for_the_host(job, message):
    with pytest.raises(MemoryError, match=message):
        job()


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (CLEVER(), (40_000, 60)),
        (CLEVER(metric="precomputed"), (1500,) * 2),
    ],
)
def test_too_large_for_the_card(machine, model, shape):
    machine.free_bytes = 10**7
    with pytest.raises(MemoryError, match=r"needs [\d,]+ bytes.* of GPU memory is free\. \w"):
        model.set_params(backend="cuda").fit(np.zeros(shape), np.arange(shape[0]) % 2)
    assert machine.launches == 0


def test_blocks_shrink_to_fit_the_card(machine):
    X = MILLION[:600]
    machine.free_bytes = 100_000
    assert np.array_equal(pairwise_distances(X, X[:50], backend="cuda"), abs(X - X[:50].T))
    assert machine.launches_by_kernel["pairwise"] > 1
