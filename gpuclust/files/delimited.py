"""CSV files and their tab- or semicolon-separated relatives."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from functools import reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpuclust.files import numerals
from gpuclust.files.layout import Dialect, Record, find_layout, records
from gpuclust.files.table import HEAD_ROWS, Table, block_rows, fold

_BLOCK_BYTES = 1 << 22
_SAMPLED_CELLS = 50_000


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        return pc.is_null(column)
    return pc.equal(pc.utf8_trim_whitespace(column), "")


def _without_blank_rows(table: pa.Table) -> pa.Table:
    if any(column.type != pa.string() and not column.null_count for column in table.columns):
        return table
    blank = reduce(pc.and_, map(_is_blank, table.columns))
    return table.filter(pc.invert(blank)) if pc.any(blank).as_py() else table


class CsvTable(Table):
    """A text table, held in memory.

    Columns whose first cells are numbers are converted as the file is parsed, except those named
    in `verbatim` (None: all). If any cell resists, all are kept as text, and a column is converted
    when it is asked for, which is where a spoilt cell gets named.
    """

    def __init__(self, path: Path, dialect: Dialect, verbatim: Collection[str] | None) -> None:
        self._dialect = dialect
        self._layout = find_layout(path, dialect)
        super().__init__(path, self._layout.names, 0)
        numeric = {} if verbatim is None else self._sample_numeric(set(map(fold, verbatim)))
        self._decimal = dialect.decimal or numerals.evident_decimal(numeric.values())
        table = _without_blank_rows(self._parse(numeric))
        self._check_quotes(table)
        self._columns = dict(zip(self.names, table.columns, strict=True))
        self.n_rows = table.num_rows
        self.names = [name for name in self.names if not self._is_padding(name)]

    def _rows(self, strict: bool = False) -> Iterator[Record]:
        layout = self._layout
        for record in records(self.path, self._dialect.encoding, layout.delimiter, strict):
            if record.first_line <= layout.lines_before_data:
                continue
            if len(record.cells) != len(layout.names):
                raise ValueError(
                    f"{self.path}, line {record.first_line}: {len(record.cells)} cells, but the "
                    f"table has {len(layout.names)} columns (split at {layout.delimiter!r}). "
                    "Mend the line, or pass --delimiter or --header."
                )
            yield record

    def _sample_numeric(self, verbatim: set[str]) -> dict[str, pa.ChunkedArray]:
        """The first cells of the columns that begin with numbers."""
        n_rows = max(10, min(HEAD_ROWS, _SAMPLED_CELLS // len(self.names)))
        rows = [record.cells for record in islice(self._rows(), n_rows)]
        sample = {
            name: numerals.with_gaps(pa.chunked_array([cells], pa.string()))
            for name, cells in zip(self.names, zip(*rows, strict=True), strict=False)
            if fold(name) not in verbatim
        }
        return {name: cells for name, cells in sample.items() if numerals.mostly_numbers(cells)}

    def _usual_decimal(self) -> str | None:
        """Only between commas does 1.234 need no further evidence."""
        return "." if self._layout.delimiter == "," else None

    def _parse(self, numeric: dict[str, pa.ChunkedArray]) -> pa.Table:
        decimal = self._decimal or self._usual_decimal()
        clean = [name for name in numeric if numerals.first_spoilt(numeric[name], decimal) is None]
        try:
            try:
                return self._read(clean if decimal else [], decimal, forgiving=False)
            except pa.ArrowInvalid:
                return self._read([], None, forgiving=True)
        except (pa.ArrowInvalid, UnicodeError) as error:
            # Arrow knows no line numbers, so the slow reader gets to find the fault first.
            if not deque(self._rows(), maxlen=1):
                return pa.table({name: pa.array([], pa.string()) for name in self.names})
            raise ValueError(f"{self.path} cannot be read as a table: {error}") from error

    def _read(self, numeric: list[str], decimal: str | None, forgiving: bool) -> pa.Table:
        """Parse the file: on all threads, or on one while forgiving lines of bare spaces."""
        layout = self._layout

        def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
            return "error" if row.text.replace(layout.delimiter, "").strip() else "skip"

        types = dict.fromkeys(self.names, pa.string()) | dict.fromkeys(numeric, pa.float64())
        return pyarrow.csv.read_csv(
            self.path,
            pyarrow.csv.ReadOptions(
                column_names=self.names,
                skip_rows=layout.lines_before_data,
                encoding=self._dialect.encoding,
                block_size=_BLOCK_BYTES,
                use_threads=not forgiving,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=forgiving,
                invalid_row_handler=skip_if_blank if forgiving else None,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=[""], decimal_point=decimal or "."
            ),
        )

    def _check_quotes(self, table: pa.Table) -> None:
        """Arrow lets an unclosed quote swallow the following lines into one cell."""
        texts = (column for column in table.columns if column.type == pa.string())
        if any(pc.any(pc.match_substring(column, "\n")).as_py() for column in texts):
            deque(self._rows(strict=True), maxlen=0)

    def _is_padding(self, name: str) -> bool:
        """Whether the column is only the trace of a delimiter at the end of each line."""
        return name.startswith("Unnamed: ") and pc.all(_is_blank(self._columns[name])).as_py()

    def _typed(self, name: str) -> pa.ChunkedArray:
        column = self._columns[name]
        if column.type != pa.string():
            return column
        cells = numerals.with_gaps(column)
        if not numerals.mostly_numbers(cells):
            return pc.if_else(_is_blank(column), None, pc.utf8_trim_whitespace(column))
        if self._dialect.decimal:
            cells = numerals.without_grouping(cells, self._dialect.decimal)
        decimal = self._decimal or numerals.evident_decimal([cells]) or self._usual_decimal()
        row = numerals.first_spoilt(cells, decimal)
        if row is not None:
            raise ValueError(self._spoilt_message(name, row, cells[row].as_py()))
        self._columns[name] = numerals.to_numbers(cells)
        return self._columns[name]

    def _spoilt_message(self, name: str, row: int, cell: str) -> str:
        place = f"{self.where(row)}, column {name!r}: {cell[:60]!r}"
        if re.match(numerals.NUMBER_LIKE, cell, re.I) and not self._dialect.decimal:
            return (
                f"{place} depends on which mark is the decimal one. Pass --decimal . or "
                "--decimal , (the other mark then groups thousands)."
            )
        return f"{place} is not a number. Mend the cell, or leave the column out with --ignore."

    def head(self) -> pa.Table:
        return pa.table({name: self._columns[name][:HEAD_ROWS] for name in self.names})

    def cells(self, name: str) -> pa.ChunkedArray:
        return self._columns[name]

    def schema(self, names: list[str]) -> pa.Schema:
        return pa.schema([(name, self._typed(name).type) for name in names])

    def blocks(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        columns = {name: self._typed(name) for name in names}
        pending = deque(pa.table(columns).to_batches(block_rows(len(names))))
        # Each block is freed once the caller has copied it, so the data is never held twice.
        for name in names:
            del self._columns[name], columns[name]
        while pending:
            yield pending.popleft()
            pa.default_memory_pool().release_unused()

    def where(self, row: int) -> str:
        return f"{self.path}, line {next(islice(self._rows(), row, None)).first_line}"
