"""Launches the tile loop, with each of its reductions."""

from typing import Any

import numpy as np

from gpuclust.backends.cuda.base import (
    CONSTANTS,
    SPARE_BYTES,
    THREADS,
    TILE_ROWS,
    TILE_TARGETS,
    CudaBase,
    grid,
    run_kernel,
    run_tiles,
)
from gpuclust.backends.metric import (
    LARGEST_NORM,
    Array,
    Metric,
)
from gpuclust.backends.protocol import (
    TILE,
    Apart,
    Assignment,
    Summing,
    Tally,
    scattering_stride,
)
from gpuclust.kernels.launch import c_type, launch


class CudaDistances(CudaBase):
    def pairwise(self, rows: Array, targets: Array, metric: Metric, out: Array) -> None:
        for part in self._parts(rows, targets):
            run_tiles("pairwise", rows[part], targets, metric, out=out[part])

    def paired(self, rows: Array, targets: Array, picks: Array, metric: Metric) -> Array:
        n, out = len(rows), self.xp.empty(len(rows), np.float64)
        run_kernel("paired", grid(n), metric, rows=rows, n=n, targets=targets, picks=picks, out=out)
        return out

    def nearest(
        self,
        rows: Array,
        targets: Array,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: Apart | None = None,
    ) -> tuple[Array, Array]:
        keys = self.xp.empty((len(rows), count), np.float64)
        indices = self.xp.empty((len(rows), count), np.int64)
        screen = self._screen(targets, metric)
        for part in self._parts(rows, targets):
            run_tiles(
                "nearest",
                rows[part],
                targets,
                metric,
                **screen,
                scale=metric.screen.scale,
                first_self=len(targets) if first_self is None else first_self + part.start,
                row_groups=apart.rows[part] if apart else None,
                target_groups=apart.targets if apart else None,
                stride=scattering_stride(grid(len(targets), TILE_TARGETS)),
                count=count,
                keys=keys[part],
                indices=indices[part],
            )
        return keys, indices

    def assign(
        self,
        rows: Array,
        centres: Array,
        metric: Metric,
        assignment: Assignment,
        drift: Array | None = None,
        summing: Summing | None = None,
    ) -> Tally:
        k, d = centres.shape
        copies = max(1, min(SPARE_BYTES // (16 * k * (d + 1)), grid(len(rows), TILE_ROWS), 64))
        sums = self.xp.zeros((copies, k, 2, d + 1), np.int64) if summing else None
        weights, scales, radix = summing or (None, None, 0.0)
        moved, screen = self.xp.zeros(1, np.int64), self._screen(centres, metric)
        for part in self._parts(rows, centres):
            run_tiles(
                "assign",
                rows[part],
                centres,
                metric,
                **screen,
                row_weights=None if weights is None else weights[part],
                scales=scales,
                radix=radix,
                copies=copies,
                labels=assignment.labels[part],
                sums=sums,
                moved=moved,
            )
        return Tally(moved.item(), None if sums is None else sums.sum(axis=0))

    def group_distances(
        self, rows: Array, own: Array, targets: Array, ends: Array, metric: Metric
    ) -> Array:
        out = self.xp.empty((2, len(rows)), np.float64)
        for part in self._parts(rows, targets):
            run_tiles(
                "group_distances",
                rows[part],
                targets,
                metric,
                divisor=metric.divisor,
                degree=metric.root,
                own=own[part],
                ends=ends,
                inside=out[0, part],
                outside=out[1, part],
            )
        return out

    def _screen(self, targets: Array, metric: Metric) -> dict[str, Any]:
        """Return a kernel's arguments for screening these targets."""
        screen, (m, d) = metric.screen, targets.shape
        frame = {"origin": screen.origin, "gain": screen.gain, "epsilon": screen.epsilon}
        scaled = {
            name: self.xp.empty(size, np.float32) if screen.epsilon else None
            for name, size in (("doubled", m * d), ("norms", m), ("starts", m))
        }
        if screen.epsilon:
            defines = CONSTANTS | {"TARGET": c_type(targets.dtype)}
            points = {"targets": targets, "m": m, "d": d}
            launch("scale_targets", grid(m * TILE), THREADS, defines, **points, **frame, **scaled)
        return frame | scaled | {"floor": screen.floor if screen.floor < LARGEST_NORM else np.inf}
