"""The estimators' `fit` and `predict`."""

import numpy as np
from scipy.cluster import hierarchy, vq
from sklearn import cluster
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import KNeighborsClassifier

import gpuclust as gc
from bench.sweep.case import (
    F32,
    F64,
    SCIPY,
    SKLEARN,
    Case,
    Data,
    direct,
    same_labels,
    same_numbers,
)

_TRAINING_ROWS = 3000  # of the models whose predictions are timed
_ITERATIONS = 10


def _inertia(X, labels):
    X = X.astype(np.float64)
    sums = np.array([np.bincount(labels, column) for column in X.T])
    return (X**2).sum() - (sums**2 / np.maximum(np.bincount(labels), 1)).sum()


def _inertia_within(most):
    def compare(X, ours, theirs):
        ratio = _inertia(X, ours) / _inertia(X, theirs)
        assert ratio < most
        return f"inertia {ratio:.3f} of the peer's"

    return compare


def _like_sklearn(name, title, data, most, settings):
    """Fit the estimator of this name in both libraries; `settings(X)` gives its parameters."""

    def fit(module):
        return direct(lambda X, _: getattr(module, name)(**settings(X)).fit(X).labels_)

    return Case(title, data, fit(gc), {SKLEARN: fit(cluster)}, _inertia_within(most))


def default_fit(name, data, k):
    """The tools draw different seeds, and one unlucky seed costs a blob: hence the wide margin."""
    title, settings = f"{name}, default fit, k={k}", {"n_clusters": k, "random_state": 0}
    return _like_sklearn(name, title, data, 1.25, lambda _: settings)


def iterations(data, k):
    def settings(X):
        return {"n_clusters": k, "init": X[:k], "max_iter": _ITERATIONS, "tol": 0}

    return _like_sklearn(
        "KMeans", f"KMeans, {_ITERATIONS} iterations, k={k}", data, 1.001, settings
    )


def kmeans_method(method, data, k):
    def on(module):
        def prepare(X, _):
            model = module.KMeans(k, init=X[:k], max_iter=1).fit(X[:k])
            return lambda: getattr(model, method)(X)

        return prepare

    peers = {SKLEARN: on(cluster)}
    if method == "predict":
        peers[SCIPY] = direct(lambda X, _: vq.vq(X, X[:k])[0])
    compare = same_labels if method == "predict" else same_numbers
    return Case(f"KMeans.{method}, k={k}", data, on(gc), peers, compare)


def linkage(method, metric, data):
    """scikit-learn calls SciPy for all but single linkage."""

    def ours(X, _):
        return gc.AgglomerativeClustering(linkage=method, metric=metric).fit(X).distances_

    def sklearn(X, _):
        model = cluster.AgglomerativeClustering(
            linkage=method, metric=metric, compute_distances=True
        )
        return model.fit(X).distances_

    name = metric.replace("manhattan", "cityblock")
    peers = {SCIPY: direct(lambda X, _: hierarchy.linkage(X, method, name)[:, 2])}
    peers |= {SKLEARN: direct(sklearn)} if method == "single" else {}
    title = f"AgglomerativeClustering, {method}, {metric}"
    return Case(title, data, direct(ours), peers, same_numbers)


def _model(name, settings):
    model = getattr(gc, name)(**settings)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def _title(name, settings):
    return ", ".join([name, *(f"{key}={value}" for key, value in settings.items())])


def fit(name, data, method="fit", **settings):
    ours = direct(lambda X, y: getattr(_model(name, settings), method)(X, y))
    return Case(_title(f"{name}.{method}", settings), data, ours, {})


def _nearest_centre(model, X, _):
    return lambda: pairwise_distances_argmin(
        X, model.cluster_centers_.astype(X.dtype), metric=model.metric
    )


def _nearest_training_row(model, X, _):
    peer = KNeighborsClassifier(1, n_jobs=-1)
    return lambda: model.labels_[peer.fit(*_training(X, model.labels_)).kneighbors(X)[1][:, 0]]


def _training(X, y):
    return X[:_TRAINING_ROWS], y[:_TRAINING_ROWS]


def predict(name, data, peer=None, method="predict", **settings):
    """`peer(model, X, y)` returns scikit-learn's way to the same labels from our fitted model."""

    def fitted(X, y):
        return _model(name, settings).fit(*_training(X, y))

    def ours(X, y):
        call = getattr(fitted(X, y), method)
        return lambda: call(X)

    peers = {SKLEARN: lambda X, y: peer(fitted(X, y), X, y)} if peer else {}
    return Case(_title(f"{name}.{method}", settings), data, ours, peers, same_labels)


CASES = [
    default_fit("KMeans", Data("blobs", 1000, 2, F64), 3),
    default_fit("KMeans", Data("noise", 1000, 784, F32), 8),
    default_fit("KMeans", Data("noise", 10_000, 16, F64), 8),
    default_fit("KMeans", Data("blobs", 10_000, 784, F64), 20),
    default_fit("KMeans", Data("blobs", 20_000, 4, F32), 500),
    default_fit("KMeans", Data("blobs", 100_000, 64, F32), 20),
    default_fit("KMeans", Data("blobs", 1_000_000, 2, F64), 8),
    iterations(Data("noise", 1_000_000, 2, F32), 2),
    iterations(Data("blobs", 1_000_000, 16, F64), 8),
    iterations(Data("noise", 100_000, 32, F32), 8),
    iterations(Data("noise", 20_000, 128, F64), 256),
    iterations(Data("noise", 20_000, 784, F32), 8),
    iterations(Data("noise", 5000, 784, F32), 500),
    kmeans_method("predict", Data("blobs", 1000, 16, F32), 8),
    kmeans_method("predict", Data("noise", 1_000_000, 2, F64), 8),
    kmeans_method("predict", Data("blobs", 1_000_000, 32, F32), 64),
    kmeans_method("predict", Data("noise", 50_000, 784, F32), 8),
    kmeans_method("predict", Data("blobs", 20_000, 256, F32), 1000),
    kmeans_method("transform", Data("blobs", 500_000, 16, F64), 8),
    kmeans_method("transform", Data("noise", 20_000, 256, F32), 100),
    kmeans_method("score", Data("blobs", 500_000, 64, F32), 20),
    linkage("single", "euclidean", Data("blobs", 5000, 2, F64)),
    linkage("single", "manhattan", Data("noise", 3000, 64, F32)),
    linkage("single", "euclidean", Data("blobs", 1500, 784, F32)),
    linkage("complete", "chebyshev", Data("blobs", 4000, 8, F32)),
    linkage("average", "cosine", Data("noise", 2000, 256, F64)),
    linkage("average", "euclidean", Data("blobs", 1000, 2, F64)),
    linkage("ward", "euclidean", Data("blobs", 5000, 4, F32)),
    linkage("ward", "euclidean", Data("noise", 1500, 784, F64)),
    linkage("centroid", "euclidean", Data("noise", 3000, 32, F64)),
    fit("CLEVER", Data("blobs", 1000, 8, F64)),
    fit("CLEVER", Data("noise", 100_000, 2, F32)),
    predict("CLEVER", Data("blobs", 1_000_000, 8, F32), _nearest_centre, effort=0.02),
    predict(
        "CLEVER", Data("noise", 50_000, 64, F64), _nearest_centre, effort=0.02, metric="manhattan"
    ),
    fit("STAXAC", Data("blobs", 200_000, 2, F64)),
    fit("STAXAC", Data("noise", 10_000, 64, F32)),
    predict("STAXAC", Data("blobs", 200_000, 3, F32), _nearest_training_row),
    predict("STAXAC", Data("noise", 20_000, 128, F64), _nearest_training_row),
]
