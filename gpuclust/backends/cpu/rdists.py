"""Reference distances: each metric's per-feature step, for one pair or for a tile of rows."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from gpuclust.backends.metric import (
    ABSOLUTES,
    BOUND_SLACK,
    LARGEST,
    LEAST_BASE,
    LOOKUP,
    MISMATCHES,
    MIXED,
    POWERS,
    PRODUCTS,
    PROTOTYPE,
    RDIST_FLOOR,
    SQUARES,
    TANIMOTO,
    TRACE,
    Metric,
)
from gpuclust.backends.protocol import TILE
from gpuclust.runtime.jit import inlined, subroutine
from gpuclust.runtime.ordered_squares import PAIRS, ordered_squares
from gpuclust.runtime.simd import (
    at,
    lane_sum,
    load,
    magnitude,
    maximum,
    power,
    prefetch,
    splat,
    square_root,
    where,
    widened,
)

_LINE_BYTES = 64  # of the processor's cache
_NO_RDISTS = (0.0,) * PAIRS
_with_item: Any = tuple_setitem  # its stubs keep the typing context among the arguments


@inlined
def advance(step: int, p: float, total: Any, base: Any, x: Any, y: Any, w: float) -> Any:
    """Add one feature to an rdist's `total`, and to the `base` that Tanimoto divides it by."""
    delta = x - y
    if step == SQUARES:
        return total + w * (delta * delta), base
    if step == ABSOLUTES:
        return total + w * magnitude(delta), base
    if step == POWERS:
        return total + w * power(magnitude(delta), p), base
    if step == LARGEST:
        return maximum(total, w * magnitude(delta)), base
    if step == PRODUCTS:
        return total - w * (x * y), base
    total = where(x != y, total + w, total)
    if step == MISMATCHES:
        return total, base
    return total, where(magnitude(x) + magnitude(y) > 0.0, base + w, base)


@inlined
def _mismatch(x: Any, y: Any, w: float, zero: Any) -> Any:
    return where((x < y) | (x > y), w, zero)  # at a missing value, both comparisons fail


@inlined
def _square(x: Any, y: Any, factor: float) -> Any:
    scaled = factor * (x - y)
    return maximum(scaled * scaled, 0.0)  # at a missing value, the second operand


@inlined
def advance_feature(
    step: int, metric: Metric, j: int, total: Any, base: Any, x: Any, y: Any, zero: Any
) -> Any:
    """Do as `advance` for any step. `zero` is 0 in the type of `total`."""
    w = at(metric.weights, j)
    if step < MIXED:
        return advance(step, metric.p, total, base, x, y, w)
    factor = at(metric.weights, len(metric.weights) // 2 + j)
    if step == PROTOTYPE:
        if factor == 0.0:
            return total, base + _mismatch(x, y, w, zero)
        return total + _square(x, y, factor), base
    term = _mismatch(x, y, w, zero) if factor == 0.0 else maximum(factor * magnitude(x - y), zero)
    if_missing = where(y == y, TRACE * w, zero)
    return total + term, base + where(x == x, where(y == y, w, TRACE * w + zero), if_missing)


@inlined
def finish(metric: Metric, total: Any, base: Any) -> Any:
    if metric.step == PROTOTYPE:
        return total + metric.p * base
    if metric.step == MIXED:
        return where(base < LEAST_BASE, where(base > 0.0, total + 1.0, total), total / base)
    return where(base > 0.0, total / base, total)


@inlined
def look_up(metric: Metric, row: float, column: float) -> float:
    return at(metric.weights, np.int64(row) * np.int64(metric.p) + np.int64(column))


@inlined
def _sum_pair(
    step: int, metric: Metric, rows: np.ndarray, i: int, targets: np.ndarray, t: int
) -> tuple[float, float]:
    d = rows.shape[1]
    total = base = 0.0
    for j in range(d):
        x, y = np.float64(at(rows, i * d + j)), np.float64(at(targets, t * d + j))
        total, base = advance_feature(step, metric, j, total, base, x, y, 0.0)
    return total, base


@subroutine
def pair_rdist(metric: Metric, rows: np.ndarray, i: int, targets: np.ndarray, t: int) -> float:
    if metric.step == SQUARES:
        return _sum_pair(np.int64(SQUARES), metric, rows, i, targets, t)[0]
    if metric.step == LOOKUP:
        return look_up(metric, rows[i, 0], targets[t, 0])
    total, base = _sum_pair(metric.step, metric, rows, i, targets, t)
    return finish(metric, total, base)


@subroutine
def some_rdists(
    metric: Metric,
    rows: np.ndarray,
    row_picks: np.ndarray,
    targets: np.ndarray,
    picks: np.ndarray,
    first: int,
) -> Any:
    """Return the rdists of PAIRS pairs from `first` on. A list that ends repeats its last pick."""
    if metric.step == SQUARES:
        return ordered_squares(metric.weights, rows, row_picks, targets, picks, first)
    rdists = _NO_RDISTS
    for lane in range(min(PAIRS, len(picks) - first)):
        i = np.int64(row_picks[min(first + lane, len(row_picks) - 1)])
        rdist = pair_rdist(metric, rows, i, targets, np.int64(picks[first + lane]))
        rdists = _with_item(rdists, lane, rdist)
    return rdists


@subroutine
def picked_rdists(
    metric: Metric,
    rows: np.ndarray,
    row_picks: np.ndarray,
    targets: np.ndarray,
    picks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the rdist between each picked row and its picked target."""
    for first in range(0, len(picks), PAIRS):
        rdists = some_rdists(metric, rows, row_picks, targets, picks, first)
        for lane in range(min(PAIRS, len(picks) - first)):
            out[first + lane] = rdists[lane]


@subroutine
def estimate_squares(
    weights: np.ndarray, rows: np.ndarray, i: int, targets: np.ndarray, t: int, ahead: int
) -> float:
    """Add up `pair_rdist`'s terms in a faster order, which changes the sum by rounding alone.

    Row `ahead` is fetched from memory meanwhile.
    """
    row = rows[i]
    target = targets[t]
    d = rows.shape[1]
    sums = splat(0.0)
    for run in range(d // TILE):
        for j in range(0, TILE, _LINE_BYTES // rows.itemsize):
            prefetch(rows, ahead * d + run * TILE + j)
        difference = widened(load(row, run)) - widened(load(target, run))
        sums = sums + load(weights, run) * (difference * difference)
    total = lane_sum(sums)
    for j in range(d - d % TILE, d):
        total += at(weights, j) * (np.float64(at(row, j)) - np.float64(at(target, j))) ** 2
    return total


@inlined
def _sum_tile(
    step: int, metric: Metric, tiles: np.ndarray, tile: int, targets: np.ndarray, t: int
) -> Any:
    d = targets.shape[1]
    total = base = splat(0.0)
    for j in range(d):
        x = widened(load(tiles, tile * d + j))
        y = np.float64(at(targets, t * d + j))
        total, base = advance_feature(step, metric, j, total, base, x, y, splat(0.0))
    return total, base


@subroutine
def _prototype_rdists(
    metric: Metric, tiles: np.ndarray, tile: int, targets: np.ndarray, t: int
) -> Any:
    """Codes and their count are exact in the rows' own type, which may be half as wide."""
    d = targets.shape[1]
    total = splat(0.0)
    count = zero = splat(tiles.dtype.type(0))
    for j in range(d):
        x = load(tiles, tile * d + j)
        y = at(targets, t * d + j)
        factor = at(metric.weights, d + j)
        if factor == 0.0:
            count = count + _mismatch(x, y, at(metric.weights, j), zero)
        else:
            total = total + _square(widened(x), np.float64(y), factor)
    return total + metric.p * widened(count)


@subroutine
def _other_tile_rdists(
    metric: Metric, tiles: np.ndarray, tile: int, targets: np.ndarray, t: int, spare: np.ndarray
) -> Any:
    if metric.step == LOOKUP:
        for lane in range(TILE):
            spare[lane] = look_up(metric, at(tiles, tile * TILE + lane), targets[t, 0])
        return load(spare, 0)
    if metric.step >= PROTOTYPE:
        return _prototype_rdists(metric, tiles, tile, targets, t)
    # Each step gets a loop of its own, whose sums then stay in registers.
    if metric.step == ABSOLUTES:
        return _sum_tile(np.int64(ABSOLUTES), metric, tiles, tile, targets, t)[0]
    if metric.step == POWERS:
        return _sum_tile(np.int64(POWERS), metric, tiles, tile, targets, t)[0]
    if metric.step == LARGEST:
        return _sum_tile(np.int64(LARGEST), metric, tiles, tile, targets, t)[0]
    if metric.step == PRODUCTS:
        return _sum_tile(np.int64(PRODUCTS), metric, tiles, tile, targets, t)[0]
    if metric.step == MISMATCHES:
        return _sum_tile(np.int64(MISMATCHES), metric, tiles, tile, targets, t)[0]
    if metric.step == TANIMOTO:
        total, base = _sum_tile(np.int64(TANIMOTO), metric, tiles, tile, targets, t)
    else:
        total, base = _sum_tile(np.int64(MIXED), metric, tiles, tile, targets, t)
    return finish(metric, total, base)


@inlined
def tile_rdists(
    metric: Metric, tiles: np.ndarray, tile: int, targets: np.ndarray, t: int, spare: np.ndarray
) -> Any:
    """Return the rdists from the rows of `tiles[tile]` to target t. `spare` is TILE floats."""
    if metric.step == SQUARES:
        return _sum_tile(np.int64(SQUARES), metric, tiles, tile, targets, t)[0]
    return _other_tile_rdists(metric, tiles, tile, targets, t, spare)


@inlined
def root(value: Any, degree: float) -> Any:
    if degree == 2.0:
        return square_root(value)
    return value if degree == 1.0 else power(value, 1.0 / degree)


@subroutine
def rdist_beyond(metric: Metric, radius: float, copies: int, rdist: float) -> float:
    """Bound the rdist across a path of one leg of `rdist` and `copies` legs of rdist `radius`."""
    degree = metric.triangle
    if degree == 0.0:
        return np.inf
    length = copies * root(radius + RDIST_FLOOR, degree) + root(rdist + RDIST_FLOOR, degree)
    length *= 1.0 + BOUND_SLACK
    return length * length if degree == 2.0 else length**degree
