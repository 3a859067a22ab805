"""Launches the kernels of `families.centres`."""

import numpy as np

from gpuclust.backends.cuda.base import (
    SPARE_BYTES,
    THREADS,
    TILE_ROWS,
    CudaBase,
    grid,
    run_kernel,
    run_tiles,
)
from gpuclust.backends.families.centres import Ranks, Shares
from gpuclust.backends.metric import Array, Metric
from gpuclust.kernels.launch import c_type, launch

_MOST_WEIGHTS = 2**24  # in the table that passes from one fuzzy kernel to the other
_STRETCH = 128  # rows that a thread adds up before its atomics


class CudaCentres(CudaBase):
    def swap_savings(
        self, rows: Array, ranks: Ranks, candidates: Array, metric: Metric, rough: bool = False
    ) -> Array:
        m, k = len(candidates), ranks.k
        copies = max(1, min(SPARE_BYTES // (8 * m * (k + 1)), grid(len(rows), TILE_ROWS), 64))
        savings = self.xp.zeros((copies, k + 1, m), np.int64)
        order = self.xp.argsort(ranks.labels)
        for part in self._parts(rows, candidates):
            picks = order[part]
            run_tiles(
                "swap_savings",
                rows[picks],
                candidates,
                metric,
                degree=metric.root,
                **ranks.of(picks)._asdict(),
                copies=copies,
                savings=savings,
            )
        return savings.sum(axis=0).T

    def memberships(self, rows: Array, centres: Array, metric: Metric, m: float) -> Array:
        return self.xp.ascontiguousarray(self._shares(rows, centres, metric, m, None).T)

    def fuzzy_sums(
        self, rows: Array, centres: Array, metric: Metric, m: float, shares: Shares
    ) -> Array:
        k, d = centres.shape
        sums, size = self.xp.zeros((k, 2, d + 1), np.int64), max(_MOST_WEIGHTS // k, THREADS)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            launch(
                "weighted_sums",
                grid(grid(len(part), _STRETCH) * k * (d + 1)),
                THREADS,
                {"ROW": c_type(rows.dtype)},
                rows=part,
                n=len(part),
                d=d,
                row_weights=self._shares(part, centres, metric, m, shares.boosts),
                k=k,
                stretch=_STRETCH,
                scales=shares.scales,
                radix=shares.radix,
                sums=sums,
            )
        return sums

    def _shares(
        self, rows: Array, centres: Array, metric: Metric, m: float, boosts: Array | None
    ) -> Array:
        n, k = len(rows), len(centres)
        out = self.xp.empty((k, n), np.float64)
        points = {"rows": rows, "n": n, "targets": centres, "k": k}
        run_kernel("memberships", grid(n), metric, **points, m=m, boosts=boosts, out=out)
        return out
