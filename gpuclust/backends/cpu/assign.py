"""The argmin reduction: label rows, and move their limbs between the clusters' sums."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.limbs import add_row
from gpuclust.backends.cpu.rdists import pair_rdist, root
from gpuclust.backends.cpu.tiles import (
    Targets,
    Tiles,
    aligned,
    ceiling,
    fill_scores,
    load_tile,
    new_tiles,
    pick_run,
)
from gpuclust.backends.metric import BOUND_SLACK, RDIST_FLOOR, Metric
from gpuclust.backends.protocol import NONE, TILE, Assignment, Summing
from gpuclust.runtime.jit import allocating, compiled, inlined, subroutine
from gpuclust.runtime.simd import (
    at,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
    widened,
)

_LARGEST_SCORE = float(np.finfo(np.float32).max)
_LEAST_SCORE = float(np.finfo(np.float32).tiny)


class Job(NamedTuple):
    """An empty `drift`, `summing.weights` or `sums` stands for none."""

    rows: np.ndarray
    centres: Targets
    metric: Metric
    assignment: Assignment
    drift: np.ndarray
    summing: Summing
    sums: np.ndarray


class Ranking(NamedTuple):
    """One tile's scores, and what they say of each lane."""

    scores: np.ndarray  # float32 (k, TILE)
    winners: np.ndarray  # int32
    norms: np.ndarray  # float32: the winners' squared norms
    ceilings: np.ndarray  # float64: the most that a winner's scaled rdist can be
    seconds: np.ndarray  # float32: the second lowest score
    margins: np.ndarray  # float64


@subroutine
def rank(metric: Metric, tiles: Tiles, centres: Targets, ranking: Ranking) -> None:
    k = len(centres.exact)
    fill_scores(metric, tiles, np.int64(0), centres, np.int64(0), k, ranking.scores)
    best = load(ranking.scores, 0)
    second = splat(np.float32(np.inf))
    winner = splat(np.int32(0))
    for c in range(1, k):
        scores = load(ranking.scores, c)
        winner = where(scores < best, np.int32(c), winner)
        second = minimum(second, maximum(scores, best))
        best = minimum(best, scores)
    store(ranking.winners, 0, winner)
    store(ranking.seconds, 0, second)
    for lane in range(TILE):
        ranking.norms[lane] = at(centres.norms, ranking.winners[lane])
    norms = widened(load(tiles.norms, 0)), widened(load(ranking.norms, 0))
    upper = ceiling(metric.screen, widened(best), norms[0], norms[1])
    store(ranking.ceilings, 0, upper)
    if metric.triangle:
        unscale = 1.0 / metric.screen.scale
        lower = (minimum(widened(second), _LARGEST_SCORE) - _LEAST_SCORE) * unscale - RDIST_FLOOR
        far = root(maximum(lower, 0.0), metric.triangle) * (1.0 - BOUND_SLACK)
        near = root((upper + _LEAST_SCORE) * unscale + RDIST_FLOOR, metric.triangle)
        store(ranking.margins, 0, far - near * (1.0 + BOUND_SLACK))


@subroutine
def recheck(
    metric: Metric, rows: np.ndarray, i: int, centres: Targets, ranking: Ranking, lane: int
) -> int:
    """Settle by reference distances among the centres that the scores leave in the running."""
    label = 0
    least = np.inf
    for c in range(len(centres.exact)):
        if not at(ranking.scores, c * TILE + lane) > ranking.ceilings[lane]:
            rdist = pair_rdist(metric, rows, i, centres.exact, c)
            if rdist < least:
                label, least = c, rdist
    return label


@inlined
def relabel(job: Job, i: int, label: int) -> bool:
    """Give row i its label, and return whether that moved it."""
    previous = at(job.assignment.labels, i)
    summing = job.summing
    if label == previous:
        return False
    job.assignment.labels[i] = label
    if len(job.sums):
        weight = at(summing.weights, i) if len(summing.weights) else 1.0
        add_row(job.rows, i, weight, summing, job.sums[label])
        if previous != NONE:
            add_row(job.rows, i, -weight, summing, job.sums[previous])
    return True


@subroutine
def _pick_unsettled(
    assignment: Assignment, drift: np.ndarray, picks: np.ndarray, i: int, stop: int
) -> tuple[int, int]:
    """Fill a tile with rows from i on whose margin is used up; return its size and the next i."""
    if not len(drift):
        pick_run(picks, i, stop)
        return min(stop - i, TILE), i + TILE
    labels, margins = assignment.labels, assignment.margins
    count = 0
    while count < TILE and i < stop:
        picks[np.uint64(count)] = i
        margins[np.uint64(i)] = margin = at(margins, i) - at(drift, at(labels, i))
        count += not margin > 0.0
        i += 1
    for lane in range(count, TILE):
        picks[lane] = picks[0]
    return count, i


@subroutine
def _label_rows(job: Job, start: int, stop: int, tiles: Tiles, ranking: Ranking) -> int:
    rows, centres, metric, assignment, drift, _, _ = job
    moved = 0
    while start < stop:
        count, start = _pick_unsettled(assignment, drift, tiles.picks, start, stop)
        load_tile(rows, metric.screen, tiles, np.int64(0))
        rank(metric, tiles, centres, ranking)
        for lane in range(count):
            i = tiles.picks[lane]
            label = np.int64(ranking.winners[lane])
            if not ranking.seconds[lane] > ranking.ceilings[lane]:
                label = recheck(metric, rows, i, centres, ranking, lane)
            assignment.margins[np.uint64(i)] = ranking.margins[lane]
            moved += relabel(job, i, label)
    return moved


@allocating
def new_ranking(centres: Targets) -> Ranking:
    return Ranking(
        aligned(len(centres.norms) * TILE, np.float32),
        np.empty(TILE, np.int32),
        np.empty(TILE, np.float32),
        np.empty(TILE),
        np.empty(TILE, np.float32),
        np.zeros(TILE),
    )


@compiled
def assign_rows(job: Job, start: int, stop: int) -> int:
    """Return how many rows moved."""
    return _label_rows(job, start, stop, new_tiles(job.rows, np.int64(1)), new_ranking(job.centres))


def drift_of(shifts: np.ndarray, metric: Metric) -> np.ndarray:
    """Return what each cluster's margins lose: its centre's move plus the largest other."""
    lengths = (shifts + RDIST_FLOOR) ** (1 / metric.triangle) * (1 + BOUND_SLACK)
    largest = int(lengths.argmax())
    drift = lengths + lengths[largest]
    own = lengths[largest]
    lengths[largest] = 0.0
    drift[largest] = own + lengths.max()
    return drift
