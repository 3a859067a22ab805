"""DBSCAN gives scikit-learn's labels."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster, datasets

import gpuclust as gc
from gpuclust.cluster.density import components
from tests import reference
from tests.samples import KINDS, blobs, column, hard_rows


def assert_as_scikit_learn(model, X, distances, weights=None):
    peer = cluster.DBSCAN(model.eps, min_samples=model.min_samples, metric="precomputed")
    peer.fit(distances, sample_weight=weights)
    assert_array_equal(model.fit_predict(X, sample_weight=weights), peer.labels_)
    assert_array_equal(model.core_sample_indices_, peer.core_sample_indices_)
    assert_array_equal(model.predict(X), peer.labels_)


@pytest.mark.parametrize(("name", "eps"), [("iris", 0.45), ("wine", 35), ("digits", 20.5)])
def test_real_tables(name, eps):
    X = getattr(datasets, f"load_{name}")().data
    model, peer = gc.DBSCAN(eps).fit(X), cluster.DBSCAN(eps).fit(X)
    assert model.n_clusters_ > 1
    assert_array_equal(model.labels_, peer.labels_)
    assert_array_equal(model.components_, peer.components_)


@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "denormals"])
def test_hard_rows_with_pairs_at_exactly_eps(backend, kind, d):
    X = hard_rows(kind, 200, d)
    distances = reference.distances(X, X)
    eps = np.sort(distances[distances > 0])[600]
    assert_as_scikit_learn(gc.DBSCAN(eps, backend=backend), X, distances)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "hamming", "precomputed"])
def test_a_grid_with_holes_and_copies(backend, metric):
    X = np.random.default_rng(0).integers(36, size=(900, 2)).astype(float)
    distances = reference.distances(X, X, metric.replace("precomputed", "euclidean"))
    model = gc.DBSCAN(0.1 if metric == "hamming" else 1, min_samples=4, metric=metric)
    model.set_params(backend=backend)
    assert_as_scikit_learn(model, distances if metric == "precomputed" else X, distances)


@pytest.mark.parametrize(("d", "eps"), [(2, 0.12), (8, 1.6)])
def test_many_rounds_on_many_threads(monkeypatch, d, eps):
    monkeypatch.setattr(components, "_SPAN_GROWTH", 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X = blobs(8000, d)[0]
    assert_array_equal(gc.DBSCAN(eps).fit_predict(X), cluster.DBSCAN(eps).fit_predict(X))


@pytest.mark.parametrize("least", [0, -2])
def test_weights(backend, least):
    X = blobs(200, 2)[0]
    weights = np.random.default_rng(0).integers(least, 9, 200) / 4
    weights[7] = 1e300
    assert_as_scikit_learn(gc.DBSCAN(backend=backend), X, reference.distances(X, X), weights)


def test_ten_tenths_make_one():
    model = gc.DBSCAN(min_samples=1).fit(np.zeros((10, 1)), sample_weight=[0.1] * 10)
    assert model.n_clusters_ == 1


def test_a_border_row_joins_the_lowest_cluster_even_if_another_is_nearer():
    X = column([10, 11, 11, 12, 0, 1, 1, 2])
    model = gc.DBSCAN(5, min_samples=4).fit(X)
    assert model.predict(column([5, 4.9, 18])).tolist() == [0, 1, -1]


def test_without_a_core_row_all_is_noise():
    model = gc.DBSCAN().fit(column([0, 5]))
    assert model.labels_.tolist() == model.predict(column([0, 1])).tolist() == [-1, -1]
    assert model.components_.shape == (0, 1)


def traced_peak(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_does_not_grow_with_eps():
    """The tracer also sees what the process allocates just once, so the lesser peak counts."""
    X = np.random.default_rng(0).random((30_000, 2))
    peaks = [
        min(traced_peak(lambda eps=eps: gc.DBSCAN(eps).fit(X)) for _ in range(2))
        for eps in (0.01, 0.3)  # about 9 and 6,000 neighbours
    ]
    assert peaks[1] < 1.2 * peaks[0]
