"""Parquet and NPY files, whose columns carry their own types."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpuclust.data import StoredRows
from gpuclust.files.table import HEAD_ROWS, Dialect, Table, block_rows, is_numeric, numbered

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise ValueError(f"{path} is not a whole Parquet file ({error})") from error


def _vector_length(file: pq.ParquetFile, field: pa.Field) -> int:
    """The length of the first list in a column of lists of numbers, and otherwise 0."""
    if isinstance(field.type, _LISTS) and is_numeric(field.type.value_type):
        for block in file.iter_batches(HEAD_ROWS, columns=[field.name]):
            if len(lengths := pc.list_value_length(block[0]).drop_null()):
                return lengths[0].as_py()
    return 0


class ParquetTable(Table):
    """Reads only the columns asked for, and is open only meanwhile: a folder may hold thousands.

    A column `v` of equally long lists of numbers stands for the columns `v[0]`, `v[1]` and so on.
    """

    def __init__(self, path: Path, dialect: Dialect, partition: dict[str, str]) -> None:
        fields, vectors = [], {}
        with _opened(path) as file:
            n_rows = file.metadata.num_rows
            for field in file.schema_arrow:
                if length := _vector_length(file, field):
                    vectors[field.name] = [f"{field.name}[{j}]" for j in range(length)]
                    fields += [(name, field.type.value_type) for name in vectors[field.name]]
                else:
                    fields.append((field.name, field.type))
        partition = {key: text for key, text in partition.items() if key not in dict(fields)}
        fields += [(key, pa.string()) for key in partition]
        super().__init__(path, dialect, pa.schema(fields), n_rows)
        self.vectors, self.partition = vectors, partition

    def head(self) -> pa.RecordBatch:
        return next(self._read(self.names, min(HEAD_ROWS, block_rows(len(self.names)))))

    def _blocks(self, names: list[str], numeric: list[str]) -> Iterator[pa.RecordBatch]:
        return self._read(names)

    def _read(self, names: list[str], size: int | None = None) -> Iterator[pa.RecordBatch]:
        homes = {name: home for home, entries in self.vectors.items() for name in entries}
        stored = list(dict.fromkeys(homes.get(n, n) for n in names if n not in self.partition))
        width, start = sum(len(self.vectors.get(name, [name])) for name in stored), 0
        with _opened(self.path) as file:
            for block in file.iter_batches(size or block_rows(width), columns=stored):
                n = block.num_rows
                columns = dict(zip(block.schema.names, block.columns, strict=True))
                for home in self.vectors.keys() & columns.keys():
                    columns |= self._entries(columns[home], home, None if size else start)
                for key in self.partition.keys() & set(names):
                    columns[key] = pa.repeat(self.partition[key], n)
                if n:
                    yield pa.record_batch([columns[name] for name in names], names)
                start += n

    def _entries(self, lists: pa.Array, home: str, start: int | None) -> dict[str, pa.Array]:
        """A list that is absent gives gaps. So does one of another length, without a `start`."""
        names = self.vectors[home]
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        whole = lengths == len(names)
        if start is not None and (uneven := ~whole & (lengths > 0)).any():
            row = int(uneven.argmax())
            raise ValueError(
                f"{self.where(start + row)}, column {home!r}: a list of {lengths[row]:,} numbers, "
                f"after lists of {len(names):,}. Mend it, or leave the column out with --ignore."
            )
        flat, firsts = lists.flatten(), np.cumsum(lengths) - lengths
        absent = None if whole.all() else ~whole
        return {name: flat.take(pa.array(firsts + j, mask=absent)) for j, name in enumerate(names)}


class NpyTable(Table):
    """An array whose columns are named by their numbers. A flat array is one column."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path = path
        array = self.mapped()
        if array.ndim != 2 or array.dtype.kind not in "biufU":
            raise ValueError(
                f"{path} holds {array.dtype} of shape {array.shape}; "
                "a table has one or two dimensions, of real numbers or strings."
            )
        self._dtype = array.dtype.newbyteorder("=")
        kind = pa.from_numpy_dtype(self._dtype)
        schema = pa.schema([(name, kind) for name in numbered(array.shape[1])])
        super().__init__(path, dialect, schema, len(array))

    def mapped(self) -> np.memmap:
        """Each block maps the file anew, since a living map's pages count as memory."""
        try:
            array = np.lib.format.open_memmap(self.path, mode="r")
        except ValueError as error:
            raise ValueError(
                f"{self.path} is not a whole NPY file of numbers or strings ({error})"
            ) from error
        return cast(np.memmap, array[:, None]) if array.ndim == 1 else array

    def in_place(self, names: list[str]) -> StoredRows | None:
        """The file's own body, if it is just the matrix of these columns."""
        array = self.mapped()
        is_plain = (
            array.flags.c_contiguous and array.dtype.kind != "U" and not self.dialect.na_values
        )
        if not is_plain or names != self.names:
            return None
        return StoredRows(self.path, (len(array), len(names)), array.dtype, array.offset)

    def _parts(self) -> Iterator[np.ndarray]:
        step = block_rows(len(self.names))
        return (self.mapped()[start : start + step] for start in range(0, self.n_rows or 0, step))

    def _batch(self, rows: np.ndarray, names: list[str]) -> pa.RecordBatch:
        return pa.record_batch([rows[:, int(name)].astype(self._dtype) for name in names], names)

    def head(self) -> pa.RecordBatch:
        return self._batch(next(self._parts())[:HEAD_ROWS], self.names)

    def _blocks(self, names: list[str], numeric: list[str]) -> Iterator[pa.RecordBatch]:
        return (self._batch(rows, names) for rows in self._parts())

    def split(
        self, features: list[str], dtype: np.dtype, others: list[str], numeric: Collection[str]
    ) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
        if self._dtype.kind == "U" or self.dialect.na_values:
            yield from super().split(features, dtype, others, numeric)
            return
        indices = [int(name) for name in features]
        for rows in self._parts():
            chosen = rows if features == self.names else rows.take(indices, axis=1)
            yield np.ascontiguousarray(chosen, dtype), self._batch(rows, others)
