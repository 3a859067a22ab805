"""Scores swaps of medoids. Lanes are candidates, so no sum runs across the lanes."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.rdists import root, tile_rdists
from gpuclust.backends.cpu.tiles import (
    RUN,
    Targets,
    Tiles,
    aligned,
    fill_scores,
    load_tile,
    new_tiles,
    pick_run,
)
from gpuclust.backends.metric import Metric, Screen
from gpuclust.backends.protocol import TILE
from gpuclust.cluster.medoids.primitives import TwoNearest
from gpuclust.runtime.jit import compiled, inlined, subroutine
from gpuclust.runtime.rounding import plus_integer, rounded
from gpuclust.runtime.simd import (
    ALL_LANES,
    at,
    bits,
    load,
    maximum,
    minimum,
    square_root,
    store,
    widened,
)
from gpuclust.runtime.threads import spread

ROW_RUN = 16 * RUN  # rows that meet every tile of candidates while they are in the cache
ROUNDED_DOWN = 1.0 - 2.0**-20  # keeps a bound below its distance after a few float32 roundings


class Job(NamedTuple):
    rows: Targets
    nearest: TwoNearest
    candidates: Tiles
    metric: Metric
    rough: bool
    savings: np.ndarray  # int64 (n_tiles, k + 1, TILE)


@inlined
def add_row(nearest: TwoNearest, distances: Any, savings: np.ndarray, tile: int, i: int) -> None:
    """Add what row i saves by each of a tile of candidates, given the distances to them."""
    near, far = at(nearest.near, i), at(nearest.far, i)
    costs = rounded(minimum(distances * nearest.scale, far))
    first = tile * (nearest.k + 1)
    own = first + at(nearest.labels, i)
    last = first + nearest.k
    store(savings, own, plus_integer(load(savings, own), far - maximum(costs, near)))
    store(savings, last, plus_integer(load(savings, last), maximum(near - costs, 0.0)))


@subroutine
def _add_run(job: Job, tiles: Tiles, tile: int, first: int, stop: int, scores: np.ndarray) -> None:
    metric = job.metric
    screen = metric.screen
    unscale = ROUNDED_DOWN / root(screen.scale, metric.root)
    if screen.epsilon:
        fill_scores(metric, tiles, tile, job.rows, first, stop, scores)
    for i in range(first, stop):
        limit = at(job.nearest.limits, i)
        # Rounding to float32 keeps order, so a score above the rounded limit is above the limit.
        if screen.epsilon and bits(load(scores, i - first) > limit * screen.scale) == ALL_LANES:
            continue
        if screen.epsilon and job.rough:  # where a score is NaN, the bound is 0
            bounds = maximum(load(scores, i - first), 0.0)
            bounds = square_root(bounds) if metric.root == 2.0 else bounds
            add_row(job.nearest, widened(bounds) * unscale, job.savings, tile, i)
            continue
        rdists = tile_rdists(metric, tiles.exact, tile, job.rows.exact, i, tiles.spare)
        if bits(rdists < limit):
            add_row(job.nearest, root(rdists, metric.root), job.savings, tile, i)


@compiled
def load_candidates(candidates: np.ndarray, screen: Screen) -> Tiles:
    n_tiles = -(-len(candidates) // TILE)
    tiles = new_tiles(candidates, n_tiles)
    for tile in range(n_tiles):
        pick_run(tiles.picks, tile * TILE, len(candidates))
        load_tile(candidates, screen, tiles, tile)
    return tiles


@compiled
def add_savings(job: Job) -> None:
    n = len(job.rows.exact)
    scores = aligned(np.int64(ROW_RUN * TILE), np.float32)
    for first in range(0, n, ROW_RUN):
        for tile in range(len(job.savings)):
            _add_run(job, job.candidates, tile, first, min(first + ROW_RUN, n), scores)


def sum_savings(
    add: Callable[[np.ndarray, int, int], None], nearest: TwoNearest, m: int, row_work: int
) -> np.ndarray:
    """Call `add(savings, start, stop)` on runs of rows, and return the total as (m, k + 1)."""
    shape = (-(-m // TILE), nearest.k + 1, TILE)
    tables: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(shape, np.int64))
    spread(lambda worker, a, b: add(tables[worker], a, b), len(nearest.labels), row_work, ROW_RUN)
    total, *others = tables.values()
    return sum(others, total).transpose(0, 2, 1).reshape(-1, nearest.k + 1)[:m]
