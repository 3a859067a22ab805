"""The top-k reduction: shortlist targets by their scores, then rank by reference distances."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.byte_screen import Panels, Quantised, fill_byte_scores, panels_of
from gpuclust.backends.cpu.heaps import behind, replace_top, sort_heap
from gpuclust.backends.cpu.rdists import some_rdists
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
)
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import TILE, scattering_stride
from gpuclust.runtime.jit import compiled, inlined, subroutine
from gpuclust.runtime.ordered_squares import PAIRS
from gpuclust.runtime.simd import ALL_LANES, at, bits, load, lowest_bit, maximum

GROUP = 4 * TILE  # rows that share each run of targets while it is in the cache
TARGET_RUN = 16 * RUN
_FIRST = np.zeros(1, np.int32)


class Query(NamedTuple):
    """Row i leaves out target `first_self` + i; its `rdists` and `indices` form a max-heap."""

    rows: np.ndarray
    targets: Targets
    quantised_rows: Quantised  # this and the next are empty, unless the byte screen is used
    quantised_targets: Quantised
    metric: Metric
    first_self: int
    row_groups: np.ndarray  # empty, or with room for a whole tile after the last row
    target_groups: np.ndarray
    rdists: np.ndarray
    indices: np.ndarray


class Shortlists(NamedTuple):
    """For each of some rows, the targets that may yet be among its nearest."""

    ceilings: np.ndarray  # (n, count): max-heaps of the lowest ceilings seen
    limits: np.ndarray  # float32 (n,): their tops; a higher score is out
    targets: np.ndarray  # (n, capacity)
    scores: np.ndarray  # float32 (n, capacity)
    sizes: np.ndarray  # (n,)


def new_shortlists(n_rows: int, count: int, capacity: int) -> Shortlists:
    return Shortlists(
        np.full((n_rows, count), np.inf),
        np.full(n_rows, np.inf, np.float32),
        np.empty((n_rows, capacity), np.int32),
        np.empty((n_rows, capacity), np.float32),
        np.zeros(n_rows, np.int64),
    )


class Visit(NamedTuple):
    """The targets from `start` to `stop`, whose runs are taken `stride` apart."""

    start: int
    stop: int
    stride: int
    is_mutual: bool  # the targets are other rows, whose own shortlists take the same scores


class _Loaded(NamedTuple):
    """A group of rows in the form that its screen takes, and room for their scores."""

    tiles: Tiles
    panels: Panels
    picks: np.ndarray  # int32 (TARGET_RUN,)
    scores: np.ndarray


def new_visit(start: int, stop: int, is_mutual: bool = False) -> Visit:
    return Visit(start, stop, scattering_stride(-(-(stop - start) // TARGET_RUN)), is_mutual)


@inlined
def _lower_top(heap: np.ndarray, value: float) -> None:
    hole, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap):
            child += at(heap, child + 1) > at(heap, child)
        if at(heap, child) <= value:
            break
        heap[hole] = at(heap, child)
        hole = child
        child = 2 * child + 1
    heap[hole] = value


@subroutine
def _prune(lists: Shortlists, r: int) -> None:
    kept = 0
    for entry in range(lists.sizes[r]):
        lists.targets[r, kept] = lists.targets[r, entry]
        score = lists.scores[r, entry]
        lists.scores[r, kept] = score
        kept += not score > lists.limits[r]
    lists.sizes[r] = kept


@subroutine
def _recheck(query: Query, i: int, lists: Shortlists, r: int) -> None:
    rdists = query.rdists[i]
    indices = query.indices[i]
    listed = lists.targets[r, : lists.sizes[r]]
    for first in range(0, len(listed), PAIRS):
        some = some_rdists(
            query.metric, query.rows[i : i + 1], _FIRST, query.targets.exact, listed, first
        )
        for lane in range(min(PAIRS, len(listed) - first)):
            rdist, t = some[lane], listed[first + lane]
            if behind(rdists[0], indices[0], rdist, t):
                replace_top(rdists, indices, len(rdists), rdist, t)
    lists.sizes[r] = 0


@inlined
def _shortlist(
    query: Query, i: int, lists: Shortlists, r: int, t: int, score: float, bound: float
) -> None:
    size = lists.sizes[r]
    capacity = lists.targets.shape[1]
    lists.targets[r, size] = t
    lists.scores[r, size] = score
    lists.sizes[r] = size + 1
    if bound < lists.ceilings[r, 0]:
        _lower_top(lists.ceilings[r], bound)
        lists.limits[r] = lists.ceilings[r, 0]
    if size + 1 == capacity:
        _prune(lists, r)
        if lists.sizes[r] > capacity // 2:
            _recheck(query, i, lists, r)


@subroutine
def _sift(
    query: Query,
    group: range,
    lists: Shortlists,
    base: int,
    loaded: _Loaded,
    run: range,
    is_mutual: bool,
) -> None:
    """Shortlist for a group of rows those of a run of targets that their scores leave in."""
    metric = query.metric
    targets = query.targets
    n_rows = group.stop - group.start
    tiles, panels, picks, scores = loaded
    quantised = query.quantised_targets
    n_targets = run.stop - run.start
    for place in range(n_targets):
        picks[place] = run.start + place
    for tile in range(-(-n_rows // TILE)):
        if len(quantised.words):
            fill_byte_scores(panels, tile, quantised, picks[:n_targets], scores)
        else:
            fill_scores(metric, tiles, tile, targets, run.start, run.stop, scores)
        live = ALL_LANES >> max(0, (tile + 1) * TILE - n_rows)
        for t in run:
            limit = at(lists.limits, t) if is_mutual else np.float32(-np.inf)
            limits = maximum(load(lists.limits, base // TILE + tile), limit)
            hits = live & ~bits(load(scores, t - run.start) > limits)
            if hits and len(query.row_groups):
                own = load(query.row_groups, group.start // TILE + tile)
                hits &= bits(own != at(query.target_groups, t))
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                r = tile * TILE + lane
                score = at(scores, (t - run.start) * TILE + lane)
                i = group.start + r
                if len(quantised.words):
                    bound = score + 2.0 * (at(panels.slacks, r) + at(quantised.slacks, t))
                else:
                    norm = np.float64(at(tiles.norms, r))
                    bound = ceiling(metric.screen, score, norm, at(targets.norms, t))
                if t != query.first_self + i and not score > at(lists.limits, base + r):
                    _shortlist(query, i, lists, base + r, t, score, bound)
                if is_mutual and not score > at(lists.limits, t):
                    _shortlist(query, t, lists, t, i, score, bound)


@subroutine
def settle(query: Query, i: int, lists: Shortlists, r: int) -> None:
    _prune(lists, r)
    _recheck(query, i, lists, r)
    sort_heap(query.rdists[i], query.indices[i])


@compiled
def find_nearest(query: Query, start: int, stop: int, visit: Visit, lists: Shortlists) -> None:
    """Shortlists for just one group are settled and reused; any others are left to the caller."""
    tiles = new_tiles(query.rows, np.int64(GROUP // TILE))
    is_whole = len(lists.sizes) == GROUP
    scores = aligned(np.int64(TARGET_RUN * TILE), np.float32)
    picks = np.empty(TARGET_RUN, np.int32)
    n_runs = -(-(visit.stop - visit.start) // TARGET_RUN)
    for first_row in range(start, stop, GROUP):
        group = range(first_row, min(first_row + GROUP, stop))
        base = 0 if is_whole else first_row
        in_bytes = len(query.quantised_rows.words) > 0
        for tile, first in enumerate(range(first_row, first_row if in_bytes else group.stop, TILE)):
            pick_run(tiles.picks, first, stop)
            load_tile(query.rows, query.metric.screen, tiles, tile)
        members = np.arange(first_row, group.stop if in_bytes else first_row).astype(np.int32)
        loaded = _Loaded(tiles, panels_of(query.quantised_rows, members), picks, scores)
        for turn in range(n_runs):
            first = visit.start + turn * visit.stride % n_runs * TARGET_RUN
            run = range(first, min(first + TARGET_RUN, visit.stop))
            _sift(query, group, lists, base, loaded, run, visit.is_mutual)
        if is_whole:
            for i in group:
                settle(query, i, lists, i - first_row)
            lists.ceilings[:] = np.inf
            lists.limits[:] = np.inf
