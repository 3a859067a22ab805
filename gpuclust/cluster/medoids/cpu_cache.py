"""Keeps distances between wide rows, since the search tries the same candidates again and again.

Every candidate gets a line of lower bounds from the byte screen, in 16 bits each. The few that
those cannot rule out get a line of reference distances.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.byte_screen import (
    Panels,
    Quantised,
    can_screen,
    fill_byte_scores,
    panels_of,
    quantise,
)
from gpuclust.backends.cpu.rdists import advance, root
from gpuclust.backends.cpu.tiles import RUN, aligned, gather, pick_run
from gpuclust.backends.metric import SQUARES
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.medoids.cpu_swaps import ROUNDED_DOWN, ROW_RUN, add_row, sum_savings
from gpuclust.cluster.medoids.primitives import TwoNearest
from gpuclust.distances import Space
from gpuclust.runtime.jit import compiled, frozen, inlined
from gpuclust.runtime.simd import (
    at,
    load,
    maximum,
    minimum,
    splat,
    square_root,
    store,
    to_float32,
    widened,
)
from gpuclust.runtime.threads import spread
from gpuclust.scheduler.blocks import block_edges

_BOUND_BYTES, _RDIST_BYTES = 2**26, 2**25
_LEAST_LINES = 2 * TILE
_MOST_TILED_BYTES = 2**27  # of rows that are copied into tiles, for their reference distances
_LINES_PER_MEDOID = 3  # with fewer, a line is gone before it is used again
_MOST_NEW_RDISTS = 2**19  # at once; lines with more are worth passing through the float32 screen
_MOST_SLACK = 0.1  # of a row's usual rdist to its medoid; looser bounds rule out too little
_TOP_LEVEL = 2**15 - 1
_PAGE = ROW_RUN  # a page holds the same few rows of every line
_PAGE_TILES = _PAGE // TILE
_STRIP = 64  # features
_ROUNDED_UP = 1.0 / ROUNDED_DOWN
_SUMMED_PAGES, _SUM_ROUNDED_UP = 16, 1.0 + 2.0**-12  # over twice what float32 loses in their sum
_LARGEST_FACTOR = 2.0**90  # keeps costs finite


class _Reading(NamedTuple):
    """The lines of some candidates, which times `unit` are distances or rdists."""

    nearest: TwoNearest
    pages: np.ndarray  # (n_pages, n_lines, _PAGE)
    slots: np.ndarray  # (n_tiles, TILE): each candidate's line
    unit: float
    root: float


@compiled
def _fill_bounds(
    panels: Panels,
    points: Quantised,
    picks: np.ndarray,
    unit: float,
    pages: np.ndarray,
    slots: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Write whole `unit`s that the screen's distances exceed, for the panels `start` to `stop`."""
    scores = aligned(np.int64((ROW_RUN + RUN) * TILE), np.float32)
    factor = np.float32(ROUNDED_DOWN / unit)
    for first in range(0, len(picks), ROW_RUN):
        run = picks[first : first + ROW_RUN]
        for panel in range(start, stop):
            fill_byte_scores(panels, panel, points, run, scores)
            for place in range(len(run)):  # where a score is NaN, the bound is 0
                levels = square_root(maximum(load(scores, place), 0.0)) * factor
                store(scores, place, minimum(levels, _TOP_LEVEL))
                own = pages[
                    panel // _PAGE_TILES, slots[first + place], panel % _PAGE_TILES * TILE :
                ]
                for lane in range(TILE):
                    own[lane] = np.int32(at(scores, place * TILE + lane))


@compiled
def _fill_tiles(rows: np.ndarray, tiles: np.ndarray) -> None:
    picks = np.empty(TILE, np.int64)
    for tile in range(len(tiles)):
        pick_run(picks, tile * TILE, len(rows))
        gather(rows, picks, tiles[tile])


@compiled
def _fill_rdists(
    weights: np.ndarray | None,
    tiles: np.ndarray,
    points: np.ndarray,
    pages: np.ndarray,
    slots: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Write reference rdists. A strip of a tile is widened once, and meets all points in L1.

    Without `weights`, which is for all ones, a quarter of the arithmetic folds away.
    """
    d = points.shape[1]
    strip = aligned(np.int64(_STRIP * TILE), np.float64)
    for tile in range(start, stop):
        lines, part = pages[tile // _PAGE_TILES], tile % _PAGE_TILES
        for first in range(0, d, _STRIP):
            length = min(_STRIP, d - first)
            for j in range(length):
                store(strip, j, widened(load(tiles, tile * d + first + j)))
            for t, slot in enumerate(slots):
                total = load(lines, slot * _PAGE_TILES + part) if first else splat(0.0)
                for j in range(length):
                    x, y = load(strip, j), np.float64(at(points, t * d + first + j))
                    w = 1.0 if weights is None else at(weights, first + j)
                    total = advance(np.int64(SQUARES), 2.0, total, total, x, y, w)[0]
                store(lines, slot * _PAGE_TILES + part, total)


@inlined
def _rows_of(page: int, stop: int) -> range:
    return range(page * _PAGE, min((page + 1) * _PAGE, stop))


@inlined
def _add_page(reading: _Reading, levels: np.ndarray, rows: range, sums: np.ndarray) -> None:
    """Do as `add_row` in float32, with every cost rounded the way that saves more."""
    nearest = reading.nearest
    per_level = reading.unit if reading.root == 2.0 else reading.unit * reading.unit
    factor = np.float32(min(per_level * nearest.scale * ROUNDED_DOWN, _LARGEST_FACTOR))
    shared = load(sums, nearest.k)
    for place, i in enumerate(rows):
        bounds = to_float32(load(levels, place))
        costs = (bounds if reading.root == 2.0 else bounds * bounds) * factor - 1.0
        near, far = at(nearest.near, i), at(nearest.far, i) * _ROUNDED_UP
        own = at(nearest.labels, i)
        store(sums, own, load(sums, own) + maximum(far - maximum(costs, near * ROUNDED_DOWN), 0.0))
        shared = shared + maximum(near * _ROUNDED_UP - costs, 0.0)
    store(sums, nearest.k, shared)


@compiled
def _add_bounds(reading: _Reading, savings: np.ndarray, start: int, stop: int) -> None:
    levels = aligned(np.int64(_PAGE * TILE), np.int16)
    sums = aligned(savings[0].size, np.float32)
    end = -(-stop // _PAGE)
    for first in range(start // _PAGE, end, _SUMMED_PAGES):
        for tile in range(len(savings)):
            sums[:] = 0.0
            for page in range(first, min(first + _SUMMED_PAGES, end)):
                gather(reading.pages[page], reading.slots[tile], levels)
                _add_page(reading, levels, _rows_of(page, stop), sums)
            totals = savings[tile].reshape(-1)
            for entry in range(len(sums)):
                totals[entry] += np.int64(np.ceil(at(sums, entry) * _SUM_ROUNDED_UP))


@compiled
def _add_rdists(reading: _Reading, savings: np.ndarray, start: int, stop: int) -> None:
    rdists = np.empty(_PAGE * TILE)
    for page in range(start // _PAGE, -(-stop // _PAGE)):
        for tile in range(len(savings)):
            gather(reading.pages[page], reading.slots[tile], rdists)
            for place, i in enumerate(_rows_of(page, stop)):
                add_row(reading.nearest, root(load(rdists, place), reading.root), savings, tile, i)


class _Lines:
    """A line with an entry for every row, for each of the candidates that were used last."""

    def __init__(self, n_rows: int, n_bytes: int, dtype: Any) -> None:
        n_pages = -(-n_rows // _PAGE)
        fitting = n_bytes // (n_pages * _PAGE * np.dtype(dtype).itemsize)
        self.capacity = min(max(fitting, _LEAST_LINES), n_pages * _PAGE)
        self.pages = np.empty((n_pages, self.capacity, _PAGE), dtype)
        self._slots = np.full(n_rows + 1, NONE)  # an unused line's owner, NONE, is the last
        self._owners = np.full(self.capacity, NONE)
        self._last_uses = np.zeros(self.capacity, np.int64)
        self._clock = 0

    @property
    def can_hold_all(self) -> bool:
        return self.capacity == len(self.pages) * _PAGE

    def fill_all(self, fill_page: Callable[[np.ndarray, int], None], pair_work: int) -> None:
        """Give row i line i. `fill_page(lines, page)` writes half, and symmetry gives the rest."""
        n = len(self._slots) - 1
        pages = self.pages

        def task(_worker: int, start: int, stop: int) -> None:
            for page in range(len(pages) - stop, len(pages) - start):  # the longest first
                first = page * _PAGE
                fill_page(np.arange(min(first + _PAGE, n)), page)
                squares = pages[page, :first].reshape(page, _PAGE, _PAGE)
                pages[:page, first : first + _PAGE] = squares.transpose(0, 2, 1)

        spread(task, len(pages), _PAGE * n * pair_work)
        self._slots[:n] = self._owners[:n] = np.arange(n)

    def missing(self, candidates: np.ndarray) -> np.ndarray:
        return np.unique(candidates[self._slots[candidates] == NONE])

    def find(
        self, candidates: np.ndarray, fill: Callable[[np.ndarray, np.ndarray], None]
    ) -> np.ndarray:
        """Return the slots of at most `capacity` candidates, after `fill(missing, their slots)`."""
        self._clock += 1
        slots = self._slots[candidates]
        self._last_uses[slots[slots != NONE]] = self._clock
        if len(missing := self.missing(candidates)):
            free = np.argsort(self._last_uses, kind="stable")[: len(missing)]
            self._slots[self._owners[free]] = NONE
            fill(missing, free)
            self._slots[missing] = free
            self._owners[free] = missing
            self._last_uses[free] = self._clock
        return self._slots[candidates]


class CpuDistanceCache:
    """`primitives.DistanceCache`, for wide Euclidean rows in memory."""

    def __init__(self, space: Space) -> None:
        self._metric = space.metric
        self._rows = frozen(space.embed(space.rows))
        n = len(self._rows)
        self._points = quantise(self._rows, space.metric.screen)
        self._panels = panels_of(self._points, np.arange(n, dtype=np.int32))
        self._slack = float(np.median(self._points.slacks)) / space.metric.screen.scale
        self._bounds = _Lines(n, _BOUND_BYTES, np.int16)
        self._rdists = _Lines(n, _RDIST_BYTES, np.float64)
        # Levels reach four times the length of all but the outermost rows, and stop there.
        norms = np.sort(self._points.starts[np.isfinite(self._points.starts)])
        usual = float(norms[len(norms) * 7 // 8]) if len(norms) else 0.0
        self._unit = 4 * math.sqrt(max(usual, 1.0)) / _TOP_LEVEL

    @staticmethod
    def suits(space: Space) -> bool:
        """Return whether the byte screen applies, and the rows' other forms fit in memory."""
        n, d = space.rows.shape
        if not (can_screen(space.metric.screen, d) and isinstance(space.rows, np.ndarray)):
            return False
        row_bytes = (2 + 16 * space.on_sphere) * d + 10 * _LEAST_LINES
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
            return self._read(nearest, candidates, self._bounds, self._bound, _add_bounds, unit)
        if self._measures(nearest.k, candidates):
            return self._read(nearest, candidates, self._rdists, self._measure, _add_rdists, 1.0)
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
        lines: _Lines,
        fill: Callable[[np.ndarray, np.ndarray], None],
        add: Callable[..., None],
        unit: float,
    ) -> np.ndarray:
        parts = []
        for start, stop in pairwise(block_edges(len(candidates), lines.capacity)):
            m = stop - start
            slots = np.resize(lines.find(candidates[start:stop], fill), (-(-m // TILE), TILE))
            reading = _Reading(nearest, lines.pages, slots, unit, self._metric.root)
            parts.append(sum_savings(partial(add, reading), nearest, m, 16 * slots.size))
        return np.concatenate(parts)

    def _bound(self, candidates: np.ndarray, slots: np.ndarray) -> None:
        work = len(slots) * _PAGE * self._rows.shape[1] // 2
        spread(
            lambda _, a, b: self._bound_pages(candidates, slots, a, b),
            len(self._bounds.pages),
            work,
        )

    def _bound_pages(
        self, candidates: np.ndarray, slots: np.ndarray, start: int, stop: int
    ) -> None:
        job = self._panels, self._points, candidates.astype(np.int32), self._unit
        end = min(stop * _PAGE_TILES, -(-len(self._rows) // TILE))
        _fill_bounds(*job, self._bounds.pages, slots, start * _PAGE_TILES, end)

    def _measure(self, candidates: np.ndarray, slots: np.ndarray) -> None:
        tiles = self._tiles
        weights = None if (self._metric.weights == 1).all() else self._metric.weights
        job = weights, tiles, self._rows[candidates], self._rdists.pages, slots
        spread(lambda _, a, b: _fill_rdists(*job, a, b), len(tiles), 6 * len(slots) * tiles[0].size)

    @cached_property
    def _tiles(self) -> np.ndarray:
        n, d = self._rows.shape
        tiles = np.empty((-(-n // TILE), d * TILE), self._rows.dtype)
        _fill_tiles(self._rows, tiles)
        return tiles
