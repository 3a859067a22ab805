"""Starting centres: random rows, or greedy k-means++ on a sample that stands for all rows."""

import math

import numpy as np

from gpuclust.backends import Array
from gpuclust.distances import Space
from gpuclust.partition.weighted import WeightedRows, keys_to_nearest, whole_factor, whole_numbers
from gpuclust.scheduler import Block

_SAMPLE_PER_CENTRE = 32
_LEAST_SAMPLE = 4096
_MOST_TRIALS = 24
_MOST_NARROW_TRIALS, _NARROW_CELLS = 64, 1024  # on long tables whose trials cost next to nothing


def random_rows(data: WeightedRows, k: int, rng: np.random.Generator) -> Array:
    """Return k different rows, drawn by weight."""
    weights = data.weights
    chances = None if weights is None else weights / weights.sum()
    return data.take(rng.choice(data.blocks.n_rows, k, replace=False, p=chances))


def sample(
    data: WeightedRows, k: int, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw half by weight and half by cost, so that a small, far cluster is not missed."""
    space, centres = data.space, random_rows(data, k, rng)

    def keys(block: Block) -> Array:
        if block.state is None:
            block.state = keys_to_nearest(space, centres, block)
        return block.state

    data.blocks.forget()
    mean, rate = data.mean(keys) or 1.0, size / (2 * data.mass)
    drawn = data.draw(lambda block: (keys(block) / mean + 1.0) * rate, rng)
    data.blocks.forget()
    return drawn


def greedy_choice(
    space: Space, points: Array, weights: np.ndarray, k: int, trials: int, rng: np.random.Generator
) -> list[int]:
    """Each centre is the best of `trials` points, drawn in proportion to their present cost."""
    backend, xp, n = space.backend, space.backend.xp, len(points)
    chosen = [int(rng.choice(n, p=weights / weights.sum()))]
    weights = backend.put(weights / weights.max())
    least = space.keys_to(points, points[chosen[0]])
    keys = xp.empty((n, trials), np.float64)
    while len(chosen) < k:
        costs = least * weights
        largest = float(costs.max())
        if largest == 0:  # fewer distinct points than centres
            return chosen + chosen[-1:] * (k - len(chosen))
        running = xp.cumsum(whole_numbers(xp, costs, largest, n))
        marks = backend.put(rng.integers(int(running[-1]), size=trials))
        candidates = xp.searchsorted(running, marks, side="right")
        backend.pairwise(points, points[candidates], space.metric, keys)
        xp.minimum(keys, least[:, None], out=keys)
        factors = weights * whole_factor(largest, n)
        best = int((keys * factors[:, None]).astype(np.int64).sum(axis=0).argmin())
        least = keys[:, best].copy()
        chosen.append(int(candidates[best]))
    return chosen


def plus_plus(data: WeightedRows, k: int, rng: np.random.Generator) -> Array:
    n, size = data.blocks.n_rows, max(_LEAST_SAMPLE, _SAMPLE_PER_CENTRE * k)
    if n > size:
        rows, weights = sample(data, k, size, rng)
    else:
        weights = np.ones(n) if data.weights is None else data.weights
        rows, weights = np.flatnonzero(weights), weights[weights > 0]
    # What sampling saves is spent on more trials, which miss fewer clusters.
    usual = 2 + int(math.log(k))
    narrow = min(n // (2 * len(rows)), _NARROW_CELLS // data.blocks.n_features, _MOST_NARROW_TRIALS)
    trials = max(usual, min(usual * n // len(rows), _MOST_TRIALS), narrow)
    chosen = greedy_choice(data.space, data.blocks.take(rows), weights, k, trials, rng)
    return data.take(rows[chosen])
