"""Where decoded rows go: into memory while they fit, and otherwise into a file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpuclust.backends import select
from gpuclust.data import StoredRows
from gpuclust.files.table import block_rows

Matrix = np.ndarray | StoredRows
_WORKING_BYTES = 32  # what a fit keeps for each row: a class, a label, a few bounds
_ALWAYS_FITS = 1 << 22
_RESERVE = 150_000_000  # for the compiler and the report, which come after the rows' share is set


class Scratch:
    """Temporary files in a folder of the run's own. Rows that workers read are `always` stored."""

    PATTERN = "scratch-*.tmp"

    def __init__(self, folder: Path, always: bool = False) -> None:
        self.folder, self.always = folder, always
        self._count = 0

    def new_file(self) -> Path:
        self._count += 1
        path = self.folder / self.PATTERN.replace("*", str(self._count))
        path.touch(mode=0o600, exist_ok=False)
        return path


def most_rows(row_bytes: int, scratch: Scratch | None) -> float:
    """How many rows may stay in memory: those that leave half of it for the work on them."""
    if scratch is None:
        return np.inf
    room = max((select("numpy").free_bytes() - _RESERVE) // 2, _ALWAYS_FITS)
    return 0 if scratch.always else room // (row_bytes + _WORKING_BYTES)


class RowStore:
    """Takes blocks of rows, of which at most `n_rows` will come if that is known."""

    def __init__(
        self, width: int, dtype: np.dtype, n_rows: int | None, scratch: Scratch | None
    ) -> None:
        self._scratch, self._count = scratch, 0
        self._most = most_rows(width * dtype.itemsize, scratch)
        self._path: Path | None = None
        fits = (n_rows or 0) <= self._most
        self._rows = np.empty((n_rows or 0 if fits else 0, width), dtype)
        self._most = self._most if fits else 0

    def _resize(self, n_rows: int) -> None:
        """In place: the system moves a large allocation's pages, and copies none."""
        self._rows.resize((n_rows, self._rows.shape[1]), refcheck=False)

    def _write(self, rows: np.ndarray) -> None:
        assert self._scratch is not None
        self._path = self._path or self._scratch.new_file()
        try:
            with self._path.open("ab") as file:
                file.write(np.ascontiguousarray(rows, self._rows.dtype).reshape(-1).data)
        except OSError as error:
            raise ValueError(
                f"The rows do not fit in memory, and writing them to {self._path.parent} failed: "
                f"{error.strerror}. Put --out on a disk with more room."
            ) from error

    def append(self, block: np.ndarray) -> None:
        start, self._count = self._count, self._count + len(block)
        if self._count > self._most:
            if self._path is None:
                self._write(self._rows[:start])
                self._resize(0)
            self._write(block)
            return
        if self._count > len(self._rows):
            self._resize(self._count)
        self._rows[start : self._count] = block

    def finish(self) -> Matrix:
        if self._path:
            return StoredRows(self._path, (self._count, self._rows.shape[1]), self._rows.dtype)
        self._resize(self._count)
        return self._rows


def transformed(
    rows: Matrix, function: Callable[[np.ndarray], np.ndarray], scratch: Scratch | None
) -> Matrix:
    """Apply a function that takes each row by itself and keeps its length and type."""
    store, step = RowStore(rows.shape[1], rows.dtype, len(rows), scratch), block_rows(rows.shape[1])
    for start in range(0, len(rows), step):
        store.append(function(rows[start : start + step]))
    return store.finish()
