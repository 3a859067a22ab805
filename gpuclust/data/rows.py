"""Turns an array or a frame into a checked matrix of float32 or float64, where it lives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from gpuclust.backends import Array, using
from gpuclust.backends.arrays import on_device, to_current_device, to_device, to_host


@dataclass(frozen=True)
class Rows:
    values: Array  # C-contiguous and finite
    names: np.ndarray | None  # the columns' names, if the input had any
    least: np.ndarray  # of each column
    greatest: np.ndarray
    title: str  # what messages call this input

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def magnitudes(self) -> np.ndarray:
        """Bound each column's absolute values, even where a GPU saw denormals as zero."""
        tiny = float(np.finfo(self.values.dtype).tiny)
        return np.maximum(np.maximum(-self.least, self.greatest), tiny)

    def column(self, j: int) -> str:
        return f"column {j}" if self.names is None else f"column {self.names[j]!r}"

    def alike(self, result: Array) -> Array:
        """Bring a per-row result to where this input lives."""
        if not on_device(self.values):
            return to_host(result)
        with self.values.device:
            return to_current_device(result)


def _listed(names: Sequence[Any]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(map(repr, names[:8])) + more


def _from_frame(frame: Any, title: str, columns: np.ndarray | None) -> tuple[Any, Any]:
    named = all(isinstance(name, str) for name in frame.columns)
    if named and columns is not None and frame.columns != list(columns):
        present = {name: j for j, name in enumerate(frame.columns)}
        if missing := [name for name in columns if name not in present]:
            raise ValueError(f"{title} lacks the columns {_listed(missing)}.")
        frame = frame[:, [present[name] for name in columns]]  # Polars reads patterns in names
    schema = frame.schema
    allowed = (nw.Boolean, nw.Object)  # objects are numbers, or check_array says what they are
    if text := [n for n, kind in schema.items() if not (kind.is_numeric() or kind in allowed)]:
        raise ValueError(
            f"{title} has columns that are not numbers: {_listed(text)}. "
            "Leave them out, or encode them as numbers."
        )
    names = np.array(frame.columns, object) if named else None
    if not frame.implementation.is_pandas():
        return frame.to_numpy(), names
    native = frame.to_native()  # check_array turns pd.NA into NaN, except among objects
    has_objects = nw.Object in schema.dtypes()
    return native.astype(object).where(native.notna(), np.nan) if has_objects else native, names


def _narrowest_exact_type(dtype: np.dtype) -> type:
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def _from_host(X: Any, title: str) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif hasattr(X, "__dlpack__") and not hasattr(X, "__array__"):
        X = np.from_dlpack(X)
    # A large memory map or array that is fit to use passes through without a copy.
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
        types = [np.float64, np.float32]
        X = check_array(X, dtype=types, ensure_all_finite=False, input_name=title)
    return np.ascontiguousarray(X, _narrowest_exact_type(X.dtype))


def _from_device(X: Any, title: str) -> Array:
    X = to_device(X)
    if X.ndim != 2 or X.size == 0 or X.dtype.kind not in "fiub":
        raise ValueError(
            f"{title} must be a 2D array of real numbers with at least one row and one column; "
            f"got shape {X.shape} of {X.dtype}."
        )
    with X.device:
        return X.astype(_narrowest_exact_type(X.dtype), order="C", copy=False)


def read_rows(X: Any, title: str = "X", columns: np.ndarray | None = None) -> Rows:
    """Check X. From a frame with named columns, take `columns` if given, in that order."""
    names = None
    if on_device(X):
        values = _from_device(X, title)
    else:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            X, names = _from_frame(frame, title, columns)
        values = _from_host(X, title)
    with using("cuda" if on_device(values) else "numpy", values, 0) as backend:
        extremes = backend.column_range(values)
    rows = Rows(values, names, extremes[0], extremes[1], title)
    for j in np.flatnonzero(~np.isfinite(extremes).all(axis=0))[:1].tolist():
        column = to_host(values[:, j])
        i = int(np.argmin(np.isfinite(column)))
        fault = "NaN (a missing value)" if np.isnan(column[i]) else "infinity"
        raise ValueError(f"{title} contains {fault} at row {i}, {rows.column(j)}.")
    return rows
