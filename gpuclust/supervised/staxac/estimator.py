"""The STAXAC estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from gpuclust.backends import Array
from gpuclust.base import Estimator
from gpuclust.data import Rows, encode_classes, to_host
from gpuclust.data.parameters import check_choice, check_share
from gpuclust.distances import open_space
from gpuclust.distances.index import Index, visits
from gpuclust.graphs import KINDS, build_graph
from gpuclust.scheduler import Block
from gpuclust.supervised.staxac.edges import rank_own_edges
from gpuclust.supervised.staxac.merging import merge_by_purity
from gpuclust.taxonomy import Taxonomy


class STAXAC(ClusterMixin, Estimator):
    """Supervised taxonomy: keeps merging the two neighbouring clusters whose union is purest.

    Clusters are neighbours if an edge of the graph joins them. Of equally pure unions, that with
    the shortest edge comes first.

    Parameters
    ----------
    graph : "mst", "nng", "knn", "rng", "gabriel", "delaunay", Graph, sparse matrix or edges
        Which rows are neighbours.
    min_purity : float
        The clusters are the largest nodes of the taxonomy that are at least this pure.
    n_neighbors : int or None
        For "knn": the number of neighbours of each row.
    metric : str or function
        The distance: euclidean, sqeuclidean, manhattan, minkowski, chebyshev, cosine, hamming,
        tanimoto, mixed (for text and gaps) or precomputed.
    metric_params : dict or None
        The Minkowski power `p` and the feature weights `w`.
    backend : "auto", "cuda" or "numpy"
        Where to build the graph and to predict. Merging is serial, and runs on the host.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    labels_ : int32 array (n_samples,)
    taxonomy_ : Taxonomy
        A node's height is the rank of its merge.
    n_clusters_ : int
    cluster_sizes_, cluster_classes_, cluster_purities_ : arrays (n_clusters,)
    classes_ : array (n_classes,)
    training_rows_ : array (n_samples, n_features), or None with "precomputed"
    backend_ : str
    """

    def __init__(
        self,
        graph: Any = "mst",
        min_purity: float = 1.0,
        *,
        n_neighbors: int | None = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        backend: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.graph = graph
        self.min_purity = min_purity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.metric_params = metric_params
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Build the taxonomy of X (n_samples, n_features) with the classes y, and cut it."""
        rows, min_purity = self._read_rows(X), check_share("min_purity", self.min_purity)
        tree, self.backend_ = self.grow(rows, y)
        nodes = tree.cut_nodes(min_purity)
        self.taxonomy_, self.classes_, self.n_clusters_ = tree, tree.classes, len(nodes)
        self.labels_ = rows.alike(tree.labels_of(nodes))
        self.cluster_sizes_, self.cluster_purities_ = tree.sizes[nodes], tree.purities[nodes]
        self.cluster_classes_ = tree.classes[tree.majority_codes[nodes]]
        self.training_rows_ = None if self._is_precomputed else np.array(to_host(rows.values))
        self._note_columns(rows)
        return self

    def fit_predict(self, X: Any, y: Any) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, y).labels_

    def grow(self, rows: Rows, y: Any) -> tuple[Taxonomy, str]:
        """Return the taxonomy, and the backend that built its graph."""
        if y is None:
            raise ValueError("STAXAC requires y to be passed, but the target y is None.")
        classes, codes = encode_classes(y, rows.shape[0])
        measure = self.metric, self.metric_params, self.backend
        if isinstance(self.graph, str):
            kind = check_choice("graph", self.graph, KINDS)
            graph = build_graph(rows, kind, *measure, self.n_neighbors, self.verbose)
            edges, backend = graph.edges, graph.backend
        else:
            edges, backend = rank_own_edges(self.graph, rows, *measure)
        children = merge_by_purity(edges, codes, self.verbose)
        return Taxonomy(children, None, classes, codes, len(codes)), backend

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row's nearest training row; of tied rows, the first's."""
        rows = self._read_new_rows(X, streamed=True)
        known = (
            rows if self._is_precomputed else rows.holding(self.training_rows_, "training_rows_")
        )
        work = visits(len(self.labels_), rows.shape[1], rows.shape[0])
        with open_space(rows, known, self.metric, self.metric_params, self.backend, work) as space:
            index = Index(space, rows.shape[0])
            clusters = space.backend.put(self.labels_)[index.ids]

            def label(block: Block) -> Array:
                points, order = index.arrange(block.rows)
                labels = space.backend.xp.empty(len(block), np.int32)
                labels[order] = clusters[index.search(points, 1)[1][:, 0]]
                return labels

            return rows.alike(space.blocks(32).collect(label, "Predicting", self.verbose))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
