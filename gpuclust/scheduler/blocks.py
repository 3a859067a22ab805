"""Row blocks: the unit that a primitive sees, and that owns per-row state."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.scheduler.budget import allot
from gpuclust.scheduler.feed import Feed
from gpuclust.scheduler.steps import progress

_LEAST_ROWS = 128  # below which a smaller block saves no memory


def block_edges(n_rows: int, most_rows: int) -> list[int]:
    """Cut the rows into the fewest even blocks."""
    n_blocks = -(-n_rows // most_rows)
    return [n_rows * i // n_blocks for i in range(n_blocks + 1)]


def add(first: Any, second: Any) -> Any:
    if not isinstance(first, tuple):
        return first + second
    sums = map(add, first, second)
    return first._make(sums) if hasattr(first, "_make") else tuple(sums)


class Block:
    """Consecutive `rows`, and the per-row inputs `beside` them, loaded on first use.

    `state` holds whatever a driver keeps for these rows. It may be None at the start of any
    pass (memory was short, a worker died, a fit was resumed), and is then rebuilt by that pass.
    """

    def __init__(self, span: slice, feed: Feed) -> None:
        self.span = span
        self._feed = feed
        self.state: Any = None

    def __len__(self) -> int:
        return self.span.stop - self.span.start

    @property
    def n_local_rows(self) -> int:
        """The rows of this block and of all that were cut with it."""
        return self._feed.n_rows

    @cached_property
    def rows(self) -> Array:
        return self._feed.rows(self.span)

    @cached_property
    def beside(self) -> dict[str, Array]:
        return self._feed.beside(self.span)

    def unload(self) -> None:
        for name in ("rows", "beside"):
            vars(self).pop(name, None)


class Blocks:
    """A matrix in memory or in a file, as blocks of `embed`ded rows on a backend.

    A pass needs `row_bytes` of working memory for each row of a block, beside the row itself.
    With `resident`, rows are loaded once for all passes, if they fit. A pass's function changes
    nothing but its block's `state`, so it can be run again on smaller blocks, or elsewhere.
    """

    def __init__(
        self,
        backend: Backend,
        source: Array,
        embed: Callable[[Array], Array],
        row_bytes: int,
        resident: bool = False,
        first_row: int = 0,
        **beside: Array,
    ) -> None:
        self.backend = backend
        self._first_row = first_row
        self.n_rows, self.n_features = source.shape
        self._feed = Feed(backend, source, embed, beside, first_row)
        self._budget = allot(backend, source, row_bytes, resident)
        self._blocks = self._cut(first_row, first_row + self.n_rows)

    def __iter__(self) -> Iterator[Block]:
        """Visit the blocks in order, in this process, for work that is serial."""
        for place in range(len(self._blocks)):
            block = self._enter(place)
            was_new = block.state is None
            yield block
            self._leave(block, was_new)

    def map[Result](
        self, function: Callable[[Block], Result], title: str = "", verbose: object = False
    ) -> list[Result]:
        """Run one pass, and return the blocks' results in row order."""
        return list(self._run(function, title, verbose))

    def total(self, function: Callable[[Block], Any]) -> Any:
        """Run one pass, and add up its results: integers, their arrays, Totals, or tuples."""
        return reduce(add, self._run(function))

    def accumulate(
        self, function: Callable[[Array, Block], Any], zeros: Callable[[], Array]
    ) -> tuple[Array, Any]:
        """Do as `total`, with a table of `zeros()` that all blocks add to. Return it first.

        The function must change the table last, once it can no longer run out of memory.
        """
        table = zeros()
        return table, self.total(partial(function, table))

    def collect(
        self, function: Callable[[Block], Array], title: str = "", verbose: object = False
    ) -> Array:
        """Run one pass that gives a result for each row."""
        out = None
        start = 0
        for part in self._run(function, title, verbose):
            if len(part) == self.n_rows:
                out = part
                continue
            if out is None:
                out = self.backend.xp.empty((self.n_rows, *part.shape[1:]), part.dtype)
            out[start : start + len(part)] = part
            start += len(part)
        return out

    def take(self, indices: np.ndarray) -> Array:
        """Return a few rows by their numbers."""
        return self._feed.take(indices)

    def forget(self) -> None:
        """Drop every block's state."""
        for block in self._blocks:
            block.state = None

    def _cut(self, start: int, stop: int) -> list[Block]:
        edges = block_edges(stop - start, self._budget.block_rows) if stop > start else []
        return [Block(slice(start + a, start + b), self._feed) for a, b in pairwise(edges)]

    def _run[Result](
        self, function: Callable[[Block], Result], title: str = "", verbose: object = False
    ) -> Iterator[Result]:
        with progress(title, self.n_rows, verbose) as advance:
            place = 0
            while place < len(self._blocks):
                try:
                    block = self._enter(place)
                    was_new = block.state is None
                    results = [function(block)]
                except MemoryError:
                    if self._budget.block_rows <= _LEAST_ROWS:
                        raise
                    results = []  # shrink outside the handler, whose traceback holds the arrays
                if not results:
                    place = self._shrink(place)
                    continue
                self._leave(block, was_new)
                advance(len(block))
                place += 1
                yield results.pop()

    def _enter(self, place: int) -> Block:
        following = self._blocks[place + 1 : place + 2]
        self._feed.next_span = following[0].span if following else None
        return self._blocks[place]

    def _leave(self, block: Block, was_new: bool) -> None:
        if not self._budget.resident:
            block.unload()
        grew = was_new and block.state is not None
        if grew and self._budget.reserve and self.backend.free_bytes() < self._budget.reserve:
            block.state = None

    def _shrink(self, place: int) -> int:
        """Let go of all that is kept, halve the blocks, and return where the pass goes on."""
        failed = self._blocks[place]
        for block in self._blocks:
            block.unload()
        self.forget()
        self._feed.cancel()
        self._budget = self._budget.halved(len(failed))
        done = self._cut(self._first_row, failed.span.start)
        self._blocks = done + self._cut(failed.span.start, self._first_row + self.n_rows)
        return len(done)
