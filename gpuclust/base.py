"""What all estimators share: checked input, and a space to measure in."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends import Array
from gpuclust.backends.arrays import on_device, to_host
from gpuclust.backends.choice import cuda_if_usable
from gpuclust.data import Rows, read_rows
from gpuclust.distances import Space, nearest_centres, open_space


def _on_host(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _on_host(each) for name, each in value.items()}
    return to_host(value) if on_device(value) else value


class Estimator(BaseEstimator):
    """Its whole fitted state is in attributes whose names end with an underscore."""

    n_features_in_: int

    def __getstate__(self) -> dict[str, Any]:
        """Pickle on the host, so that a model fitted on a GPU opens where there is none."""
        return _on_host(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("backend") == state.get("backend_") == "cuda":
            state = state | {"backend": cuda_if_usable()}
        super().__setstate__(state)

    def _note_columns(self, rows: Rows) -> None:
        """Call this last in `fit`, so that a fit that fails leaves the model as it was."""
        self.n_features_in_ = rows.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if rows.names is not None:
            self.feature_names_in_ = rows.names

    def _read_new_rows(self, X: Any) -> Rows:
        """Check rows for a fitted model; a frame's columns are matched by name."""
        check_is_fitted(self)
        rows = read_rows(X, columns=getattr(self, "feature_names_in_", None))
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows


class CentreClusterer(Estimator):
    """An estimator in which each row belongs to the nearest of `cluster_centers_`."""

    metric: Any
    metric_params: Mapping[str, Any] | None
    backend: str
    verbose: Any
    cluster_centers_: Any

    def predict(self, X: Any) -> Array:
        """Return the number of each row's cluster; a tie goes to the lower number."""
        rows = self._read_new_rows(X)
        with self._space_to_centres(rows) as space:
            centres, blocks = space.embed(space.targets), space.blocks(12)
            parts = blocks.map(lambda block: nearest_centres(space, block.rows, centres))
            return rows.alike(blocks.join(parts))

    def _space(
        self, rows: Rows, targets: Rows | None, visits: float
    ) -> AbstractContextManager[Space]:
        return open_space(rows, targets, self.metric, self.metric_params, self.backend, visits)

    def _space_to_centres(self, rows: Rows) -> AbstractContextManager[Space]:
        centres = read_rows(self.cluster_centers_, "cluster_centers_")
        return self._space(rows, centres, centres.shape[0])
