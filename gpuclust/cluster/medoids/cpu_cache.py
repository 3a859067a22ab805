"""Keeps distances between wide rows, since the search tries the same candidates again and again.

Every candidate gets a line of lower bounds from the byte screen, in 16 bits each. The few that
those cannot rule out get a line of reference distances.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from gpuclust.backends.cpu.byte_screen import can_screen, panels_of, quantise
from gpuclust.backends.protocol import TILE
from gpuclust.cluster.medoids.cpu_line_passes import (
    TOP_LEVEL,
    Reading,
    add_bounds,
    add_rdists,
    fill_bounds,
    fill_rdists,
    fill_tiles,
)
from gpuclust.cluster.medoids.cpu_lines import LEAST_LINES, PAGE, PAGE_TILES, Lines
from gpuclust.cluster.medoids.cpu_swaps import sum_savings
from gpuclust.cluster.medoids.primitives import TwoNearest
from gpuclust.distances import Space
from gpuclust.runtime.jit import frozen
from gpuclust.runtime.threads import spread
from gpuclust.scheduler.blocks import block_edges

_BOUND_BYTES, _RDIST_BYTES = 2**26, 2**25
_MOST_TILED_BYTES = 2**27  # of rows that are copied into tiles, for their reference distances
_LINES_PER_MEDOID = 3  # with fewer, a line is gone before it is used again
_MOST_NEW_RDISTS = 2**19  # at once; lines with more are worth passing through the float32 screen
_MOST_SLACK = 0.1  # of a row's usual rdist to its medoid; looser bounds rule out too little


class CpuDistanceCache:
    """`primitives.DistanceCache`, for wide Euclidean rows in memory."""

    def __init__(self, space: Space) -> None:
        self._metric = space.metric
        self._rows = frozen(space.embed(space.rows))
        n = len(self._rows)
        self._points = quantise(self._rows, space.metric.screen)
        self._panels = panels_of(self._points, np.arange(n, dtype=np.int32))
        self._slack = float(np.median(self._points.slacks)) / space.metric.screen.scale
        self._bounds = Lines(n, _BOUND_BYTES, np.int16)
        self._rdists = Lines(n, _RDIST_BYTES, np.float64)
        # Levels reach four times the length of all but the outermost rows, and stop there.
        norms = np.sort(self._points.starts[np.isfinite(self._points.starts)])
        usual = float(norms[len(norms) * 7 // 8]) if len(norms) else 0.0
        self._unit = 4 * math.sqrt(max(usual, 1.0)) / TOP_LEVEL

    @staticmethod
    def suits(space: Space) -> bool:
        """Return whether the byte screen applies, and the rows' other forms fit in memory."""
        n, d = space.rows.shape
        if not (can_screen(space.metric.screen, d) and isinstance(space.rows, np.ndarray)):
            return False
        row_bytes = (2 + 16 * space.on_sphere) * d + 10 * LEAST_LINES
        fixed = _BOUND_BYTES + _RDIST_BYTES + _MOST_TILED_BYTES
        return 2 * (n * row_bytes + fixed) <= space.backend.free_bytes()

    def savings(
        self, nearest: TwoNearest, candidates: np.ndarray, rough: bool
    ) -> np.ndarray | None:
        usual = float(np.median(nearest.near)) / nearest.scale
        if self._slack > _MOST_SLACK * usual**self._metric.root:
            return None
        if rough:
            if self._bounds.can_hold_all and len(self._bounds.missing(candidates)):
                self._bounds.fill_all(
                    lambda rows, page: self._bound_pages(rows, rows, page, page + 1),
                    self._rows.shape[1],
                )
            unit = self._unit / math.sqrt(self._metric.screen.scale)
            return self._read(nearest, candidates, self._bounds, self._bound, add_bounds, unit)
        if self._measures(nearest.k, candidates):
            return self._read(nearest, candidates, self._rdists, self._measure, add_rdists, 1.0)
        return None

    def rdists(self, medoids: np.ndarray) -> np.ndarray | None:
        if not self._measures(len(medoids), medoids):
            return None
        slots = self._rdists.find(medoids, self._measure)
        lines = self._rdists.pages.transpose(1, 0, 2)[slots]
        return lines.reshape(len(medoids), -1)[:, : len(self._rows)]

    def _measures(self, k: int, candidates: np.ndarray) -> bool:
        """Return whether whole lines of reference distances pay for these candidates."""
        is_small = _LINES_PER_MEDOID * k <= self._rdists.capacity
        is_small &= self._rows.nbytes <= _MOST_TILED_BYTES
        most = max(_MOST_NEW_RDISTS // len(self._rows), TILE, k)
        return is_small and len(self._rdists.missing(candidates)) <= most

    def _read(
        self,
        nearest: TwoNearest,
        candidates: np.ndarray,
        lines: Lines,
        fill: Callable[[np.ndarray, np.ndarray], None],
        add: Callable[..., None],
        unit: float,
    ) -> np.ndarray:
        parts = []
        for start, stop in pairwise(block_edges(len(candidates), lines.capacity)):
            m = stop - start
            slots = np.resize(lines.find(candidates[start:stop], fill), (-(-m // TILE), TILE))
            reading = Reading(nearest, lines.pages, slots, unit, self._metric.root)
            parts.append(sum_savings(partial(add, reading), nearest, m, 16 * slots.size))
        return np.concatenate(parts)

    def _bound(self, candidates: np.ndarray, slots: np.ndarray) -> None:
        work = len(slots) * PAGE * self._rows.shape[1] // 2
        spread(
            lambda _, a, b: self._bound_pages(candidates, slots, a, b),
            len(self._bounds.pages),
            work,
        )

    def _bound_pages(
        self, candidates: np.ndarray, slots: np.ndarray, start: int, stop: int
    ) -> None:
        job = self._panels, self._points, candidates.astype(np.int32), self._unit
        end = min(stop * PAGE_TILES, -(-len(self._rows) // TILE))
        fill_bounds(*job, self._bounds.pages, slots, start * PAGE_TILES, end)

    def _measure(self, candidates: np.ndarray, slots: np.ndarray) -> None:
        tiles = self._tiles
        weights = None if (self._metric.weights == 1).all() else self._metric.weights
        job = weights, tiles, self._rows[candidates], self._rdists.pages, slots
        spread(lambda _, a, b: fill_rdists(*job, a, b), len(tiles), 6 * len(slots) * tiles[0].size)

    @cached_property
    def _tiles(self) -> np.ndarray:
        n, d = self._rows.shape
        tiles = np.empty((-(-n // TILE), d * TILE), self._rows.dtype)
        fill_tiles(self._rows, tiles)
        return tiles
