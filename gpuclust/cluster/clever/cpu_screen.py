"""The byte screen for wide rows: which tiles need reference distances to which points."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuclust.backends.cpu.byte_screen import (
    Panels,
    Quantised,
    can_screen,
    fill_byte_scores,
    quantise,
    quantise_to_panels,
)
from gpuclust.backends.cpu.reference import store_rdists
from gpuclust.backends.cpu.tiles import RUN, aligned
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever.cpu_move_scoring import Assignment
from gpuclust.cluster.clever.primitives import Layout, Moves, TwoNearest
from gpuclust.runtime.jit import compiled, frozen
from gpuclust.runtime.simd import (
    ALL_LANES,
    at,
    bits,
    load,
    maximum,
    minimum,
    narrowed,
    splat,
    where,
)
from gpuclust.runtime.threads import spread

_MOST_SLACK = 0.05  # of a tile's usual radius, as rdists; looser bounds rule out too little
_LEAST_REACHED = 0.25  # of the cells; where a point reaches fewer, their bounds do the work


@compiled
def _mark_representatives(
    panels: Panels, points: Quantised, needed: np.ndarray, start: int, stop: int
) -> None:
    """Mark the points that may be one of the two nearest of some row of a tile."""
    k = len(needed)
    picks = np.arange(k).astype(np.int32)
    scores = aligned((k + RUN) * TILE, np.float32)
    for tile in range(start, stop):
        fill_byte_scores(panels, tile, points, picks, scores)
        least = second = splat(np.float32(np.inf))
        for slot in range(k):  # where a ceiling is NaN, it is infinite
            slacks = load(panels.slacks, tile) + at(points.slacks, slot)
            ceilings = minimum(load(scores, slot) + 2.0 * slacks, np.inf)
            least, second = minimum(ceilings, least), minimum(second, maximum(ceilings, least))
        for slot in range(k):
            needed[slot, tile] = bits(load(scores, slot) > second) != ALL_LANES


@compiled
def _mark_edits(
    panels: Panels,
    points: Quantised,
    scale: float,
    nearest: TwoNearest,
    slots: np.ndarray,
    edits: np.ndarray,
    needed: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Mark the `edits` whose points may win some row of a tile; `slots` are those of all moves."""
    n_edits = slots.shape[1]
    picks = np.arange(len(edits)).astype(np.int32)
    scores = aligned((len(edits) + RUN) * TILE, np.float32)
    for tile in range(start, stop):
        fill_byte_scores(panels, tile, points, picks, scores)
        owners = load(nearest.slots, tile)
        # Rounding to float32 keeps order, so a score above the rounded limit is above the limit.
        first = narrowed(load(nearest.rdists, tile) * scale)
        second = narrowed(load(nearest.rdists, needed.shape[1] + tile) * scale)
        fallback = second if n_edits == 1 else splat(np.float32(np.inf))
        for place, edit in enumerate(edits):
            limits = first
            for slot in slots[edit // n_edits]:
                limits = where(owners == slot, fallback, limits)
            needed[edit, tile] = bits(load(scores, place) > limits) != ALL_LANES


class TileScreen:
    """A layout's tiles in bytes. Its methods return an `Assignment.needed`."""

    def __init__(self, tiles: np.ndarray, metric: Metric) -> None:
        self.tiles = tiles
        self._screen = metric.screen
        n_tiles, d, _ = tiles.shape
        self._panels = quantise_to_panels(
            lambda start, stop: _rows_of(tiles[start // TILE : stop // TILE]),
            (n_tiles * TILE, d),
            metric.screen,
        )

    def for_representatives(self, assignment: Assignment) -> np.ndarray:
        points = quantise(frozen(assignment.points[assignment.chosen]), self._screen)
        needed = np.empty((len(assignment.chosen), len(self.tiles)), np.int8)
        self._mark(partial(_mark_representatives, self._panels, points, needed), points)
        return needed

    def for_moves(self, assignment: Assignment, moves: Moves) -> np.ndarray:
        edits = np.flatnonzero(moves.points != NONE)
        needed = np.empty((moves.points.size, len(self.tiles)), np.int8)
        if len(edits):
            points = quantise(frozen(assignment.points[moves.points.flat[edits]]), self._screen)
            job = self._screen.scale, assignment.nearest, moves.slots, edits, needed
            self._mark(partial(_mark_edits, self._panels, points, *job), points)
        return needed

    def _mark(self, mark: Callable[[int, int], None], points: Quantised) -> None:
        spread(lambda _, a, b: mark(a, b), len(self.tiles), TILE * points.words.size)


def _rows_of(tiles: np.ndarray) -> np.ndarray:
    return frozen(np.ascontiguousarray(tiles.transpose(0, 2, 1)).reshape(-1, tiles.shape[1]))


def _pays(layout: Layout, metric: Metric) -> bool:
    """Return False for rows in clumps that lie far apart."""
    pivots = _rows_of(layout.pivots[:1])
    rdists = np.empty((TILE, TILE))
    store_rdists(pivots, pivots, metric, rdists, 0, TILE, False)
    radius = np.median(layout.radii)
    slack = np.median(quantise(pivots, metric.screen).slacks) / metric.screen.scale
    return bool(slack <= _MOST_SLACK * radius and np.mean(rdists <= 4 * radius) >= _LEAST_REACHED)


def screen_tiles(layout: Layout, metric: Metric) -> TileScreen | None:
    """Return a screen of the layout's tiles, where there can be one and it saves time."""
    pays = can_screen(metric.screen, layout.tiles.shape[1]) and _pays(layout, metric)
    return TileScreen(layout.tiles, metric) if pays else None
