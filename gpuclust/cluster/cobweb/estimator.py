"""The Cobweb estimator."""

import math
import warnings
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Array, Backend, using
from gpuclust.base import Estimator, EstimatorTags
from gpuclust.cluster.cobweb import codebook, description, text
from gpuclust.cluster.cobweb.growth import Batches, Inserter, Subtrees, grow
from gpuclust.cluster.cobweb.imputation import filled
from gpuclust.cluster.cobweb.insertion import Limits
from gpuclust.cluster.cobweb.labelling import cut_tree, label_rows, occupied_cut
from gpuclust.cluster.cobweb.outline import UNLIMITED
from gpuclust.cluster.cobweb.routing import utilities
from gpuclust.cluster.cobweb.storage import empty_tree, widened
from gpuclust.cluster.cobweb.tree import ConceptTree
from gpuclust.data import Rows, read_table
from gpuclust.data.filling import fill_missing
from gpuclust.data.parameters import check_choice, check_count, check_number, make_generator
from gpuclust.metrics.utility import ACUITY, check_acuity
from gpuclust.scheduler import progress

_LEAST_BATCHED_ROWS = 100_000
_WORK_PER_CELL = 200  # in multiply-adds, to route a row


class Cobweb(ClusterMixin, Estimator):
    """COBWEB: a hierarchy of readable concepts, from a table with text and missing values.

    Fisher, "Knowledge acquisition via incremental conceptual clustering", 1987. Numeric columns
    follow Gennari, Langley and Fisher, "Models of incremental concept formation", 1989.

    Parameters
    ----------
    n_clusters : int or None
        How many clusters to cut from the tree; by default, the root's children.
    acuity : float
        The least spread that a concept is credited with, in standard deviations of the column.
    cutoff : float
        The least category utility worth a split. At 0, only identical rows share a leaf.
    max_depth : int or None
        The most levels below the root.
    mode : "auto", "exact" or "batched"
        "exact" inserts row by row. "batched" does so for a sample, and routes the other rows to
        branches that grow independently. "auto" is batched from 100,000 shuffled rows on.
    shuffle : bool
        Insert the rows in a random order. `partial_fit` never does.
    nominal : list of names or positions, "all" or None
        Columns of numbers that are to be read as categories.
    random_state : int, RandomState, Generator or None
        The seed.
    backend : "auto", "cuda" or "numpy"
        Where rows are routed through the tree.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    tree_ : ConceptTree
    labels_ : int32 array (n_samples,)
        `predict` of the rows of the latest `fit` or `partial_fit`.
    n_clusters_ : int
    cluster_concepts_ : list of lists of int
        Each cluster's concept in `tree_`; several, if `n_clusters` joined siblings.
    category_utility_ : float
        That of the root's children.
    mode_ : "exact" or "batched"
    n_routed_ : int
        The rows that batched mode routed.
    encoding_ : Encoding
    backend_ : str
    """

    tags = EstimatorTags(
        takes_text=True, predicts=True, streams=True, resumes=True, tree="concepts"
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        acuity: float = ACUITY,
        cutoff: float = 1e-9,
        max_depth: int | None = None,
        mode: str = "auto",
        shuffle: bool = True,
        nominal: Any = None,
        random_state: Any = None,
        backend: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.acuity = acuity
        self.cutoff = cutoff
        self.max_depth = max_depth
        self.mode = mode
        self.shuffle = shuffle
        self.nominal = nominal
        self.random_state = random_state
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow a new tree from X (n_samples, n_features); y is ignored."""
        limits = self._limits()
        rows = read_table(X, nominal=self.nominal, streamed=True)
        n = rows.shape[0]
        mode = check_choice("mode", self.mode, ("auto", "exact", "batched"))
        if self.n_clusters is not None and self.n_clusters > n:
            raise ValueError(f"n_clusters={self.n_clusters} is more than the rows (n_samples={n}).")
        if mode == "auto":
            mode = "batched" if self.shuffle and n >= _LEAST_BATCHED_ROWS else "exact"
        rng = make_generator(self.random_state) if self.shuffle else None
        with self._backend_for(rows) as backend:
            tree = self._prepared(None, rows, backend)
            batches = Batches.of(rows.values, rng, mode == "batched")
            subtrees = Subtrees(tree.reading, [Inserter(tree.concepts, limits)])
            subtrees = grow(subtrees, batches, mode == "batched", backend, self.verbose)
            tree.renew(subtrees.merge())
            clusters, labels = occupied_cut(tree, self.n_clusters, rows, backend, self.verbose)
            self._finish(tree, clusters, labels, rows, backend)
        self.mode_ = mode
        self.n_routed_ = subtrees.n_routed
        if self.n_clusters is not None and self.n_clusters_ < self.n_clusters:
            message = (
                f"The tree has only {self.n_clusters_} leaves with rows, and so as many clusters. "
                "If the rows differ, lower acuity or cutoff, or raise max_depth."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Insert more rows, one by one and in their order. New categories are welcome."""
        old = getattr(self, "tree_", None)
        limits = self._limits()
        if old is None:
            rows = read_table(X, nominal=self.nominal, streamed=True)
        else:
            rows = self._read_new_rows(X, grow=True, streamed=True)
        with self._backend_for(rows) as backend:
            tree = self._prepared(old, rows, backend)
            inserter = Inserter(tree.concepts, limits)
            batches = Batches.of(rows.values, None, False)
            try:
                with progress("Cobweb", rows.shape[0], self.verbose) as advance:
                    for batch in range(1, len(batches)):
                        inserter.add(batches.rows(batch), tree.reading, advance)
            finally:  # after Ctrl-C too, the model must agree with its tree, which has grown
                tree.renew(inserter.concepts)
                if old is not None:
                    self._adopt(tree, cut_tree(tree, self.n_clusters), rows)
            clusters = cut_tree(tree, self.n_clusters)
            labels = label_rows(tree, clusters, rows, backend, self.verbose)
            self._finish(tree, clusters, labels, rows, backend)
        if old is None:
            self.mode_ = "exact"
            self.n_routed_ = 0
        return self

    def predict(self, X: Any, level: int | None = None) -> Array:
        """Follow the best child down to a cluster, or to `level`; the tree does not change.

        With a level, a label is a place in `tree_.at_level(level)`.
        """
        rows = self._read_new_rows(X, streamed=True)
        with self._backend_for(rows) as backend:
            tree = self.tree_
            groups = self.cluster_concepts_ if level is None else tree.at_level(level)[:, None]
            return label_rows(tree, groups, rows, backend, self.verbose)

    def score_children(self, X: Any, concept: int = 0) -> Array:
        """Return the category utility (n_samples, n_children) that a concept's children would
        have if a row joined each of them."""
        rows = self._read_new_rows(X)
        with self._backend_for(rows) as backend:
            tree = self.tree_
            return rows.alike(
                utilities(backend, rows, tree.concepts, tree.reading, tree.node(concept))
            )

    def impute(self, X: Any) -> Any:
        """Return a copy of X, of its own type, with its missing values filled."""
        rows = self._read_new_rows(X)
        with self._backend_for(rows) as backend:
            return fill_missing(X, filled(self.tree_, rows, backend), self.encoding_)

    def describe(self, n_values: int | None = 3) -> dict[str, list]:
        """Return a table of each cluster's most predictable and most predictive values."""
        check_is_fitted(self)
        clusters = list(range(self.n_clusters_))
        return description.table(self.tree_, "cluster", clusters, self.cluster_concepts_, n_values)

    def summaries(self, n_values: int = 3) -> list[str]:
        """Return a short description of each cluster."""
        check_is_fitted(self)
        return [description.summary(self.tree_, each, n_values) for each in self.cluster_concepts_]

    def to_text(self, levels: int = 2, n_values: int = 3, most_children: int = 8) -> str:
        """Return the top levels as an indented tree, with each concept's description."""
        check_is_fitted(self)
        entries = text.shown(self.tree_, levels, most_children, self.cluster_concepts_)
        return text.tree_text(self.tree_, entries, n_values)

    def _limits(self) -> Limits:
        """Check the parameters, and return the limits of the tree's growth."""
        check_acuity(self.acuity)
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters)
        depth = UNLIMITED if self.max_depth is None else check_count("max_depth", self.max_depth)
        return Limits(check_number("cutoff", self.cutoff, 0) or -math.inf, min(depth, UNLIMITED))

    def _backend_for(self, rows: Rows) -> AbstractContextManager[Backend]:
        return using(self.backend, rows.values, _WORK_PER_CELL * math.prod(rows.shape))

    def _prepared(self, old: ConceptTree | None, rows: Rows, backend: Backend) -> ConceptTree:
        """Return the old tree, or an empty one, made ready to read these rows."""
        assert rows.encoding is not None
        extremes = np.array([rows.least, rows.greatest])
        if old is None:
            reading, width = codebook.empty(rows.encoding)
            c = empty_tree(len(reading.nominal), len(reading.numeric), width, float(self.acuity))
            old = ConceptTree(c, reading, rows.encoding, extremes)
        known = codebook.Codebook(old.reading, old.concepts.counts.shape[1])
        most = min(2**31 - 1, math.isqrt(2**61 // max(len(old.reading.nominal), 1)))
        if old.size(0) + rows.shape[0] > most:
            raise ValueError(f"A tree of these columns counts at most {most:,} rows. Fit a sample.")
        reading, width = codebook.extended(known, rows, backend.name)
        old.renew(widened(old.concepts, width))
        old.reading = reading
        old.encoding = rows.encoding
        old.extremes = np.sort([*old.extremes, *extremes], axis=0)[[0, -1]]
        return old

    def _adopt(self, tree: ConceptTree, clusters: list[list[int]], rows: Rows) -> None:
        self.tree_ = tree
        self.cluster_concepts_ = clusters
        self.n_clusters_ = len(clusters)
        self.category_utility_ = tree.category_utility()
        self._note_columns(rows)

    def _finish(
        self,
        tree: ConceptTree,
        clusters: list[list[int]],
        labels: Array,
        rows: Rows,
        backend: Backend,
    ) -> None:
        self.labels_ = labels
        self.backend_ = backend.name
        self._adopt(tree, clusters, rows)
