"""Thousands of clusters and exact neighbours on wide real data, beside SuperKMeans and faiss.

The engine was tuned on the glosses (bench/embeddings.py) and on Fashion-MNIST's pixels, and not on
the e5 phrases.
`NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma` limits gpuclust alone to AVX2.
"""

import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import gpuclust as gc
from bench import datasets, embeddings, gpu_peers, kmeans_peers
from bench.races import OURS
from gpuclust.runtime.byte_dots import HAS_VNNI

SETS = {
    "glosses": lambda: embeddings.load("glosses"),
    "Fashion-MNIST": datasets.fashion_mnist,
    "e5 phrases": lambda: embeddings.load("e5 phrases"),
}
ITERATIONS, NEIGHBOURS = 20, 15
_SAMPLED_ROWS = 4096  # of a search, for the peers: every row costs them the same
INSTRUCTIONS = "VNNI" if HAS_VNNI else "AVX2"
each_set = pytest.mark.parametrize("name", SETS, ids=lambda name: f"{name}-{INSTRUCTIONS}")
each_k = pytest.mark.parametrize("k", [100, 1000, 4000])


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def title(name, X):
    return f"{name}, {len(X):,} × {X.shape[1]}, {INSTRUCTIONS}"


@cache
def superkmeans(name, k):
    """Return its seconds and mean cost, or None if it is absent."""
    X = SETS[name]()
    with TemporaryDirectory() as folder:
        np.save(rows := Path(folder, "rows.npy"), X)
        found = kmeans_peers.run("SuperKMeans", rows, k, ITERATIONS)
    return found and (found.seconds, np.mean(gc.nearest(X, found.centres)[0] ** 2))


def race_kmeans(note_time, work, name, model, target):
    X = SETS[name]()
    gc.KMeans(100, max_iter=3, random_state=0).fit(X[:20_000])  # loads the compiled code
    _, seconds = timed(lambda: model.fit(X))
    step = len(X) // 2000
    assert (
        gpu_peers.wrong_share(X[::step], model.cluster_centers_, model.labels_[::step, None]) == 0
    )
    work = f"KMeans, {work}: {title(name, X)}, k={model.n_clusters:,}"
    quality = f"cost {model.inertia_ / len(X):.5g} after {model.n_iter_}"
    note_time(work, OURS, seconds, quality, target)
    peer = superkmeans(name, model.n_clusters)
    note_time(work, "SuperKMeans", peer and peer[0], f"cost {peer[1]:.5g}" if peer else "absent")


@each_k
@each_set
def test_iterations(note_time, name, k):
    X = SETS[name]()
    start = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
    model = gc.KMeans(k, init=start, max_iter=ITERATIONS, tol=0)
    race_kmeans(note_time, f"{ITERATIONS} iterations", name, model, "embeddings-iterations")


@each_k
@each_set
def test_default_fit(note_time, name, k):
    race_kmeans(note_time, "default fit", name, gc.KMeans(k, random_state=0), "embeddings-fit")


@each_set
def test_nearest(note_time, name):
    X, faiss = SETS[name](), pytest.importorskip("faiss")
    work = f"{NEIGHBOURS} nearest: {title(name, X)}"
    gc.nearest(X[:8000], n_neighbors=NEIGHBOURS)
    (_, found), seconds = timed(lambda: gc.nearest(X, X, NEIGHBOURS))
    assert gpu_peers.wrong_share(X[::500], X, found[::500]) == 0
    note_time(work, OURS, seconds, f"0 of {len(X[::500])} checked rows wrong", "embeddings-nearest")
    some, out = X[:_SAMPLED_ROWS], np.ones((_SAMPLED_ROWS // 4, len(X)), np.float32)
    peers = {
        "faiss": lambda: faiss.knn(some, X, NEIGHBOURS),
        "NumPy's product": lambda: [np.matmul(part, X.T, out=out) for part in np.split(some, 4)],
    }
    for tool, call in peers.items():
        seconds = min(timed(call)[1] for _ in range(2)) * len(X) / len(some)
        note_time(work, tool, seconds, f"scaled up from {len(some):,} rows")
