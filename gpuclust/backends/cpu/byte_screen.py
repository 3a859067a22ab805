"""The screen for wide rows: Euclidean scores from dot products of points rounded to bytes.

Each point keeps the size of its own rounding error, so the bound is a proof (docs/exactness.md).
A score s of two points bounds their reduced distance r: s ≤ scale · r ≤ s + 2 (their slacks).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.tiles import RUN, aligned, gather
from gpuclust.backends.metric import LARGEST_NORM, Screen
from gpuclust.runtime.byte_dots import AT_ONCE, BLOCK_WORDS, HAS_VNNI, LEVELS, byte_dots
from gpuclust.runtime.jit import compiled, frozen, inlined, subroutine
from gpuclust.runtime.simd import (
    SPAN,
    TILE,
    at,
    lane_max,
    lane_sum,
    load,
    load_span,
    magnitude,
    maximum,
    multiply_add,
    splat,
    store,
    store_span,
    to_float32,
)
from gpuclust.runtime.threads import spread

LEAST_FEATURES = 96  # with fewer, the products are not what takes the time
MOST_FEATURES = 16_384  # the proof's limit

# Splits the error of a pair into one term for each point. The bound is tightest where this is
# the ratio of a point's rounding error to its length, as it is for Gaussian columns.
BALANCE = 1.0 / max(LEVELS, 1)
_ROUNDING_ROOM = 1.01  # covers the float32 sums behind a slack
# Without VNNI, products are added in 16 bits within a block of TILE features, in two sums. The
# features of one sum are scaled to at most _LONGEST_HALF in length, so that after rounding they
# stay under √(2^15), and by Cauchy–Schwarz the sum fits.
_LONGEST_HALF = 178.5
_SECOND_HALF = (np.arange(TILE) % 4 // 2).astype(np.float32)  # 1 for the second sum's features
_PANEL_WORK = 100  # multiply-adds for a cell; overstated, so that `spread` cuts small parts
_LEAST_PEAK = 2.0**-60
_ROUNDER = 1.5 * 2.0**23  # adding it to a float32 rounds to an integer


class Quantised(NamedTuple):
    """Points in the screen's frame, each as signed bytes times a step of its own."""

    words: np.ndarray  # int32 (n, ⌈d ÷ 4⌉): four features in each
    steps: np.ndarray  # float32
    offsets: np.ndarray  # int32 (n, n_blocks): initial sums that undo the panels' unsigned shift
    starts: np.ndarray  # float32: the point's share of a score before the dot product
    slacks: np.ndarray  # float32


class Panels(NamedTuple):
    """Quantised points in panels of TILE, one in each lane, with their bytes made unsigned."""

    words: np.ndarray  # int32 (n_panels, ⌈d ÷ 4⌉, TILE), flat
    steps: np.ndarray  # float32 (n_panels · TILE,): times −2
    starts: np.ndarray
    slacks: np.ndarray


def can_screen(screen: Screen, n_features: int, least_features: int = 0) -> bool:
    is_wide = (least_features or LEAST_FEATURES) <= n_features <= MOST_FEATURES
    return bool(LEVELS and screen.epsilon) and is_wide


def new_quantised(n_points: int, n_features: int) -> Quantised:
    n_blocks = 1 if HAS_VNNI else -(-n_features // TILE)
    n_words = -(-n_features // 4) if HAS_VNNI else n_blocks * BLOCK_WORDS
    words, offsets = (np.empty((n_points, size), np.int32) for size in (n_words, n_blocks))
    steps, starts, slacks = np.empty((3, n_points), np.float32)
    return Quantised(words, steps, offsets, starts, slacks)


@inlined
def _half_sums(values: Any) -> tuple[float, float]:
    second = load(_SECOND_HALF, 0)
    return lane_sum(values - values * second), lane_sum(values * second)


@subroutine
def _quantise_point(values: np.ndarray, screen: Screen, out: Quantised, place: int) -> None:
    """Round `values`, which are in the frame and padded with zeros to whole runs of TILE."""
    norms = peaks = errors = totals = splat(np.float32(0.0))
    longest = 0.0
    for run in range(len(values) // TILE):
        x = load(values, run)
        norms = multiply_add(x, x, norms)
        if not HAS_VNNI:
            longest = max(longest, max(_half_sums(x * x)))
        peaks = maximum(magnitude(x), peaks)
    norm = lane_sum(norms)
    if not norm <= LARGEST_NORM:  # such a point scores −∞ against every other
        values[:] = 0.0
        out.steps[place] = 0.0
        for block in range(out.offsets.shape[1]):
            out.offsets[place, block] = 0
        out.starts[place] = -np.inf
        out.slacks[place] = np.inf
        return
    step = max(lane_max(peaks), _LEAST_PEAK) / LEVELS
    step = np.float32(max(step, np.sqrt(longest) / _LONGEST_HALF))
    inverse = np.float32(1.0 / step)
    for run in range(len(values) // TILE):
        x = load(values, run)
        levels = (x * inverse + _ROUNDER) - _ROUNDER
        error = x - levels * step
        errors = multiply_add(error, error, errors)
        totals = totals + levels
        store(values, run, levels)
        if not HAS_VNNI:
            low, high = _half_sums(levels * -LEVELS)
            out.offsets[place, run] = np.int64(low) & 0xFFFF | np.int64(high) << 16
    slack = _ROUNDING_ROOM * (BALANCE * norm + (1.0 + 1.0 / BALANCE) * lane_sum(errors))
    slack += screen.epsilon * norm + screen.floor
    out.steps[place] = step
    if HAS_VNNI:
        out.offsets[place, 0] = -LEVELS * np.int32(lane_sum(totals))
    out.starts[place] = norm - slack
    out.slacks[place] = slack


@compiled
def quantise_into(points: np.ndarray, screen: Screen, out: Quantised, first: int) -> None:
    """Write `points` to `out`, from place `first` on."""
    d = points.shape[1]
    values = aligned(-(-d // TILE) * TILE, np.float32)
    values[:] = 0.0
    signed = out.words.view(np.int8)
    for i in range(len(points)):
        for j in range(d):
            values[j] = (at(points, i * d + j) - at(screen.origin, j)) * at(screen.gain, j)
        _quantise_point(values, screen, out, first + i)
        own = signed[first + i]
        for j in range(len(own)):
            own[j] = np.int32(at(values, j))


def quantise(points: np.ndarray, screen: Screen) -> Quantised:
    out = new_quantised(*points.shape)
    spread(
        lambda _, a, b: quantise_into(points[a:b], screen, out, a),
        len(points),
        16 * points.shape[1],
    )
    return out


@compiled
def _new_panels(n_panels: int, n_words: int) -> Panels:
    size = n_panels * TILE
    return Panels(
        aligned(size * n_words, np.int32),
        aligned(size, np.float32),
        aligned(size, np.float32),
        aligned(size, np.float32),
    )


@compiled
def panels_of(points: Quantised, picks: np.ndarray) -> Panels:
    """Lay out the picked points. Lanes beyond the last of them score ∞, or NaN."""
    n_panels = -(-len(picks) // TILE)
    n_words = points.words.shape[1]
    panels = _new_panels(n_panels, n_words)
    lanes = np.empty(TILE, np.int64)
    for panel in range(n_panels):
        for lane in range(TILE):
            place = panel * TILE + lane
            lanes[lane] = i = picks[min(place, len(picks) - 1)]
            panels.steps[place] = -2.0 * points.steps[i]
            panels.starts[place] = points.starts[i] if place < len(picks) else np.inf
            panels.slacks[place] = points.slacks[i]
        gather(points.words, lanes, panels.words[panel * n_words * TILE :])
    unsigned = panels.words.view(np.uint8)
    for place in range(len(unsigned)):
        unsigned[place] += LEVELS
    return panels


def quantise_to_panels(
    read: Callable[[int, int], np.ndarray], shape: tuple[int, int], screen: Screen
) -> Panels:
    """Lay out all points in order, a part at a time, so that no second copy is held.

    `read(start, stop)` returns those points. Every part starts at a multiple of TILE.
    """
    n, d = shape
    n_words = new_quantised(0, d).words.shape[1]
    out, sizes = _new_panels(-(-n // TILE), n_words), (n_words, 1, 1, 1)

    def task(_worker: int, start: int, stop: int) -> None:
        part = new_quantised(stop - start, d)
        quantise_into(frozen(read(start, stop)), screen, part, 0)
        panels = panels_of(part, np.arange(stop - start, dtype=np.int32))
        for whole, own, size in zip(out, panels, sizes, strict=True):
            whole[start * size :][: len(own)] = own

    spread(task, n, _PANEL_WORK * d, TILE)
    return out


@inlined
def _scores(dots: Any, steps: Any, starts: Any, points: Quantised, i: int) -> Any:
    return multiply_add(
        to_float32(dots), steps * at(points.steps, i), starts + at(points.starts, i)
    )


@subroutine
def fill_byte_scores(
    panels: Panels, panel: int, points: Quantised, picks: np.ndarray, out: np.ndarray
) -> None:
    """Write a panel's scores against the picked points, and up to RUN − 1 more, to `out`."""
    if not LEVELS:
        return
    last = len(picks) - 1
    for first in range(0, len(picks), AT_ONCE):
        a, b = np.int64(at(picks, first)), np.int64(at(picks, min(first + 1, last)))
        c, d = np.int64(at(picks, min(first + 2, last))), np.int64(at(picks, min(first + 3, last)))
        e, f = np.int64(at(picks, min(first + 4, last))), np.int64(at(picks, min(first + 5, last)))
        some = a, b, c, d, e, f
        for part in range(0, TILE, SPAN):
            lane, base = panel * TILE + part, panel * points.words.shape[1] * TILE + part
            dots = byte_dots(panels.words, base, points.words, points.offsets, some)
            steps, starts = load_span(panels.steps, lane), load_span(panels.starts, lane)
            for i in range(AT_ONCE):
                scores = _scores(dots[i], steps, starts, points, some[i])
                store_span(out, (first + i) * TILE + part, scores)


@compiled
def all_scores(panels: Panels, points: Quantised) -> np.ndarray:
    m = len(points.steps)
    scores = np.empty((m + RUN, TILE), np.float32)
    fill_byte_scores(panels, np.int64(0), points, np.arange(m).astype(np.int32), scores)
    return scores[:m]


def doubtful_share(rows: np.ndarray, targets: Quantised, screen: Screen, count: int) -> float:
    """Return the share of targets, beside the `count` nearest, that the screen cannot rule out.

    It is measured on a few rows. It is large where near points are close beside their lengths.
    """
    sample = frozen(rows[np.linspace(0, len(rows) - 1, TILE).astype(np.int64)])
    panels = panels_of(quantise(sample, screen), np.arange(TILE, dtype=np.int32))
    scores = all_scores(panels, targets)
    with np.errstate(invalid="ignore"):
        ceilings = scores + 2 * (panels.slacks + targets.slacks[:, None])
    limits = np.partition(ceilings, count - 1, axis=0)[count - 1]
    return float(np.mean(~(scores > limits))) - count / len(scores)
