"""One block's rows, laid out so that a move needs to visit only those near it."""

from collections.abc import Sequence

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever.primitives import (
    BackendMoves,
    Changes,
    Clever,
    Guidance,
    Layout,
    Moves,
    TwoNearest,
)
from gpuclust.cluster.clever.sparse_counts import Table
from gpuclust.data import to_host
from gpuclust.distances import Space, nearest_centres

_CELL_ROWS, _MAX_CELLS = 128, 512


class ResidentRows:
    """Embedded rows in a backend's memory, with each one's two nearest representatives.

    The representatives are `points[chosen]`. If `points` differs between calls, a `tag` must
    identify them.
    """

    def __init__(
        self,
        space: Space,
        rows: Array,
        bins: Array,
        values: Array,
        n_bins: int,
        is_sparse: bool = False,
    ) -> None:
        self._primitives = Clever.on(space.backend)
        self._metric = space.metric
        layout, self._places = _lay_out(space, rows, bins, values, n_bins)
        self._layout = layout._replace(is_sparse=is_sparse)
        xp = space.backend.xp
        pairs = (2, len(self._layout.bins))
        reach = xp.empty(len(self._layout.cells))
        self._nearest = TwoNearest(xp.empty(pairs, np.int32), xp.empty(pairs), reach, {})
        self._assigned: bytes | None = None

    def expect_single_moves(self, points: Array, n_moves: int) -> None:
        """Promise that only single moves among `points`, which are these rows, will be scored."""
        self._assigned = None
        rows = self._layout, self._nearest, self._places, points
        self._primitives.expect_single_moves(*rows, self._metric, n_moves)

    def cluster_stats(
        self, points: Array, solutions: Sequence[np.ndarray], tag: bytes = b""
    ) -> Table:
        """Return the clusters' statistics, one solution's after another."""
        table = self._assign(points, solutions, tag)
        return table if self._layout.is_sparse else to_host(table)

    def guide(self, points: Array, guidance: Guidance) -> BackendMoves:
        """Draw moves among `points`, which are these rows, and leave them on the backend."""
        self._ensure_assigned(points, guidance.chosen)
        return self._primitives.guide_moves(self._layout, self._nearest, self._places, guidance)

    def score(
        self, points: Array, chosen: np.ndarray, moves: Moves | BackendMoves, tag: bytes = b""
    ) -> tuple[Moves, Changes]:
        """Return the moves on the host, and what each would change."""
        self._ensure_assigned(points, chosen, tag)
        assignment = self._layout, self._nearest, points, chosen
        return self._primitives.score_moves(*assignment, moves, self._metric)

    def labels(self, points: Array, chosen: np.ndarray, tag: bytes = b"") -> Array:
        self._ensure_assigned(points, chosen, tag)
        return self._nearest.slots[0][self._places]

    def _assign(self, points: Array, solutions: Sequence[np.ndarray], tag: bytes) -> Array:
        self._assigned = None
        table = self._primitives.assign_two_nearest(
            self._layout, self._nearest, points, solutions, self._metric
        )
        self._assigned = tag or solutions[0].tobytes()
        return table

    def _ensure_assigned(self, points: Array, chosen: np.ndarray, tag: bytes = b"") -> None:
        if self._assigned != (tag or chosen.tobytes()):
            self._assign(points, [chosen], tag)


def row_bytes(n_features: int, itemsize: int, n_values: int) -> int:
    """Return what `ResidentRows` keeps for each row, the padding of its cells included.

    As much again is needed while it is built, and then for a screen's copy of the rows.
    """
    return (n_features * itemsize + 8 * n_values + 36) * 9 // 8


def _tiled(space: Space, rows: Array, picks: Array) -> Array:
    tiles = rows[picks].reshape(-1, TILE, rows.shape[1])
    return space.backend.xp.ascontiguousarray(tiles.transpose(0, 2, 1))


def _lay_out(
    space: Space, rows: Array, bins: Array, values: Array, n_bins: int
) -> tuple[Layout, Array]:
    """Group rows around random pivots, which changes speed and never a result.

    Return the layout, and each row's place in it.
    """
    backend = space.backend
    xp = space.backend.xp
    n = len(rows)
    n_cells = min(max(n // _CELL_ROWS, 1), _MAX_CELLS) if space.metric.triangle else 1
    pivots = np.random.default_rng(0).choice(n, n_cells, replace=False)
    centres = rows[pivots]
    cells = nearest_centres(space, rows, centres)
    rdists = backend.paired(rows, centres, cells, space.metric)

    order = xp.argsort(cells.astype(np.int16), kind="stable")
    sizes = to_host(xp.bincount(cells, minlength=n_cells))
    n_tiles = -(-sizes // TILE)
    padding_before = np.cumsum(n_tiles * TILE - sizes) - (n_tiles * TILE - sizes)
    places = xp.empty(n, np.int64)
    places[order] = xp.arange(n) + backend.put(padding_before)[cells[order]]

    # Every place starts out with its cell's pivot, which stays where no row comes.
    tile_cells = backend.put(np.repeat(np.arange(n_cells, dtype=np.int32), n_tiles))
    picks = xp.repeat(backend.put(pivots)[tile_cells], TILE)
    picks[places] = xp.arange(n)
    placed_bins = xp.full(len(picks), NONE, np.int32)
    placed_bins[places] = backend.put(bins)
    layout = Layout(
        tiles=_tiled(space, rows, picks),
        cells=tile_cells,
        radii=rdists[picks].reshape(-1, TILE).max(axis=1),
        pivots=_tiled(space, rows, np.resize(pivots, -(-n_cells // TILE) * TILE)),
        bins=placed_bins,
        values=backend.put(values)[picks],
        n_bins=n_bins,
    )
    return layout, places
