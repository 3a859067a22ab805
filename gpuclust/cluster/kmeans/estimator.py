"""The KMeans estimator."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from gpuclust.backends import Array
from gpuclust.base import CentreClusterer, EstimatorTags
from gpuclust.centres.checks import check_n_clusters, warn_of_empty_clusters
from gpuclust.centres.lloyd import Lloyd
from gpuclust.centres.seeding import Effort
from gpuclust.centres.starts import call_init, first_centres, read_centres
from gpuclust.centres.stopping import check_tol
from gpuclust.centres.weighted import WeightedRows, rdists_to_nearest
from gpuclust.data import Rows, read_rows, read_weights, to_host
from gpuclust.data.output_types import as_output, check_output_type
from gpuclust.data.parameters import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    make_generator,
)
from gpuclust.data.totals import Total
from gpuclust.distances import pairwise_distances
from gpuclust.scheduler import drive

_METRICS = ("euclidean", "sqeuclidean", "manhattan", "cosine")
_TYPICAL_PASSES = 30


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, CentreClusterer):
    """Lloyd's k-means, with exact labels and the same result on every backend.

    After Lloyd, "Least squares quantization in PCM", 1982. Seeding follows Arthur and
    Vassilvitskii, "k-means++: the advantages of careful seeding", 2007.

    Parameters
    ----------
    n_clusters : int
        The number of clusters.
    init : "k-means++", "random", array (n_clusters, n_features) or callable
        How centres start. "k-means||" and "scalable-k-means++" are other names for k-means++.
    n_init : int or "auto"
        Starts to try; "auto" is 10 for random starts and 1 otherwise.
    max_iter : int
        The most iterations of one start.
    tol : "auto" or float
        "auto" stops when moving the centres saves next to none of a typical row's cost. A number
        stops when their squared moves sum to at most this times the columns' mean variance.
    center : "auto", "mean" or "median"
        What a centre is; "auto" is the median for manhattan and the mean otherwise.
    metric : "euclidean", "manhattan" or "cosine"
        The distance between rows.
    metric_params : dict or None
        The feature weights `w`.
    random_state : int, RandomState, Generator or None
        The seed.
    backend : "auto", "cuda" or "numpy"
        Where to run.
    verbose : bool
        Show progress bars.
    oversampling_factor : float
        Scales the candidates that k-means++ tries for each centre; with 0 it tries only one.
    init_size : int
        About how many rows k-means++ looks at, and at least three for each cluster. 0 is automatic.
    output_type : str or None
        The kind of per-row results, such as "numpy", "cupy", "pandas" or "cudf". By default they
        are arrays, on the host or the GPU as the input is.
    algorithm, copy_x, max_samples_per_batch, device_buffer_samples
        Accepted for code written for scikit-learn or cuML. They cannot change the result.

    Attributes
    ----------
    cluster_centers_ : float64 array (n_clusters, n_features)
    labels_ : int32 array (n_samples,)
    inertia_ : float
        The weighted sum of squared Euclidean distances, or of manhattan or cosine distances.
    n_iter_ : int
    converged_ : bool
        False if the fit was cut short by `max_iter`.
    history_ : array (n_iter_,)
        How far the centres moved in each iteration, in the units of `inertia_`.
    backend_ : str
    """

    tags = EstimatorTags(predicts=True, streams=True, distributed=True, resumes=True)
    history_title: ClassVar[str] = "Movement of the centres"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float | str = "auto",
        center: str = "auto",
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        random_state: Any = None,
        backend: str = "auto",
        verbose: bool = False,
        oversampling_factor: float = 2.0,
        init_size: int = 0,
        output_type: str | None = None,
        algorithm: str = "lloyd",
        copy_x: bool = True,
        max_samples_per_batch: int = 32768,
        device_buffer_samples: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.center = center
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state
        self.backend = backend
        self.verbose = verbose
        self.oversampling_factor = oversampling_factor
        self.init_size = init_size
        self.output_type = output_type
        self.algorithm = algorithm
        self.copy_x = copy_x
        self.max_samples_per_batch = max_samples_per_batch
        self.device_buffer_samples = device_buffer_samples

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster X (n_samples, n_features); y is ignored."""
        rows = read_rows(X, streamed=True)
        self._check_ported_parameters()
        check_count("max_samples_per_batch", self.max_samples_per_batch)
        check_count("device_buffer_samples", self.device_buffer_samples, 0)
        tol = check_tol(self.tol)
        weights = self._weights(rows, sample_weight)
        k = self._checked_k(rows, weights)
        max_iter = check_count("max_iter", self.max_iter)
        use_medians = self._uses_medians()
        given = None if callable(self.init) else read_centres(self.init, k, rows)
        with self._space(rows, given, _TYPICAL_PASSES * k) as space:
            data = WeightedRows(space, weights)
            lloyd = Lloyd(data, tol, use_medians)
            lloyd.check_room(k)
            best = None
            for centres in self._starts(rows, data, given):
                state = lloyd.start(centres)
                state = drive(lloyd.step, state, max_iter, "KMeans", self.verbose, resumable=True)
                state = lloyd.settle(state)
                inertia = data.total(lloyd.rdists(state))
                if best is None or inertia < best[0]:
                    best = inertia, state, lloyd.labels(state)
            assert best is not None
            inertia, state, labels = best
            self.inertia_ = float(space.unscale_costs(inertia))
            self.labels_ = as_output(rows.alike(labels), self.output_type)
            self.cluster_centers_ = space.unscale(to_host(state.centres))
            self.n_iter_ = state.n_iter
            self.backend_ = space.backend.name
            self.converged_ = bool(state.done)
            self.history_ = space.unscale_costs(np.array(state.history))
            found = int(lloyd.occupied(state).sum())
        self._note_columns(rows)
        warn_of_empty_clusters(found, k)
        return self

    def predict(self, X: Any) -> Array:
        """Return the number of each row's cluster; a tie goes to the lower number."""
        return as_output(super().predict(X), self.output_type)

    def transform(self, X: Any) -> Array:
        """Return the distances (n_samples, n_clusters) to the centres."""
        if measured := self._measure_directly(X, keeps_distances=True):
            return as_output(measured.distances, self.output_type)
        values = self._read_new_rows(X).values
        distances = pairwise_distances(
            values,
            self.cluster_centers_,
            self.metric,
            metric_params=self.metric_params,
            backend=self.backend,
        )
        return as_output(distances, self.output_type)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the inertia of X, negated."""
        if sample_weight is None and (measured := self._measure_directly(X)):
            return -float(Total.of(np, measured.rdists))
        rows = self._read_new_rows(X, streamed=True)
        with self._space_to_centres(rows) as space:
            data = WeightedRows(space, self._weights(rows, sample_weight), resident=False)
            rdists = partial(rdists_to_nearest, space, space.embed(space.targets))
            return -float(space.unscale_costs(data.total(rdists)))

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _check_ported_parameters(self) -> None:
        check_output_type(self.output_type)
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_flag("copy_x", self.copy_x)

    def _weights(self, rows: Rows, weights: Any) -> np.ndarray | None:
        return None if weights is None else read_weights(weights, rows.shape[0], "sample_weight")

    def _checked_k(self, rows: Rows, weights: np.ndarray | None) -> int:
        k = check_n_clusters(self.n_clusters, rows.shape[0])
        if weights is not None and k > (count := np.count_nonzero(weights)):
            raise ValueError(f"n_clusters={k} is more than the {count} rows of non-zero weight.")
        return k

    def _uses_medians(self) -> bool:
        metric = check_choice("metric", self.metric, _METRICS)
        center = check_choice("center", self.center, ("auto", "mean", "median"))
        if center == "median" and metric != "manhattan":
            raise ValueError(f"center='median' needs metric='manhattan'; got {metric!r}.")
        return metric == "manhattan" and center != "mean"

    def _starts(self, rows: Rows, data: WeightedRows, given: Rows | None) -> Iterator[Array]:
        rng = make_generator(self.random_state)
        effort = Effort(
            check_number("oversampling_factor", self.oversampling_factor, 0) / 2,
            check_count("init_size", self.init_size, 0),
        )
        usual = 10 if not given and (callable(self.init) or self.init == "random") else 1
        n_init = usual if self.n_init == "auto" else check_count("n_init", self.n_init)
        for _ in range(1 if given else n_init):
            if callable(self.init):
                centres = call_init(self.init, rows.at_hand().values, self.n_clusters, rng)
                given = read_centres(centres, self.n_clusters, rows)
            yield first_centres(self.init, given, data, self.n_clusters, rng, effort)
