"""Fixed-point sums on the CPU: add a row's limbs to a cluster's, and divide them into means.

data/fixed_point.py defines the format. kernels/common/limbs.cuh and kernels/sums/means.cu do the
same on a GPU, rounding for rounding.
"""

import numpy as np

from gpuclust.backends.protocol import NONE, Summing
from gpuclust.runtime.jit import compiled, frozen, inlined, subroutine
from gpuclust.runtime.rounding import bits_of
from gpuclust.runtime.simd import at, fused_multiply_add, maximum
from gpuclust.runtime.threads import spread

_MEAN_WORK = 100  # for a cell, in multiply-adds


@inlined
def _nearest_integer(value: float) -> int:
    """Round a value of at most 2^52 in size, in a way that AVX2 can do for many at once."""
    return bits_of(maximum(value, 0.0) + 2.0**52) - bits_of(maximum(-value, 0.0) + 2.0**52)


@inlined
def limbs_of(x: float, weight: float, scale: float, radix: float) -> tuple[int, int]:
    """Return the two limbs of x · weight · scale."""
    product = x * weight
    scaled = product * scale
    rest = (scaled - np.rint(scaled)) + fused_multiply_add(x, weight, -product) * scale
    return _nearest_integer(scaled), _nearest_integer(rest * radix)


@inlined
def band_of(term: float, floors: np.ndarray, j: int) -> int:
    band = 0
    while abs(term) < at(floors, band * floors.shape[1] + j):
        band += 1
    return band


@subroutine
def _add_row_in_bands(
    rows: np.ndarray, i: int, weight: float, summing: Summing, sums: np.ndarray
) -> None:
    """Take one band at a time, in vector instructions, until no smaller term is left."""
    d = rows.shape[1]
    for band in range(len(summing.floors)):
        highs, lows = sums[2 * band], sums[2 * band + 1]
        floors, ceilings = summing.floors[band], summing.floors[max(band - 1, 0)]
        scales = summing.scales[band]
        n_smaller = 0
        for j in range(d):
            x = np.float64(at(rows, i * d + j))
            size = abs(x * weight)
            is_inside = (size >= at(floors, j)) & ((size < at(ceilings, j)) | (band == 0))
            high, low = limbs_of(x if is_inside else 0.0, weight, at(scales, j), summing.radix)
            highs[j] += high
            lows[j] += low
            n_smaller += (size < at(floors, j)) & (size > 0.0)
        if not n_smaller:
            break
    band = band_of(weight, summing.floors, d)
    high, low = limbs_of(1.0, weight, summing.scales[band, d], summing.radix)
    sums[2 * band, d] += high
    sums[2 * band + 1, d] += low


@inlined
def add_row(rows: np.ndarray, i: int, weight: float, summing: Summing, sums: np.ndarray) -> None:
    """Add weight · [row i, 1] to one cluster's sums. A negated weight takes it out exactly."""
    if len(summing.floors) > 1:
        _add_row_in_bands(rows, i, weight, summing, sums)
        return
    d = rows.shape[1]
    highs, lows = sums[0], sums[1]
    for j in range(d):
        x = np.float64(at(rows, i * d + j))
        high, low = limbs_of(x, weight, at(summing.scales, j), summing.radix)
        highs[j] += high
        lows[j] += low
    high, low = limbs_of(1.0, weight, at(summing.scales, d), summing.radix)
    highs[d] += high
    lows[d] += low


@compiled
def move_rows(
    rows: np.ndarray,
    previous: np.ndarray,
    labels: np.ndarray,
    summing: Summing,
    sums: np.ndarray,
    first: int,
) -> None:
    """Update `sums`, which are those of the clusters from `first` on. Empty weights are ones."""
    for i in range(len(rows)):
        if previous[i] == labels[i]:
            continue
        weight = summing.weights[i] if len(summing.weights) else 1.0
        if 0 <= labels[i] - first < len(sums):
            add_row(rows, i, weight, summing, sums[labels[i] - first])
        if previous[i] != NONE and 0 <= previous[i] - first < len(sums):
            add_row(rows, i, -weight, summing, sums[previous[i] - first])


@compiled
def largest_size(terms: np.ndarray) -> float:
    """Return the largest absolute value, or NaN if there is one. Floats sort as their bits do."""
    most = 0
    for i in range(len(terms)):
        most = max(most, bits_of(abs(terms[i])))
    return np.int64(most).view(np.float64)


@compiled
def limbs_of_total(terms: np.ndarray, scale: float, radix: float) -> tuple[int, int, int]:
    """Return the three limbs of data/totals.py. `scale` brings every term to at most 1."""
    first = second = third = 0
    for i in range(len(terms)):
        rest = terms[i] * scale * radix
        first += _nearest_integer(rest)
        rest = (rest - np.rint(rest)) * radix
        second += _nearest_integer(rest)
        third += _nearest_integer((rest - np.rint(rest)) * radix)
    return first, second, third


@inlined
def _joined(high: int, low: int, bits: int) -> tuple[float, float]:
    """Return high + low ÷ 2^bits as a float and its rounding error."""
    high += low >> bits
    coarse = np.float64(high)
    fine = (high - np.int64(coarse)) + (low & ((1 << bits) - 1)) * (1.0 / (1 << bits))
    value = coarse + fine
    return value, fine - (value - coarse)


@inlined
def _column_total(
    sums: np.ndarray, j: int, scales: np.ndarray, bits: int
) -> tuple[float, float, float]:
    """Return a sum and its rounding error, times the scale of its highest band, and that scale."""
    value, error = _joined(sums[0, j], sums[1, j], bits)
    scale = scales[0, j]
    for band in range(1, len(scales)):
        part, part_error = _joined(sums[2 * band, j], sums[2 * band + 1, j], bits)
        if value == 0.0:
            value = part
            error = part_error
            scale = scales[band, j]
            continue
        ratio = scale / scales[band, j]
        part *= ratio
        total = value + part
        added = total - value
        rest = ((value - (total - added)) + (part - added)) + (error + part_error * ratio)
        value = total + rest
        error = rest - (value - total)
    return value, error, scale


@compiled
def _divide(sums: np.ndarray, scales: np.ndarray, bits: int, out: np.ndarray) -> None:
    d = out.shape[1]
    for c in range(len(out)):
        own = sums[c]
        mass, mass_error, mass_scale = _column_total(own, d, scales, bits)
        for j in range(d if mass else 0):
            total, error, scale = _column_total(own, j, scales, bits)
            quotient = total / mass
            rest = fused_multiply_add(-quotient, mass, total) + (error - quotient * mass_error)
            out[c, j] = (quotient + rest / mass) * (mass_scale / scale)


def means_on_host(
    sums: np.ndarray, scales: np.ndarray, bits: int, defaults: np.ndarray | None
) -> np.ndarray:
    """Implement `FixedPoint.means`. The result is of the same array class as `sums`."""
    k = len(sums)
    d = sums.shape[2] - 1
    means = np.empty_like(sums, np.float64, "C", shape=(k, d))
    means[:] = 0.0 if defaults is None else defaults
    out = np.asarray(means)
    sums, scales = (frozen(np.ascontiguousarray(each)) for each in (sums, scales))
    spread(lambda _, a, b: _divide(sums[a:b], scales, bits, out[a:b]), k, _MEAN_WORK * d)
    return means
