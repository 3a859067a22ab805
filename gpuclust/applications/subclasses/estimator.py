"""The SubclassDiscovery estimator."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from gpuclust.applications.subclasses import description
from gpuclust.applications.subclasses.grouping import group_classes
from gpuclust.applications.subclasses.row_distances import RowDistances
from gpuclust.applications.subclasses.votes import commonest
from gpuclust.backends import Array, using
from gpuclust.backends.protocol import NONE
from gpuclust.base import Estimator, EstimatorTags
from gpuclust.cluster.staxac import STAXAC
from gpuclust.data import Rows, encode_classes
from gpuclust.data.parameters import check_choice, check_number, check_share
from gpuclust.distances.index import visits
from gpuclust.distances.voting import vote_of_nearest
from gpuclust.graphs import KINDS
from gpuclust.taxonomy import Taxonomy

_AUTO_DIVISOR = 50
_AUTO_ROWS = 10


def _least_rows(min_size: Any, n_rows: int) -> int | None:
    """Return `min_size` in rows, or None for "auto"."""
    if isinstance(min_size, str) and min_size == "auto":
        return None
    if isinstance(min_size, numbers.Real) and not isinstance(min_size, bool):
        size = float(min_size)
        if 0 < size < 1:
            return max(math.ceil(round(size * n_rows, 6)), 1)  # 0.07 · 100 is not quite 7
        if size >= 1 and isinstance(min_size, numbers.Integral):
            return int(min(size, n_rows + 1))
    raise ValueError(
        "min_size must be auto, a whole number of rows, or a fraction of all rows between 0 and 1; "
        f"got {min_size!r}."
    )


def _min_sizes(least_rows: int | None, class_sizes: np.ndarray) -> np.ndarray:
    if least_rows is not None:
        return np.full(len(class_sizes), least_rows)
    return np.maximum(-(-class_sizes // _AUTO_DIVISOR), _AUTO_ROWS)


def _rank(
    groups: np.ndarray, codes: np.ndarray, min_sizes: np.ndarray, min_purity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Keep the groups that are large and pure enough, and number them by falling size.

    Return the rows' new labels, and each subclass's majority class.
    """
    rows = np.flatnonzero(groups != NONE)
    owners, classes, counts = commonest(groups[rows], codes[rows])
    sizes = np.bincount(groups[rows])[owners]
    kept = np.flatnonzero((sizes >= min_sizes[classes]) & (counts / sizes >= min_purity))
    kept = kept[np.argsort(-sizes[kept], kind="stable")]
    numbering = np.full(groups.max() + 2, NONE, np.int32)  # NONE looks up the last entry
    numbering[owners[kept]] = np.arange(len(kept))
    return numbering[groups], classes[kept]


def _feature_names(rows: Rows, given: Sequence[str] | None) -> list[Any]:
    if given is not None and len(given) != rows.shape[1]:
        raise ValueError(f"feature_names has {len(given)} entries for {rows.shape[1]} columns.")
    names = rows.names if given is None else given
    return [f"x{j}" for j in range(rows.shape[1])] if names is None else list(names)


def _describe(
    distances: RowDistances,
    classes: np.ndarray,
    codes: np.ndarray,
    labels: np.ndarray,
    own_codes: np.ndarray,
    overlaps: np.ndarray | None,
    names: list[Any],
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the table and the effects. Only rows of a subclass's own class describe it."""
    count = len(own_codes)
    is_alone = np.bincount(own_codes)[own_codes] == 1
    members = np.where(np.append(own_codes, NONE)[labels] == codes, labels, NONE)
    sizes, majorities = (np.bincount(each + 1)[1:] for each in (labels, members))
    comparison = description.Comparison(members, codes, own_codes, is_alone)
    named = [] if distances.is_matrix else names
    effects, texts = description.features(distances.rows, comparison, named)
    table = {
        "subclass": np.arange(count),
        "majority_class": classes[own_codes],
        "size": sizes,
        "purity": majorities / sizes,
    }
    if overlaps is not None:
        table["overlap"] = np.bincount(members + 1, overlaps)[1:] / majorities
    table["exemplar_row"] = description.exemplars(distances, members, count)
    table["features"] = texts
    table["compared_with"] = np.where(is_alone, "all other rows", "rest of class")
    return table, effects


class SubclassDiscovery(ClusterMixin, Estimator):
    """Finds the groups inside each class, without being told their number.

    Groups are communities of each class's nearest neighbours, kept apart where fewer edges join
    them than would cross a single group.

    Parameters
    ----------
    min_size : int, float or "auto"
        The smallest subclass: a number of rows, or a fraction of all rows. "auto" is 2% of its
        class, and at least 10 rows.
    min_purity : float
        The least share of a subclass's rows that are of its class.
    resolution : float
        Higher values give more and finer subclasses.
    whiten : bool
        Find each class's groups in coordinates learned from it, in which neighbours differ equally
        in all directions. Only for the euclidean, sqeuclidean, cosine and correlation metrics,
        without `metric_params`.
    separate : bool
        If false, subclasses are instead the large clusters of `STAXAC` at `min_purity`.
    graph : "mst", "nng", "knn", "rng", "gabriel", "delaunay", Graph, sparse matrix or edges
        Which rows are neighbours for STAXAC.
    n_neighbors : int or None
        For "knn": the number of neighbours of each row.
    metric : str or function
        The distance, such as euclidean, manhattan, cosine, mixed (for text and missing values) or
        precomputed.
    metric_params : dict or None
        The Minkowski power `p` and the feature weights `w`.
    backend : "auto", "cuda" or "numpy"
        Where to measure distances.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    labels_ : int32 array (n_samples,)
        Each row's subclass, numbered from the largest down, or −1 if it is in none.
    table_ : dict of arrays (n_subclasses,)
        "subclass", "majority_class", "size", "purity", "overlap" (with `separate`), "exemplar_row",
        "features" (the three largest effects, as text) and "compared_with".
    modality_ : dict
        The number of subclasses of each class: 0 is zero-modal, 1 unimodal, more multimodal.
    effects_ : array (n_subclasses, n_features)
        By how many standard deviations a feature's mean exceeds that of the rows compared with.
        For a nominal column, the feature is having the subclass's commonest value.
    classes_, class_sizes_ : arrays (n_classes,)
    class_codes_ : array (n_subclasses,)
        Each subclass's place in `classes_`.
    training_rows_ : array (n_samples, n_features), or None with "precomputed"
    backend_ : str
    """

    tags = EstimatorTags(needs_y=True, predicts=True)

    def __init__(
        self,
        min_size: float | str = "auto",
        min_purity: float = 0.8,
        *,
        resolution: float = 1.0,
        whiten: bool = True,
        separate: bool = True,
        graph: Any = "mst",
        n_neighbors: int | None = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        backend: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.min_size = min_size
        self.min_purity = min_purity
        self.resolution = resolution
        self.whiten = whiten
        self.separate = separate
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.metric_params = metric_params
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Any, y: Any, feature_names: Sequence[str] | None = None) -> Self:
        """Find the subclasses of X (n_samples, n_features) with the classes y."""
        rows = self._read_rows(X)
        n, width = rows.shape
        min_purity = check_share("min_purity", self.min_purity)
        resolution = check_number("resolution", self.resolution, 0, strict=True)
        least_rows = _least_rows(self.min_size, n)
        names = _feature_names(rows, feature_names)
        self._check_choices(y)
        classes, codes = encode_classes(y, n)
        class_sizes = np.bincount(codes)
        min_sizes = _min_sizes(least_rows, class_sizes)
        # Entered here, so that samples drawn through the host return to this card.
        with using(self.backend, rows.values, n * width * visits(n, width, n)) as backend:
            distances = RowDistances(rows, self._measure)
            if self.separate:
                limits = min_sizes, min_purity, resolution, self.whiten
                groups, overlaps = group_classes(distances, codes, *limits, self.verbose)
            else:
                groups = self.grow_taxonomy(rows, y).cut(min_purity).astype(np.int64)
                overlaps = None
            labels, own_codes = _rank(groups, codes, min_sizes, min_purity)
            described = _describe(distances, classes, codes, labels, own_codes, overlaps, names)
        counts = np.bincount(own_codes, minlength=len(classes))
        self.labels_ = rows.alike(labels)
        self.table_, self.effects_ = described
        self.modality_ = dict(zip(classes.tolist(), counts.tolist(), strict=True))
        self.classes_ = classes
        self.class_sizes_ = class_sizes
        self.class_codes_ = own_codes
        self.training_rows_ = None if self._is_precomputed else rows.copy_of_values()
        self.backend_ = backend.name
        self._note_columns(rows)
        return self

    def fit_predict(self, X: Any, y: Any) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> Array:
        """Return the subclass of each row's nearest training row, or −1 if that is in none."""
        rows = self._read_new_rows(X, streamed=True)
        options = self.metric, self.metric_params, self.backend, self.verbose
        return vote_of_nearest(rows, self.training_rows_, self.labels_, 1, *options)

    def grow_taxonomy(self, rows: Rows, y: Any) -> Taxonomy:
        """Return STAXAC's taxonomy of checked rows, under these parameters."""
        options = {"n_neighbors": self.n_neighbors, "verbose": self.verbose, **self._measure}
        return STAXAC(self.graph, **options).grow(rows, y)[0]

    @property
    def _measure(self) -> dict[str, Any]:
        return {"metric": self.metric, "metric_params": self.metric_params, "backend": self.backend}

    def _check_choices(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                "Subclass discovery requires y to be passed, but the target y is None."
            )
        for name in ("separate", "whiten"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be true or false; got {value!r}.")
        if not self.separate and self.resolution != 1:
            raise ValueError("resolution has no meaning for STAXAC's cut; leave `separate` on.")
        if isinstance(self.graph, str):
            check_choice("graph", self.graph, KINDS)
        if self.metric == "dot":
            raise ValueError("Subclass discovery needs a distance, and dot is a similarity.")
