"""One block's rows, laid out so that a move needs to visit only those near it."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.protocol import MAX_CELLS, NONE, TILE, Layout, Standing
from gpuclust.data import to_host
from gpuclust.distances import Space, nearest_centres
from gpuclust.supervised.objective import Objective

_CELL_ROWS = 128


class Territory(NamedTuple):
    layout: Layout
    standing: Standing
    places: Array  # (n,): where each row is in the layout

    def labels(self) -> Array:
        """Return each row's slot in the last survey."""
        return self.standing.slots[0][self.places]


def row_bytes(n_features: int, itemsize: int, n_values: int) -> int:
    """Return what a territory keeps for each row, the padding of its cells included."""
    return (n_features * itemsize + 8 * n_values + 36) * 9 // 8


def _tiled(space: Space, rows: Array, picks: Array) -> Array:
    tiles = rows[picks].reshape(-1, TILE, rows.shape[1])
    return space.backend.xp.ascontiguousarray(tiles.transpose(0, 2, 1))


def lay_out(space: Space, rows: Array, objective: Objective) -> Territory:
    """Group embedded rows around random pivots. The layout changes speed, never a result."""
    backend, xp, n = space.backend, space.backend.xp, len(rows)
    n_cells = min(max(n // _CELL_ROWS, 1), MAX_CELLS) if space.metric.triangle else 1
    pivots = np.random.default_rng(0).choice(n, n_cells, replace=False)
    centres = rows[pivots]
    cells = nearest_centres(space, rows, centres)
    keys = backend.paired(rows, centres, cells, space.metric)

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
    placed_bins[places] = backend.put(objective.bins)
    layout = Layout(
        tiles=_tiled(space, rows, picks),
        cells=tile_cells,
        radii=keys[picks].reshape(-1, TILE).max(axis=1),
        pivots=_tiled(space, rows, np.resize(pivots, -(-n_cells // TILE) * TILE)),
        bins=placed_bins,
        values=backend.put(objective.values)[picks],
        n_bins=objective.n_bins,
    )
    pairs = (2, len(picks))
    standing = Standing(xp.empty(pairs, np.int32), xp.empty(pairs), xp.empty(len(tile_cells)))
    return Territory(layout, standing, places)
