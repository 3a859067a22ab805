"""Assigns rows and scores single moves from a table of ranks, where a long search has few rows.

Each row ranks all points once, by (rdist, number). A move then compares 16-bit ranks, whatever the
metric and the width, and gets the answers that the reference distances would give.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.rdists import pair_rdist
from gpuclust.backends.cpu.reference import store_rdists
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever.cpu_move_scoring import count_row, drain, move_row, new_touched
from gpuclust.cluster.clever.primitives import Changes, Layout, Moves
from gpuclust.runtime.jit import compiled, frozen, inlined
from gpuclust.runtime.memory import available_bytes
from gpuclust.runtime.simd import ALL_LANES, at, bits, load, lowest_bit, store, where
from gpuclust.runtime.threads import spread

_MOST_POINTS = 8192  # their table takes about 150 MB
_ALWAYS_FITS = 2**24
_SORTING, _SCORING = 256, 4  # what a pair costs beside its distance, in features
_CHUNK = 4 * TILE  # rows that are ranked at once
_NO_RANK = 2**15 - 1


class Ranking(NamedTuple):
    """The table, and each row's two nearest representatives by their ranks and slots."""

    ranks: np.ndarray  # int16 (n_points, n_places)
    nearest: np.ndarray  # int16 (4, n_places): two ranks, then their slots
    holders: np.ndarray  # int32 (n_places,): the point that `TwoNearest.rdists[0]` is measured to
    own_points: np.ndarray  # int32 (n_places,): the point that each row is, or NONE


def pays(n_points: int, n_features: int, n_moves: int) -> bool:
    """Return whether so many moves repay the table, and it fits."""
    saved, spent = n_moves * (n_features + _SCORING), n_points * (n_features + _SORTING)
    if n_points > _MOST_POINTS or saved < 2 * spent:
        return False
    n_bytes = 3 * n_points**2
    return n_bytes <= _ALWAYS_FITS or 4 * n_bytes <= available_bytes()


@compiled
def _write_ranks(orders: np.ndarray, ranks: np.ndarray, first: int) -> None:
    square = np.empty((orders.shape[1], len(orders)), np.int16)
    for row in range(len(orders)):
        for rank in range(orders.shape[1]):
            square[orders[row, rank], row] = rank
    for point in range(len(square)):
        for row in range(len(orders)):
            ranks[point, first + row] = square[point, row]


def _stable_orders(rdists: np.ndarray) -> np.ndarray:
    """Sort each line. Only those with ties need the stable sort, which is several times slower."""
    orders = np.argsort(rdists)
    ascending = np.take_along_axis(rdists, orders, axis=1)
    tied = (ascending[:, 1:] == ascending[:, :-1]).any(axis=1)
    orders[tied] = np.argsort(rdists[tied], kind="stable")
    return orders


def rank_points(layout: Layout, places: np.ndarray, points: np.ndarray, metric: Metric) -> Ranking:
    """Rank the points for each row of the layout. Point i is the row at `places[i]`."""
    n_places = len(layout.bins)
    own_points = np.full(n_places, NONE, np.int32)
    own_points[places] = np.arange(len(points))
    ranks = np.empty((len(points), n_places), np.int16)

    def task(_worker: int, start: int, stop: int) -> None:
        for first in range(start, stop, _CHUNK):
            rows = frozen(points[own_points[first : min(first + _CHUNK, stop)]])
            rdists = np.empty((len(rows), len(points)))
            store_rdists(rows, frozen(points), metric, rdists, 0, len(rows), False)
            _write_ranks(_stable_orders(rdists), ranks, first)

    spread(task, n_places, len(points) * (points.shape[1] + _SORTING), TILE)
    nearest = np.empty((4, n_places), np.int16)
    return Ranking(ranks, nearest, np.full(n_places, NONE, np.int32), own_points)


@inlined
def _offer(ranks: np.ndarray, slot: np.int16, nearest: np.ndarray) -> None:
    """Let a representative with these ranks compete with each row's two nearest."""
    n_tiles = len(ranks) // TILE
    for tile in range(n_tiles):
        rank = load(ranks, tile)
        rank1, rank2 = load(nearest, tile), load(nearest, n_tiles + tile)
        slot1, slot2 = load(nearest, 2 * n_tiles + tile), load(nearest, 3 * n_tiles + tile)
        is_first, is_second = rank < rank1, rank < rank2
        store(nearest, tile, where(is_first, rank, rank1))
        store(nearest, n_tiles + tile, where(is_first, rank1, where(is_second, rank, rank2)))
        store(nearest, 2 * n_tiles + tile, where(is_first, slot, slot1))
        store(nearest, 3 * n_tiles + tile, where(is_first, slot1, where(is_second, slot, slot2)))


@compiled
def assign(
    ranking: Ranking,
    layout: Layout,
    slots: np.ndarray,
    rdists: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    metric: Metric,
) -> np.ndarray:
    """Return the clusters' statistics, and write each row's nearest to `slots` and `rdists`."""
    ranks, nearest, holders, own_points = ranking
    for place in range(len(holders)):  # no rank beats that of a place without a row
        nearest[0, place] = nearest[1, place] = NONE if own_points[place] == NONE else _NO_RANK
        nearest[2, place] = nearest[3, place] = NONE
    for slot, point in enumerate(chosen):
        _offer(ranks[point], np.int16(slot), nearest)
    table = np.zeros((len(chosen), layout.n_bins + layout.values.shape[1]), np.int64)
    for place, own in enumerate(own_points):
        if own == NONE:
            continue
        slots[0, place] = label = at(nearest, 2 * len(holders) + place)
        count_row(layout, place, table, label, 1)
        if at(holders, place) != at(chosen, label):
            holders[place] = holder = at(chosen, label)
            rdists[0, place] = pair_rdist(metric, points, np.int64(own), points, np.int64(holder))
    return table


@inlined
def _find_movers(ranking: Ranking, slot: int, point: int, found: np.ndarray) -> int:
    """List each tile that has rows which change slot, above the bits of those rows."""
    nearest = ranking.nearest
    n_tiles = len(ranking.holders) // TILE
    count = 0
    for tile in range(n_tiles):
        is_own = load(nearest, 2 * n_tiles + tile) == slot
        if point == NONE:
            movers = bits(is_own)
        else:
            rival = where(is_own, load(nearest, n_tiles + tile), load(nearest, tile))
            movers = bits((load(ranking.ranks, point * n_tiles + tile) < rival) != is_own)
        found[np.uint64(count)] = tile << TILE | movers
        count += movers != 0
    return count


@compiled
def score_moves(
    ranking: Ranking, layout: Layout, k: int, moves: Moves, changes: Changes, start: int, stop: int
) -> tuple[int, int]:
    """Score single moves while `changes` surely has room; return its size and the next move."""
    n_places = len(ranking.holders)
    width = changes.deltas.shape[1]
    deltas, touched = np.zeros((k + 1, width), np.int64), new_touched(k + 1)
    found = np.empty(n_places // TILE, np.int64)
    size = 0
    while start < stop and size + k < len(changes.moves):
        slot = at(moves.slots, start)
        n_found = 0 if slot == NONE else _find_movers(ranking, slot, at(moves.points, start), found)
        for entry in range(n_found):
            first, movers = (at(found, entry) >> TILE) * TILE, at(found, entry) & ALL_LANES
            while movers:
                place = first + lowest_bit(movers)
                movers &= movers - 1
                source = at(ranking.nearest, 2 * n_places + place)
                second = at(ranking.nearest, 3 * n_places + place)
                move_row(layout, place, deltas, touched, source, second if source == slot else slot)
        size = drain(deltas, touched, start, changes, size)
        start += 1
    return size, start
