"""Columns of tables as the arrays that the numeric methods take: no text and no gaps."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.files.binary import NpyTable
from gpuclust.files.table import Table, block_rows, is_numeric, listing

# A table, and the columns to take from it under that table's own spelling.
Part = tuple[Table, list[str]]


def _float_type(table: Table, names: list[str]) -> np.dtype:
    """float32 if it holds every one of these columns exactly, else float64."""
    schema = table.schema(names)
    text = [field.name for field in schema if not is_numeric(field.type)]
    if text:
        example = table.head()[text[0]][0].as_py()
        raise ValueError(
            f"{table.path} has text where numbers are needed, in {listing(text)} (such as "
            f"{str(example)[:40]!r}). Name a class column with --label, leave columns out with "
            "--ignore, or encode them as numbers."
        )
    narrow = all(kind == pa.float32() or kind.bit_width <= 16 for kind in schema.types)
    return np.dtype(np.float32 if narrow else np.float64)


def _require_finite(table: Table, names: list[str], matrix: np.ndarray) -> None:
    counts = np.zeros(len(names), dtype=np.int64)
    first = None
    step = block_rows(len(names))
    for start in range(0, len(matrix), step):
        finite = np.isfinite(matrix[start : start + step])
        if not finite.all():
            counts += (~finite).sum(axis=0)
            row, column = np.argwhere(~finite)[0].tolist()
            first = first or (start + row, column)
    if first is None:
        return
    fault = "is missing" if np.isnan(matrix[first]) else "is infinite"
    others = ""
    if counts.sum() > 1:
        spoilt = [names[index] for index in np.flatnonzero(counts)]
        others = f" In all, {counts.sum():,} cells are missing or infinite, in {listing(spoilt)}."
    raise ValueError(
        f"{table.where(first[0])}, column {names[first[1]]!r}: the value {fault}.{others} Every "
        "cell must be a finite number: fill or remove those rows, or leave columns out with "
        "--ignore."
    )


def read_matrix(parts: list[Part]) -> np.ndarray:
    """The parts' rows one below the other. A whole NPY file stays a memory map."""
    dtype = np.result_type(*(_float_type(table, names) for table, names in parts))
    table, names = parts[0]
    if len(parts) == 1 and isinstance(table, NpyTable) and names == table.names:
        _require_finite(table, names, table.array)
        return table.array
    matrix = np.empty((sum(table.n_rows for table, _ in parts), len(names)), dtype)
    stop = 0
    for table, names in parts:
        start = stop
        for block in table.numeric_blocks(names, dtype):
            matrix[stop : stop + len(block)] = block
            stop += len(block)
        _require_finite(table, names, matrix[start:stop])
    return matrix


def _classes_of(table: Table, name: str) -> np.ndarray:
    cells = table.cells(name)
    if pa.types.is_nested(cells.type):
        raise ValueError(f"{table.path}, column {name!r}: lists and records cannot be classes.")
    if is_numeric(cells.type) and not pa.types.is_decimal(cells.type):
        values = cells.to_numpy()
        missing = cells.is_null(nan_is_null=True).to_numpy()
    else:
        encoded = cells.cast(pa.large_string()).fill_null("").combine_chunks().dictionary_encode()
        distinct = pc.utf8_trim_whitespace(encoded.dictionary).to_pylist()
        # One Python string for each class, and only a pointer to it for each row.
        classes = np.array([unicodedata.normalize("NFC", text) for text in distinct], dtype=object)
        codes = encoded.indices.to_numpy()
        values, missing = classes[codes], (classes == "")[codes]
    if missing.any():
        raise ValueError(
            f"{table.where(int(missing.argmax()))}, column {name!r}: the label is missing "
            f"({missing.sum():,} in all). Fill or remove those rows."
        )
    return values


def read_classes(parts: list[Part]) -> np.ndarray:
    """Each row's class: text as written, or the numbers of a typed column."""
    pieces = [_classes_of(table, name) for table, (name,) in parts]
    if len({piece.dtype == object for piece in pieces}) > 1:
        raise ValueError("The labels are text in some of the input files and numbers in others.")
    classes = np.concatenate(pieces)
    # A column of an NPY file of floats can hold class numbers only as floats.
    whole = (
        classes.dtype.kind == "f" and (np.abs(classes) < 2**53).all() and (classes % 1 == 0).all()
    )
    return classes.astype(np.int64) if whole else classes
