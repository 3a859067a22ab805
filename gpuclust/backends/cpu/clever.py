"""CLEVER's primitives: survey a solution, and score moves against it."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gpuclust.backends.cpu.keys import key_beyond, tile_keys
from gpuclust.backends.cpu.simd import at, bits, load, maximum, minimum, splat, store, where
from gpuclust.backends.cpu.tiles import aligned
from gpuclust.backends.jit import compiled, inlined, subroutine
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import NONE, TILE, Changes, Layout, Moves, Standing


class Scene(NamedTuple):
    """One block's rows, and the representatives `points[chosen]`."""

    layout: Layout
    standing: Standing
    points: np.ndarray
    chosen: np.ndarray
    metric: Metric


class _Ledger(NamedTuple):
    """Working memory for scoring one move."""

    deltas: np.ndarray  # int64 (k + n_edits, n_statistics), zero between moves
    touched: np.ndarray  # bool (k + n_edits,), false between moves
    cell_keys: np.ndarray  # from each pivot to the nearest point that comes or goes
    slots: np.ndarray  # int32 (TILE,): where each row of a tile ends up
    spare: np.ndarray


@inlined
def _keys(scene: Scene, tiles: np.ndarray, tile: int, point: int, spare: np.ndarray) -> Any:
    return tile_keys(scene.metric, tiles, tile, scene.points, np.int64(point), spare)


@inlined
def _count(layout: Layout, row: int, table: np.ndarray, slot: int, sign: int) -> None:
    table[np.uint64(slot), np.uint64(at(layout.bins, row))] += sign
    for v in range(layout.values.shape[1]):
        table[slot, layout.n_bins + v] += sign * layout.values[row, v]


@subroutine
def _survey_tile(
    scene: Scene, tile: int, pivot_keys: np.ndarray, limit: float, spare: np.ndarray
) -> None:
    layout, standing = scene.layout, scene.standing
    key1 = key2 = splat(np.inf)
    slot1 = slot2 = splat(np.int32(NONE))
    lane = layout.cells[tile] % TILE
    for slot, point in enumerate(scene.chosen):
        if at(pivot_keys, slot * TILE + lane) <= limit:
            keys = _keys(scene, layout.tiles, tile, point, spare)
            slot2 = where(keys < key1, slot1, where(keys < key2, np.int32(slot), slot2))
            slot1 = where(keys < key1, np.int32(slot), slot1)
            key1, key2 = minimum(keys, key1), minimum(key2, maximum(keys, key1))
    store(standing.slots, tile, slot1)
    store(standing.slots, len(layout.cells) + tile, slot2)
    store(standing.keys, tile, key1)
    store(standing.keys, len(layout.cells) + tile, key2)


@subroutine
def _second_least(pivot_keys: np.ndarray, k: int, out: np.ndarray) -> None:
    least = second = splat(np.inf)
    for slot in range(k):
        keys = load(pivot_keys, slot)
        least, second = minimum(keys, least), minimum(second, maximum(keys, least))
    store(out, 0, second)


@compiled
def survey_tiles(scene: Scene, start: int, stop: int) -> np.ndarray:
    layout, standing, k = scene.layout, scene.standing, len(scene.chosen)
    table = np.zeros((k, layout.n_bins + layout.values.shape[1]), np.int64)
    pivot_keys, seconds, spare = aligned(k * TILE, np.float64), np.empty(TILE), np.empty(TILE)
    loaded = NONE
    for tile in range(start, stop):
        pivot_tile, lane = divmod(np.int64(layout.cells[tile]), TILE)
        if pivot_tile != loaded:
            for slot in range(k):
                keys = _keys(scene, layout.pivots, pivot_tile, scene.chosen[slot], spare)
                store(pivot_keys, slot, keys)
            _second_least(pivot_keys, k, seconds)
            loaded = pivot_tile
        # Two representatives are within radius + second of any row, so a row's nearest two
        # are within 2 · radius + second of the pivot.
        limit = key_beyond(scene.metric, layout.radii[tile], np.int64(2), seconds[lane])
        _survey_tile(scene, tile, pivot_keys, limit, spare)
        farthest = -np.inf
        for row in range(tile * TILE, (tile + 1) * TILE):
            farthest = max(farthest, at(standing.keys, row))
            if at(layout.bins, row) != NONE:
                _count(layout, row, table, at(standing.slots, row), 1)
        standing.reach[tile] = key_beyond(scene.metric, layout.radii[tile], np.int64(1), farthest)
    return table


@inlined
def _is_edited(slots: np.ndarray, lanes: Any) -> Any:
    edited = lanes == NONE
    for slot in slots:
        edited = edited | (lanes == slot)
    return edited


@subroutine
def _nearest_survivor(scene: Scene, tile: int, slots: np.ndarray, spare: np.ndarray) -> Any:
    """Search all representatives: only for rows that lose both of their nearest two."""
    key, slot = splat(np.inf), splat(np.int32(NONE))
    for candidate, point in enumerate(scene.chosen):
        survives = True
        for edited in slots:
            survives &= edited != candidate
        if survives:
            keys = _keys(scene, scene.layout.tiles, tile, point, spare)
            key, slot = minimum(keys, key), where(keys < key, np.int32(candidate), slot)
    return key, slot


@inlined
def _score_tile(
    scene: Scene, tile: int, slots: np.ndarray, points: np.ndarray, ledger: _Ledger
) -> None:
    layout, standing, second = scene.layout, scene.standing, len(scene.layout.cells) + tile
    before = load(standing.slots, tile)
    orphaned = _is_edited(slots, before)
    key = where(orphaned, load(standing.keys, second), load(standing.keys, tile))
    slot = where(orphaned, load(standing.slots, second), before)
    if bits(_is_edited(slots, slot)):
        key, slot = _nearest_survivor(scene, tile, slots, ledger.spare)
    new_key, new_slot, new_point = splat(np.inf), splat(np.int32(NONE)), splat(np.int32(NONE))
    for edit in range(len(slots)):
        if slots[edit] != NONE and points[edit] != NONE:
            keys = _keys(scene, layout.tiles, tile, points[edit], ledger.spare)
            wins = where(new_point > points[edit], keys <= new_key, keys < new_key)
            new_key, new_slot = minimum(keys, new_key), where(wins, slots[edit], new_slot)
            new_point = where(wins, points[edit], new_point)
    after = where(new_key < key, new_slot, slot)
    store(ledger.slots, 0, after)
    store(ledger.slots, 1, new_slot)
    store(ledger.slots, 2, new_point)
    ties = bits(new_key == key)
    while ties:
        lane = trailing_zeros(ties)
        ties &= ties - 1
        if ledger.slots[2 * TILE + lane] < scene.chosen[ledger.slots[lane]]:
            ledger.slots[lane] = ledger.slots[TILE + lane]
    movers = bits(load(ledger.slots, 0) != before) & bits(load(layout.bins, tile) != NONE)
    while movers:
        lane = trailing_zeros(movers)
        movers &= movers - 1
        row = tile * TILE + lane
        source, target = at(standing.slots, row), at(ledger.slots, lane)
        _count(layout, row, ledger.deltas, source, -1)
        _count(layout, row, ledger.deltas, target, 1)
        ledger.touched[np.uint64(source)] = ledger.touched[np.uint64(target)] = True


@subroutine
def _score_move(scene: Scene, moves: Moves, move: int, ledger: _Ledger) -> None:
    layout, slots, points = scene.layout, moves.slots[move], moves.points[move]
    for pivot_tile in range(len(layout.pivots)):
        least = splat(np.inf)
        for edit, slot in enumerate(slots):
            if slot == NONE:
                continue
            leaving = scene.chosen[slot] if slot < len(scene.chosen) else np.int32(NONE)
            for point in (leaving, points[edit]):
                if point != NONE:
                    least = minimum(
                        least, _keys(scene, layout.pivots, pivot_tile, point, ledger.spare)
                    )
        store(ledger.cell_keys, pivot_tile, least)
    for tile in range(len(layout.cells)):
        if at(ledger.cell_keys, at(layout.cells, tile)) <= at(scene.standing.reach, tile):
            _score_tile(scene, tile, slots, points, ledger)


@subroutine
def _drain(ledger: _Ledger, move: int, changes: Changes, size: int) -> int:
    """Append the ledger's non-zero lines to `changes`, clear it, and return the new size."""
    for slot in range(len(ledger.touched)):
        if ledger.touched[slot]:
            ledger.touched[slot], any_bits = False, 0
            for column in range(ledger.deltas.shape[1]):
                changes.deltas[size, column] = ledger.deltas[slot, column]
                any_bits |= ledger.deltas[slot, column]
                ledger.deltas[slot, column] = 0
            changes.moves[size], changes.slots[size] = move, slot
            size += any_bits != 0
    return size


@compiled
def score_moves(
    scene: Scene, moves: Moves, changes: Changes, start: int, stop: int
) -> tuple[int, int]:
    """Score moves while `changes` surely has room; return its size and the next move."""
    n_slots = len(scene.chosen) + moves.slots.shape[1]
    ledger = _Ledger(
        np.zeros((n_slots, changes.deltas.shape[1]), np.int64),
        np.zeros(n_slots, np.bool_),
        np.empty(len(scene.layout.pivots) * TILE),
        np.empty(3 * TILE, np.int32),
        np.empty(TILE),
    )
    size = 0
    while start < stop and size + n_slots <= len(changes.moves):
        _score_move(scene, moves, start, ledger)
        size = _drain(ledger, start, changes, size)
        start += 1
    return size, start
