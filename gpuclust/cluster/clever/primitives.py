"""Primitives of CLEVER."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpuclust.backends.family import FamilyPrimitives
from gpuclust.backends.metric import Array, Metric
from gpuclust.cluster.clever.sparse_counts import sum_entries

# Shares of the guided moves; the rest replace a representative by a member of its cluster.
DELETES, INSERTS = 0.15, 0.25
AT_MINORITY_ROWS = 0.6  # of inserts: at a row that is not of its cluster's majority class
AT_IMPURE_CLUSTERS, AT_ANY_CLUSTER = 0.3, 0.5  # of replacements; the rest go by cluster size
GUIDED_DRAWS = 5  # uniform numbers for each guided move


class Layout(NamedTuple):
    """Rows regrouped into cells around pivots, so that a move can skip whole tiles.

    A cell's last tile is filled up with copies of a row, whose bin is NONE. A row adds 1 to
    column `bin` of its cluster's statistics, and its `values` to the columns from `n_bins` on.
    """

    tiles: Array  # (n_tiles, d, TILE)
    cells: Array  # int32 (n_tiles,), ascending
    radii: Array  # float64 (n_tiles,): the largest rdist from a tile's rows to its pivot
    pivots: Array  # (ceil(n_cells ÷ TILE), d, TILE)
    bins: Array  # int32 (n_tiles · TILE,)
    values: Array  # int64 (n_tiles · TILE, n_values)
    n_bins: int
    is_sparse: bool = False  # statistics are sparse tables of class counts

    @property
    def width(self) -> int:
        return self.n_bins + self.values.shape[1]


class TwoNearest(NamedTuple):
    """Each row's two nearest representatives, which `assign_two_nearest` writes in place."""

    slots: Array  # int32 (2, n_tiles · TILE): positions in the list of representatives, or NONE
    rdists: Array  # float64 (2, n_tiles · TILE)
    reach: Array  # float64 (n_tiles,): a point at a larger rdist from the pivot wins no row
    cache: Any  # a dict, empty at first, of what the backend keeps for these rows


class Moves(NamedTuple):
    """Edits on the host: move m puts point `points[m, e]` into slot `slots[m, e]`.

    Point NONE empties a slot, or with slot NONE is no edit. Slots from k on are spare ones, below
    k + n_edits. A move names a slot once at most, and leaves some representative.
    """

    slots: np.ndarray  # int32 (n_moves, n_edits)
    points: np.ndarray  # int32 (n_moves, n_edits)


class BackendMoves(NamedTuple):
    """`Moves` that the host has not seen yet."""

    slots: Array
    points: Array


class Guidance(NamedTuple):
    """What `guide_moves` is told of a solution, and its random numbers, on the host."""

    chosen: np.ndarray  # int32 (k,), ascending: the representatives' row numbers
    rewards: np.ndarray  # float64 (k,)
    majorities: np.ndarray  # (k,): each cluster's commonest bin
    draws: np.ndarray  # float64 (n_moves, GUIDED_DRAWS), in [0, 1)


class Changes(NamedTuple):
    """Non-zero changes to cluster statistics, on the host, ordered by move and then slot."""

    moves: np.ndarray  # int32 (n_changes,)
    slots: np.ndarray  # int32 (n_changes,)
    deltas: np.ndarray  # int64 (n_changes, n_bins + n_values); a CSR array with a sparse layout


def sparse_changes(entries: np.ndarray, n_slots: int, n_classes: int) -> Changes:
    """Add up entries of `sparse_counts` whose line is move · n_slots + slot."""
    lines, deltas = sum_entries(entries, n_classes)
    moves, slots = np.array(np.divmod(lines, n_slots), np.int32)
    return Changes(moves, slots, deltas)


class Clever(FamilyPrimitives, Protocol):
    def solutions_at_once(self, table_bytes: int) -> int:
        """Return how many similar solutions one call of `assign_two_nearest` should take."""

    def expect_single_moves(
        self,
        layout: Layout,
        nearest: TwoNearest,
        places: Array,
        points: Array,
        metric: Metric,
        n_moves: int,
    ) -> None:
        """Prepare for about `n_moves` moves of one edit each, and for no others from now on.

        Points and places are as in `guide_moves`. `nearest` must be written anew afterwards, and
        need then hold only what `guide_moves` reads: each row's first slot and rdist.
        """

    def assign_two_nearest(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        solutions: Sequence[np.ndarray],
        metric: Metric,
    ) -> Array:
        """Return the clusters' statistics (int64), one solution's after another.

        A solution is ascending numbers of `points`. `nearest` is written for the first one.
        With a sparse layout, the result is a CSR array on the host.
        """

    def guide_moves(
        self, layout: Layout, nearest: TwoNearest, places: Array, guidance: Guidance
    ) -> BackendMoves:
        """Return single moves, drawn where they are likeliest to help.

        The points are the rows themselves, and row i is at `places[i]` (int64) in the layout.
        """

    def score_moves(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        chosen: np.ndarray,
        moves: Moves | BackendMoves,
        metric: Metric,
    ) -> tuple[Moves, Changes]:
        """Return the moves on the host, and what each would change in the clusters of `chosen`."""
