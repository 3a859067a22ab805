"""Follows a column block by block, to see whether all of it numbers the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.files.table import Table, decoded

_MOST_ROWS_PER_BYTE = 8  # of a file with a counter, however it is compressed


class NotACounterError(Exception):
    """A column that was left out as a row counter, by its first cells, has proved to be none.

    Its argument is the column's place among the parts' `counters`.
    """


def integers(cells: pa.Array) -> np.ndarray | None:
    """Return the cells as int64, or None unless each is an integer."""
    try:
        if cells.type == pa.string() and pc.all(pc.ascii_is_decimal(cells)).as_py():
            values = cells.cast(pa.int64())
        else:
            cells = pc.utf8_trim_whitespace(cells) if cells.type == pa.string() else decoded(cells)
            values = cells.cast(pa.float64()).cast(pa.int64())
    except pa.ArrowException:
        return None
    return None if values.null_count else values.to_numpy()


@dataclass
class _Summary:
    """The range and the sum of some integers, which are at most `most` in all."""

    most: int
    least: int = 2**63
    greatest: int = -(2**63)
    count: int = 0
    total: int = 0
    is_possible: bool = True

    def add(self, ascending: np.ndarray | None) -> None:
        """Take a block of distinct integers, or None for any other block."""
        if ascending is None:
            self.is_possible = False
            return
        first = int(ascending[0])
        self.least = min(self.least, first)
        self.greatest = max(self.greatest, int(ascending[-1]))
        self.is_possible &= self.greatest - self.least < self.most
        self.count += len(ascending)
        self.total += first * len(ascending) + int((ascending - first).sum())

    @property
    def is_consecutive(self) -> bool:
        has_range = self.is_possible and self.greatest - self.least == self.count - 1
        return has_range and 2 * self.total == (self.least + self.greatest) * self.count


class CounterCheck:
    """Whether a column numbers the rows, in any order: those of all files, or of each."""

    def __init__(self, tables: Sequence[Table]) -> None:
        rooms = [each.n_rows or _MOST_ROWS_PER_BYTE * each.path.stat().st_size for each in tables]
        self._whole = _Summary(sum(rooms))
        self._files = list(map(_Summary, rooms))
        self._may_count_files = True

    def add(self, file: int, cells: pa.Array) -> bool:
        """Take a block of the file with this number; return whether the answer may yet be yes."""
        values = integers(cells)
        if values is not None and not (values[1:] > values[:-1]).all():
            values = np.sort(values)
            values = values if np.diff(values).all() else None
        self._whole.add(values)
        self._files[file].add(values)
        self._may_count_files &= self._files[file].is_possible
        return self._whole.is_possible or self._may_count_files

    @property
    def counts_rows(self) -> bool:
        return self._whole.is_consecutive or all(each.is_consecutive for each in self._files)
