"""Results as CSV, Parquet and JSON."""

import csv
import io
import json
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from gpuclust.files.labels import Ids
from gpuclust.files.table import decoded, is_text

# What a spreadsheet would evaluate, less what is harmless: a class written +, or a number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r"^ *[+-]([\d.,]*|[\d.,]+[eE][+-]?\d+) *$"
_ROW_GROUP = 1 << 20


def _escaped(cell: Any) -> Any:
    is_live = isinstance(cell, str) and re.match(_FORMULA, cell) and not re.match(_HARMLESS, cell)
    return f"'{cell}" if is_live else cell


def _is_formula(text: pa.Array) -> pa.Array:
    return pc.and_not(*(pc.match_substring_regex(text, each) for each in (_FORMULA, _HARMLESS)))


def _escaped_cells(cells: pa.Array) -> pa.Array:
    if not is_text(cells.type):
        return cells
    cells = decoded(cells).cast(pa.string())
    return pc.if_else(_is_formula(cells), pc.binary_join_element_wise("'", cells, ""), cells)


def write_rows(path: Path, names: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file. An apostrophe keeps text such as =1+1 from becoming a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in chain([names], rows):
            # Python 3.12 puts a carriage return in quotes only if lines end with one.
            csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(map(_escaped, row))
            file.write(line.getvalue().removesuffix("\r\n") + "\n")


def _python_cells(cells: Sequence[Any] | np.ndarray) -> Iterable[Any]:
    """Python's floats print as NumPy's float64 do, and faster."""
    return map(float, cells) if getattr(cells, "dtype", None) == np.float64 else cells


def write_csv(path: Path, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> None:
    write_rows(path, columns, zip(*map(_python_cells, columns.values()), strict=True))


def _csv_lines(block: pa.RecordBatch) -> pa.Buffer:
    block = pa.record_batch(list(map(_escaped_cells, block.columns)), block.schema.names)
    text = [cells for cells in block.columns if cells.type == pa.string()]
    # Arrow puts all text in quotes, or none.
    quoted = any(pc.any(pc.match_substring_regex(each, '[",\r\n]')).as_py() for each in text)
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if quoted else "none"
    )
    lines = pa.BufferOutputStream()
    pyarrow.csv.write_csv(block, lines, options)
    return lines.getvalue()


def write_blocks(
    path: Path, schema: pa.Schema, blocks: Iterable[pa.RecordBatch], file_format: str
) -> None:
    """Write a long table, as "csv" or "parquet"."""
    if file_format == "parquet":
        with pq.ParquetWriter(path, schema) as writer:
            for block in blocks:
                writer.write_batch(block)
        return
    write_rows(path, schema.names, ())
    with path.open("ab") as file:
        for block in blocks:
            file.write(_csv_lines(block))


def write_numbers(path: Path, columns: Mapping[str, np.ndarray], file_format: str) -> None:
    table = pa.table(dict(columns))
    write_blocks(path, table.schema, table.to_batches(_ROW_GROUP), file_format)


def exact_copy_path(path: Path) -> Path:
    """Return where the exact copy of a CSV file of labels goes."""
    return path.with_suffix(".exact.parquet")


def _changes_ids(ids: Ids) -> bool:
    return any(
        pc.any(_is_formula(cells)).as_py()
        for block in ids
        for cells in block.columns
        if is_text(cells.type)
    )


def write_labels(
    path: Path,
    labels: np.ndarray,
    file_format: str,
    ids: Ids | None = None,
    more: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write any ids, `cluster` and `more` columns. If CSV changes an id, add an exact copy."""
    columns = {"cluster": labels, **(more or {})}
    results = pa.record_batch({k: pa.array(v, from_pandas=True) for k, v in columns.items()})
    if ids is None:
        write_blocks(path, results.schema, pa.table(results).to_batches(_ROW_GROUP), file_format)
        return
    for name in columns.keys() & ids.schema.names:
        raise ValueError(f"--id cannot name a column {name!r}, since the results have one.")
    schema = pa.schema([*ids.schema, *results.schema])

    def blocks() -> Iterator[pa.RecordBatch]:
        start = 0
        for block in ids:
            own = results.slice(start, block.num_rows)
            yield pa.record_batch([*block.columns, *own.columns], schema=schema)
            start += block.num_rows

    write_blocks(path, schema, blocks(), file_format)
    if file_format == "csv" and _changes_ids(ids):
        copy = exact_copy_path(path)
        write_blocks(copy, schema, blocks(), "parquet")
        warnings.warn(
            "Ids that a spreadsheet would take for formulas begin with an apostrophe in the CSV "
            f"file. To join on the exact ids, use {copy.name} beside it.",
            stacklevel=2,
        )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write strict JSON, in which a number that is not finite is a string such as "inf"."""
    text = json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    # A file name that is not valid Unicode comes out as a JSON escape.
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
