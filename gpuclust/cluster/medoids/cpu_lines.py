"""A least-recently-used cache of lines: each holds one candidate's distances to all rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.medoids.cpu_swaps import ROW_RUN
from gpuclust.runtime.threads import spread

LEAST_LINES = 2 * TILE
PAGE = ROW_RUN  # a page holds the same few rows of every line
PAGE_TILES = PAGE // TILE


class Lines:
    """A line with an entry for every row, for each of the candidates that were used last."""

    def __init__(self, n_rows: int, n_bytes: int, dtype: Any) -> None:
        n_pages = -(-n_rows // PAGE)
        fitting = n_bytes // (n_pages * PAGE * np.dtype(dtype).itemsize)
        self.capacity = min(max(fitting, LEAST_LINES), n_pages * PAGE)
        self.pages = np.empty((n_pages, self.capacity, PAGE), dtype)
        self._slots = np.full(n_rows + 1, NONE)  # an unused line's owner, NONE, is the last
        self._owners = np.full(self.capacity, NONE)
        self._last_uses = np.zeros(self.capacity, np.int64)
        self._clock = 0

    @property
    def can_hold_all(self) -> bool:
        return self.capacity == len(self.pages) * PAGE

    def fill_all(self, fill_page: Callable[[np.ndarray, int], None], pair_work: int) -> None:
        """Give row i line i. `fill_page(lines, page)` writes half, and symmetry gives the rest."""
        n = len(self._slots) - 1
        pages = self.pages

        def task(_worker: int, start: int, stop: int) -> None:
            for page in range(len(pages) - stop, len(pages) - start):  # the longest first
                first = page * PAGE
                fill_page(np.arange(min(first + PAGE, n)), page)
                squares = pages[page, :first].reshape(page, PAGE, PAGE)
                pages[:page, first : first + PAGE] = squares.transpose(0, 2, 1)

        spread(task, len(pages), PAGE * n * pair_work)
        self._slots[:n] = self._owners[:n] = np.arange(n)

    def missing(self, candidates: np.ndarray) -> np.ndarray:
        return np.unique(candidates[self._slots[candidates] == NONE])

    def find(
        self, candidates: np.ndarray, fill: Callable[[np.ndarray, np.ndarray], None]
    ) -> np.ndarray:
        """Return the slots of at most `capacity` candidates, after `fill(missing, their slots)`."""
        self._clock += 1
        slots = self._slots[candidates]
        self._last_uses[slots[slots != NONE]] = self._clock
        if len(missing := self.missing(candidates)):
            free = np.argsort(self._last_uses, kind="stable")[: len(missing)]
            self._slots[self._owners[free]] = NONE
            fill(missing, free)
            self._slots[missing] = free
            self._owners[free] = missing
            self._last_uses[free] = self._clock
        return self._slots[candidates]
