"""Launches the kernels of k-medoids."""

import numpy as np

from gpuclust.backends.cuda.base import (
    SPARE_BYTES,
    THREADS,
    TILE_ROWS,
    TILE_TARGETS,
    CudaBase,
    grid,
    run_kernel,
)
from gpuclust.backends.metric import Array, Metric
from gpuclust.cluster.medoids.primitives import Medoids, TwoNearest
from gpuclust.distances import Space
from gpuclust.kernels.launch import launch

_SPREAD_SUMS = 4096  # addresses among which a few sums' atomics are shared out


class CudaMedoids(CudaBase, Medoids):
    def removal_losses(self, nearest: TwoNearest) -> Array:
        n = len(nearest.labels)
        k = nearest.k
        copies = grid(_SPREAD_SUMS, k)
        losses = self.xp.zeros((copies, k), np.int64)
        columns = {"labels": nearest.labels, "near": nearest.near, "far": nearest.far}
        sums = {"k": k, "copies": copies, "losses": losses}
        launch("removal_losses", grid(n), THREADS, {}, **columns, n=n, **sums)
        return losses.sum(axis=0)

    def swap_savings(
        self,
        rows: Array,
        nearest: TwoNearest,
        candidates: Array,
        metric: Metric,
        rough: bool = False,
    ) -> Array:
        m = len(candidates)
        k = nearest.k
        copies = max(1, min(SPARE_BYTES // (8 * m * (k + 1)), grid(len(rows), TILE_ROWS), 64))
        savings = self.xp.zeros((copies, k + 1, m), np.int64)
        order = self.xp.argsort(nearest.labels).astype(np.int32)
        for part in self._parts(rows, candidates):
            picks = order[part]
            row_tiles = grid(len(picks), TILE_ROWS)
            slices = min(grid(8 * self._multiprocessors, row_tiles), grid(m, TILE_TARGETS))
            run_kernel(
                "swap_savings",
                row_tiles * slices,
                metric,
                rows=rows,
                picks=picks,
                n=len(picks),
                targets=candidates,
                m=m,
                slices=slices,
                degree=metric.root,
                **nearest._asdict(),
                copies=copies,
                savings=savings,
            )
        return savings.sum(axis=0).T

    def distance_cache(self, space: Space) -> None:
        return None
