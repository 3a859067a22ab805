import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import silhouette_samples as peer

from gpuclust.metrics import silhouette, silhouette_samples
from tests import reference
from tests.samples import METRICS, blobs, column, metric_params


@pytest.mark.parametrize("metric", [*sorted(set(METRICS) - {"dot"}), "precomputed"])
def test_scikit_learn_agrees(backend, metric):
    X, labels = blobs(140)
    X, labels[5] = np.rint(X) + 0.5, 9  # equal values for Hamming, and a cluster of one row
    if metric == "precomputed":
        X = matrix = reference.distances(X, X)
        params = {}
    else:
        params = metric_params(metric, 3)
        matrix = reference.distances(X, X, metric, **params)
    due, options = peer(matrix, labels, metric="precomputed"), {"metric": metric, **params}
    assert_allclose(silhouette_samples(X, labels, backend=backend, **options), due, atol=1e-13)
    assert silhouette(X, labels, backend=backend, **options) == pytest.approx(due.mean())


def test_equal_rows_score_zero(backend):
    assert silhouette(column([3, 3, 3, 3]), list("aabb"), backend=backend) == 0


def test_a_sample_is_the_same_from_rows_as_from_their_matrix():
    (X, labels), options = blobs(200), {"sample_size": 80, "random_state": 0}
    sampled, whole = silhouette(X, labels, **options), silhouette(X, labels)
    matrix = reference.distances(X, X)
    assert sampled == silhouette(matrix, labels, metric="precomputed", **options)
    assert 0 < abs(sampled - whole) < 0.1
    with pytest.raises(ValueError, match="square"):
        silhouette(matrix[:150], labels[:150], metric="precomputed", **options)


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [("aaa", "euclidean", "got 1 "), ("abc", "euclidean", "got 3 "), ("aab", "dot", "similarity")],
)
def test_what_has_no_silhouette_is_refused(labels, metric, message):
    with pytest.raises(ValueError, match=message):
        silhouette(column([1, 2, 3]), list(labels), metric=metric)
