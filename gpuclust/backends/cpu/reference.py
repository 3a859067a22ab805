"""Reductions over reference keys alone: store them, pair them, or sum them by group."""

import numpy as np

from gpuclust.backends.cpu.keys import advance_feature, finish, pair_key, root, tile_keys
from gpuclust.backends.cpu.simd import at, load, minimum, splat, store, where, widened
from gpuclust.backends.cpu.tiles import aligned, gather, new_tiles, pick_run
from gpuclust.backends.jit import compiled
from gpuclust.backends.metric import LOOKUP, Metric
from gpuclust.backends.protocol import TILE

_RUN = 64  # targets whose keys are turned from lanes into rows at once


@compiled
def store_keys(
    rows: np.ndarray, targets: np.ndarray, metric: Metric, out: np.ndarray, start: int, stop: int
) -> None:
    tiles, keys = new_tiles(rows, np.int64(1)), aligned(np.int64(_RUN * TILE), np.float64)
    for first in range(start, stop, TILE):
        pick_run(tiles.picks, first, stop)
        gather(rows, tiles.picks, tiles.exact)
        for t0 in range(0, len(targets), _RUN):
            run = min(_RUN, len(targets) - t0)
            for t in range(run):
                store(keys, t, tile_keys(metric, tiles.exact, 0, targets, t0 + t, tiles.spare))
            for lane in range(min(TILE, stop - first)):
                for t in range(run):
                    out[np.uint64(first + lane), np.uint64(t0 + t)] = at(keys, t * TILE + lane)


@compiled
def pair_keys(
    rows: np.ndarray, targets: np.ndarray, picks: np.ndarray, metric: Metric, out: np.ndarray
) -> None:
    if metric.step == LOOKUP:
        for i in range(len(rows)):
            out[i] = pair_key(metric, rows, i, targets, np.int64(picks[i]))
        return
    left, right = new_tiles(rows, np.int64(1)), new_tiles(targets, np.int64(1))
    for first in range(0, len(rows), TILE):
        pick_run(left.picks, first, len(rows))
        for lane in range(TILE):
            right.picks[lane] = picks[left.picks[lane]]
        gather(rows, left.picks, left.exact)
        gather(targets, right.picks, right.exact)
        total = base = splat(0.0)
        for j in range(rows.shape[1]):
            x, y = widened(load(left.exact, j)), widened(load(right.exact, j))
            total, base = advance_feature(metric.step, metric, j, total, base, x, y, splat(0.0))
        store(left.spare, 0, finish(metric, total, base))
        for lane in range(min(TILE, len(rows) - first)):
            out[first + lane] = left.spare[lane]


@compiled
def sum_groups(
    rows: np.ndarray,
    own: np.ndarray,
    targets: np.ndarray,
    ends: np.ndarray,
    metric: Metric,
    out: np.ndarray,
) -> None:
    tiles, groups = new_tiles(rows, np.int64(1)), np.empty(TILE, np.int32)
    results = np.empty((2, TILE))
    for first in range(0, len(rows), TILE):
        pick_run(tiles.picks, first, len(rows))
        gather(rows, tiles.picks, tiles.exact)
        for lane in range(TILE):
            groups[lane] = own[tiles.picks[lane]]
        inside, outside, begin = splat(0.0), splat(np.inf), 0
        for group, end in enumerate(ends):
            total = splat(0.0)
            for t in range(begin, end):
                keys = tile_keys(metric, tiles.exact, 0, targets, t, tiles.spare)
                total = total + root(
                    keys if metric.divisor == 1 else keys / metric.divisor, metric.root
                )
            is_own = load(groups, 0) == group
            inside = where(is_own, total, inside)
            outside = where(is_own, outside, minimum(outside, total / (end - begin)))
            begin = end
        store(results, 0, inside)
        store(results, 1, outside)
        for lane in range(min(TILE, len(rows) - first)):
            out[0, first + lane], out[1, first + lane] = results[0, lane], results[1, lane]


@compiled
def column_range(rows: np.ndarray) -> np.ndarray:
    """Return the least and greatest value of each column, or NaN for one that holds a NaN."""
    n, d = rows.shape
    width = d * max(1, 256 // d)  # narrow rows are read several at a time
    least, most = np.full(width, np.inf, rows.dtype), np.full(width, -np.inf, rows.dtype)
    for first in range(0, n * d, width):
        for j in range(min(width, n * d - first)):
            x = at(rows, first + j)
            least[j] = x if (x < least[j]) | (x != x) else least[j]
            most[j] = x if x > most[j] else most[j]
    out = np.empty((2, d))
    for j in range(width):
        out[0, j % d] = least[j] if j < d else np.minimum(out[0, j % d], least[j])
        out[1, j % d] = most[j] if j < d else max(out[1, j % d], most[j])
    return out
