"""Supervised density of two classes, beside exact sums of Gaussians in scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench import datasets
from bench.conftest import OURS

BANDWIDTH = 1.5
CHECKED_ROWS = 100


def _by_matrices(pairwise, X, z):
    parts = np.array_split(X, max(len(X) ** 2 // 2**21, 1))
    return np.concatenate([pairwise.rbf_kernel(part, X, 0.5 / BANDWIDTH**2) @ z for part in parts])


def _by_trees(neighbors, X, z):
    scale = (2 * np.pi * BANDWIDTH**2) ** (X.shape[1] / 2)
    trees = {sign: neighbors.KDTree(X[z == sign]) for sign in (-1, 1)}
    return scale * sum(sign * tree.kernel_density(X, BANDWIDTH) for sign, tree in trees.items())


TOOLS = {
    OURS: ("gpuclust", lambda gc, X, z: gc.SupervisedDensity(BANDWIDTH).fit(X, z).density(X)),
    "scikit-learn rbf_kernel": ("sklearn.metrics.pairwise", _by_matrices),
    "scikit-learn KDTree": ("sklearn.neighbors", _by_trees),
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("shape", [(10_000, 2), (5_000, 16), (3_000, 128)], ids=str)
def test_density(race, shape, tool):
    (X, blob), (module, run) = datasets.blobs(*shape, 10), TOOLS[tool]
    X, z = X.astype(np.float64), 2 * (blob % 2) - 1

    def judge(found):
        bells = np.exp(-cdist(X[:CHECKED_ROWS], X, "sqeuclidean") / (2 * BANDWIDTH**2))
        error = np.max(abs(found[:CHECKED_ROWS] - bells @ z) / bells.sum(axis=1))
        assert tool != OURS or error < 1e-13
        return f"relative error {error:.0e}"

    work = f"Density at its own rows: blobs {shape[0]:,} × {shape[1]}"
    race(work, tool, module, lambda m: lambda: run(m, X, z), judge)
