"""Updates each row's two nearest after a few of many representatives have changed.

A row whose two nearest both stay needs to meet only the added representatives. The other rows are
gathered into tiles of their own, and meet all.
"""

from collections.abc import Callable

import numpy as np

from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever.cpu_move_scoring import Assignment, set_reach
from gpuclust.cluster.clever.primitives import TwoNearest
from gpuclust.runtime.jit import compiled

_MOST_CHANGED = 1 / 4  # of the representatives; with more, a fresh assignment is as quick


@compiled
def _merge(
    nearest: TwoNearest, renumbered: np.ndarray, offered: TwoNearest, added: np.ndarray
) -> np.ndarray:
    """Renumber each row's two nearest, and let two of the `added` slots compete with them.

    Return the rows that have lost one of their two, which are left as they were.
    """
    slots, rdists = nearest.slots, nearest.rdists
    lost = np.empty(slots.shape[1], np.int64)
    n_lost = 0
    for row in range(slots.shape[1]):
        first, second = renumbered[slots[0, row]], renumbered[slots[1, row]]
        if first == NONE or second == NONE:
            lost[n_lost] = row
            n_lost += 1
            continue
        for rank in range(2):
            rdist = offered.rdists[rank, row]
            if rdist > rdists[1, row] or offered.slots[rank, row] == NONE:
                break
            slot = added[offered.slots[rank, row]]
            if rdist < rdists[0, row] or (rdist == rdists[0, row] and slot < first):
                first, second = slot, first
                rdists[0, row], rdists[1, row] = rdist, rdists[0, row]
            elif rdist < rdists[1, row] or slot < second:
                second, rdists[1, row] = slot, rdist
        slots[0, row], slots[1, row] = first, second
    return lost[:n_lost]


@compiled
def _set_reaches(assignment: Assignment) -> None:
    for tile in range(len(assignment.layout.cells)):
        set_reach(assignment, tile)


def _blank(n_tiles: int) -> TwoNearest:
    shape = 2, n_tiles * TILE
    slots = np.full(shape, NONE, np.int32)
    return TwoNearest(slots, np.full(shape, np.inf), np.empty(n_tiles), None)


def _of_rows(assignment: Assignment, rows: np.ndarray) -> Assignment:
    """Return the task of assigning just these rows, in tiles that have no bounds."""
    layout = assignment.layout
    n_tiles = -(-len(rows) // TILE)
    picks = np.resize(rows, (n_tiles, TILE))
    tiles = layout.tiles[picks // TILE, :, picks % TILE].transpose(0, 2, 1)
    layout = layout._replace(
        tiles=np.ascontiguousarray(tiles),
        cells=np.zeros(n_tiles, np.int32),
        radii=np.full(n_tiles, np.inf),
    )
    return assignment._replace(layout=layout, nearest=_blank(n_tiles))


def reassign(
    assignment: Assignment, earlier: np.ndarray, assign: Callable[[Assignment], object]
) -> None:
    """Update `assignment.nearest`, which describes the representatives `earlier`.

    `assign` does an assignment afresh. The layout must be sparse, since no statistics are summed.
    """
    chosen, nearest = assignment.chosen, assignment.nearest
    _, old_slots, new_slots = np.intersect1d(earlier, chosen, True, True)
    if len(earlier) + len(chosen) - 2 * len(old_slots) > _MOST_CHANGED * len(chosen):
        assign(assignment)
        return
    renumbered = np.full(len(earlier) + 1, NONE, np.int32)  # NONE looks up the last entry
    renumbered[old_slots] = new_slots
    added = np.delete(np.arange(len(chosen), dtype=np.int32), new_slots)
    offered = _blank(len(assignment.layout.cells))
    if len(added):
        assign(assignment._replace(nearest=offered, chosen=chosen[added]))
    lost = _merge(nearest, renumbered, offered, added)
    if len(lost):
        assign(part := _of_rows(assignment, lost))
        nearest.slots[:, lost] = part.nearest.slots[:, : len(lost)]
        nearest.rdists[:, lost] = part.nearest.rdists[:, : len(lost)]
    _set_reaches(assignment)
