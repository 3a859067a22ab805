"""Parquet, Feather, JSON lines and ARFF: files with typed columns, each parsed by a library."""

import csv
import io
import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from gpuclust.data.frames import saved_index
from gpuclust.data.vectors import entry_type
from gpuclust.files.table import HEAD_ROWS, Dialect, Table, block_rows, value_type
from gpuclust.files.text import open_text

_JSON_PIECE = 1 << 22  # characters parsed at once
_UNKNOWN_LENGTH = 4096  # taken for vectors, while their first length is being read


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type in which a column is read: text for those that Arrow's functions lack."""
    return pa.string() if value_type(kind) in (pa.uuid(), pa.string_view()) else kind


def _plain_cells(cells: pa.Array) -> pa.Array:
    if cells.type == pa.uuid():
        return pa.array([each and str(each) for each in cells.to_pylist()], pa.string())
    if value_type(cells.type) != pa.string_view():
        return cells
    if pa.types.is_dictionary(cells.type):
        return cells.dictionary.cast(pa.string()).take(cells.indices)
    return cells.cast(pa.string())


class TypedTable(Table):
    """A file that a library turns into Arrow batches.

    It is open only while it is read, since a folder may hold thousands. `partition` has the
    columns that its folders stand for.
    """

    format_name: str

    def __init__(self, path: Path, dialect: Dialect, partition: dict[str, str]) -> None:
        super().__init__(path, dialect)
        with self._naming_faults():
            self.schema, n_rows = self._describe()
            self.bookkeeping = dict.fromkeys(saved_index(self.schema), "a saved index")
        self.partition = {key: partition[key] for key in partition if key not in self.schema.names}
        self.bookkeeping |= dict.fromkeys(self.partition, "a partition key")
        self.bookkeeping |= {f.name: "an id" for f in self.schema if f.type == pa.uuid()}
        fields = [(field.name, _plain_type(field.type)) for field in self.schema]
        fields += [(key, pa.string()) for key in self.partition]
        self._set_columns(pa.schema(fields), n_rows)

    @abstractmethod
    def _describe(self) -> tuple[pa.Schema, int | None]:
        """Return the file's schema, and its number of rows if that is known or 0."""

    @abstractmethod
    def _batches(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        """Yield batches that have at least these columns, and if possible `size` rows."""

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
            if isinstance(error, MemoryError):
                raise
            cause = " ".join(str(error).split())
            message = f"{self.path} cannot be read as {self.format_name} ({cause})"
            raise ValueError(message) from error

    def read(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        """Yield these stored columns in blocks of at most `size` rows."""
        with self._naming_faults():
            for batch in self._batches([n for n in names if n not in self.partition], size):
                for start in range(0, len(batch), size):
                    block = batch.slice(start, size)
                    columns = [
                        pa.repeat(self.partition[name], len(block))
                        if name in self.partition
                        else _plain_cells(block[name])
                        for name in names
                    ]
                    yield pa.record_batch(columns, names)

    def _read_head(self) -> pa.RecordBatch:
        size = min(HEAD_ROWS, block_rows(len(self.names)))
        if (head := next(self.read(self.stored_names, size), None)) is None:
            raise ValueError(f"{self.path} lacks the rows that it declares.")
        return head

    def _blocks(self, names: list[str], numeric: list[str]) -> Iterator[pa.RecordBatch]:
        return self.read(names, block_rows(sum(map(self._width, names))))

    def _width(self, name: str) -> int:
        if name in self.vectors:
            return len(self.vectors[name])
        is_vector = name in self.schema.names and entry_type(self.schema.field(name).type)
        return _UNKNOWN_LENGTH if is_vector else 1


class ParquetTable(TypedTable):
    format_name = "Parquet"

    def _open(self) -> pq.ParquetFile:
        return pq.ParquetFile(
            self.path, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        )

    def _describe(self) -> tuple[pa.Schema, int]:
        with self._open() as file:
            return file.schema_arrow, file.metadata.num_rows

    def _batches(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            yield from file.iter_batches(size, columns=names)


class FeatherTable(TypedTable):
    """Arrow's own format: a Feather file, or a stream as Hugging Face's data sets have."""

    format_name = "Feather"

    def _describe(self) -> tuple[pa.Schema, int | None]:
        first = next((batch for batch in self._batches([], 1) if len(batch)), None)
        return (pa.schema([]), 0) if first is None else (first.schema, None)

    def _batches(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self.path)) as file:
            is_stream = file.read(1) == b"\xff"
            file.seek(0)
            if is_stream:
                batches = pa.ipc.open_stream(file)
            else:
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)  # Arrow trusts the offsets in such a file
                yield batch


def _parse_json(lines: Iterable[str], options: pyarrow.json.ParseOptions) -> pa.Table:
    data = "".join(lines).encode()
    one_block = pyarrow.json.ReadOptions(block_size=len(data) + 1)
    return pyarrow.json.read_json(pa.BufferReader(data), one_block, options)


class JsonLinesTable(TypedTable):
    """One JSON object on each line. A first pass finds the types that hold all of them."""

    format_name = "JSON lines"

    def _pieces(self, schema: pa.Schema | None) -> Iterator[pa.Table]:
        options = pyarrow.json.ParseOptions(explicit_schema=schema)
        first_line = 1
        with open_text(self.path, self.dialect.encoding) as text:
            for lines in iter(partial(text.readlines, _JSON_PIECE), []):
                lines[0] = lines[0].removeprefix("\ufeff")
                if any(map(str.strip, lines)):
                    try:
                        piece = _parse_json(lines, options)
                    except pa.ArrowInvalid:
                        # Arrow knows no line numbers, and refuses the NaN that Python writes.
                        piece = _parse_json(self._strict(lines, first_line), options)
                    yield piece
                first_line += len(lines)

    def _strict(self, lines: list[str], first_line: int) -> Iterator[str]:
        """Yield the lines as Python's parser reads them, with null for NaN."""
        for number, line in enumerate(lines, first_line):
            try:
                if line.strip():
                    row = json.loads(line, parse_constant={"NaN": None}.__getitem__)
                    yield json.dumps(row) + "\n"
            except (ValueError, KeyError, RecursionError) as error:
                cause = getattr(error, "msg", f"it holds {error}")
                raise ValueError(
                    f"{self.path} cannot be read as JSON lines (line {number}: {cause})"
                ) from error

    def _describe(self) -> tuple[pa.Schema, int]:
        schema, n_rows = pa.schema([]), 0
        for piece in self._pieces(None):
            # Text stays as written, although Arrow takes some of it for dates.
            fields = [
                field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field
                for field in piece.schema
            ]
            schema = pa.unify_schemas([schema, pa.schema(fields)], promote_options="permissive")
            n_rows += len(piece)
        return schema, n_rows

    def _batches(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        for piece in self._pieces(self.schema):
            yield from piece.to_batches()


def _arff_column(cells: np.ndarray) -> pa.Array:
    if cells.dtype.kind != "S":
        return pa.array(cells.astype("M8[s]") if cells.dtype.kind == "M" else cells)
    return pa.array(cells.astype(str), mask=cells == b"?").dictionary_encode()


def _with_quoted_first_row(lines: list[str]) -> str:
    """Return ARFF text with a row of missing values added, from which SciPy learns the quote.

    SciPy looks for quotes in the first row alone, and Weka writes them only where needed.
    """
    start = next(i + 1 for i, line in enumerate(lines) if line.lower().startswith("@data"))
    n_columns = sum(line.lower().startswith("@attribute") for line in lines[:start])
    marks = (re.search("(?:^|,) *(['\"])", line) for line in lines[start:] if line[:1] != "%")
    quote = next((mark[1] for mark in marks if mark), "'")
    row = ", ".join([f"{quote}?{quote}"] * (n_columns + 1))  # SciPy ignores the last cell
    return "\n".join([*lines[:start], row, *lines[start:]])


class ArffTable(TypedTable):
    """Weka's format, with its declared types. SciPy reads the whole file at once."""

    format_name = "ARFF"

    def _describe(self) -> tuple[pa.Schema, int]:
        from scipy.io import arff

        faults = ValueError, NotImplementedError, LookupError, StopIteration, csv.Error
        with open_text(self.path, self.dialect.encoding) as text:
            lines = [line.strip() for line in text]
        try:
            records = arff.loadarff(io.StringIO(_with_quoted_first_row(lines)))[0][1:]
        except (arff.ArffError, *faults) as error:
            raise ValueError(
                f"{self.path} cannot be read as ARFF ({str(error) or 'it is cut short'}). Its rows "
                "must be dense, with numbers, dates and ASCII categories; or else save it as CSV."
            ) from error
        self._rows = pa.record_batch({n: _arff_column(records[n]) for n in records.dtype.names})
        return self._rows.schema, len(records)

    def _batches(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        yield self._rows
