"""Row blocks: the unit that a primitive sees, and that owns per-row state."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.scheduler.steps import progress

Result = TypeVar("Result")


def block_edges(n_rows: int, most_rows: int) -> list[int]:
    """Cut the rows into the fewest even blocks."""
    n_blocks = -(-n_rows // most_rows)
    return [n_rows * i // n_blocks for i in range(n_blocks + 1)]


class Block:
    """Consecutive rows, and the per-row inputs `beside` them, on the backend.

    `state` holds whatever a driver keeps for these rows. It may be None at the start of any
    pass (memory was short, a worker died, a fit was resumed), and is then rebuilt by that pass.
    """

    def __init__(
        self, span: slice, load: Callable[[slice], Array], resident: bool, beside: dict[str, Array]
    ) -> None:
        self.span, self.beside = span, beside
        self.state: Any = None
        self._load = load
        self._rows = load(span) if resident else None

    def __len__(self) -> int:
        return self.span.stop - self.span.start

    @property
    def rows(self) -> Array:
        return self._load(self.span) if self._rows is None else self._rows


class Blocks:
    """A matrix on the host or on a device, as blocks of `embed`ded rows on a backend.

    A pass needs `row_bytes` of working memory for each row of a block, beside the row itself.
    With `resident`, rows are loaded once for all passes.
    """

    def __init__(
        self,
        backend: Backend,
        source: Array,
        embed: Callable[[Array], Array],
        row_bytes: int,
        resident: bool = False,
        **beside: Array,
    ) -> None:
        self.backend = backend
        self.n_rows, self.n_features = source.shape
        self._source, self._embed = source, embed
        edges = block_edges(self.n_rows, backend.block_rows(8 * self.n_features + row_bytes))
        # Loading must not refer to self: a cycle would keep device memory until a collection.
        self._blocks = [
            Block(
                slice(start, stop),
                lambda span: embed(source[span]),
                resident,
                {name: backend.put(values[start:stop]) for name, values in beside.items()},
            )
            for start, stop in pairwise(edges)
        ]

    def __iter__(self) -> Iterator[Block]:
        return iter(self._blocks)

    def map(
        self, function: Callable[[Block], Result], title: str = "", verbose: object = False
    ) -> list[Result]:
        """Run one pass, and return the blocks' results in row order."""
        results = []
        with progress(title, self.n_rows, verbose) as advance:
            for block in self._blocks:
                results.append(function(block))
                advance(len(block))
        return results

    def total(self, function: Callable[[Block], Any]) -> Any:
        """Run one pass, and add up its results: integers, integer arrays, or tuples of those."""
        results = self.map(function)
        if isinstance(results[0], tuple):
            return tuple(map(sum, zip(*results, strict=True)))
        return sum(results)

    def collect(
        self, function: Callable[[Block], Array], title: str = "", verbose: object = False
    ) -> Array:
        """Run one pass that gives a result for each row."""
        return self.join(self.map(function, title, verbose))

    def join(self, parts: list[Array]) -> Array:
        """Join the per-row results of a pass."""
        return parts[0] if len(parts) == 1 else self.backend.xp.concatenate(parts)

    def take(self, indices: np.ndarray) -> Array:
        """Return a few rows by their numbers."""
        return self._embed(self._source[indices])
