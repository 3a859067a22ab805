"""CLEVER's moves: draw random ones, choose some that can go together, and apply them."""

import numpy as np

from gpuclust.backends.protocol import NONE
from gpuclust.cluster.clever.primitives import Moves
from gpuclust.runtime.jit import compiled


def random_neighbours(
    chosen: np.ndarray, n_points: int, most: int, shape: tuple[int, int], rng: np.random.Generator
) -> Moves:
    """Draw `shape[0]` neighbours of one to `shape[1]` inserts, deletes and replacements each.

    An edit is left out if it repeats a slot or point, or takes k below 1 or above `most`.
    """
    count, n_edits = shape
    k = len(chosen)
    inserts, deletes = np.equal.outer([0, 1], rng.integers(3, size=shape))
    slots = np.where(inserts, k + np.arange(n_edits), rng.integers(k, size=shape))
    points = np.where(deletes, NONE, rng.integers(n_points, size=shape))
    lengths = rng.integers(n_edits, size=count) + 1
    sizes = np.full(count, k)
    for edit in range(n_edits):
        slot = slots[:, edit, None]
        point = points[:, edit, None]
        repeats = (slots[:, :edit] == slot) | ((points[:, :edit] == point) & (point != NONE))
        after = sizes + inserts[:, edit] - deletes[:, edit]
        void = (edit >= lengths) | repeats.any(axis=1) | np.isin(points[:, edit], chosen)
        void |= (after < 1) | (after > most)
        slots[void, edit] = points[void, edit] = NONE
        sizes = np.where(void, sizes, after)
    return Moves(slots.astype(np.int32), points.astype(np.int32))


@compiled
def growth(moves: Moves, k: int) -> np.ndarray:
    """Return how many representatives each move adds to the k there are."""
    added = np.zeros(len(moves.slots), np.int64)
    for move in range(len(added)):
        for edit, slot in enumerate(moves.slots[move]):
            added[move] += (slot >= k) - ((slot != NONE) & (moves.points[move, edit] == NONE))
    return added


@compiled
def accepted(
    moves: Moves,
    margins: np.ndarray,
    penalty: float,
    changes: tuple[np.ndarray, np.ndarray],
    k: int,
    most: int,
) -> np.ndarray:
    """Take the single moves whose margins pay the `penalty` for each added cluster, the best first.

    None is taken that changes a cluster that another edits, and after each there are from 1 to
    `most` representatives. `changes` holds the moves and slots of their `Changes`.
    """
    added = growth(moves, k)
    losses, wanted = np.empty(len(margins)), np.empty(len(margins), np.int64)
    n_wanted = 0
    for move in range(len(margins)):
        losses[n_wanted], wanted[n_wanted] = penalty * added[move] - margins[move], move
        n_wanted += losses[n_wanted] <= 0
    change_moves, change_slots = changes
    edited, changed = np.zeros(k + 1, np.bool_), np.zeros(k + 1, np.bool_)
    picks = np.empty(n_wanted, np.int64)
    n_picks = 0
    size = k
    for place in np.argsort(losses[:n_wanted], kind="mergesort"):
        move = wanted[place]
        slot = moves.slots[move, 0]
        point = moves.points[move, 0]
        after = size + added[move]
        if slot == NONE or changed[slot] or not 1 <= after <= most:
            continue
        first = last = np.searchsorted(change_moves, move)
        clashes = False
        while last < len(change_moves) and change_moves[last] == move:
            clashes |= edited[change_slots[last]]
            last += 1
        for pick in range(n_picks if point != NONE and not clashes else 0):
            clashes |= moves.points[picks[pick], 0] == point
        if clashes:
            continue
        picks[n_picks] = move
        n_picks = n_picks + 1
        size = after
        edited[slot] = changed[slot] = True
        for entry in range(first, last):
            changed[change_slots[entry]] = True
        edited[k] = changed[k] = False  # every insert has a spare slot to itself
    return picks[:n_picks]


@compiled
def apply(chosen: np.ndarray, moves: Moves, picks: np.ndarray) -> np.ndarray:
    """Return the representatives after the picked moves, which share no point or old slot."""
    n_edits = moves.slots.shape[1]
    stays = np.ones(len(chosen) + n_edits + 1, np.bool_)  # NONE marks the last place
    for move in picks:
        for slot in moves.slots[move]:
            stays[slot] = False
    after = np.empty(len(chosen) + len(picks) * n_edits, chosen.dtype)
    size = 0
    for slot, point in enumerate(chosen):
        after[size] = point
        size += stays[slot]
    for move in picks:
        for point in moves.points[move]:
            if point != NONE:
                hole = size
                while hole and after[hole - 1] > point:
                    after[hole] = after[hole - 1]
                    hole -= 1
                after[hole] = point
                size += 1
    return after[:size]
