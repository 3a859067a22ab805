"""Euclidean distances to a few centres in one pass over rows that nothing has checked yet."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.rdists import advance
from gpuclust.backends.cpu.tiles import aligned, gather, pick_run
from gpuclust.backends.metric import SQUARES
from gpuclust.backends.protocol import TILE
from gpuclust.runtime.jit import compiled, frozen, inlined
from gpuclust.runtime.simd import (
    ALL_LANES,
    at,
    bits,
    load,
    magnitude,
    minimum,
    prefetch,
    splat,
    square_root,
    store,
    where,
    widened,
)
from gpuclust.runtime.threads import spread

# Between these sizes no square under- or overflows, so distances need no rescaling.
_SMALLEST, _LARGEST = 2.0**-200, 2.0**200


class Measured(NamedTuple):
    labels: np.ndarray  # int32: each row's nearest centre, the first of any that tie
    rdists: np.ndarray  # to that centre
    distances: np.ndarray  # (n, k), or empty if they were not asked for


@inlined
def _has_tiny_value(tile: np.ndarray) -> bool:
    least = splat(np.inf)
    for j in range(len(tile) // TILE if tile.itemsize == 8 else 0):
        size = magnitude(widened(load(tile, j)))
        least = where(size > 0.0, minimum(size, least), least)
    return bits(least < _SMALLEST) != 0


@inlined
def _rdists(tile: np.ndarray, centres: np.ndarray, c: int, rows: np.ndarray, ahead: int) -> Any:
    """Measure a tile against centre c, and fetch a share of the rows from cell `ahead` on."""
    d = centres.shape[1]
    total = splat(0.0)
    for j in range(d):
        prefetch(rows, ahead + j * TILE // 4)
        x, y = widened(load(tile, j)), at(centres, c * d + j)
        total = advance(np.int64(SQUARES), 0.0, total, total, x, y, 1.0)[0]
    return total


@compiled
def _measure(
    rows: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    rdists: np.ndarray,
    distances: np.ndarray,
) -> bool:
    """Return False at the first value that is missing, or of no ordinary size."""
    n, d = rows.shape
    for value in centres.flat:
        if value != 0.0 and not _SMALLEST <= abs(value) <= _LARGEST:
            return False
    tile = aligned(d * TILE, rows.dtype)
    picks, winners, lanes = np.empty(TILE, np.int64), np.empty(TILE), np.empty(TILE)
    for first in range(0, n, TILE):
        count = min(TILE, n - first)
        pick_run(picks, first, n)
        gather(rows, picks, tile)
        least, winner = splat(np.inf), splat(0.0)
        for c in range(len(centres)):
            found = _rdists(tile, centres, c, rows, (first + TILE + c % 4 * TILE // 4) * d)
            winner = where(found < least, np.float64(c), winner)
            least = minimum(found, least)
            if len(distances):
                store(lanes, 0, square_root(found))
                for lane in range(count):
                    distances[first + lane, c] = lanes[lane]
        if bits(least < _LARGEST * _LARGEST) != ALL_LANES or _has_tiny_value(tile):
            return False
        store(winners, 0, winner)
        store(lanes, 0, least)
        own_labels, own_rdists = labels[first:], rdists[first:]
        for lane in range(count):
            own_labels[lane], own_rdists[lane] = np.int32(winners[lane]), lanes[lane]
    return True


def measure(rows: np.ndarray, centres: np.ndarray, keeps_distances: bool) -> Measured | None:
    """Return None if a value is missing, or so large or small that it needs care."""
    n, k = len(rows), len(centres)
    out = Measured(np.empty(n, np.int32), np.empty(n), np.empty((n * keeps_distances, k)))
    rows, centres = frozen(rows), frozen(centres)

    def task(_worker: int, start: int, stop: int) -> bool:
        return _measure(rows[start:stop], centres, *(each[start:stop] for each in out))

    return out if all(spread(task, n, 2 * (centres.size + 32), TILE)) else None
