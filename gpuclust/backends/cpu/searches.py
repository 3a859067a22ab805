"""Three ways to share a search for the nearest targets among threads."""

import math
from itertools import chain

import numpy as np

from gpuclust.backends.cpu.byte_screen import can_screen, doubtful_share, new_quantised, quantise
from gpuclust.backends.cpu.nearest import (
    GROUP,
    TARGET_RUN,
    Query,
    Shortlists,
    find_nearest,
    new_shortlists,
    new_visit,
    settle,
)
from gpuclust.backends.cpu.tiles import prepare_targets
from gpuclust.backends.metric import LOOKUP, Metric, Screen
from gpuclust.backends.protocol import TILE, ExcludeOwnGroup
from gpuclust.runtime.jit import compiled, frozen
from gpuclust.runtime.threads import spread, thread_count

Found = tuple[np.ndarray, np.ndarray]  # rdists and indices

_SLICE_CELLS = 2**19  # of targets that are scaled and searched while they are in the cache
_BLOCK_UNIT = math.lcm(GROUP, TARGET_RUN)
_MOST_BLOCK_ROWS, _MOST_PAIR_WORK = 2048, 400_000_000
_BLOCKS_PER_THREAD = 8  # so that a round has a few pairs for each
_LEAST_MUTUAL_WORK = 10_000  # of a row for each neighbour; with less, shortlisting takes the time
LEAST_BYTE_ROWS, TARGETS_PER_NEIGHBOUR = 512, 128  # below these, the byte screen cannot pay
MOST_DOUBTFUL = 0.01  # of the targets: a recheck costs what some 100 byte scores save
_TRIAL_TARGETS = 4096
_NO_GROUPS = np.empty(0, np.int32)
_NO_POINTS = new_quantised(0, 0)


def _bytes_pay(rows: np.ndarray, targets: np.ndarray, screen: Screen, count: int) -> bool:
    """Return whether the byte screen saves more on products than it costs in rechecks."""
    m, d = targets.shape
    stride = -(-len(targets) // _TRIAL_TARGETS)
    if not (
        can_screen(screen, d)
        and len(rows) >= LEAST_BYTE_ROWS
        and m >= TARGETS_PER_NEIGHBOUR * count
    ):
        return False
    trial = quantise(frozen(targets[::stride].copy()), screen)
    return doubtful_share(rows, trial, screen, count // stride + 2) <= MOST_DOUBTFUL


def _is_same(rows: np.ndarray, targets: np.ndarray) -> bool:
    return rows.__array_interface__ == targets.__array_interface__


def _new_query(
    rows: np.ndarray,
    targets: np.ndarray,
    metric: Metric,
    count: int,
    first_self: int,
    apart: ExcludeOwnGroup | None,
) -> Query:
    screen = metric.screen
    quantised_rows = quantised_targets = _NO_POINTS
    if _bytes_pay(rows, targets, screen, count):
        quantised_targets = quantise(targets, screen)
        quantised_rows = quantised_targets if _is_same(rows, targets) else quantise(rows, screen)
    return Query(
        rows,
        prepare_targets(targets, None if len(quantised_targets.words) else screen),
        quantised_rows,
        quantised_targets,
        metric,
        first_self,
        np.pad(apart.rows, (0, TILE)) if apart else _NO_GROUPS,
        apart.targets if apart else _NO_GROUPS,
        np.full((len(rows), count), np.inf),
        np.full((len(rows), count), len(targets), np.int64),
    )


def _search_rows(query: Query, start: int, stop: int) -> None:
    count = query.rdists.shape[1]
    visit = new_visit(0, len(query.targets.exact))
    find_nearest(query, start, stop, visit, new_shortlists(GROUP, count, 4 * count + 64))


def _by_rows(query: Query) -> Found:
    n, count = query.rdists.shape
    cells = query.targets.exact.size
    multiple = GROUP if n >= GROUP * thread_count() else TILE
    spread(lambda _, a, b: _search_rows(query, a, b), n, cells + 1000 * count, multiple)
    return query.rdists, query.indices


def _by_slices(
    rows: np.ndarray,
    targets: np.ndarray,
    metric: Metric,
    count: int,
    first_self: int,
    apart: ExcludeOwnGroup | None,
    length: int,
) -> Found:
    """With too few rows to share, share the targets, and merge what they give."""

    def search_slice(first: int) -> Found:
        part = slice(first, first + length)
        groups = apart._replace(targets=apart.targets[part]) if apart else None
        query = _new_query(rows, targets[part], metric, count, first_self - first, groups)
        _search_rows(query, 0, len(rows))
        is_found = query.indices < len(query.targets.exact)
        return query.rdists, np.where(is_found, query.indices + first, len(targets))

    firsts = range(0, len(targets), length)
    work = length * targets.shape[1] * max(len(rows), TILE)
    chunks = spread(lambda _, a, b: list(map(search_slice, firsts[a:b])), len(firsts), work)
    rdists, indices = map(np.hstack, zip(*chain(*chunks), strict=True))
    order = np.lexsort((indices, rdists))[:, :count]
    return np.take_along_axis(rdists, order, 1), np.take_along_axis(indices, order, 1)


@compiled
def _settle_rows(query: Query, lists: Shortlists, start: int, stop: int) -> None:
    for i in range(start, stop):
        settle(query, i, lists, i)


def _by_pairs(query: Query, size: int) -> Found:
    """Among the rows themselves, one score serves both rows of a pair, which halves the work.

    Blocks meet in rounds, each at most once in a round, so no two threads share a shortlist.
    A block meets itself first, which in sorted data already finds most of its neighbours.
    """
    n, count = query.rdists.shape
    d = query.rows.shape[1]
    lists = new_shortlists(
        n + GROUP, count, 4 * count + 32 if len(query.quantised_rows.words) else 2 * count + 8
    )
    blocks = [(start, min(start + size, n)) for start in range(0, n, size)]

    def play(pairs: list[tuple[int, int]]) -> None:
        def meet(_worker: int, start: int, stop: int) -> None:
            for a, b in pairs[start:stop]:
                find_nearest(query, *blocks[a], new_visit(*blocks[b], a != b), lists)

        spread(meet, len(pairs), size * size * d)

    m = len(blocks)
    play([(a, a) for a in range(m)])
    for total in range(m):
        play([(a, b) for a in range(m) if a < (b := (total - a) % m)])
    spread(lambda _, a, b: _settle_rows(query, lists, a, b), n, 50 * count * d)
    return query.rdists, query.indices


def _block_rows(n: int, d: int, count: int) -> int:
    """Return the size of the blocks of `_by_pairs`, or 0 where that does not pay."""
    shared = n // (_BLOCKS_PER_THREAD * thread_count())
    if 2 * shared < _BLOCK_UNIT or n * d < _LEAST_MUTUAL_WORK * count:
        return 0
    size = min(shared, _MOST_BLOCK_ROWS, math.isqrt(_MOST_PAIR_WORK // d))
    return max(size // _BLOCK_UNIT, 1) * _BLOCK_UNIT


def search(
    rows: np.ndarray,
    targets: np.ndarray,
    metric: Metric,
    count: int,
    first_self: int,
    apart: ExcludeOwnGroup | None,
) -> Found:
    length = max(_SLICE_CELLS // targets.shape[1], 256 * count)
    if len(rows) <= GROUP and len(targets) >= 2 * length:
        return _by_slices(rows, targets, metric, count, first_self, apart, length)
    query = _new_query(rows, targets, metric, count, first_self, apart)
    is_symmetric = _is_same(rows, targets) and metric.step != LOOKUP
    is_mutual = is_symmetric and first_self in (0, len(rows)) and not apart
    size = _block_rows(len(rows), rows.shape[1], count) if is_mutual else 0
    return _by_pairs(query, size) if size else _by_rows(query)
