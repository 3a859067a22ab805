"""Nearest neighbours in a k-d tree. A packet of consecutive rows walks the tree together.

A box is tested against all rows of the packet at once, and a leaf against one row at a time.
Any order of rows gives the same result; rows that lie close together give it soonest.

In very few dimensions the rows of a packet want much the same leaves. There a first walk ranks
those leaves' points for all rows at once, and only rows with a near tie take the second. That
measures more pairs, so it does not pay where each takes a `pow`.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu import ladder
from gpuclust.backends.cpu.heaps import behind, replace_top, sort_heap
from gpuclust.backends.cpu.rdists import advance, pair_rdist, tile_rdists
from gpuclust.backends.cpu.tiles import aligned
from gpuclust.backends.cpu.tree_walk import Stack, box_rdists, new_stack, push_children, real_lanes
from gpuclust.backends.metric import POWERS, SQUARES, Metric
from gpuclust.backends.protocol import TILE, ExcludeOwnGroup, Tree
from gpuclust.runtime.jit import compiled, inlined, subroutine
from gpuclust.runtime.simd import (
    ALL_LANES,
    at,
    bits,
    load,
    lowest_bit,
    minimum,
    store,
)

_MOST_SORTED = 64  # results that are kept in order; more are kept as a heap
_MOST_RANKED_FEATURES = 3
_REST = 15  # packets that go without the first walk, after one of which it settled too few rows
_NO_ID = 0x7FFFFFFF


class Query(NamedTuple):
    """During a search, the worst result comes first, and an index packs an id above a position."""

    rows: np.ndarray
    tree: Tree
    metric: Metric
    first_self: int
    apart: ExcludeOwnGroup  # of empty arrays for none
    rdists: np.ndarray
    indices: np.ndarray


class _Packet(NamedTuple):
    tile: np.ndarray  # (d, TILE): the rows
    groups: np.ndarray  # int32 (TILE,)
    limits: np.ndarray  # (TILE,): each row's worst rdist so far, or −1 for no row
    limit_ids: np.ndarray  # int32 (TILE,): and that result's id
    rungs: np.ndarray  # int32 (TILE + 1, TILE): a ladder
    waiting: np.ndarray  # as large
    leaves: np.ndarray  # those that the ladder was offered
    spare: np.ndarray
    stack: Stack


@inlined
def _interested(query: Query, packet: _Packet, node: int) -> int:
    """Return the lanes for which a node may hold a better result."""
    tree = query.tree
    metric = query.metric
    lanes = ALL_LANES
    if len(query.apart.rows):
        lanes = bits(load(packet.groups, 0) != at(query.apart.nodes, node))
        if not lanes:
            return 0
    rdists = box_rdists(metric, packet.tile, tree, node)
    limits = load(packet.limits, 0)
    wins_ties = bits(load(packet.limit_ids, 0) > at(tree.least_ids, node))
    return lanes & (bits(rdists < limits) | bits(rdists == limits) & wins_ties)


@inlined
def _next_leaf(query: Query, packet: _Packet, first: int, depth: int) -> tuple[int, int, int]:
    """Walk on to a leaf that some lanes want; return it, those lanes or 0, and the depth."""
    tree = query.tree
    n_leaves = len(tree.least_ids) // 2
    while depth:
        depth -= 1
        node = at(packet.stack.nodes, depth)
        lanes = _interested(query, packet, node)
        if lanes and node >= n_leaves:
            return node - n_leaves, lanes, depth
        if lanes:
            i = first + lowest_bit(lanes)
            depth = push_children(query.metric, query.rows, i, tree, node, packet.stack, depth)
    return 0, 0, 0


@inlined
def _wanted_points(query: Query, packet: _Packet, first: int, lanes: int, leaf: int) -> int:
    """Return the points of a leaf, as bits, that are within the limit of some of these lanes."""
    points = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        i = first + lane
        rdists = tile_rdists(query.metric, query.tree.tiles, leaf, query.rows, i, packet.spare)
        points |= bits(rdists <= at(packet.limits, lane))
    return points


@subroutine
def _rank_leaves(query: Query, packet: _Packet, first: int, rank: int, most: int) -> bool:
    """Limit the rows by the points of up to `most` leaves; return whether they want no more."""
    rungs = packet.rungs
    ladder.clear(rungs, rank)
    packet.stack.nodes[0], depth = 1, 1
    for number in range(most):
        leaf, lanes, depth = _next_leaf(query, packet, first, depth)
        if not lanes:
            return True
        packet.leaves[number] = leaf
        points = real_lanes(query.tree, leaf)
        if number:
            points &= _wanted_points(query, packet, first, lanes, leaf)
        room = rungs, rank, packet.waiting, packet.spare
        ladder.offer_leaf(query.metric, packet.tile, query.tree, leaf, points, number, *room)
        store(packet.limits, 0, minimum(load(packet.limits, 0), ladder.ceilings(rungs, rank)))
    return False


@inlined
def _insert(rdists: np.ndarray, indices: np.ndarray, rdist: float, index: int) -> None:
    if len(rdists) > _MOST_SORTED:
        replace_top(rdists, indices, len(rdists), rdist, index)
        return
    hole = 0
    while hole + 1 < len(rdists) and behind(
        at(rdists, hole + 1), at(indices, hole + 1), rdist, index
    ):
        rdists[np.uint64(hole)] = at(rdists, hole + 1)
        indices[np.uint64(hole)] = at(indices, hole + 1)
        hole += 1
    rdists[np.uint64(hole)], indices[np.uint64(hole)] = rdist, index


@inlined
def _scan_leaf(query: Query, packet: _Packet, i: int, lane: int, leaf: int) -> None:
    tree = query.tree
    apart = query.apart
    found = tile_rdists(query.metric, tree.tiles, leaf, query.rows, i, packet.spare)
    hits = real_lanes(tree, leaf) & bits(found <= at(packet.limits, lane))
    if not hits:
        return
    store(packet.spare, 0, found)
    rdists = query.rdists[np.uint64(i)]
    indices = query.indices[np.uint64(i)]
    while hits:
        t = leaf * TILE + lowest_bit(hits)
        hits &= hits - 1
        if t == query.first_self + i or (
            len(apart.rows) and at(apart.targets, t) == at(apart.rows, i)
        ):
            continue
        rdist = at(packet.spare, t & TILE - 1)
        entry = np.int64(at(tree.ids, t)) << 32 | t
        if behind(at(rdists, 0), at(indices, 0), rdist, entry):
            _insert(rdists, indices, rdist, entry)
    packet.limits[np.uint64(lane)] = min(at(rdists, 0), at(packet.limits, lane))
    packet.limit_ids[np.uint64(lane)] = at(indices, 0) >> 32


@inlined
def _point_rdist(query: Query, i: int, t: int) -> float:
    """Do as `pair_rdist`, whose call costs more than the squares of three features."""
    metric = query.metric
    if metric.step != SQUARES:
        return pair_rdist(metric, query.rows, i, query.tree.points, t)
    d = query.rows.shape[1]
    total = 0.0
    for j in range(d):
        x, y = np.float64(at(query.rows, i * d + j)), np.float64(at(query.tree.points, t * d + j))
        total = advance(np.int64(SQUARES), metric.p, total, 0.0, x, y, at(metric.weights, j))[0]
    return total


@subroutine
def _settle(query: Query, packet: _Packet, first: int, stop: int, rank: int) -> int:
    """Take the results of the rows that the ladder has decided; return how many are left."""
    tree = query.tree
    decided = ladder.decided(packet.rungs, rank)
    n_left = 0
    for i in range(first, stop):
        lane = i - first
        if not decided >> lane & 1:
            n_left += 1
            continue
        rdists = query.rdists[np.uint64(i)]
        indices = query.indices[np.uint64(i)]
        for rung in range(rank):
            t = ladder.position(packet.rungs, rung, lane, packet.leaves)
            if t == query.first_self + i:
                continue
            rdist = _point_rdist(query, i, t)
            entry = np.int64(at(tree.ids, t)) << 32 | t
            if behind(at(rdists, 0), at(indices, 0), rdist, entry):
                _insert(rdists, indices, rdist, entry)
        packet.limits[np.uint64(lane)] = -1.0
    return n_left


@subroutine
def _walk(query: Query, packet: _Packet, first: int) -> None:
    packet.stack.nodes[0], depth = 1, 1
    while depth:
        leaf, lanes, depth = _next_leaf(query, packet, first, depth)
        while lanes:
            _scan_leaf(query, packet, first + lowest_bit(lanes), lowest_bit(lanes), leaf)
            lanes &= lanes - 1


@subroutine
def _board(query: Query, packet: _Packet, first: int, stop: int) -> None:
    rows = query.rows
    apart = query.apart
    nobody = _NO_ID << 32 | len(query.tree.ids)
    for lane in range(TILE):
        i = min(first + lane, stop - 1)
        limit = np.inf
        for j in range(rows.shape[1]):
            packet.tile[j * TILE + lane] = rows[i, j]
        if len(apart.rows):
            packet.groups[lane] = apart.rows[i]
            limit = apart.limits[i]
        for entry in range(query.rdists.shape[1]):
            query.rdists[i, entry] = np.inf
            query.indices[i, entry] = nobody
        packet.limits[lane] = limit if first + lane < stop else -1.0
        packet.limit_ids[lane] = _NO_ID


@subroutine
def _alight(rdists: np.ndarray, indices: np.ndarray) -> None:
    """Put a row's results in order, and unpack their positions."""
    if len(rdists) > _MOST_SORTED:
        sort_heap(rdists, indices)
    else:
        for a in range(len(rdists) // 2):
            b = len(rdists) - 1 - a
            rdists[a], rdists[b], indices[a], indices[b] = (
                rdists[b],
                rdists[a],
                indices[b],
                indices[a],
            )
    for entry in range(len(rdists)):
        indices[entry] &= 0xFFFFFFFF


@compiled
def find_nearest(query: Query, start: int, stop: int) -> None:
    packet = _Packet(
        aligned(query.rows.shape[1] * TILE, np.float64),
        np.empty(TILE, np.int32),
        aligned(np.int64(TILE), np.float64),
        np.empty(TILE, np.int32),
        aligned(np.int64((TILE + 1) * TILE), np.int32),
        aligned(np.int64((TILE + 1) * TILE), np.int32),
        np.empty(ladder.MOST_LEAVES, np.int64),
        aligned(np.int64(TILE), np.float64),
        new_stack(),
    )
    count = query.rdists.shape[1]
    rank = count + (query.first_self < len(query.tree.ids))
    has_ladder = 1 < count < TILE and not len(query.apart.rows)
    is_narrow = query.rows.shape[1] <= _MOST_RANKED_FEATURES and query.metric.step != POWERS
    resting = 0
    while start < stop:  # where the rows are the tree's own points, a packet is a leaf
        end = min(start + TILE - (query.first_self + start) % TILE, stop)
        _board(query, packet, start, end)
        n_left = end - start
        if has_ladder:
            most = ladder.MOST_LEAVES if is_narrow and not resting else 1
            if _rank_leaves(query, packet, start, rank, most):
                n_left = _settle(query, packet, start, end, rank)
            resting = resting - 1 if resting else _REST * (4 * n_left > TILE)
        if n_left:
            _walk(query, packet, start)
        for i in range(start, end):
            _alight(query.rdists[i], query.indices[i])
        start = end
