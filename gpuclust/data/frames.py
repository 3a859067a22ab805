"""Finds the feature columns of pandas, Polars and Arrow frames."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gpuclust.data.parameters import listing
from gpuclust.data.targets import is_missing

_MAY_HOLD_VECTORS = (nw.Object, nw.List, nw.Array, nw.Struct, nw.Unknown)


def as_frame(X: Any) -> Any:
    """Return X as a narwhals frame, or None if it is no frame. A series of vectors is a frame."""
    if isinstance(X, np.ndarray):
        return None
    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch):
        X = arrow.Table.from_batches([X])
    found = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(found, nw.Series) and _vectors_in(found) is not None:
        return found.to_frame()
    return found if isinstance(found, nw.DataFrame) else None


def names_of(frame: Any) -> np.ndarray:
    """Return the columns' names as text, whatever their type in the frame."""
    names = list(map(str, frame.columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Several columns are named {listing(repeated)}; rename them.")
    return np.array(names, object)


def numbered(n_columns: int) -> list[str]:
    """Return the names that stand in where a table has none."""
    return [str(index) for index in range(n_columns)]


def positions(present: Sequence[str], wanted: Sequence[str], title: str) -> list[int]:
    """Return where each wanted name is among those present.

    Columns are taken in order only if one side has no name of the other and is merely numbered.
    """
    places = {name: j for j, name in enumerate(present)}
    missing = [name for name in wanted if name not in places]
    if len(missing) == len(wanted) and numbered(len(present)) in (list(present), list(wanted)):
        return list(range(len(present)))
    if missing:
        raise ValueError(f"{title} lacks the columns {listing(missing)}.")
    return [places[name] for name in wanted]


def saved_index(schema: Any) -> list[str]:
    """Return the columns of an Arrow schema that pandas or Dask marked as a frame's index."""
    entries = (schema.pandas_metadata or {}).get("index_columns", ())
    return [name for name in entries if isinstance(name, str) and name in schema.names]


def _vectors_in(series: Any) -> Any:
    """Return a narwhals series as an Arrow array if it holds vectors, and otherwise None."""
    if series.dtype not in _MAY_HOLD_VECTORS:
        return None
    import pyarrow as pa

    from gpuclust.data import vectors

    if series.dtype == nw.Object:
        first = next((cell for cell in series.to_native() if not is_missing(cell)), None)
        if not isinstance(first, list | tuple | dict | np.ndarray):
            return None
    try:
        if series.dtype == nw.Object:
            cells = pa.array(series.to_numpy(), from_pandas=True)
        else:
            cells = series.to_arrow()
    except (pa.ArrowException, TypeError, OverflowError):
        return None  # the reader of single values says what is wrong with this column
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return cells if vectors.entry_type(cells.type) and vectors.first_length(cells) else None


def _expanded(frame: Any, name: Any, cells: Any, title: str) -> Any:
    """Return a frame like `frame`, with a column for each entry of the vectors in `cells`."""
    from gpuclust.data import vectors

    length = vectors.first_length(cells)
    matrix = vectors.as_matrix(cells, length, lambda row: f"In {title}, row {row}, column {name!r}")
    names = vectors.entry_names(name, length)
    if frame.implementation.is_pandas():
        native = frame.to_native()
        return nw.from_native(type(native)(matrix, native.index, names, copy=False))
    return nw.from_numpy(matrix, names, backend=frame.implementation)


def expand_vectors(frame: Any, title: str, wanted: Sequence[str] | None = None) -> Any:
    """Replace each column `v` of vectors by `v[0]`, `v[1]` and so on, if any of them is wanted."""
    stems = None if wanted is None else {name.rpartition("[")[0] for name in wanted}
    pieces, start = [], 0
    for j, (name, kind) in enumerate(frame.schema.items()):
        if kind not in _MAY_HOLD_VECTORS or (stems is not None and str(name) not in stems):
            continue
        if (cells := _vectors_in(frame[:, j])) is not None:
            pieces += [frame[:, start:j], _expanded(frame, name, cells, title)]
            start = j + 1
    if not pieces:
        return frame
    pieces = [piece for piece in (*pieces, frame[:, start:]) if piece.columns]
    if frame.implementation.is_pandas():
        natives = [piece.to_native() for piece in pieces]
        return nw.from_native(nw.get_native_namespace(frame).concat(natives, axis=1))
    return nw.concat(pieces, how="horizontal")


def _with_plain_types(native: Any) -> Any:
    """Return a pandas frame whose sparse columns are dense, and whose long doubles are doubles."""
    changed = native.copy(deep=False)
    for j, kind in enumerate(native.dtypes):
        if kind.name.startswith("Sparse"):
            changed.isetitem(j, native.iloc[:, j].to_numpy())
        elif kind == np.longdouble:
            changed.isetitem(j, native.iloc[:, j].to_numpy(np.float64))
    return changed


def _is_plain(native: Any) -> bool:
    """Return whether a pandas frame has only usual numbers and text, which need no closer look."""
    text = sys.modules["pandas"].StringDtype
    return all(
        kind.char in "?bhilqBHILQefd" if isinstance(kind, np.dtype) else isinstance(kind, text)
        for kind in native.dtypes.tolist()
    )


def with_columns(frame: Any, columns: np.ndarray | None, title: str) -> Any:
    """Return the features: `columns` in that order, or else all but a saved index."""
    wanted = None if columns is None else list(columns)
    is_plain = frame.implementation.is_pandas() and _is_plain(frame.to_native())
    if frame.implementation.is_pandas() and not is_plain:
        frame = nw.from_native(_with_plain_types(frame.to_native()))
    elif frame.implementation.is_pyarrow():
        index = set(saved_index(frame.to_native().schema)).difference(wanted or ())
        frame = frame.drop(*index) if index else frame
    is_numbered = wanted is not None and wanted == numbered(len(wanted))
    if not is_plain:
        frame = expand_vectors(frame, title, None if is_numbered else wanted)
    if wanted is None or (present := list(names_of(frame))) == wanted:
        return frame
    return frame[:, positions(present, wanted, title)]  # by number: Polars reads names as patterns


def are_coordinates(names: Sequence[str]) -> bool:
    """Say whether most columns are the coordinates of a long vector, as of an embedding.

    Those are over 32 unnamed columns or entries such as v[7], or 100 that differ only by a number.
    """
    stems = Counter(re.sub(r"\d+", "#", name) for name in names)
    stem, count = stems.most_common(1)[0]
    is_vector = stem.endswith("[#]") or list(names) == numbered(len(names))
    return 2 * count > len(names) and count >= (33 if is_vector else 100)
