"""STAXAC beside quitefastmst's spanning tree alone, its growth, and subclass discovery."""

import time
import timeit

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import gpuclust as gc
from bench import datasets
from bench.conftest import OURS


def _noisy(n, n_classes=5):
    """Return 20 blobs in two dimensions, and classes of which a tenth are wrong."""
    (X, blob), rng = datasets.blobs(n, 2, 20, 0.5), np.random.default_rng(0)
    shift = (rng.random(n) < 0.1) * rng.integers(1, n_classes, n)
    return X.astype(np.float64), (blob + shift) % n_classes


@pytest.mark.parametrize("tool", [OURS, "quitefastmst"])
def test_fit(race, tool):
    X, y = _noisy(1_000_000)

    def prepare(module):
        return lambda: module.STAXAC().fit(X, y) if tool == OURS else module.mst_euclid(X)

    def judge(model):
        if tool != OURS:
            return "the spanning tree alone"
        assert (model.cluster_classes_[model.labels_] == y).all()
        return f"{model.n_clusters_:,} pure clusters; the taxonomy is built on first use"

    work = "STAXAC: blobs 1,000,000 × 2, 10% of labels wrong"
    race(work, tool, tool, prepare, judge, target="staxac")


@pytest.mark.parametrize(("graph", "n_classes", "n"), [("mst", 5, 100_000), ("rng", 2, 30_000)])
def test_growth(report, graph, n_classes, n):
    def seconds(X, y):
        return min(timeit.repeat(lambda: gc.STAXAC(graph).fit(X, y), number=1, repeat=2))

    small, large = (seconds(*_noisy(size, n_classes)) for size in (n, 10 * n))
    report(
        f"STAXAC on the `{graph}` graph, in 2-D with {n_classes} classes and 10% of labels wrong, "
        f"takes {small:.3f} s for {n:,} rows and {large:.2f} s for ten times as many: "
        f"{large / small:.1f} times as long (target: at most 15)."
    )
    assert large < 15 * small


def test_subclasses_of_a_million_rows(report):
    (X, y), blob = _noisy(1_000_000), datasets.blobs(1_000_000, 2, 20, 0.5)[1]
    gc.discover_subclasses(X[:20_000], y[:20_000])
    start = time.perf_counter()
    found = gc.discover_subclasses(X, y)
    report(
        f"`discover_subclasses` on 1,000,000 × 2, in 20 partly overlapping blobs of 5 classes with "
        f"10% of labels wrong, takes {time.perf_counter() - start:.1f} s and finds "
        f"{len(found.effects)} subclasses, at an adjusted Rand index of "
        f"{adjusted_rand_score(blob, found.labels):.2f} with the blobs."
    )


@pytest.mark.parametrize("name", ["odd or even", "below five or not"])
def test_digits(report, name):
    (X, digit), scores = load_digits(return_X_y=True), []
    y = digit % 2 if name == "odd or even" else digit < 5
    for order in [
        np.arange(len(X)),
        *(np.random.default_rng(s).permutation(len(X)) for s in range(9)),
    ]:
        found = gc.discover_subclasses(X[order], y[order])
        scores.append(adjusted_rand_score(digit[order], found.labels))
    report(
        f"The digits, labelled only {name}, come back at an adjusted Rand index of {scores[0]:.3f} "
        f"(target: 0.85), and at {min(scores):.3f} to {max(scores):.3f} in ten orders of the rows."
    )
    assert min(scores) >= 0.85
