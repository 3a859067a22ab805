"""The top-k reduction: shortlist targets by their scores, then rank by reference keys."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.heaps import behind, replace_top, sort_heap
from gpuclust.backends.cpu.keys import pair_key
from gpuclust.backends.cpu.simd import ALL_LANES, at, bits, load, lowest_bit
from gpuclust.backends.cpu.threads import spread
from gpuclust.backends.cpu.tiles import (
    RUN,
    Targets,
    Tiles,
    aligned,
    ceiling,
    fill_scores,
    load_tile,
    new_tiles,
    pick_run,
    prepare_targets,
)
from gpuclust.backends.jit import allocating, compiled, frozen, inlined, subroutine
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import TILE, Apart, scattering_stride

GROUP = 4 * TILE  # rows that share each run of targets while it is in the cache
TARGET_RUN = 16 * RUN


class Query(NamedTuple):
    """Row i leaves out target `first_self` + i; its `keys` and `indices` form a max-heap."""

    rows: np.ndarray
    targets: Targets
    metric: Metric
    first_self: int
    row_groups: np.ndarray  # empty, or with room for a whole tile after the last row
    target_groups: np.ndarray
    stride: int  # from one visited run of targets to the next
    keys: np.ndarray
    indices: np.ndarray


class _Shortlists(NamedTuple):
    """For each row of a group, the targets that may yet be among its nearest."""

    ceilings: np.ndarray  # (GROUP, count): max-heaps of the lowest ceilings seen
    limits: np.ndarray  # float32 (GROUP,): their tops; a higher score is out
    targets: np.ndarray  # (GROUP, capacity)
    scores: np.ndarray  # float32 (GROUP, capacity)
    sizes: np.ndarray  # (GROUP,)


@allocating
def _new_shortlists(count: int) -> _Shortlists:
    capacity = 4 * count + 64
    return _Shortlists(
        np.empty((GROUP, count)),
        np.empty(GROUP, np.float32),
        np.empty((GROUP, capacity), np.int64),
        np.empty((GROUP, capacity), np.float32),
        np.empty(GROUP, np.int64),
    )


@inlined
def _lower_top(heap: np.ndarray, value: float) -> None:
    hole, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap):
            child += at(heap, child + 1) > at(heap, child)
        if at(heap, child) <= value:
            break
        heap[hole] = at(heap, child)
        hole, child = child, 2 * child + 1
    heap[hole] = value


@subroutine
def _prune(lists: _Shortlists, r: int) -> None:
    kept = 0
    for entry in range(lists.sizes[r]):
        lists.targets[r, kept], score = lists.targets[r, entry], lists.scores[r, entry]
        lists.scores[r, kept] = score
        kept += not score > lists.limits[r]
    lists.sizes[r] = kept


@subroutine
def _recheck(query: Query, i: int, lists: _Shortlists, r: int) -> None:
    keys, indices = query.keys[i], query.indices[i]
    for t in lists.targets[r, : lists.sizes[r]]:
        key = pair_key(query.metric, query.rows, i, query.targets.exact, t)
        if behind(keys[0], indices[0], key, t):
            replace_top(keys, indices, len(keys), key, t)
    lists.sizes[r] = 0


@inlined
def _shortlist(
    query: Query, i: int, lists: _Shortlists, r: int, t: int, score: float, bound: float
) -> None:
    size, capacity = lists.sizes[r], lists.targets.shape[1]
    lists.targets[r, size], lists.scores[r, size], lists.sizes[r] = t, score, size + 1
    if bound < lists.ceilings[r, 0]:
        _lower_top(lists.ceilings[r], bound)
        lists.limits[r] = lists.ceilings[r, 0]
    if size + 1 == capacity:
        _prune(lists, r)
        if lists.sizes[r] > capacity // 2:
            _recheck(query, i, lists, r)


@subroutine
def _sift(
    query: Query, group: range, lists: _Shortlists, tiles: Tiles, scores: np.ndarray, run: range
) -> None:
    """Shortlist for a group of rows those of a run of targets that their scores leave in."""
    metric, targets, n_rows = query.metric, query.targets, group.stop - group.start
    for tile in range(-(-n_rows // TILE)):
        fill_scores(metric, tiles, tile, targets, run.start, run.stop, scores)
        live = ALL_LANES >> max(0, (tile + 1) * TILE - n_rows)
        for t in run:
            hits = live & ~bits(load(scores, t - run.start) > load(lists.limits, tile))
            if hits and len(query.row_groups):
                own = load(query.row_groups, group.start // TILE + tile)
                hits &= bits(own != at(query.target_groups, t))
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                r, score = tile * TILE + lane, at(scores, (t - run.start) * TILE + lane)
                norms = np.float64(at(tiles.norms, r)), at(targets.norms, t)
                bound = ceiling(metric.screen, score, norms[0], norms[1])
                if t != query.first_self + group.start + r:
                    _shortlist(query, group.start + r, lists, r, t, score, bound)


@subroutine
def _settle(query: Query, i: int, lists: _Shortlists, r: int) -> None:
    _prune(lists, r)
    _recheck(query, i, lists, r)
    sort_heap(query.keys[i], query.indices[i])


@compiled
def find_nearest(query: Query, start: int, stop: int) -> None:
    rows, metric, n_targets = query.rows, query.metric, len(query.targets.exact)
    tiles, lists = new_tiles(rows, np.int64(GROUP // TILE)), _new_shortlists(query.keys.shape[1])
    scores = aligned(np.int64(TARGET_RUN * TILE), np.float32)
    n_runs = -(-n_targets // TARGET_RUN)
    query.keys[start:stop], query.indices[start:stop] = np.inf, n_targets
    for first_row in range(start, stop, GROUP):
        group = range(first_row, min(first_row + GROUP, stop))
        lists.ceilings[:], lists.limits[:], lists.sizes[:] = np.inf, np.inf, 0
        for tile, first in enumerate(range(first_row, group.stop, TILE)):
            pick_run(tiles.picks, first, stop)
            load_tile(rows, metric.screen, tiles, tile)
        for visit in range(n_runs):
            first = visit * query.stride % n_runs * TARGET_RUN
            _sift(
                query, group, lists, tiles, scores, range(first, min(first + TARGET_RUN, n_targets))
            )
        for i in group:
            _settle(query, i, lists, i - first_row)


def new_query(
    rows: np.ndarray,
    targets: np.ndarray,
    metric: Metric,
    count: int,
    first_self: int,
    apart: Apart | None,
) -> Query:
    no_groups = np.empty(0, np.int32)
    return Query(
        frozen(rows),
        prepare_targets(frozen(targets), metric.screen),
        metric,
        first_self,
        np.pad(apart.rows, (0, TILE)) if apart else no_groups,
        apart.targets if apart else no_groups,
        scattering_stride(-(-len(targets) // TARGET_RUN)),
        np.empty((len(rows), count)),
        np.empty((len(rows), count), np.int64),
    )


def by_slices(
    rows: np.ndarray,
    targets: np.ndarray,
    metric: Metric,
    count: int,
    first_self: int,
    apart: Apart | None,
    length: int,
) -> tuple[np.ndarray, np.ndarray]:
    """With too few rows to share among threads, share the targets, and merge what they give."""

    def search(first: int) -> tuple[np.ndarray, np.ndarray]:
        part = slice(first, first + length)
        groups = apart._replace(targets=apart.targets[part]) if apart else None
        query = new_query(rows, targets[part], metric, count, first_self - first, groups)
        find_nearest(query, 0, len(rows))
        is_found = query.indices < len(query.targets.exact)
        return query.keys, np.where(is_found, query.indices + first, len(targets))

    firsts, work = range(0, len(targets), length), length * targets.shape[1] * max(len(rows), TILE)
    chunks = spread(lambda _, a, b: list(map(search, firsts[a:b])), len(firsts), work)
    keys, indices = map(np.hstack, zip(*chain(*chunks), strict=True))
    order = np.lexsort((indices, keys))[:, :count]
    return np.take_along_axis(keys, order, 1), np.take_along_axis(indices, order, 1)
