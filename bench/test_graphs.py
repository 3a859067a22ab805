"""Neighbours and proximity graphs beside quitefastmst, libpysal, nglpy and SciPy."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from bench import datasets
from bench.conftest import OURS

COUNT = 7
CHECKED_ROWS = 20


def _rows(name, n, d):
    X = datasets.noise(n, d) if name == "noise" else datasets.blobs(n, d, 60)[0]
    return X.astype(np.float64)


def _cases(*cases):
    """Each case is (data, n, d, ..., target)."""
    ids = ["-".join(map(str, case[:-1])) for case in cases]
    return pytest.mark.parametrize("case", cases, ids=ids)


@pytest.mark.parametrize("tool", [OURS, "quitefastmst"])
@_cases(
    ("noise", 1_000_000, 3, "nearest-narrow"), ("noise", 1_000_000, 2, 2), ("blobs", 200_000, 5, 1)
)
def test_nearest(race, case, tool):
    (name, n, d, target), X = case, _rows(*case[:3])

    def prepare(module):
        if tool == OURS:
            return lambda: module.nearest(X, n_neighbors=COUNT)[1]
        return lambda: module.knn_euclid(X, COUNT)[1]

    def judge(found):
        table = cdist(X[:CHECKED_ROWS], X)
        due = np.partition(table, range(COUNT + 1))[:, 1 : COUNT + 1]
        wrong = (np.take_along_axis(table, found[:CHECKED_ROWS], 1) != due).any(axis=1).sum()
        assert tool != OURS or wrong == 0
        return f"{wrong} of {CHECKED_ROWS} checked rows wrong"

    race(f"{COUNT} nearest: {name} {n:,} × {d}", tool, tool, prepare, judge, target=target)


@pytest.mark.parametrize("tool", [OURS, "quitefastmst"])
@_cases(
    ("noise", 1_000_000, 2, "mst-narrow"),
    ("noise", 1_000_000, 3, 2),
    ("noise", 50_000, 32, "mst-wide"),
    ("blobs", 200_000, 3, 1),
    ("blobs", 20_000, 32, "mst-wide"),
)
def test_spanning_tree(race, case, tool):
    (name, n, d, target), X = case, _rows(*case[:3])

    def prepare(module):
        if tool == OURS:
            return lambda: module.proximity_graph(X, "mst").edges
        return lambda: module.mst_euclid(X)[1]

    def judge(edges):
        matrix = sparse.coo_array((np.ones(n - 1), edges.T.astype(np.int32)), (n, n))
        assert sparse.csgraph.connected_components(matrix, directed=False)[0] == 1
        return f"total length {np.linalg.norm(np.subtract(*X[edges.T]), axis=1).sum():.6f}"

    race(f"Spanning tree: {name} {n:,} × {d}", tool, tool, prepare, judge, target=target)


def _libpysal(module, X, kind):
    method = {"gabriel": "gabriel", "rng": "relative_neighborhood"}[kind]
    return module.Graph.build_triangulation(X, method).sparse


def _nglpy(module, X, kind):
    graph = module.EmptyRegionGraph(beta={"gabriel": 1, "rng": 2}[kind])
    graph.build(X)
    return graph


# A tool's module, how it builds a graph, and how a row's neighbours are read from that.
REGIONS = {
    OURS: (
        "gpuclust",
        lambda gc, X, kind: gc.proximity_graph(X, kind).edges,
        lambda edges, i: edges[(edges == i).any(axis=1)].ravel(),
    ),
    "libpysal": ("libpysal.graph", _libpysal, lambda matrix, i: matrix[[i]].nonzero()[1]),
    "nglpy": ("nglpy", _nglpy, lambda graph, i: graph.neighbors(i)),
}


@cache
def _true_neighbours(name, n, d, kind, i):
    """Let each row in turn, nearest first, block those candidates that are left."""
    X = _rows(name, n, d)
    own = ((X - X[i]) ** 2).sum(axis=1)
    left = np.arange(n)
    for blockers in np.split(np.argsort(own), [16, *range(256, n, 4096)]):
        a, b = own[blockers, None], cdist(X[blockers], X[left], "sqeuclidean")
        inside = a + b if kind == "gabriel" else np.maximum(a, b)
        left = left[~(inside < own[left] * (1 - 1e-12)).any(axis=0)]
    return set(left.tolist())


@pytest.mark.parametrize("tool", [OURS, "peer"])
@_cases(
    ("noise", 100_000, 2, "gabriel", "libpysal", "gabriel-narrow"),
    ("noise", 1000, 8, "gabriel", "nglpy", "gabriel-wide"),
    ("noise", 4000, 2, "rng", "libpysal", "rng"),
    ("blobs", 20_000, 2, "gabriel", "libpysal", 4),
    ("blobs", 1000, 16, "rng", "nglpy", 100),
)
def test_empty_regions(race, case, tool):
    (name, n, d, kind, peer, target), X = case, _rows(*case[:3])
    tool = OURS if tool == OURS else peer
    module, build, read = REGIONS[tool]

    def judge(graph):
        rows = range(CHECKED_ROWS)
        wrong = sum({i, *read(graph, i)} != _true_neighbours(*case[:4], i) for i in rows)
        assert tool != OURS or wrong == 0
        return f"{wrong} of {CHECKED_ROWS} checked rows wrong"

    work = f"{'Gabriel graph' if kind == 'gabriel' else 'RNG'}: {name} {n:,} × {d}"
    race(work, tool, module, lambda m: lambda: build(m, X, kind), judge, target=target)


_GABRIEL = """
import re, time, gpuclust as gc
from bench import datasets
X = datasets.noise(50_000, 8).astype(float)
gc.proximity_graph(X[:9000], "gabriel", backend="numpy")
start = time.perf_counter()
edges = gc.proximity_graph(X, "gabriel", backend="numpy").edges
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(len(edges), time.perf_counter() - start, peak)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_of_a_large_gabriel_graph(report):
    count, seconds, peak = map(
        float, subprocess.check_output([sys.executable, "-c", _GABRIEL]).split()
    )
    report(
        f"The Gabriel graph of noise 50,000 × 8 has {count:,.0f} edges. It takes {seconds:.1f} s, "
        f"and its whole process peaks at {1024 * peak / 1e9:.2f} GB (target: under 2 GB)."
    )
    assert 1024 * peak < 2e9
