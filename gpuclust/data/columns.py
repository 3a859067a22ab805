"""Reads one column of any table as numbers, or as codes into the levels that it holds."""

import contextlib
import numbers
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import narwhals.stable.v2 as nw
import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.arrays import on_device, to_device, to_host
from gpuclust.data.targets import is_missing

_NUMBERS = (numbers.Real, Decimal)
_BOOLEANS = (bool, np.bool_)
_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
FOREIGN = object()  # the level of a cell that an earlier encoding did not know


class Column(NamedTuple):
    """One column: numbers and NaN, or, if there are `levels`, positions in them.

    The position −1 and the level None both mean a missing value. Levels may repeat. The cells of
    a table on a card stay there.
    """

    cells: Array
    levels: list[Any] | None = None
    ordered: bool = False


def plain(value: Any) -> Any:
    """Return a level as None, a bool, a number or text, which a model file can hold."""
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    if isinstance(value, _BOOLEANS):
        return bool(value)
    if isinstance(value, _NUMBERS):
        is_integer = isinstance(value, numbers.Integral) or float(value).is_integer()
        return int(value) if is_integer else float(value)  # type: ignore[arg-type]
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _by_first_appearance(codes: np.ndarray, levels: list[Any]) -> Column:
    """Renumber a categorical, whose own order means nothing, and drop its unused levels."""
    firsts = np.full(len(levels) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    used = np.flatnonzero(firsts[:-1] < len(codes))
    used = used[np.argsort(firsts[used])]
    renumbered = np.full(len(levels) + 1, -1, np.int32)
    renumbered[used] = np.arange(len(used))
    return Column(renumbered[codes], [plain(levels[code]) for code in used.tolist()])


def categorical(codes: np.ndarray, levels: list[Any], ordered: bool) -> Column:
    if ordered:
        return Column(codes, list(map(plain, levels)), True)
    return _by_first_appearance(codes, levels)


def _refuse_type(kind: Any, where: str) -> Exception:
    return ValueError(
        f"{where} holds {kind}, which is neither numbers nor categories. "
        "Leave it out, or convert it to numbers or text."
    )


def _from_objects(array: np.ndarray, nominal: bool, where: str) -> Column:
    cells = array.tolist()
    kinds = {kind for kind in set(map(type, cells)) if kind.__name__ not in _MISSING_TYPES}
    for kind in kinds:
        if hasattr(kind, "isoformat") or issubclass(kind, np.datetime64 | np.timedelta64):
            raise _refuse_type("dates or times", where)
        if not issubclass(kind, (str, bytes, UUID, *_BOOLEANS, *_NUMBERS)):
            raise TypeError(
                f"{where} holds a {kind.__name__}; each cell of the argument must be a string, "
                "a boolean, a number or missing."
            )
    has_booleans = any(issubclass(kind, _BOOLEANS) for kind in kinds)
    if not nominal and not has_booleans and all(issubclass(kind, _NUMBERS) for kind in kinds):
        return Column(np.array([x if type(x) in kinds else np.nan for x in cells], np.float64))
    keys = list(zip(map(type, cells), cells, strict=True)) if has_booleans else cells  # True == 1
    codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    levels = [plain(key[1] if has_booleans else key) for key in codes]
    return Column(np.fromiter(map(codes.__getitem__, keys), np.int32, len(keys)), levels)


def _from_arrow(array: Any, nominal: bool, where: str) -> Column:
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray) and array.num_chunks == 1:
        array = array.chunk(0)
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _from_objects(np.fromiter(array.to_pylist(), object, len(array)), nominal, where)
    if types.is_temporal(kind) or types.is_nested(kind):
        raise _refuse_type(kind, where)
    if types.is_null(kind) or types.is_float16(kind) or (types.is_decimal(kind) and not nominal):
        array = array.cast(pa.float64())
    if not nominal and (types.is_integer(array.type) or types.is_floating(array.type)):
        return Column(array.to_numpy(zero_copy_only=False))
    coded = array if types.is_dictionary(kind) else array.dictionary_encode(null_encoding="encode")
    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    indices, levels = coded.indices, coded.dictionary.to_pylist()
    codes = (indices.cast(pa.int32()).fill_null(-1) if indices.null_count else indices).to_numpy()
    if types.is_dictionary(kind):
        return categorical(codes.astype(np.int32, copy=False), levels, kind.ordered)
    return Column(codes, list(map(plain, levels)))


def _from_fixed_text(array: np.ndarray) -> Column:
    """Encode fixed-width strings by their bytes, decoding only the distinct ones."""
    import pyarrow as pa

    cells = pa.py_buffer(np.ascontiguousarray(array).view(np.uint8))
    coded = pa.Array.from_buffers(pa.binary(array.itemsize), len(array), [None, cells])
    coded = coded.dictionary_encode()
    levels = np.frombuffer(b"".join(coded.dictionary.to_pylist()), array.dtype)
    return Column(coded.indices.to_numpy(), list(map(plain, levels.tolist())))


def _as_arrow_text(array: np.ndarray) -> Any:
    """Return objects that are text or missing as an Arrow array, which is quicker to encode."""
    import pyarrow as pa

    with contextlib.suppress(pa.ArrowException, UnicodeError, TypeError):
        text = pa.array(array, pa.large_string(), from_pandas=True)
        return text if text.null_count < len(text) else None
    return None


def _from_numpy(array: np.ndarray, nominal: bool, where: str) -> Column:
    kind = array.dtype.kind
    if kind == "O" and (text := _as_arrow_text(array)) is not None:
        return _from_arrow(text, nominal, where)
    if kind in "OT":
        return _from_objects(array, nominal, where)
    if kind in "SU":
        return _from_fixed_text(array)
    if kind not in "fiub":
        raise _refuse_type(array.dtype, where)
    if kind != "b" and not nominal:
        return Column(array)
    import pyarrow as pa

    dtype = np.float64 if kind == "f" else array.dtype.newbyteorder("=")
    return _from_arrow(pa.array(np.ascontiguousarray(array, dtype)), nominal, where)


def _from_device(array: Array, nominal: bool, _where: str) -> Column:
    """Read a column on a card. Values are compared as bits, since the card flushes denormals."""
    if array.dtype.kind != "b" and not nominal:
        return Column(array)
    bits = array.copy().view(f"u{array.itemsize}")
    distinct, firsts, places = np.unique(bits, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    levels = to_host(distinct[order]).view(array.dtype).tolist()
    return Column(np.argsort(order).astype(np.int32)[places], list(map(plain, levels)))


def _from_pandas(array: Any, nominal: bool, where: str) -> Column:
    kind = array.dtype
    if hasattr(array, "__arrow_array__") and not isinstance(kind, np.dtype):
        if kind.name.startswith(("period", "interval")):
            raise _refuse_type(kind, where)
        return _from_arrow(array.__arrow_array__(), nominal, where)
    if kind.name == "category":
        return categorical(array.codes, array.categories.tolist(), array.ordered)
    return _from_numpy(np.asarray(array), nominal, where)


def _pandas_arrays(frame: Any) -> Iterator[Any]:
    """Yield each column's array. The public way makes a Series, at the cost of 1,000 cells."""
    if hasattr(frame, "_iter_column_arrays"):
        return frame._iter_column_arrays()
    return (series.array for _, series in frame.items())


def frame_columns(frame: Any, nominal: np.ndarray, places: list[str]) -> Iterator[Column]:
    """Yield the columns. `nominal[j]` makes numbers categories; `places[j]` is for messages."""
    if frame.implementation.is_pandas():
        yield from map(_from_pandas, _pandas_arrays(frame.to_native()), nominal, places)
        return
    for j, series in enumerate(frame.iter_columns()):
        if series.dtype == nw.Object:
            yield _from_objects(series.to_numpy(), nominal[j], places[j])
        else:
            yield _from_arrow(series.to_arrow(), nominal[j], places[j])


def array_columns(array: Array, nominal: np.ndarray, places: list[str]) -> Iterator[Column]:
    if on_device(array):
        return map(_from_device, to_device(array).T, nominal, places)
    return map(_from_numpy, array.T, nominal, places)
