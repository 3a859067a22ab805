"""Each tool's k-means and nearest neighbours on rows that are on the card, and judges for them.

The calls follow the sources of cuML 26.10 and FlashLib 0.4.
"""

import importlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.races import OURS

MODULES = {OURS: "gpuclust", "cuML": "cuml", "FlashLib": "flashlib"}
_JUDGED_CELLS = 2**25  # of a distance matrix on the host


class Fit(NamedTuple):
    n_iter: int
    labelling: Callable  # returns the centres and the labels that the tool gives by them


def _our_kmeans(X, init, n_iter):
    from gpuclust import KMeans

    model = KMeans(len(init), init=init.get(), max_iter=n_iter, tol=0, backend="cuda").fit(X)
    return Fit(model.n_iter_, lambda: (model.cluster_centers_, model.labels_))


def _cuml_kmeans(X, init, n_iter):
    """cuML refuses a tolerance of zero."""
    model = importlib.import_module("cuml.cluster").KMeans(
        n_clusters=len(init),
        init=init.copy(),
        n_init=1,
        max_iter=n_iter,
        tol=float(np.finfo(np.float32).tiny),
        output_type="cupy",
    )
    model.fit(X)
    return Fit(int(model.n_iter_), lambda: (model.cluster_centers_, model.predict(X)))


def _flashlib_kmeans(X, init, n_iter):
    """FlashLib overwrites its starting centres, and its labels are those of its last but one."""
    import torch
    from flashlib import flash_kmeans

    def run(centres, count):
        rows, start = torch.from_dlpack(X), centres.clone()
        return flash_kmeans(rows, len(init), max_iters=count, tol=0.0, init_centroids=start)

    _, centres, done = run(torch.from_dlpack(init), n_iter)
    return Fit(done, lambda: (centres, run(centres, 1)[0]))


def _our_nearest(X, count):
    from gpuclust import nearest

    return nearest(X, X, count, backend="cuda")[1]


def _cuml_nearest(X, count):
    search = importlib.import_module("cuml.neighbors").NearestNeighbors(
        n_neighbors=count, algorithm="brute", output_type="cupy"
    )
    return search.fit(X).kneighbors(X)[1]


def _flashlib_nearest(X, count):
    import torch
    from flashlib import flash_knn

    rows = torch.from_dlpack(X)
    return flash_knn(rows, rows, count)[1]


KMEANS = {OURS: _our_kmeans, "cuML": _cuml_kmeans, "FlashLib": _flashlib_kmeans}
NEAREST = {OURS: _our_nearest, "cuML": _cuml_nearest, "FlashLib": _flashlib_nearest}


def wrong_share(rows, targets, found):
    """Return the share of `found` (n, count) that are farther than a row's count-th nearest.

    Products in float64 name the nearest, and direct differences decide. Ties count as right.
    """
    origin, count = targets.mean(axis=0, dtype=np.float64), found.shape[1]
    centred, wrong = targets - origin, 0
    halves, step = (centred**2).sum(axis=1) / 2, max(1, _JUDGED_CELLS // len(targets))
    for start in range(0, len(rows), step):
        part = rows[start : start + step].astype(np.float64)
        due = np.argpartition(halves - (part - origin) @ centred.T, count - 1)[:, :count]
        chosen = (due, found[start : start + step])
        least, theirs = (((part[:, None] - targets[each]) ** 2).sum(axis=2) for each in chosen)
        wrong += np.count_nonzero(theirs > least.max(axis=1, keepdims=True))
    return wrong / found.size
