"""What every input format offers: named columns, read in blocks of rows."""

import difflib
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

HEAD_ROWS = 1000
_BLOCK_CELLS = 1 << 20


def block_rows(n_columns: int) -> int:
    return max(HEAD_ROWS, _BLOCK_CELLS // n_columns)


def fold(name: str) -> str:
    """The form in which two spellings of one column name are equal."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def listing(names: Sequence[str], most: int = 8) -> str:
    """Names quoted for a message, cut short when there are many."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def numbered(n_columns: int) -> list[str]:
    """The names that stand in when a file has none."""
    return [str(index) for index in range(n_columns)]


def is_numeric(kind: pa.DataType) -> bool:
    types = pa.types
    checks = (types.is_floating, types.is_integer, types.is_decimal, types.is_boolean)
    return any(check(kind) for check in checks)


class Table(ABC):
    """One input file. Text columns stay text and gaps are nulls; neither is an error here."""

    def __init__(self, path: Path, names: list[str], n_rows: int) -> None:
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise ValueError(f"{path} has several columns named {listing(repeated)}; rename them.")
        self.path = path
        self.names = names
        self.n_rows = n_rows
        self._exact = set(names)

    @abstractmethod
    def head(self) -> pa.Table:
        """The first `HEAD_ROWS` rows as stored, enough to tell what kind each column is."""

    @abstractmethod
    def cells(self, name: str) -> pa.ChunkedArray:
        """A whole column as stored."""

    @abstractmethod
    def schema(self, names: list[str]) -> pa.Schema:
        """The types in which `blocks` gives these columns."""

    @abstractmethod
    def blocks(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        """These columns, in row order. Ask for them last: a table may free what it hands over."""

    def numeric_blocks(self, names: list[str], dtype: np.dtype) -> Iterator[np.ndarray]:
        """`blocks` of numeric columns as matrices, with NaN for gaps."""
        schema = pa.schema([(name, pa.from_numpy_dtype(dtype)) for name in names])
        for block in self.blocks(names):
            if block.num_rows:
                yield block.cast(schema, safe=False).to_tensor(null_to_nan=True).to_numpy()

    def where(self, row: int) -> str:
        """Where a user finds this row."""
        return f"{self.path}, row {row:,} (counting from 0)"

    @property
    def has_names(self) -> bool:
        return self.names != numbered(len(self.names))

    def find(self, wanted: str) -> str | None:
        """The column of that name or, failing that, the only one that differs in case alone."""
        if wanted in self._exact:
            return wanted
        alike = [name for name in self.names if fold(name) == fold(wanted)]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, wanted: Sequence[str], asked_by: str) -> list[str]:
        """The columns that `find` gives, or an error that says who asked for the missing one."""
        found, spellings = [], set(wanted)
        for spelling in wanted:
            name = self.find(spelling)
            # Where both "max" and "Max" are wanted, one cannot stand in for the other.
            if name is None or (name != spelling and name in spellings):
                close = difflib.get_close_matches(spelling, self.names, n=2)
                hint = f"Did you mean {' or '.join(map(repr, close))}?"
                hint = hint if close else f"It has {listing(self.names, most=30)}."
                raise ValueError(
                    f"{self.path} has no column {spelling!r}, which {asked_by} names. {hint}"
                )
            found.append(name)
        return found
