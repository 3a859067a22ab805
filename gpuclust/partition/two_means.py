"""2-means on a sample, on the host. It only proposes a cut, so float32 may pick the sides."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.simd import at, bits, load, lowest_bit, narrowed, splat, store, widened
from gpuclust.backends.cpu.threads import spread
from gpuclust.backends.cpu.tiles import aligned, gather, pick_run
from gpuclust.backends.jit import allocating, compiled, subroutine
from gpuclust.backends.protocol import TILE


class Sample(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray  # float64 (n,)
    origin: np.ndarray  # float64 (d,): the middle of the rows
    gains: np.ndarray  # float64 (d,): the roots of the feature weights, over the rows' radius
    on_sphere: float  # 0, or the radius, by which a length in gains becomes a true one


class Plan(NamedTuple):
    lots: np.ndarray  # (n_init, 2): uniform numbers that pick each start's two rows
    by_distance: bool  # whether the second is picked as in k-means++
    max_iter: int
    least_shift: float  # in gains


class _Sides(NamedTuple):
    masks: np.ndarray  # int64 (n_tiles,): a bit for each row on side 1
    sums: np.ndarray  # (2, d + 1): weight · [row − origin, 1]


@compiled
def _fill_tiles(sample: Sample, tiles: np.ndarray, start: int, stop: int) -> None:
    """Write float32((row − origin) · gains), tile by tile."""
    d = sample.rows.shape[1]
    exact, picks = aligned(d * TILE, sample.rows.dtype), np.empty(TILE, np.int64)
    for first in range(start, stop, TILE):
        pick_run(picks, first, stop)
        gather(sample.rows, picks, exact)
        for j in range(d):
            gaps = widened(load(exact, j)) - at(sample.origin, j)
            store(tiles, first // TILE * d + j, narrowed(gaps * at(sample.gains, j)))


@subroutine
def _add_row(sample: Sample, i: int, weight: float, sums: np.ndarray) -> None:
    row, origin = sample.rows[i], sample.origin
    for j in range(len(row)):
        sums[j] += weight * (row[j] - origin[j])
    sums[len(row)] += weight


@subroutine
def _draw(chances: np.ndarray, lot: float) -> int:
    total = 0.0
    for i in range(len(chances)):
        total += chances[i]
    mark, last = lot * total, 0
    for i in range(len(chances)):
        if chances[i] > 0:
            mark, last = mark - chances[i], i
            if mark < 0:
                break
    return last


@allocating
def _seed(sample: Sample, tiles: np.ndarray, plan: Plan, start: int, centres: np.ndarray) -> None:
    """Pick two rows that differ, if any do."""
    (n, d), first = sample.rows.shape, _draw(sample.weights, plan.lots[start, 0])
    keys, chances = np.empty(len(tiles) // d, np.float32), np.empty(n)
    for tile in range(len(keys) // TILE):
        total = splat(np.float32(0.0))
        for j in range(d):
            gaps = load(tiles, tile * d + j) - at(
                tiles, (first // TILE * d + j) * TILE + first % TILE
            )
            total = total + gaps * gaps
        store(keys, tile, total)
    for i in range(n):
        chances[i] = sample.weights[i] * (keys[i] if plan.by_distance else keys[i] > 0)
    second = _draw(chances, plan.lots[start, 1])
    for j in range(d):
        centres[0, j], centres[1, j] = sample.rows[first, j], sample.rows[second, j]


@subroutine
def _take_sides(
    sample: Sample, tiles: np.ndarray, centres: np.ndarray, normal: np.ndarray, sides: _Sides
) -> None:
    """A row is on side 1 if it is past the plane midway between the centres."""
    (n, d), level = sample.rows.shape, 0.0
    for j in range(d):
        middle = (centres[0, j] + centres[1, j]) / 2 - sample.origin[j]
        normal[j] = (centres[1, j] - centres[0, j]) * sample.gains[j]
        level += normal[j] * (middle * sample.gains[j])
    for tile in range(len(sides.masks)):
        heights = splat(np.float32(0.0))
        for j in range(d):
            heights = heights + load(tiles, tile * d + j) * at(normal, j)
        mask = bits(heights > level) & ((1 << min(TILE, n - tile * TILE)) - 1)
        moved, sides.masks[tile] = mask ^ sides.masks[tile], mask
        while moved:
            lane = lowest_bit(moved)
            moved &= moved - 1
            weight = sample.weights[tile * TILE + lane]
            _add_row(
                sample, tile * TILE + lane, weight if mask >> lane & 1 else -weight, sides.sums[1]
            )


@subroutine
def _move(sample: Sample, whole: np.ndarray, sums: np.ndarray, centres: np.ndarray) -> float:
    """Move the centres to the means of their sides, and return the sum of their squared moves."""
    d, shift = len(sample.origin), 0.0
    for j in range(d + 1):
        sums[0, j] = whole[j] - sums[1, j]
    if not (sums[0, d] > 0 and sums[1, d] > 0):
        return 0.0
    for side in range(2):
        square = 0.0
        for j in range(d if sample.on_sphere else 0):
            square += ((sample.origin[j] + sums[side, j] / sums[side, d]) * sample.gains[j]) ** 2
        length = np.sqrt(square) * sample.on_sphere if sample.on_sphere else 1.0
        for j in range(d if length else 0):
            mean = (sample.origin[j] + sums[side, j] / sums[side, d]) / length
            shift += ((mean - centres[side, j]) * sample.gains[j]) ** 2
            centres[side, j] = mean
    return shift


@subroutine
def _saving(gains: np.ndarray, sums: np.ndarray) -> float:
    """Return the scatter between the two sides, which is what parting them saves."""
    d, square = len(gains), 0.0
    for j in range(d):
        square += ((sums[0, j] / sums[0, d] - sums[1, j] / sums[1, d]) * gains[j]) ** 2
    return square * sums[0, d] * sums[1, d]


@compiled
def _prepare(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return room for the tiles, and the sums of all rows."""
    n, d = sample.rows.shape
    whole = np.zeros(d + 1)
    for i in range(n):
        _add_row(sample, i, sample.weights[i], whole)
    return aligned(-(-n // TILE) * TILE * d, np.float32), whole


@compiled
def _run(
    sample: Sample,
    tiles: np.ndarray,
    whole: np.ndarray,
    plan: Plan,
    start: int,
    centres: np.ndarray,
) -> float:
    """Write one start's final centres, and return their saving."""
    n, d = sample.rows.shape
    normal = np.empty(d, np.float32)
    sides = _Sides(np.zeros(-(-n // TILE), np.int64), np.zeros((2, d + 1)))
    _seed(sample, tiles, plan, start, centres)
    for _ in range(plan.max_iter):
        _take_sides(sample, tiles, centres, normal, sides)
        if _move(sample, whole, sides.sums, centres) <= plan.least_shift:
            break
    saving = _saving(sample.gains, sides.sums)
    return saving if saving > 0 else 0.0  # and not NaN, from an empty side


def two_means(sample: Sample, plan: Plan) -> np.ndarray:
    """Return the best start's centres (2, d)."""
    (n, d), n_init = sample.rows.shape, len(plan.lots)
    (tiles, whole), centres = _prepare(sample), np.empty((n_init, 2, d))
    spread(lambda _, start, stop: _fill_tiles(sample, tiles, start, stop), n, 16 * d, TILE)

    def run(_worker: int, start: int, stop: int) -> list[float]:
        return [_run(sample, tiles, whole, plan, i, centres[i]) for i in range(start, stop)]

    return centres[np.concatenate(spread(run, n_init, 100 * n * d)).argmax()]
