"""Nearest neighbours beside faiss, scikit-learn and cuML."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench import datasets
from bench.conftest import OURS

COUNT = 7
CHECKED_ROWS = 500
TARGETS = {(50_000, 32): "nearest-wide", (10_000, 256): 2}


def _like_scikit_learn(module, X):
    model = module.NearestNeighbors(n_neighbors=COUNT + 1, algorithm="brute").fit(X)
    return model.kneighbors(X)[1][:, 1:]


TOOLS = {
    OURS: ("gpuclust", lambda gc, X: gc.nearest(X, n_neighbors=COUNT)[1]),
    "faiss": ("faiss", lambda faiss, X: faiss.knn(X, X, COUNT + 1)[1][:, 1:]),
    "scikit-learn": ("sklearn.neighbors", _like_scikit_learn),
    "scikit-learn-intelex": ("sklearnex.neighbors", _like_scikit_learn),
    "cuML": ("cuml.neighbors", _like_scikit_learn),
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("shape", TARGETS, ids=str)
def test_nearest(race, shape, tool):
    X, (module, search) = datasets.noise(*shape), TOOLS[tool]

    def judge(found):
        right = np.argsort(cdist(X[:CHECKED_ROWS], X), kind="stable")[:, 1 : COUNT + 1]
        wrong = int((found[:CHECKED_ROWS] != right).any(axis=1).sum())
        assert tool != OURS or wrong == 0
        return f"{wrong} of {CHECKED_ROWS} checked rows wrong"

    work = f"{COUNT} nearest: noise {shape[0]:,} × {shape[1]}"
    race(work, tool, module, lambda m: lambda: search(m, X), judge, target=TARGETS[shape])
