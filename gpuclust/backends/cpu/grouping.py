"""Decides where yinyang.py pays, groups the centres for it, and keeps its state between passes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu import yinyang
from gpuclust.backends.cpu.assign import Job
from gpuclust.backends.cpu.byte_screen import (
    Panels,
    Quantised,
    can_screen,
    doubtful_share,
    new_quantised,
    panels_of,
    quantise,
    quantise_into,
)
from gpuclust.backends.cpu.yinyang import Groups, RowBounds
from gpuclust.backends.metric import BOUND_SLACK, RDIST_FLOOR, Metric, Screen
from gpuclust.backends.protocol import TILE, Assignment
from gpuclust.runtime.memory import available_bytes
from gpuclust.runtime.simd import SPAN

# With fewer, a row's bounds cost more than its products, which AVX-512 makes cheaper.
LEAST_CENTRES, LEAST_CELLS = 24, 24_576
LEAST_FEATURES = 96 if SPAN == TILE else 32
_LEAST_SINGLE_PASS_CENTRES = 128  # with fewer, one pass does not repay rounding the rows to bytes
LEAST_WORK = 2**26  # multiply-adds in a pass; with fewer, preparing the centres takes the time
MOST_DOUBTFUL = 0.04  # of the centres: an estimate costs what some 25 byte scores save
MOST_PASSES = 64  # after which bounds are made anew
_ALWAYS_KEPT = 2**24  # bytes; asking the system costs more than a pass over so few
_BOUND_BYTES = 5  # a float32 bound, and the number of its pass
_SHARE = 0.4  # of the free memory, for all that is kept


class _Trail(NamedTuple):
    """The centres' order and moves since some pass. Blocks whose bounds began then share one."""

    order: np.ndarray
    paths: np.ndarray  # (n_passes, k): how far each centre has travelled since each pass


class _Allowance(NamedTuple):
    """What memory allows each row to keep between passes."""

    n_groups: int
    keeps_bytes: bool


@dataclass
class _Kept:
    """What a block of rows keeps from one pass for the next."""

    rows: Quantised | None
    bounds: RowBounds
    trail: _Trail | None = None


def _span(k: int, n_groups: int) -> int:
    """Return the panels in a group, if there may be so many groups."""
    return -(-k // (TILE * n_groups))


def _new_bounds(n: int, k: int, n_groups: int) -> RowBounds:
    shape = n, -(-k // (TILE * _span(k, n_groups)))
    return RowBounds(np.empty(shape, np.float32), np.empty(shape, np.uint8))


def _allowance(n: int, k: int, d: int, reserve: int) -> _Allowance:
    """A row's bounds take no more room than the row. If memory is short, they come first."""
    n_groups = min(-(-k // TILE), max(d // 2, 32))
    whole = sum(each.nbytes for each in new_quantised(1, d)) + _BOUND_BYTES * n_groups
    if n * whole <= _ALWAYS_KEPT:
        return _Allowance(n_groups, True)
    free = available_bytes()
    room = max(min(int(free * _SHARE), free - reserve), 0) // n
    if whole <= room:
        return _Allowance(n_groups, True)
    return _Allowance(min(n_groups, room // _BOUND_BYTES), False)


def _nearby_order(centres: Quantised) -> np.ndarray:
    """Order the centres so that a panel's lie together, by halving along the widest direction."""
    points = centres.words.view(np.int8) * (centres.steps / (centres.steps.max() or 1))[:, None]
    order = np.arange(len(points), dtype=np.int32)
    parts = [slice(0, len(points))]
    for part in parts:
        if (n_panels := -(-(part.stop - part.start) // TILE)) == 1:
            continue
        own = points[order[part]]
        own -= own.mean(axis=0)
        positions = own @ own[0]
        for _ in range(4):
            positions = own @ (positions / (abs(positions).max() or 1) @ own)
        order[part] = order[part][np.argsort(positions)]
        middle = part.start + n_panels // 2 * TILE
        parts += [slice(part.start, middle), slice(middle, part.stop)]
    return order


def _lengths(shifts: np.ndarray, screen: Screen) -> np.ndarray:
    """Return lengths in the screen's frame that are no shorter than the centres' moves."""
    with np.errstate(over="ignore"):
        return np.sqrt((shifts + RDIST_FLOOR) * screen.scale + screen.floor) * (1 + BOUND_SLACK)


def _once[Value](shared: dict, key: Any, make: Callable[[], Value]) -> Value:
    if key not in shared:
        shared[key] = make()
    return shared[key]


class GroupedPass:
    """One pass of `yinyang.assign_rows` over a block."""

    def __init__(
        self, trail: _Trail, panels: Panels, shifts: np.ndarray, kept: _Kept | None
    ) -> None:
        order, paths = trail
        k = len(order)
        self._kept = kept
        span = _span(k, kept.bounds.lower.shape[1] if kept else 1)
        self._groups = Groups(
            panels,
            span,
            order,
            np.argsort(order).astype(np.int32),
            paths[max(len(paths) - 2, 0)],
            shifts > 0,
            np.maximum.reduceat(paths.take(order, axis=1), np.arange(0, k, span * TILE), axis=1),
        )

    def assign_rows(self, job: Job, start: int, stop: int) -> int:
        """Return how many of these rows moved."""
        kept, groups = self._kept, self._groups
        own = slice(start, stop)
        if kept and kept.rows:
            rows = Quantised(*(each[own] for each in kept.rows))
        else:
            rows = new_quantised(stop - start, job.rows.shape[1])
        if len(groups.decays) == 1 or not (kept and kept.rows):
            quantise_into(job.rows[own], job.metric.screen, rows, 0)
        if kept:
            bounds = RowBounds(*(each[own] for each in kept.bounds))
        else:
            bounds = _new_bounds(stop - start, len(groups.order), 1)
        moved = yinyang.assign_rows(job, groups, rows, bounds, start)
        if not kept:  # the next pass may take the float screen, which reads them as margins
            job.assignment.margins[own] = 0.0
        return moved


def _new_kept(n: int, k: int, d: int, shared: dict) -> _Kept | None:
    n_rows, reserve = shared.get("n_rows", n), shared.get("reserve", 0)
    n_groups, keeps_bytes = _once(shared, "allowance", lambda: _allowance(n_rows, k, d, reserve))
    if not n_groups:
        return None
    return _Kept(new_quantised(n, d) if keeps_bytes else None, _new_bounds(n, k, n_groups))


def plan_pass(
    rows: np.ndarray,
    centres: np.ndarray,
    metric: Metric,
    assignment: Assignment,
    shifts: np.ndarray | None,
) -> GroupedPass | None:
    """Return None where the float screen is better."""
    n, d = rows.shape
    k = len(centres)
    screen = metric.screen
    least = _LEAST_SINGLE_PASS_CENTRES if assignment.kept is None else LEAST_CENTRES
    is_large = k >= least and k * d >= LEAST_CELLS and n * k * d >= LEAST_WORK
    if not (is_large and can_screen(screen, d, LEAST_FEATURES)):
        return None
    store: dict = {} if assignment.kept is None else assignment.kept
    shared: dict = {} if assignment.shared is None else assignment.shared
    if shifts is None:
        store.clear()
        shifts = np.zeros(k)
    if store.get("pays") is False:
        return None
    quantised = _once(shared, "centres", lambda: quantise(centres, screen))
    if not store:
        store["pays"] = doubtful_share(rows, quantised, screen, 1) <= MOST_DOUBTFUL
        if not store["pays"]:
            return None
        store["state"] = None if assignment.kept is None else _new_kept(n, k, d, shared)
    kept = store["state"]
    last = kept.trail if kept and kept.trail and len(kept.trail.paths) < MOST_PASSES else None

    def follow() -> tuple[_Trail, Panels, Any]:
        if last:
            paths = np.vstack([last.paths + _lengths(shifts, screen), np.zeros(k)])
            trail = _Trail(last.order, paths)
        else:
            order = _nearby_order(quantised) if kept else np.arange(k, dtype=np.int32)
            trail = _Trail(order, np.zeros((1, k)))
        return trail, panels_of(quantised, trail.order), last  # held, so its id is not reused

    trail, panels, _ = _once(shared, (id(last), bool(kept)), follow)
    if kept:
        kept.trail = trail
    return GroupedPass(trail, panels, shifts, kept)
