"""Starting centres: random rows, or greedy k-means++ in rounds, on a sample of the rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.primitives.seeding import COST_BITS, MAX_CANDIDATES, Round, Sample
from gpuclust.centres.weighted import WeightedRows, rdists_to_nearest, weighted
from gpuclust.data import to_host
from gpuclust.distances import Space, nearest_centres
from gpuclust.scheduler import Block, check_memory

# A round wants one centre for every _GROWTH that there are, and at most one for every _TAPER that
# are missing: near the end, a centre spent badly leaves a cluster without one.
_GROWTH, _TAPER = 5, 3
_POOLED_TRIALS = 8  # candidates for each wanted centre, in a round of more than _SMALL_ROUND
_SMALL_ROUND = 128
_MOST_WANTED = MAX_CANDIDATES // _POOLED_TRIALS
_LEAST_COST = 2.0**-960  # keeps the rates finite
_MANY_CENTRES = 512  # from here on, two thin samples are better than one thick one
_BIN_SHIFT, _N_BINS = 51, 4096  # a float64's leading bits give two bins to each power of two
_MOST_TRIALS = 24
_SCREEN_BYTES = 1  # for each cell of a sample
_MOST_NARROW_TRIALS, _NARROW_CELLS = 64, 1024  # on long tables whose trials cost next to nothing


class Effort(NamedTuple):
    """How thorough k-means++ is."""

    trials: float = 1.0  # scales the candidates that are tried for each centre
    sample_size: int = 0  # the rows that it looks at; 0 leaves that to the number of centres


USUAL_EFFORT = Effort()


def random_rows(data: WeightedRows, k: int, rng: np.random.Generator) -> Array:
    """Return k different rows, drawn by weight."""
    weights = data.weights
    chances = None if weights is None else weights / weights.sum()
    return data.take(rng.choice(data.blocks.n_rows, k, replace=False, p=chances))


def sample(
    data: WeightedRows, k: int, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return about `size` rows that stand for all in a search for k centres, and their weights."""
    return _sample_around(data, random_rows(data, k, rng), size, rng)


def _sample_around(
    data: WeightedRows, centres: Array, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw half by weight and half by cost, so that a small, far cluster is not missed."""
    space = data.space
    rate = size / (2 * data.mass)

    def costs(block: Block) -> Array:
        if block.state is None:
            block.state = weighted(block, rdists_to_nearest(space, centres, block))
        return block.state

    def histogram(block: Block) -> np.ndarray:
        bins = (costs(block).view(np.int64) >> _BIN_SHIFT) & (_N_BINS - 1)  # a weight may be −0
        return to_host(space.backend.xp.bincount(bins, minlength=_N_BINS))

    def chances(block: Block) -> Array:
        return space.backend.xp.minimum(costs(block), sure) / sure + weighted(block, rate)

    data.blocks.forget()
    sure = _sure_cost(data.blocks.total(histogram), size / 2)
    drawn = data.draw(chances, rng)
    data.blocks.forget()
    return drawn


def _sure_cost(histogram: np.ndarray, size: float) -> float:
    """Return the cost c at which chances of min(cost ÷ c, 1) add up to about `size`.

    Unlike the mean cost, it is not raised by a far row, which would hide the nearer clusters.
    """
    bins = np.flatnonzero(histogram)
    n = histogram.sum()
    costs = ((2 * bins + 1) << (_BIN_SHIFT - 1)).view(np.float64)  # the middle of each bin
    shares = histogram[bins] / n
    room = size - (n - np.cumsum(histogram[bins]))  # once all higher bins are taken whole
    with np.errstate(over="ignore"):
        limits = np.cumsum(shares * costs)[room > 0] * (n / room[room > 0])
    return max(float(limits.min()), float(np.finfo(np.float64).tiny))


def _draw_round(xp: Any, least: Array, weights: Array, lots: Array) -> Round:
    """Draw a candidate by cost for each lot in [0, 1], without a wait for the backend."""
    unit = 2.0 ** (COST_BITS - len(least).bit_length())
    rates = weights * (unit / xp.maximum((least * weights).max(), _LEAST_COST))
    running = xp.cumsum(xp.ceil(least * rates).astype(np.int64))
    total = running[-1:]
    candidates = xp.searchsorted(running, xp.ceil(lots * total).astype(np.int64))
    # Once half of the cost is gone, these candidates no longer stand for the rest.
    return Round(candidates, rates, total // 2)


def _add_centres(
    space: Space,
    sample: Sample,
    weights: np.ndarray,
    counts: range,
    trials: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the positions of the points that take the centres from `counts.start` to its stop.

    Each round takes the best of some candidates drawn by cost: `trials` for each centre that it
    wants, or fewer if it wants many. Once every point is a centre, the first is repeated.
    """
    backend = space.backend
    xp = space.backend.xp
    weights = backend.put(weights / weights.max())
    chosen = xp.zeros(len(counts), np.int64)
    done = 0
    added = _MOST_WANTED
    while missing := len(counts) - done:
        wanted = min(counts[done] // _GROWTH + 1, missing // _TAPER + 1, _MOST_WANTED)
        # After a run of far rows, most points may be nearer to every candidate than to any centre.
        wanted = min(wanted, 4 * added)
        size = min(trials * wanted, max(_POOLED_TRIALS * wanted, _SMALL_ROUND))
        lots = backend.put((np.arange(size) + rng.random(size)) / size)
        round_ = _draw_round(xp, sample.least, weights, lots)
        added = backend.choose_centres(sample, space.metric, round_, chosen[done : done + wanted])
        if not added:
            break
        done += added
    return to_host(chosen)


def greedy_choice(
    space: Space, points: Array, weights: np.ndarray, k: int, trials: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the positions of k centres among weighted points."""
    first = int(rng.choice(len(points), p=weights / weights.sum()))
    sample = Sample(points, space.rdists_to(points, points[first]), {})
    return np.append(first, _add_centres(space, sample, weights, range(1, k), trials, rng))


def _count_trials(data: WeightedRows, k: int, size: int, effort: Effort) -> int:
    """What sampling saves is spent on more trials, which miss fewer clusters."""
    n = data.blocks.n_rows
    usual = 2 + int(math.log(k))
    narrow = min(n // (2 * size), _NARROW_CELLS // data.blocks.n_features, _MOST_NARROW_TRIALS)
    trials = max(usual, min(usual * n // size, _MOST_TRIALS), narrow)
    return max(round(trials * effort.trials), 1)


def _seed_on(
    data: WeightedRows,
    rows: np.ndarray,
    weights: np.ndarray,
    k: int,
    rng: np.random.Generator,
    effort: Effort,
) -> Array:
    trials = _count_trials(data, k, len(rows), effort)
    chosen = greedy_choice(data.space, data.blocks.take(rows), weights, k, trials, rng)
    return data.take(rows[chosen])


def _seed_twice(
    data: WeightedRows, k: int, size: int, rng: np.random.Generator, effort: Effort
) -> Array:
    """Place most centres on one sample, and the rest on one that favours the rows they miss."""
    space = data.space
    centres = _seed_on(data, *sample(data, k // 4, size, rng), k - k // 4, rng, effort)
    rows, weights = _sample_around(data, centres, 2 * size, rng)
    points = data.blocks.take(rows)
    labels = nearest_centres(space, points, centres)
    second = Sample(points, space.backend.paired(points, centres, labels, space.metric), {})
    trials = _count_trials(data, k, len(rows), effort)
    chosen = _add_centres(space, second, weights, range(len(centres), k), trials, rng)
    return data.xp.concatenate([centres, data.take(rows[chosen])])


def _check_room(data: WeightedRows, n_points: int) -> None:
    cell_bytes = data.space.rows.dtype.itemsize + _SCREEN_BYTES
    check_memory(
        data.space.backend,
        n_points * data.blocks.n_features * cell_bytes,
        f"Seeding on a sample of {n_points:,} rows",
        "Ask for fewer clusters, or for KMeans, a lower init_size or init='random'.",
    )


def plus_plus(
    data: WeightedRows, k: int, rng: np.random.Generator, effort: Effort = USUAL_EFFORT
) -> Array:
    n = data.blocks.n_rows
    size = max(4096, 32 * min(k, _MANY_CENTRES), 8 * k)
    if effort.sample_size:
        size = max(effort.sample_size, 3 * k)
    _check_room(data, min(n, size if k <= _MANY_CENTRES else 2 * size))
    if n <= size:
        weights = np.ones(n) if data.weights is None else data.weights
        return _seed_on(data, np.flatnonzero(weights), weights[weights > 0], k, rng, effort)
    if k <= _MANY_CENTRES:
        return _seed_on(data, *sample(data, k, size, rng), k, rng, effort)
    return _seed_twice(data, k, size, rng, effort)
