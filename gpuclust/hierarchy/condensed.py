"""Complete and average linkage, on the upper half of the distance matrix.

The backend measures the matrix once. A merge then derives its distances from those of its
two parts, and they are never less than both, so every bound in the queue stays a bound.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, select
from gpuclust.backends.jit import compiled, inlined, subroutine
from gpuclust.backends.protocol import NONE
from gpuclust.data import to_host
from gpuclust.distances import Space
from gpuclust.hierarchy.merges import Merges, Queue, new_queue, requeue
from gpuclust.scheduler import check_memory, progress

_STRIPE = 64  # rows measured at once
_SAMPLE_STEP = 4
_STEP_CELLS = 2**24  # updated between two looks at Ctrl-C


class _Table(NamedTuple):
    """A cluster goes by its lowest row, and its partner is a later cluster."""

    cells: np.ndarray  # the distance of clusters i < j is at starts[i] + j
    starts: np.ndarray
    live: np.ndarray  # ascending; each merge shortens it by one
    sizes: np.ndarray
    averages: bool


def check_matrix_fits(n_rows: int, linkage: str) -> None:
    check_memory(
        select("numpy"),
        4 * n_rows * (n_rows - 1) + 8 * _STRIPE * n_rows,
        f"The matrix for {linkage} linkage of {n_rows:,} rows",
        "Ward, centroid and single linkage need no matrix; or fit on a sample.",
    )


def _crowded_first(space: Space, points: Array) -> np.ndarray:
    """Order the rows by about when they will merge, where a screened search makes that cheap.

    A merge misses the cache once for each earlier cluster, and hardly at all for later ones.
    """
    sample = space.backend.put(points[::_SAMPLE_STEP])
    if not space.metric.screen.epsilon or len(sample) < 2:
        return np.arange(len(points))
    keys, _ = space.backend.nearest(
        points, sample, space.metric, 2, None
    )  # the first may be itself
    return np.argsort(to_host(keys)[:, 1], kind="stable")


def _measure(space: Space, points: Array, averages: bool, verbose: object) -> tuple[_Table, Queue]:
    n = len(points)
    rows = np.arange(n, dtype=np.int64)
    starts = rows * (2 * n - rows - 3) // 2 - 1
    table = _Table(np.empty(n * (n - 1) // 2), starts, rows, np.ones(n), averages)
    bounds, partners = np.full(n, np.inf), np.full(n, NONE, np.int64)
    room = space.backend.xp.empty(min(_STRIPE, n) * n, np.float64)
    with progress("Distances", len(table.cells), verbose) as advance:
        for first in range(0, n - 1, _STRIPE):
            stripe, later = points[first : min(first + _STRIPE, n - 1)], points[first:]
            keys = room[: len(stripe) * len(later)].reshape(len(stripe), -1)
            space.backend.pairwise(stripe, later, space.metric, keys)
            for i, row in enumerate(to_host(space.finish(keys)), first):
                row = row[i + 1 - first :]
                table.cells[starts[i] + i + 1 : starts[i] + n] = row
                nearest = row.argmin()
                bounds[i], partners[i] = row[nearest], i + 1 + nearest
                advance(len(row))
    return table, new_queue(bounds, partners)


@subroutine
def _search(table: _Table, queue: Queue, a: int, later: np.ndarray) -> None:
    least, partner, start = np.inf, NONE, table.starts[a]
    for c in later:
        distance = table.cells[np.uint64(start + c)]
        if distance < least:
            least, partner = distance, c
    requeue(queue, a, least, partner)


@inlined
def _combine(table: _Table, kept: int, gone: int, share: float) -> None:
    """In this form, the mean of two equal distances is that distance."""
    x, y = table.cells[np.uint64(kept)], table.cells[np.uint64(gone)]
    table.cells[np.uint64(kept)] = x + share * (y - x) if table.averages else max(x, y)


@inlined
def _position(live: np.ndarray, cluster: int) -> int:
    low, high = 0, len(live)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if live[middle] <= cluster else (low, middle)
    return low


@subroutine
def _absorb(table: _Table, live: np.ndarray, i: int, j: int) -> None:
    """Merge `live[j]` into the earlier `live[i]`, and close the gap in `live`."""
    a, b, starts, sizes = live[i], live[j], table.starts, table.sizes
    share = sizes[b] / (sizes[a] + sizes[b])
    sizes[a], sizes[b] = sizes[a] + sizes[b], 0.0
    row_a, row_b = starts[a], starts[b]
    for c in live[:i]:
        start = starts[np.uint64(c)]
        _combine(table, start + a, start + b, share)
    for c in live[i + 1 : j]:
        _combine(table, row_a + c, starts[np.uint64(c)] + b, share)
    for place in range(j, len(live) - 1):
        c = live[place] = live[place + 1]
        _combine(table, row_a + c, row_b + c, share)


@compiled
def _merge_closest(table: _Table, queue: Queue, merges: Merges, done: int, stop: int) -> None:
    while done < stop:
        live, a = table.live[: len(table.live) - done], queue.winners[1]
        b, height, i = queue.partners[a], queue.bounds[a], _position(live, a)
        if table.sizes[b] and table.cells[table.starts[a] + b] <= height:
            merges.pairs[done, 0], merges.pairs[done, 1], merges.heights[done] = a, b, height
            _absorb(table, live, i, _position(live, b))
            requeue(queue, b, np.inf, a)
            done += 1
        _search(table, queue, a, table.live[i + 1 : len(table.live) - done])


def matrix_linkage(space: Space, averages: bool, verbose: object) -> Merges:
    """Merge by the mean distance between two clusters' rows, or else by the greatest."""
    points, n = space.embed(space.targets), len(space.targets)
    order = _crowded_first(space, points)
    table, queue = _measure(space, points[space.backend.put(order)], averages, verbose)
    merges, step = Merges.empty(n), max(1, _STEP_CELLS // n)
    with progress("Merging", n - 1, verbose) as advance:
        for done in range(0, n - 1, step):
            stop = min(done + step, n - 1)
            _merge_closest(table, queue, merges, done, stop)
            advance(stop - done)
    return Merges(order[merges.pairs], merges.heights)
