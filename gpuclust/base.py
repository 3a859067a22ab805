"""The base classes of the estimators, and their tags."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Array
from gpuclust.backends.arrays import on_device, take, to_host
from gpuclust.backends.choice import cuda_if_usable
from gpuclust.data import Encoding, Rows, read_rows, read_table
from gpuclust.data.encoder import WidthError
from gpuclust.data.partitions import is_collection
from gpuclust.distances import Space, is_mixed, nearest_centres, open_space, read_points
from gpuclust.distances.direct import Measured, measure_directly


def _on_host(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _on_host(each) for name, each in value.items()}
    return to_host(value) if on_device(value) or is_collection(value) else value


@dataclass(frozen=True, kw_only=True)
class EstimatorTags:
    """What an estimator can do. The command line, the report and scikit-learn's tags follow it."""

    needs_y: bool = False  # `fit` requires classes or targets
    takes_text: bool = False  # and missing values, whatever the metric
    predicts: bool = False  # `predict` labels new rows
    streams: bool = False  # `fit` reads a file in blocks, so that it need not fit in memory
    distributed: bool = False  # `fit` runs on the Dask workers that hold the rows
    resumes: bool = False  # `fit_resumable` saves its progress
    tree: Literal["taxonomy", "concepts"] | None = None  # it has `taxonomy_`, or COBWEB's `tree_`


class Estimator(BaseEstimator):
    """The base of gpuclust's estimators.

    All fitted state is in attributes whose names end with an underscore, which `save` stores.
    """

    tags: ClassVar[EstimatorTags] = EstimatorTags()

    n_features_in_: int
    feature_names_in_: np.ndarray
    encoding_: Encoding

    def __getstate__(self) -> dict[str, Any]:
        """Pickle on the host, so that a model fitted on a GPU opens where there is none."""
        return _on_host(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("backend") == state.get("backend_") == "cuda":
            state = state | {"backend": cuda_if_usable()}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required |= self.tags.needs_y
        tags.input_tags.allow_nan = self.tags.takes_text or is_mixed(getattr(self, "metric", None))
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        return tags

    @property
    def _is_precomputed(self) -> bool:
        metric = getattr(self, "metric", None)
        return isinstance(metric, str) and metric == "precomputed"

    def _read_rows(self: Any, X: Any) -> Rows:
        """Check rows to fit on, as the estimator's `metric` needs them."""
        return read_points(X, self.metric, self.metric_params, streamed=self.tags.streams)

    def _note_columns(self, rows: Rows) -> None:
        """Record the training columns. Call it last, so that a failed fit changes nothing."""
        self.n_features_in_ = rows.shape[1]
        self.__dict__.pop("training_distances_", None)  # which `gpuclust fit` noted of other rows
        for name, value in (("feature_names_in_", rows.names), ("encoding_", rows.encoding)):
            self.__dict__.pop(name, None)
            if value is not None:
                setattr(self, name, value)

    def _read_new_rows(self, X: Any, grow: bool = False, streamed: bool = False) -> Rows:
        """Check rows for a fitted model; a frame's columns are matched by name.

        With `grow`, the rows' encoding is the model's with any new nominal values added.
        """
        check_is_fitted(self)
        try:
            if hasattr(self, "encoding_"):
                return read_table(X, encoding=self.encoding_, grow=grow, streamed=streamed)
            rows = read_rows(X, columns=getattr(self, "feature_names_in_", None), streamed=streamed)
            if (width := rows.shape[1]) == self.n_features_in_:
                return rows
        except WidthError as error:
            width = error.found
        raise ValueError(str(WidthError("X", width, self.n_features_in_, type(self).__name__)))


class CentreClusterer(Estimator):
    """An estimator in which each row belongs to the nearest of `cluster_centers_`."""

    metric: Any
    metric_params: Mapping[str, Any] | None
    backend: str
    verbose: Any
    cluster_centers_: Any

    def predict(self, X: Any) -> Array:
        """Return the number of each row's cluster; a tie goes to the lower number."""
        if measured := self._measure_directly(X):
            return measured.labels
        rows = self._read_new_rows(X, streamed=True)
        with self._space_to_centres(rows) as space:
            centres = space.embed(space.targets)
            blocks = space.blocks(12)
            labels = blocks.collect(lambda block: nearest_centres(space, block.rows, centres))
            return rows.alike(labels)

    def distances_to_centres(self, X: Any, labels: Any) -> np.ndarray:
        """Return each row's distance to the centre of its label, or for −1 to the nearest one."""
        rows = self._read_new_rows(X)
        picks = to_host(labels).astype(np.int32)
        with self._space_to_centres(rows) as space:
            k = len(space.targets)
            if picks.shape != rows.shape[:1] or picks.max() >= k:
                raise ValueError(f"labels must hold a cluster number below {k} for each row of X.")
            points = space.embed(space.rows)
            centres = space.embed(space.targets)
            if picks.min() < 0:
                picks = np.where(picks < 0, to_host(nearest_centres(space, points, centres)), picks)
            rdists = space.backend.paired(points, centres, space.backend.put(picks), space.metric)
            return to_host(space.finish(rdists))

    def _measure_directly(self, X: Any, keeps_distances: bool = False) -> Measured | None:
        """Take the short way for a plain array and a plain metric, where it is the faster."""
        state = vars(self)
        is_plain = isinstance(metric := state.get("metric"), str) and metric == "euclidean"
        if not is_plain or self.metric_params is not None or "encoding_" in state:
            return None
        return measure_directly(X, state.get("cluster_centers_"), self.backend, keeps_distances)

    def _space(
        self, rows: Rows, targets: Rows | None, visits: float
    ) -> AbstractContextManager[Space]:
        return open_space(rows, targets, self.metric, self.metric_params, self.backend, visits)

    def _space_to_centres(self, rows: Rows) -> AbstractContextManager[Space]:
        centres = rows.holding(self.cluster_centers_, "cluster_centers_")
        return self._space(rows, centres, centres.shape[0])


class RepresentativeClusterer(CentreClusterer):
    """An estimator whose centres are rows, so that a matrix of distances will do for input."""

    representative_indices_: np.ndarray

    def _note_representatives(self, rows: Rows, indices: np.ndarray) -> None:
        self.representative_indices_ = indices
        self.n_clusters_ = len(indices)
        self.cluster_centers_ = None
        if not self._is_precomputed:
            self.cluster_centers_ = to_host(take(rows.values, indices)).astype(np.float64)

    def _space_to_centres(self, rows: Rows) -> AbstractContextManager[Space]:
        if self._is_precomputed:  # distances to all training rows, of which only some matter
            rows = read_rows(take(rows.at_hand().values, np.s_[:, self.representative_indices_]))
            return self._space(rows, rows, len(self.representative_indices_))
        return super()._space_to_centres(rows)
