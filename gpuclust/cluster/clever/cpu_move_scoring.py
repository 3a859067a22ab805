"""The CPU's compiled loops that assign rows to representatives and score moves."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.rdists import rdist_beyond, tile_rdists
from gpuclust.backends.cpu.tiles import aligned
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever.primitives import Changes, Layout, Moves, TwoNearest
from gpuclust.runtime.jit import allocating, compiled, inlined, subroutine
from gpuclust.runtime.simd import (
    at,
    bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    where,
)


class Assignment(NamedTuple):
    """One block's rows, and the representatives `points[chosen]`. `nearest` has no cache.

    `needed` says which tiles a screen has left in for each representative, or for each edit of the
    moves that are scored. It is empty where there is no screen.
    """

    layout: Layout
    nearest: TwoNearest
    points: np.ndarray
    chosen: np.ndarray
    metric: Metric
    needed: np.ndarray = np.empty((0, 0), np.int8)


class _Move(NamedTuple):
    slots: np.ndarray
    points: np.ndarray
    number: int


class _Workspace(NamedTuple):
    """Working memory for scoring one move."""

    deltas: np.ndarray  # int64 (k + n_edits, n_statistics), zero between moves
    touched: np.ndarray  # int8: a flag for each of those lines, zero between moves
    cell_rdists: np.ndarray  # from each pivot to the nearest point that comes or goes
    rdists: np.ndarray  # (n_edits, TILE): from a tile's rows to the points that come
    spare: np.ndarray
    entries: np.ndarray  # with a sparse layout, these replace `deltas` and `touched`
    cursor: np.ndarray  # the number of entries, and the line of the present move's slot 0


@inlined
def _rdists(
    assignment: Assignment, tiles: np.ndarray, tile: int, point: int, spare: np.ndarray
) -> Any:
    return tile_rdists(assignment.metric, tiles, tile, assignment.points, np.int64(point), spare)


@inlined
def count_row(layout: Layout, row: int, table: np.ndarray, slot: int, sign: int) -> None:
    table[np.uint64(slot), np.uint64(at(layout.bins, row))] += sign
    for v in range(layout.values.shape[1]):
        table[slot, layout.n_bins + v] += sign * layout.values[row, v]


@inlined
def move_row(
    layout: Layout, row: int, deltas: np.ndarray, touched: np.ndarray, source: int, target: int
) -> None:
    count_row(layout, row, deltas, source, -1)
    count_row(layout, row, deltas, target, 1)
    touched[np.uint64(source)] = touched[np.uint64(target)] = 1


@inlined
def _is_needed(needed: np.ndarray, line: int, tile: int) -> bool:
    return needed.size == 0 or at(needed, line * needed.shape[1] + tile) != 0


@subroutine
def _assign_tile(
    assignment: Assignment, tile: int, pivot_rdists: np.ndarray, limit: float, spare: np.ndarray
) -> None:
    layout, nearest = assignment.layout, assignment.nearest
    rdist1 = rdist2 = splat(np.inf)
    slot1 = slot2 = splat(np.int32(NONE))
    lane = layout.cells[tile] % TILE
    for slot, point in enumerate(assignment.chosen):
        if at(pivot_rdists, slot * TILE + lane) <= limit and _is_needed(
            assignment.needed, slot, tile
        ):
            rdists = _rdists(assignment, layout.tiles, tile, point, spare)
            slot2 = where(rdists < rdist1, slot1, where(rdists < rdist2, np.int32(slot), slot2))
            slot1 = where(rdists < rdist1, np.int32(slot), slot1)
            rdist1, rdist2 = minimum(rdists, rdist1), minimum(rdist2, maximum(rdists, rdist1))
    store(nearest.slots, tile, slot1)
    store(nearest.slots, len(layout.cells) + tile, slot2)
    store(nearest.rdists, tile, rdist1)
    store(nearest.rdists, len(layout.cells) + tile, rdist2)


@subroutine
def _second_least(pivot_rdists: np.ndarray, k: int, out: np.ndarray) -> None:
    least = second = splat(np.inf)
    for slot in range(k):
        rdists = load(pivot_rdists, slot)
        least, second = minimum(rdists, least), minimum(second, maximum(rdists, least))
    store(out, 0, second)


@inlined
def set_reach(assignment: Assignment, tile: int) -> None:
    """Work out how far from a tile's pivot a new representative can still win one of its rows."""
    farthest = -np.inf
    for row in range(tile * TILE, (tile + 1) * TILE):
        farthest = max(farthest, at(assignment.nearest.rdists, row))
    radius = assignment.layout.radii[tile]
    assignment.nearest.reach[tile] = rdist_beyond(assignment.metric, radius, np.int64(1), farthest)


@compiled
def assign_tiles(assignment: Assignment, start: int, stop: int) -> np.ndarray:
    """Find each row's two nearest, and return the clusters' statistics if they are dense."""
    layout = assignment.layout
    nearest = assignment.nearest
    k = len(assignment.chosen)
    table = np.zeros(
        (0 if layout.is_sparse else k, layout.n_bins + layout.values.shape[1]), np.int64
    )
    pivot_rdists = aligned(k * TILE, np.float64)
    seconds = np.empty(TILE)
    spare = np.empty(TILE)
    loaded = NONE
    for tile in range(start, stop):
        pivot_tile, lane = divmod(layout.cells[tile], TILE)
        if pivot_tile != loaded:
            for slot in range(k):
                rdists = _rdists(
                    assignment, layout.pivots, pivot_tile, assignment.chosen[slot], spare
                )
                store(pivot_rdists, slot, rdists)
            _second_least(pivot_rdists, k, seconds)
            loaded = pivot_tile
        # Two representatives are within radius + second of any row, so a row's nearest two
        # are within 2 · radius + second of the pivot.
        limit = rdist_beyond(assignment.metric, layout.radii[tile], np.int64(2), seconds[lane])
        _assign_tile(assignment, tile, pivot_rdists, limit, spare)
        set_reach(assignment, tile)
        for row in range(tile * TILE, (tile + 1) * TILE):
            if not layout.is_sparse and at(layout.bins, row) != NONE:
                count_row(layout, row, table, at(nearest.slots, row), 1)
    return table


@compiled
def count_rows(layout: Layout, slots: np.ndarray, k: int) -> np.ndarray:
    """Return the dense statistics of k clusters, from each row's two nearest `slots`."""
    table = np.zeros((k, layout.n_bins + layout.values.shape[1]), np.int64)
    for row, own in enumerate(layout.bins):
        if own != NONE:
            count_row(layout, row, table, at(slots, row), 1)
    return table


@inlined
def _edits(move: _Move, slot: int) -> bool:
    found = slot == NONE
    for edit in range(len(move.slots)):
        found |= at(move.slots, edit) == slot
    return found


@subroutine
def _nearest_survivor(
    assignment: Assignment, row: int, move: _Move, spare: np.ndarray
) -> tuple[int, float]:
    """Return the nearest representative that a move leaves, for a row that loses its two."""
    slot = NONE
    rdist = np.inf
    for other, point in enumerate(assignment.chosen):
        if not _edits(move, other):
            store(spare, 0, _rdists(assignment, assignment.layout.tiles, row // TILE, point, spare))
            if spare[row % TILE] < rdist:
                slot = other
                rdist = spare[row % TILE]
    return slot, rdist


@inlined
def _destination(
    assignment: Assignment, row: int, orphaned: int, move: _Move, work: _Workspace
) -> int:
    """Return a row's slot after the move; `orphaned` is 1 if its own slot is edited."""
    kept = row + orphaned * len(assignment.layout.bins)
    slot = int(at(assignment.nearest.slots, kept))
    rdist = at(assignment.nearest.rdists, kept)
    if len(move.slots) > 1 and _edits(move, slot):
        slot, rdist = _nearest_survivor(assignment, row, move, work.spare)
    holder = at(assignment.chosen, max(slot, 0))
    for edit in range(len(move.slots)):
        point, candidate = at(move.points, edit), at(work.rdists, edit * TILE + (row & TILE - 1))
        wins = (point != NONE) & ((candidate < rdist) | ((candidate == rdist) & (point < holder)))
        slot = at(move.slots, edit) if wins else slot
        rdist, holder = candidate if wins else rdist, point if wins else holder
    return slot


@inlined
def _score_tile(assignment: Assignment, tile: int, move: _Move, work: _Workspace) -> None:
    layout, nearest = assignment.layout, assignment.nearest
    orphans = contested = 0
    for edit in range(len(move.slots)):
        orphans |= bits(load(nearest.slots, tile) == at(move.slots, edit))
        if at(move.points, edit) == NONE:
            continue
        if _is_needed(assignment.needed, move.number * len(move.slots) + edit, tile):
            rdists = _rdists(assignment, layout.tiles, tile, at(move.points, edit), work.spare)
            store(work.rdists, edit, rdists)
            contested |= bits(rdists <= load(nearest.rdists, tile))
        else:
            store(work.rdists, edit, splat(np.inf))
    movers = orphans | contested
    if not movers:
        return
    if len(move.slots) == 1 and at(move.points, 0) != NONE:  # most orphans stay in their slot
        movers &= ~(
            orphans & bits(load(work.rdists, 0) < load(nearest.rdists, len(layout.cells) + tile))
        )
    movers &= bits(load(layout.bins, tile) != NONE)
    while movers:
        lane = lowest_bit(movers)
        movers &= movers - 1
        row = tile * TILE + lane
        source = at(nearest.slots, row)
        target = _destination(assignment, row, orphans >> lane & 1, move, work)
        if layout.is_sparse:
            size, first_line = work.cursor[0], work.cursor[1]
            work.entries[size] = 2 * ((first_line + source) * layout.n_bins + layout.bins[row])
            work.entries[size + 1] = work.entries[size] + 2 * (target - source) * layout.n_bins + 1
            work.cursor[0] += 2
            continue
        move_row(layout, row, work.deltas, work.touched, source, target)


@inlined
def _score_edits(assignment: Assignment, move: _Move, work: _Workspace) -> None:
    layout = assignment.layout
    for tile in range(len(layout.cells)):
        if at(work.cell_rdists, at(layout.cells, tile)) <= at(assignment.nearest.reach, tile):
            _score_tile(assignment, tile, move, work)


@subroutine
def _score_move(assignment: Assignment, move: _Move, work: _Workspace) -> None:
    pivots = assignment.layout.pivots
    for tile in range(len(pivots)):
        least = splat(np.inf)
        for edit, slot in enumerate(move.slots):
            leaving = (
                assignment.chosen[slot] if 0 <= slot < len(assignment.chosen) else np.int32(NONE)
            )
            for point in (leaving, move.points[edit]):
                if point != NONE:
                    least = minimum(least, _rdists(assignment, pivots, tile, point, work.spare))
        store(work.cell_rdists, tile, least)
    if len(move.slots) == 1:  # inlined a second time, without the loops over edits
        _score_edits(assignment, move, work)
    else:
        _score_edits(assignment, move, work)


@inlined
def drain(deltas: np.ndarray, touched: np.ndarray, move: int, changes: Changes, size: int) -> int:
    """Append the touched non-zero lines to `changes`, clear them, and return the new size."""
    width = deltas.shape[1]
    for run in range(len(touched) // TILE):
        flags = bits(load(touched, run) != 0)
        store(touched, run, splat(np.int8(0)))
        while flags:
            slot = run * TILE + lowest_bit(flags)
            flags &= flags - 1
            line, any_bits = np.uint64(size), 0
            for column in range(width):
                delta = at(deltas, slot * width + column)
                changes.deltas[line, np.uint64(column)] = delta
                deltas[np.uint64(slot), np.uint64(column)] = 0
                any_bits |= delta
            changes.moves[line], changes.slots[line] = move, slot
            size += any_bits != 0
    return size


@allocating
def new_touched(n_lines: int) -> np.ndarray:
    return np.zeros(-(-n_lines // TILE) * TILE, np.int8)


@allocating
def _workspace(layout: Layout, n_lines: int, n_edits: int, entries: np.ndarray) -> _Workspace:
    return _Workspace(
        np.zeros((n_lines, layout.n_bins + layout.values.shape[1]), np.int64),
        new_touched(n_lines),
        np.empty(len(layout.pivots) * TILE),
        aligned(n_edits * TILE, np.float64),
        np.empty(TILE),
        entries,
        np.zeros(2, np.int64),
    )


@compiled
def list_entries(
    assignment: Assignment, moves: Moves, entries: np.ndarray, start: int, stop: int
) -> tuple[int, int]:
    """List moves' sparse entries while they surely fit; return their number and the next move."""
    n_edits = moves.slots.shape[1]
    work = _workspace(assignment.layout, np.int64(0), n_edits, entries)
    while start < stop and work.cursor[0] + 2 * len(assignment.layout.bins) <= len(entries):
        work.cursor[1] = start * (len(assignment.chosen) + n_edits)
        _score_move(assignment, _Move(moves.slots[start], moves.points[start], start), work)
        start += 1
    return work.cursor[0], start


@compiled
def score_moves(
    assignment: Assignment, moves: Moves, changes: Changes, start: int, stop: int
) -> tuple[int, int]:
    """Score moves while `changes` surely has room; return its size and the next move."""
    n_slots = len(assignment.chosen) + moves.slots.shape[1]
    work = _workspace(assignment.layout, n_slots, moves.slots.shape[1], np.empty(0, np.int64))
    size = 0
    while start < stop and size + n_slots <= len(changes.moves):
        _score_move(assignment, _Move(moves.slots[start], moves.points[start], start), work)
        size = drain(work.deltas, work.touched, start, changes, size)
        start += 1
    return size, start
