"""Parquet and NPY files, whose columns carry their own types."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.files.table import HEAD_ROWS, Table, block_rows, numbered


class ParquetTable(Table):
    """Reads only the columns asked for, a block at a time."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
        except pa.ArrowException as error:
            raise ValueError(f"{path} is not a Parquet file, or is cut short.") from error
        self._schema = self._file.schema_arrow
        super().__init__(path, self._schema.names, self._file.metadata.num_rows)

    def head(self) -> pa.Table:
        return pa.Table.from_batches([next(self._file.iter_batches(HEAD_ROWS))])

    def cells(self, name: str) -> pa.ChunkedArray:
        return self._file.read([name])[name]

    def schema(self, names: list[str]) -> pa.Schema:
        return pa.schema([self._schema.field(name) for name in names])

    def blocks(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        for block in self._file.iter_batches(block_rows(len(names)), columns=names):
            yield block.select(names)


class NpyTable(Table):
    """A memory map whose columns are named by their numbers. A flat array is one column."""

    def __init__(self, path: Path) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise ValueError(
                f"{path} is not a whole NPY file of numbers or strings ({error})"
            ) from error
        if array.ndim not in (1, 2) or array.dtype.kind not in "biufU":
            raise ValueError(
                f"{path} holds {array.dtype} of shape {array.shape}; "
                "a table has one or two dimensions, of real numbers or strings."
            )
        self.array = array[:, None] if array.ndim == 1 else array
        self._dtype = array.dtype.newbyteorder("=")
        super().__init__(path, numbered(self.array.shape[1]), len(array))

    def _column(self, name: str, rows: slice) -> pa.Array:
        return pa.array(self.array[rows, int(name)].astype(self._dtype))

    def _slices(self, names: list[str]) -> Iterator[slice]:
        step = block_rows(len(names))
        return (slice(start, start + step) for start in range(0, self.n_rows, step))

    def head(self) -> pa.Table:
        return pa.table({name: self._column(name, slice(HEAD_ROWS)) for name in self.names})

    def cells(self, name: str) -> pa.ChunkedArray:
        return pa.chunked_array([self._column(name, slice(None))])

    def schema(self, names: list[str]) -> pa.Schema:
        kind = pa.from_numpy_dtype(self._dtype)
        return pa.schema([(name, kind) for name in names])

    def blocks(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        for rows in self._slices(names):
            yield pa.record_batch({name: self._column(name, rows) for name in names})

    def numeric_blocks(self, names: list[str], dtype: np.dtype) -> Iterator[np.ndarray]:
        indices = [int(name) for name in names]
        for rows in self._slices(names):
            yield self.array[rows].take(indices, axis=1)
