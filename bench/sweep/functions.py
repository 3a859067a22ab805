"""Distances, neighbours, graphs and scores."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

import gpuclust as gc
from bench.sweep.case import F32, F64, SCIPY, SKLEARN, Case, Data, direct, function, same_numbers

_THEIR_NAMES = {"manhattan": "cityblock", "tanimoto": "jaccard"}


def _spelled(metric):
    """Return a metric's title, its name in SciPy and scikit-learn, and its parameters."""
    params = {"p": 3} if metric == "minkowski" else {}
    return metric + " p=3" * bool(params), _THEIR_NAMES.get(metric, metric), params


def _typed(X, metric):
    return X.astype(bool) if metric == "tanimoto" else X


def pairwise(metric, data, n_targets=None):
    title, name, params = _spelled(metric)

    def others(X):
        return None if n_targets is None else X[:n_targets].copy()

    def scipy(X, _):
        X = _typed(X, metric)
        if n_targets is None:
            return squareform(pdist(X, name, **params))
        return cdist(X, others(X), name, **params)

    def sklearn(X, _):
        if metric == "dot":
            return metrics.pairwise.linear_kernel(X, others(X))
        return metrics.pairwise_distances(X, others(X), metric, **params)

    # For any other metric, scikit-learn calls SciPy.
    peers = {} if metric == "dot" else {SCIPY: direct(scipy)}
    if metric in ("euclidean", "manhattan", "cosine", "dot"):
        peers[SKLEARN] = direct(sklearn)
    ours = direct(lambda X, _: gc.pairwise_distances(X, others(X), metric, **params))
    to = f" to {n_targets:,} rows" if n_targets else ""
    return Case(f"pairwise_distances{to}, {title}", data, ours, peers, same_numbers)


def nearest(metric, data, count, n_queries=None):
    title, name, params = _spelled(metric)

    def queries(X):
        return None if n_queries is None else X[:n_queries] + X.dtype.type(0.25)

    def ours(X, _):
        pair = (X, None) if n_queries is None else (queries(X), X)
        return gc.nearest(*pair, count, metric, **params)[0]

    def sklearn(X, _):
        model = NearestNeighbors(n_neighbors=count, metric=name, n_jobs=-1, **params)
        return model.fit(_typed(X, metric)).kneighbors(queries(X))[0]

    def scipy(X, _):
        p, skip = (
            {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}.get(metric, 3),
            not n_queries,
        )
        ranks = list(range(1 + skip, count + 1 + skip))
        return KDTree(X).query(X if skip else queries(X), ranks, p=p, workers=-1)[0]

    peers = {SCIPY: direct(scipy)} if data.n_features <= 8 else {SKLEARN: direct(sklearn)}
    of = f" of {n_queries:,} new rows" if n_queries else ""
    return Case(f"nearest {count}{of}, {title}", data, direct(ours), peers, same_numbers)


def silhouette(metric, data):
    ours = direct(lambda X, y: gc.metrics.silhouette_samples(X, y, metric=metric))
    theirs = direct(lambda X, y: metrics.silhouette_samples(X, y, metric=metric))
    return Case(f"silhouette, {metric}", data, ours, {SKLEARN: theirs}, same_numbers)


def purity(data):
    def sklearn(X, y):
        return metrics.cluster.contingency_matrix(y, _cells(X)).max(axis=0).sum() / len(y)

    ours = direct(lambda X, y: gc.metrics.purity(y, _cells(X)))
    return Case("purity", data, ours, {SKLEARN: direct(sklearn)}, same_numbers)


def _cells(X):
    return (5 * X[:, 0]).astype(int)


def medoid(data):
    theirs = direct(lambda X, _: squareform(pdist(X)).sum(axis=1).argmin())
    return Case("medoid", data, direct(lambda X, _: gc.medoid(X)), {SCIPY: theirs}, same_numbers)


def between_sets(how, data):
    reduce = {"min": np.min, "max": np.max, "average": np.mean}[how]
    ours = direct(lambda X, _: gc.set_to_set(*np.split(X, 2), how))
    theirs = direct(lambda X, _: reduce(cdist(*np.split(X, 2))))
    return Case(f"set_to_set, {how}", data, ours, {SCIPY: theirs}, same_numbers)


def to_set(data):
    ours = direct(lambda X, _: gc.point_to_set(X, X[:100], "average"))
    theirs = direct(lambda X, _: cdist(X, X[:100]).mean(axis=1))
    return Case("point_to_set, average of 100", data, ours, {SCIPY: theirs}, same_numbers)


def _knn_length(X, _):
    graph = kneighbors_graph(X, 7, mode="distance", n_jobs=-1)
    return graph.maximum(graph.T).sum() / 2


def _delaunay_length(X, _):
    starts, ends = Delaunay(X).vertex_neighbor_vertices
    return np.linalg.norm(X.repeat(np.diff(starts), axis=0) - X[ends], axis=1).sum() / 2


_GRAPH_PEERS = {
    "knn": {SKLEARN: direct(_knn_length)},
    "mst": {SCIPY: direct(lambda X, _: minimum_spanning_tree(squareform(pdist(X))).sum())},
    "delaunay": {SCIPY: direct(_delaunay_length)},
}


def graph(kind, data):
    """SciPy's spanning tree needs all distances, so it runs only on few rows."""
    options = {"n_neighbors": 7} if kind == "knn" else {}
    ours = direct(lambda X, _: gc.proximity_graph(X, kind, **options).lengths.sum())
    peers = {} if kind == "mst" and data.n_rows > 2000 else _GRAPH_PEERS.get(kind, {})
    return Case(f"proximity_graph, {kind}", data, ours, peers, same_numbers)


CASES = [
    pairwise("euclidean", Data("noise", 1000, 2, F64)),
    pairwise("euclidean", Data("blobs", 4000, 16, F32)),
    pairwise("euclidean", Data("blobs", 3000, 64, F64)),
    pairwise("euclidean", Data("noise", 1500, 784, F32)),
    pairwise("euclidean", Data("noise", 1_000_000, 8, F64), 10),
    pairwise("sqeuclidean", Data("blobs", 100_000, 32, F32), 100),
    pairwise("manhattan", Data("noise", 2000, 128, F64)),
    pairwise("minkowski", Data("blobs", 1500, 16, F32)),
    pairwise("chebyshev", Data("noise", 4000, 8, F64)),
    pairwise("cosine", Data("blobs", 3000, 32, F64)),
    pairwise("cosine", Data("noise", 10_000, 256, F32), 200),
    pairwise("dot", Data("noise", 3000, 32, F64)),
    pairwise("hamming", Data("bits", 2000, 128, F32)),
    pairwise("tanimoto", Data("bits", 1000, 784, F32)),
    nearest("euclidean", Data("noise", 1000, 16, F64), 7),
    nearest("euclidean", Data("blobs", 300_000, 2, F32), 1),
    nearest("euclidean", Data("noise", 1_000_000, 3, F64), 7, 1000),
    nearest("euclidean", Data("blobs", 30_000, 8, F64), 7),
    nearest("euclidean", Data("noise", 10_000, 32, F32), 100),
    nearest("euclidean", Data("blobs", 15_000, 64, F64), 7),
    nearest("euclidean", Data("blobs", 4000, 784, F32), 7),
    nearest("euclidean", Data("noise", 200_000, 128, F32), 7, 10),
    nearest("manhattan", Data("noise", 50_000, 4, F32), 7),
    nearest("manhattan", Data("blobs", 5000, 32, F64), 7),
    nearest("chebyshev", Data("noise", 5000, 16, F32), 1),
    nearest("minkowski", Data("blobs", 20_000, 3, F64), 7),
    nearest("minkowski", Data("noise", 1500, 16, F64), 7),
    nearest("cosine", Data("blobs", 5000, 256, F32), 7),
    nearest("hamming", Data("bits", 3000, 64, F64), 7),
    nearest("tanimoto", Data("bits", 1500, 256, F32), 7),
    silhouette("euclidean", Data("blobs", 8000, 2, F64)),
    silhouette("euclidean", Data("noise", 5000, 64, F32)),
    silhouette("euclidean", Data("blobs", 2000, 784, F64)),
    silhouette("manhattan", Data("blobs", 4000, 16, F32)),
    silhouette("cosine", Data("noise", 4000, 128, F64)),
    purity(Data("blobs", 1_000_000, 2, F32)),
    medoid(Data("blobs", 5000, 16, F64)),
    function("mean_center", Data("noise", 1_000_000, 16, F32), lambda X, _: gc.mean_center(X)),
    function("median_center", Data("blobs", 3000, 16, F64), lambda X, _: gc.median_center(X)),
    between_sets("min", Data("noise", 10_000, 8, F32)),
    between_sets("max", Data("blobs", 4000, 128, F64)),
    between_sets("average", Data("blobs", 10_000, 2, F64)),
    to_set(Data("noise", 100_000, 16, F32)),
    graph("nng", Data("noise", 1_000_000, 2, F32)),
    graph("knn", Data("blobs", 100_000, 3, F64)),
    graph("knn", Data("noise", 10_000, 64, F32)),
    graph("mst", Data("noise", 1500, 16, F64)),
    graph("mst", Data("blobs", 1000, 784, F32)),
    graph("mst", Data("blobs", 200_000, 3, F64)),
    graph("rng", Data("blobs", 100_000, 2, F32)),
    graph("gabriel", Data("noise", 10_000, 4, F64)),
    graph("delaunay", Data("noise", 50_000, 2, F64)),
    graph("delaunay", Data("blobs", 10_000, 3, F64)),
]
