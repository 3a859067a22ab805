"""The estimators' `fit` and `predict`."""

import numpy as np
from scipy.cluster import hierarchy, vq
from sklearn import cluster
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

import gpuclust as gc
from bench.sweep.case import (
    F32,
    F64,
    N_CLASSES,
    SCIPY,
    SKLEARN,
    Case,
    Data,
    direct,
    function,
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


def wilson(data):
    """scikit-learn finds the neighbours, and NumPy counts their votes."""

    def sklearn(X, y):
        near = NearestNeighbors(n_neighbors=7, n_jobs=-1).fit(X).kneighbors(return_distance=False)
        votes = (y[near, None] == np.arange(N_CLASSES)).sum(axis=1)
        return votes[np.arange(len(y)), y] == votes.max(axis=1)

    def ours(X, y):
        editor = gc.WilsonEditing()
        editor.fit_resample(X, y)
        return np.bincount(editor.sample_indices_, minlength=len(y)) > 0

    return Case("WilsonEditing", data, direct(ours), {SKLEARN: direct(sklearn)}, same_labels)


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
        X, model.cluster_centers_.astype(X.dtype), metric=getattr(model, "metric", "euclidean")
    )


def _nearest_training_row(model, X, _):
    peer = NearestNeighbors(n_neighbors=1, n_jobs=-1)
    return lambda: model.labels_[peer.fit(X[:_TRAINING_ROWS]).kneighbors(X)[1][:, 0]]


def predict(name, data, peer=None, method="predict", **settings):
    """`peer(model, X, y)` returns scikit-learn's way to the same labels from our fitted model."""

    def fitted(X, y):
        return _model(name, settings).fit(X[:_TRAINING_ROWS], y[:_TRAINING_ROWS])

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
    default_fit("KMeans", Data("glosses", 3000, 384, F32), 10),
    default_fit("KMeans", Data("glosses", 20_000, 384, F32), 300),
    iterations(Data("glosses", 100_000, 384, F32), 10),
    iterations(Data("glosses", 30_000, 384, F32), 10_000),
    iterations(Data("blobs", 100_000, 16, F32), 10_000),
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
    kmeans_method("predict", Data("glosses", 10_000, 384, F32), 10_000),
    kmeans_method("predict", Data("glosses", 3000, 384, F32), 10),
    kmeans_method("score", Data("blobs", 2000, 8, F64), 5),
    kmeans_method("transform", Data("blobs", 2000, 8, F64), 5),
    fit("KMedoids", Data("glosses", 3000, 384, F32), n_clusters=50),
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
    default_fit("BisectingKMeans", Data("blobs", 100_000, 16, F32), 20),
    default_fit("BisectingKMeans", Data("noise", 5000, 256, F64), 8),
    predict("BisectingKMeans", Data("blobs", 500_000, 8, F64), n_clusters=20),
    fit("XMeans", Data("blobs", 50_000, 8, F32)),
    fit("XMeans", Data("noise", 5000, 128, F64)),
    predict("XMeans", Data("blobs", 200_000, 32, F32), _nearest_centre),
    fit("ISODATA", Data("blobs", 100_000, 4, F64)),
    predict("ISODATA", Data("blobs", 20_000, 256, F64), _nearest_centre),
    fit("KMedoids", Data("blobs", 5000, 16, F32), metric="manhattan"),
    fit("KMedoids", Data("noise", 1000, 784, F64), metric="cosine"),
    predict("KMedoids", Data("noise", 200_000, 16, F64), _nearest_centre, metric="chebyshev"),
    fit("FuzzyCMeans", Data("blobs", 100_000, 8, F32), max_iter=20),
    fit("FuzzyCMeans", Data("noise", 5000, 256, F64), max_iter=20),
    predict("FuzzyCMeans", Data("blobs", 500_000, 16, F32), method="predict_proba"),
    fit("Leader", Data("blobs", 1_000_000, 2, F32)),
    fit("Leader", Data("noise", 10_000, 64, F64)),
    predict("Leader", Data("blobs", 200_000, 4, F64), threshold=3),
    fit("KPrototypes", Data("bits", 100_000, 16, F32), nominal="all"),
    predict("KPrototypes", Data("blobs", 500_000, 16, F64)),
    fit("BayesianClustering", Data("blobs", 50_000, 16, F64)),
    predict("BayesianClustering", Data("noise", 20_000, 256, F32), method="predict_proba"),
    fit("Cobweb", Data("blobs", 10_000, 8, F64)),
    fit("Cobweb", Data("bits", 10_000, 64, F32), nominal="all"),
    predict("Cobweb", Data("blobs", 500_000, 8, F32)),
    predict("ClusterClassifier", Data("blobs", 500_000, 8, F32), clusterer=gc.KMeans(50)),
    wilson(Data("blobs", 100_000, 2, F64)),
    wilson(Data("noise", 5000, 128, F32)),
    fit("MultiEdit", Data("blobs", 10_000, 16, F32), "fit_resample"),
    fit("HCEdit", Data("blobs", 20_000, 4, F64), "fit_resample"),
    fit("RepresentativeEditing", Data("blobs", 5000, 16, F32), "fit_resample", effort=0.1),
    fit("FeatureWeightLearner", Data("blobs", 1000, 16, F64)),
    predict("SupervisedDensity", Data("blobs", 20_000, 2, F32), method="density"),
    function(
        "select_k, 2 to 10",
        Data("blobs", 10_000, 8, F32),
        lambda X, _: gc.select_k(gc.KMeans(), X, range(2, 11), random_state=0),
    ),
    function(
        "discover_subclasses",
        Data("blobs", 20_000, 8, F64),
        lambda X, y: gc.discover_subclasses(X, y),
    ),
    function(
        "remove_salt_and_pepper",
        Data("noise", 1000, 784, F32),
        lambda X, _: gc.remove_salt_and_pepper((128 + 100 * X).clip(0, 255).astype(np.uint8)),
    ),
]
