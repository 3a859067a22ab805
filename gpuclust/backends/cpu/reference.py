"""Reductions over reference distances alone: store them, pair them, or sum them by group."""

import numpy as np

from gpuclust.backends.cpu.rdists import picked_rdists, root, tile_rdists
from gpuclust.backends.cpu.tiles import aligned, gather, new_tiles, pick_run
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import TILE
from gpuclust.runtime.jit import compiled
from gpuclust.runtime.simd import (
    SPAN,
    at,
    load,
    load_span,
    magnitude,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    store_span,
    where,
)

_RUN = 64  # targets whose rdists are turned from lanes into rows at once
_BAND = 4  # lines whose extremes are found in registers


@compiled
def store_rdists(
    rows: np.ndarray,
    targets: np.ndarray,
    metric: Metric,
    out: np.ndarray,
    start: int,
    stop: int,
    mirror: bool,
) -> None:
    """With `mirror`, rows are the targets, and an rdist beyond the diagonal is written twice."""
    tiles = new_tiles(rows, np.int64(1))
    rdists = aligned(np.int64(_RUN * TILE), np.float64)
    for first in range(start, stop, TILE):
        pick_run(tiles.picks, first, stop)
        gather(rows, tiles.picks, tiles.exact)
        for t0 in range(first * mirror, len(targets), _RUN):
            run = min(_RUN, len(targets) - t0)
            for t in range(run):
                lanes = tile_rdists(metric, tiles.exact, 0, targets, t0 + t, tiles.spare)
                store(rdists, t, lanes)
                if mirror and t0 + t >= first + TILE:
                    store(out[t0 + t, first:], 0, lanes)
            for lane in range(min(TILE, stop - first)):
                for t in range(run):
                    out[np.uint64(first + lane), np.uint64(t0 + t)] = at(rdists, t * TILE + lane)


@compiled
def pair_rdists(
    rows: np.ndarray, targets: np.ndarray, picks: np.ndarray, metric: Metric, out: np.ndarray
) -> None:
    picked_rdists(metric, rows, np.arange(len(rows)).astype(np.int32), targets, picks, out)


@compiled
def sum_groups(
    rows: np.ndarray,
    own: np.ndarray,
    targets: np.ndarray,
    ends: np.ndarray,
    metric: Metric,
    out: np.ndarray,
) -> None:
    tiles = new_tiles(rows, np.int64(1))
    groups = np.empty(TILE, np.int32)
    results = np.empty((2, TILE))
    for first in range(0, len(rows), TILE):
        pick_run(tiles.picks, first, len(rows))
        gather(rows, tiles.picks, tiles.exact)
        for lane in range(TILE):
            groups[lane] = own[tiles.picks[lane]]
        inside = splat(0.0)
        outside = splat(np.inf)
        begin = 0
        for group, end in enumerate(ends):
            total = splat(0.0)
            for t in range(begin, end):
                rdists = tile_rdists(metric, tiles.exact, 0, targets, t, tiles.spare)
                total = total + root(
                    rdists if metric.divisor == 1 else rdists / metric.divisor, metric.root
                )
            is_own = load(groups, 0) == group
            inside = where(is_own, total, inside)
            outside = where(is_own, outside, minimum(outside, total / (end - begin)))
            begin = end
        store(results, 0, inside)
        store(results, 1, outside)
        for lane in range(min(TILE, len(rows) - first)):
            out[0, first + lane] = results[0, lane]
            out[1, first + lane] = results[1, lane]


@compiled
def column_range(lines: np.ndarray, out: np.ndarray) -> None:
    """Lower `out[0]` and raise `out[1]` to the lines' values; NaN goes to the former and stays.

    `out[2]` is lowered to their sizes above zero. Lines are at least SPAN wide,
    and the last span overlaps the one before it.
    """
    n, d = lines.shape
    for first in range(0, n, _BAND):
        for column in range(0, d, SPAN):
            j = min(column, d - SPAN)
            least, most = load_span(out, j), load_span(out, d + j)
            smallest = load_span(out, 2 * d + j)
            for i in range(first, min(first + _BAND, n)):
                x = load_span(lines, i * d + j)
                prefetch(lines, (i + _BAND) * d + j)
                least = where(x == x, minimum(x, least), x)
                most = maximum(x, most)
                smallest = where(magnitude(x) > 0, minimum(magnitude(x), smallest), smallest)
            store_span(out, j, least)
            store_span(out, d + j, most)
            store_span(out, 2 * d + j, smallest)
