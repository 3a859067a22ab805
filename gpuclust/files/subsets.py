"""Some of a table's rows: copied as they stand in its file, or as cells for another table."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.files.binary import NpyTable, ParquetTable
from gpuclust.files.delimited import CsvTable
from gpuclust.files.inputs import spellings
from gpuclust.files.layout import find_layout, records
from gpuclust.files.table import Table, block_rows, decoded
from gpuclust.files.text import COMPRESSED, open_text


def copy_suffix(table: Table) -> str:
    """The extension of a copy, which is never compressed text."""
    path = table.path
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix or ".csv"


def _changed(table: Table) -> ValueError:
    return ValueError(f"{table.path} no longer has the rows that were read from it.")


def _copy_text(table: CsvTable, wanted: np.ndarray, path: Path) -> None:
    """Copy every line but those of unwanted records: a title, the header and blank lines too."""
    encoding, layout = table.dialect.encoding, find_layout(table.path, table.dialect)
    every, line, n_rows = records(table.path, encoding, layout.delimiter), 0, 0
    rows = (record for record in every if record.first_line > layout.lines_before_data)
    with (
        open_text(table.path, encoding) as text,
        path.open("w", encoding=encoding, newline="") as copy,
    ):
        for n_rows, record in enumerate(rows, 1):
            if n_rows <= len(wanted) and not wanted[n_rows - 1]:
                copy.writelines(islice(text, record.first_line - 1 - line))
                list(islice(text, record.last_line - record.first_line + 1))
                line = record.last_line
        copy.writelines(text)
    if n_rows != len(wanted):
        raise _changed(table)


def _copy_parquet(table: ParquetTable, wanted: np.ndarray, path: Path) -> None:
    """Columns that the file's folders stand for become real ones."""
    with pq.ParquetFile(table.path) as file:
        schema, start = file.schema_arrow, 0
        for name in table.partition:
            schema = schema.append(pa.field(name, pa.string()))
        with pq.ParquetWriter(path, schema) as copy:
            for block in file.iter_batches(block_rows(len(table.names))):
                some = block.filter(wanted[start : start + len(block)])
                constants = [pa.repeat(text, len(some)) for text in table.partition.values()]
                copy.write_batch(pa.record_batch([*some.columns, *constants], schema=schema))
                start += len(block)


def _copy_array(table: NpyTable, wanted: np.ndarray, path: Path) -> None:
    array, step = np.load(table.path, mmap_mode="r"), block_rows(len(table.names))
    header = {"descr": array.dtype.str, "fortran_order": False}
    with path.open("wb") as copy:
        shape = (int(wanted.sum()), *array.shape[1:])
        np.lib.format.write_array_header_1_0(copy, header | {"shape": shape})
        for start in range(0, len(array), step):
            copy.write(array[start : start + step][wanted[start : start + step]].tobytes())


def copy_rows(table: Table, wanted: np.ndarray, path: Path) -> None:
    """Write the rows that a mask marks, with all of their columns, in the table's own format."""
    if table.n_rows not in (None, len(wanted)):
        raise _changed(table)
    match table:
        case CsvTable():
            _copy_text(table, wanted, path)
        case ParquetTable():
            _copy_parquet(table, wanted, path)
        case NpyTable():
            _copy_array(table, wanted, path)


def cell_schema(tables: Sequence[Table], as_text: bool) -> pa.Schema:
    """The first table's columns; text, unless all tables agree on their types."""
    types = tables[0].types
    if as_text or any(table.types != types for table in tables):
        types = dict.fromkeys(types, pa.string())
    return pa.schema(types)


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    try:
        return cells if cells.type == kind else decoded(cells).cast(kind)
    except pa.ArrowException:  # lists, records and bytes
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], kind)


def chosen_cells(
    tables: Sequence[Table], wanted: np.ndarray, schema: pa.Schema
) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
    """Yield, block by block, the numbers and the columns of the rows that a mask marks."""
    start = 0
    for table, names in zip(tables, spellings(tables, schema.names), strict=True):
        for block in table.blocks(names):
            places = np.flatnonzero(wanted[start : start + len(block)])
            yield start + places, list(map(_cast, block.take(places).columns, schema.types))
            start += len(block)
