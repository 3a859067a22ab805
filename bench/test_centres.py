"""k-medoids, leader, fuzzy c-means and bisecting k-means, and how often the right k is found."""

import subprocess
import sys
import warnings
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics

import gpuclust as gc
from bench import datasets
from bench.conftest import OURS
from tests.cluster.samples import separated_blobs

MEDOID_CASES = {
    "blobs 20k × 16, k=10": (lambda: datasets.blobs(20_000, 16, 10, 2.0)[0], 10, "kmedoids"),
    "blobs 20k × 16, k=100": (lambda: datasets.blobs(20_000, 16, 100, 2.0)[0], 100, "kmedoids"),
    "noise 20k × 16, k=30": (lambda: datasets.noise(20_000, 16), 30, "kmedoids"),
    "noise 2k × 4, k=10": (lambda: datasets.noise(2000, 4), 10, None),
    "Fashion-MNIST 5k, k=10": (lambda: datasets.fashion_mnist()[:5000], 10, 2),
}
BISECTING_CASES = {
    "blobs 1M × 8, k=100": (lambda: datasets.blobs(1_000_000, 8, 100, 2.0)[0], 100),
    "blobs 200k × 64, k=256": (lambda: datasets.blobs(200_000, 64, 256, 4.0)[0], 256),
    "noise 100k × 16, k=16": (lambda: datasets.noise(100_000, 16), 16),
    "Fashion-MNIST, k=100": (datasets.fashion_mnist, 100),
}
FUZZY_ITERATIONS = 20
_standards = {}  # the peer's cost in each case
# getrusage would include the parent's peak, which a child inherits when it is forked.
_MEMORY_SCRIPT = """
import re, sys, time, numpy as np
X = np.load(sys.argv[1])
{setup}
start = time.perf_counter()
{call}
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(int(peak) * 1024, time.perf_counter() - start)
"""
_OUR_MEDOIDS = "from gpuclust import KMedoids", "KMedoids({k}, random_state=0).fit(X)"
_THEIR_MEDOIDS = (
    "import kmedoids; from sklearn.metrics import pairwise_distances",
    "kmedoids.fasterpam(pairwise_distances(X).T, {k}, random_state=0)",
)


def _medoids(module, X, k):
    if module is gc:
        return gc.KMedoids(k, random_state=0).fit(X).medoid_indices_
    return module.fasterpam(metrics.pairwise_distances(X).T, k, random_state=0).medoids


def _cost(X, medoids):
    return cdist(X, X[medoids]).min(axis=1).sum()


@pytest.mark.parametrize("tool", ["kmedoids", OURS])
@pytest.mark.parametrize("case", MEDOID_CASES)
def test_kmedoids(race, case, tool):
    load, k, target = MEDOID_CASES[case]
    X = load()

    def judge(medoids):
        if tool != OURS:
            _standards[case] = _cost(X, medoids)
        elif case not in _standards:
            _standards[case] = _cost(X, _medoids(pytest.importorskip("kmedoids"), X, k))
        ratio = _cost(X, medoids) / _standards[case]
        assert ratio < 1.005
        return f"cost {ratio:.4f} of FasterPAM's"

    race(f"KMedoids: {case}", tool, tool, lambda m: lambda: _medoids(m, X, k), judge, target=target)


def _peak_and_seconds(folder, X, k, code):
    np.save(folder / "X.npy", X)
    script = _MEMORY_SCRIPT.format(setup=code[0], call=code[1].format(k=k))
    return map(
        float, subprocess.check_output([sys.executable, "-c", script, folder / "X.npy"]).split()
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_kmedoids_memory(report, tmp_path):
    pytest.importorskip("kmedoids")
    X = datasets.blobs(20_000, 16, 10, 2.0)[0]
    (ours, _), (theirs, _) = (
        _peak_and_seconds(tmp_path, X, 10, code) for code in (_OUR_MEDOIDS, _THEIR_MEDOIDS)
    )
    report(
        f"KMedoids on 20k × 16 peaks at {ours / 1e6:,.0f} MB for the whole process, and kmedoids "
        f"at {theirs / 1e6:,.0f} MB; the target is a quarter."
    )
    assert ours < theirs / 4


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_million_rows(report, tmp_path):
    X, sizes = datasets.blobs(1_000_000, 16, 100, 2.0)[0], (250_000, 500_000, 1_000_000)
    peaks, seconds = zip(
        *(_peak_and_seconds(tmp_path, X[:n], 100, _OUR_MEDOIDS) for n in sizes), strict=True
    )
    report(
        f"KMedoids with k=100 on 1M × 16 takes {seconds[-1]:.1f} s. On 250k, 500k and 1M rows the "
        f"whole process peaks at {', '.join(f'{peak / 1e6:,.0f}' for peak in peaks)} MB."
    )
    assert peaks[-1] < 3 * X.nbytes + 500e6


@pytest.mark.parametrize("tool", [OURS, "leader-clustering"])
@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_leader(race, order, tool):
    X, blob = datasets.blobs(10_000, 16, 100)
    X = X if order == "shuffled" else X[np.argsort(blob, kind="stable")]

    def count(module):
        if tool == OURS:
            return gc.Leader(11.0).fit(X).n_clusters_
        return module.create_clusters(X, 11.0)[0]

    def judge(n_leaders):
        assert n_leaders == 100
        return "100 leaders"

    work, module = f"Leader: {order} blobs 10k × 16", tool.replace("-", "_")
    race(
        work,
        tool,
        module,
        lambda m: lambda: count(m),
        judge,
        target="leader" if order == "shuffled" else None,
    )


@cache
def _fuzzy_standard(shape, k, m):
    """Return the rows, the first centres and memberships, and the centres due at the end."""
    X = datasets.blobs(*shape, k, 2.0)[0].astype(np.float64)
    start = centres = X[:k] + 0.01

    def shares(centres):
        pulls = cdist(centres, X) ** (-2 / (m - 1))
        return pulls / pulls.sum(axis=0)

    for _ in range(FUZZY_ITERATIONS):
        weights = shares(centres) ** m
        centres = weights @ X / weights.sum(axis=1, keepdims=True)
    return X, start, shares(start), centres


@pytest.mark.parametrize("tool", [OURS, "scikit-fuzzy"])
@pytest.mark.parametrize(
    ("shape", "k", "m"),
    [
        ((100_000, 16), 10, 2),
        ((100_000, 16), 10, 1.7),
        ((300_000, 3), 5, 2),
        ((20_000, 128), 40, 2),
    ],
    ids=str,
)
def test_fuzzy(race, shape, k, m, tool):
    X, start, shares, due = _fuzzy_standard(shape, k, m)

    def fit(module):
        if tool != OURS:
            return module.cmeans(X.T, k, m, 0, FUZZY_ITERATIONS, init=shares)[0]
        model = gc.FuzzyCMeans(k, m=m, init=start, max_iter=FUZZY_ITERATIONS, tol=0)
        with warnings.catch_warnings(action="ignore"):  # this start may put two centres in a blob
            return model.fit(X).cluster_centers_

    def judge(centres):
        assert abs(centres - due).max() < 1e-8
        return "centres within 1e-8 of the formula's"

    size = f"{shape[0] // 1000}k × {shape[1]}, c={k}, m={m}"
    work, target = (
        f"FuzzyCMeans, {FUZZY_ITERATIONS} iterations: {size}",
        "fuzzy" if k == 10 else None,
    )
    race(
        work,
        tool,
        tool.replace("scikit-", "sk"),
        lambda mod: lambda: fit(mod),
        judge,
        target=target,
    )


@pytest.mark.parametrize("tool", ["scikit-learn", OURS])
@pytest.mark.parametrize("case", BISECTING_CASES)
def test_bisecting(race, case, tool):
    load, k = BISECTING_CASES[case]
    X, module = load(), OURS if tool == OURS else "sklearn.cluster"

    def judge(model):
        if tool != OURS:
            _standards["bisecting", case] = model.inertia_
        elif ("bisecting", case) not in _standards:
            _standards["bisecting", case] = prepare(cluster)().inertia_
        ratio = model.inertia_ / _standards["bisecting", case]
        assert ratio < 1.02  # two seeds of either tool differ by as much
        return f"inertia {ratio:.3f} of scikit-learn's"

    def prepare(module):
        return lambda: module.BisectingKMeans(k, random_state=0).fit(X)

    race(f"BisectingKMeans: {case}", tool, module, prepare, judge, target=2)


COUNTERS = {
    "XMeans": lambda X, seed: gc.XMeans(random_state=seed).fit(X).n_clusters_,
    "select_k": lambda X, seed: gc.select_k(gc.KMeans(random_state=seed), X).n_clusters,
}


@pytest.mark.parametrize("method", COUNTERS)
def test_counting_blobs(report, method):
    hits = [
        sum(COUNTERS[method](separated_blobs(k, d, seed)[0], seed) == k for seed in range(10))
        for k in (1, 2, 5, 20, 50)
        for d in (2, 8, 64)
    ]
    report(
        f"{method}, with defaults, counts 1, 2, 5, 20 and 50 blobs at least 8 deviations apart, in "
        f"2, 8 and 64 dimensions, rightly in {sum(hits)} of {10 * len(hits)} runs. The worst case "
        f"has {min(hits)} of 10 seeds right; the target is 9."
    )
    assert min(hits) >= 9
