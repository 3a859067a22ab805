"""The compiled passes that fill lines of distances, and add up the savings of swaps from them."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.byte_screen import (
    Panels,
    Quantised,
    fill_byte_scores,
)
from gpuclust.backends.cpu.rdists import advance, root
from gpuclust.backends.cpu.tiles import RUN, aligned, gather, pick_run
from gpuclust.backends.metric import SQUARES
from gpuclust.backends.protocol import TILE
from gpuclust.cluster.medoids.cpu_lines import PAGE, PAGE_TILES
from gpuclust.cluster.medoids.cpu_swaps import ROUNDED_DOWN, ROW_RUN, add_row
from gpuclust.cluster.medoids.primitives import TwoNearest
from gpuclust.runtime.jit import compiled, inlined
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

TOP_LEVEL = 2**15 - 1
_STRIP = 64  # features
_ROUNDED_UP = 1.0 / ROUNDED_DOWN
_SUMMED_PAGES, _SUM_ROUNDED_UP = 16, 1.0 + 2.0**-12  # over twice what float32 loses in their sum
_LARGEST_FACTOR = 2.0**90  # keeps costs finite


class Reading(NamedTuple):
    """The lines of some candidates, which times `unit` are distances or rdists."""

    nearest: TwoNearest
    pages: np.ndarray  # (n_pages, n_lines, PAGE)
    slots: np.ndarray  # (n_tiles, TILE): each candidate's line
    unit: float
    root: float


@compiled
def fill_bounds(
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
                store(scores, place, minimum(levels, TOP_LEVEL))
                own = pages[panel // PAGE_TILES, slots[first + place], panel % PAGE_TILES * TILE :]
                for lane in range(TILE):
                    own[lane] = np.int32(at(scores, place * TILE + lane))


@compiled
def fill_tiles(rows: np.ndarray, tiles: np.ndarray) -> None:
    picks = np.empty(TILE, np.int64)
    for tile in range(len(tiles)):
        pick_run(picks, tile * TILE, len(rows))
        gather(rows, picks, tiles[tile])


@compiled
def fill_rdists(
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
        lines, part = pages[tile // PAGE_TILES], tile % PAGE_TILES
        for first in range(0, d, _STRIP):
            length = min(_STRIP, d - first)
            for j in range(length):
                store(strip, j, widened(load(tiles, tile * d + first + j)))
            for t, slot in enumerate(slots):
                total = load(lines, slot * PAGE_TILES + part) if first else splat(0.0)
                for j in range(length):
                    x, y = load(strip, j), np.float64(at(points, t * d + first + j))
                    w = 1.0 if weights is None else at(weights, first + j)
                    total = advance(np.int64(SQUARES), 2.0, total, total, x, y, w)[0]
                store(lines, slot * PAGE_TILES + part, total)


@inlined
def _rows_of(page: int, stop: int) -> range:
    return range(page * PAGE, min((page + 1) * PAGE, stop))


@inlined
def _add_page(reading: Reading, levels: np.ndarray, rows: range, sums: np.ndarray) -> None:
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
def add_bounds(reading: Reading, savings: np.ndarray, start: int, stop: int) -> None:
    levels = aligned(np.int64(PAGE * TILE), np.int16)
    sums = aligned(savings[0].size, np.float32)
    end = -(-stop // PAGE)
    for first in range(start // PAGE, end, _SUMMED_PAGES):
        for tile in range(len(savings)):
            sums[:] = 0.0
            for page in range(first, min(first + _SUMMED_PAGES, end)):
                gather(reading.pages[page], reading.slots[tile], levels)
                _add_page(reading, levels, _rows_of(page, stop), sums)
            totals = savings[tile].reshape(-1)
            for entry in range(len(sums)):
                totals[entry] += np.int64(np.ceil(at(sums, entry) * _SUM_ROUNDED_UP))


@compiled
def add_rdists(reading: Reading, savings: np.ndarray, start: int, stop: int) -> None:
    rdists = np.empty(PAGE * TILE)
    for page in range(start // PAGE, -(-stop // PAGE)):
        for tile in range(len(savings)):
            gather(reading.pages[page], reading.slots[tile], rdists)
            for place, i in enumerate(_rows_of(page, stop)):
                add_row(reading.nearest, root(load(rdists, place), reading.root), savings, tile, i)
