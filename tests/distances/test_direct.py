"""Rows that are measured directly get the very results of the checked and screened way."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust as gc
from gpuclust import base
from gpuclust.distances.direct import measure_directly
from tests import reference
from tests.samples import KINDS, hard_rows


def model_of(centres):
    model = gc.KMeans(1, backend="numpy").fit(np.ones_like(centres))
    model.cluster_centers_ = centres.astype(np.float64)
    return model


def results(model, X):
    return model.predict(X), model.transform(X), model.score(X)


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (75, 3, 7), (200, 37, 5), (40_000, 9, 4)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_are_the_references(n, d, k, dtype):
    X = np.random.default_rng(n).integers(-3, 4, (n, d)).astype(dtype) / 3  # with many ties
    centres = X[:k].astype(np.float64)
    labels, rdists, distances = measure_directly(X, centres, "numpy", True)
    due = reference.rdists(X, centres)
    assert_array_equal(labels, due.argmin(axis=1))
    assert_array_equal(rdists, due.min(axis=1))
    assert_array_equal(distances, np.sqrt(due))


@pytest.mark.parametrize("factor", [1.0, 2.0**-600, 2.0**-199, 2.0**190, 2.0**400])
@pytest.mark.parametrize("kind", KINDS)
def test_both_ways_agree(kind, factor, monkeypatch):
    X = hard_rows(kind, 70, 9).astype(np.float64)
    X = X * factor if 1e-20 < abs(X).max() < 1e20 else X
    model = model_of(X[:4])
    direct = results(model, X)
    monkeypatch.setattr(base, "measure_directly", lambda *_: None)
    for found, due in zip(direct, results(model, X), strict=True):
        assert_array_equal(found, due, strict=True)


def test_a_tiny_distance_does_not_underflow():
    assert model_of(np.zeros((1, 2))).transform(np.array([[0.0, 1e-200]])) == 1e-200


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_a_bad_cell_is_named(method, value, word):
    X = np.ones((50, 3), np.float32)
    model = model_of(X[:2])
    X[49, 2] = value
    with pytest.raises(ValueError, match=f"{word}.* at row 49, column 2"):
        getattr(model, method)(X)
