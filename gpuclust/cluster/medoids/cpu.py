"""The primitives of k-medoids on the CPU."""

import numpy as np

from gpuclust.backends.cpu.tiles import prepare_targets
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import TILE
from gpuclust.cluster.medoids import cpu_swaps as swaps
from gpuclust.cluster.medoids.cpu_cache import CpuDistanceCache
from gpuclust.cluster.medoids.primitives import DistanceCache, Medoids, TwoNearest
from gpuclust.distances import Space
from gpuclust.runtime.jit import frozen


class CpuMedoids(Medoids):
    def removal_losses(self, nearest: TwoNearest) -> np.ndarray:
        losses = np.zeros(nearest.k, np.int64)
        np.add.at(losses, nearest.labels, (nearest.far - nearest.near).astype(np.int64))
        return losses

    def swap_savings(
        self,
        rows: np.ndarray,
        nearest: TwoNearest,
        candidates: np.ndarray,
        metric: Metric,
        rough: bool = False,
    ) -> np.ndarray:
        m, d = candidates.shape
        rows = frozen(rows)
        tiles = swaps.load_candidates(frozen(candidates), metric.screen)

        def add(savings: np.ndarray, start: int, stop: int) -> None:
            targets = prepare_targets(rows[start:stop], metric.screen)
            own = nearest.of(slice(start, stop))
            points = tiles._replace(spare=np.empty(TILE))
            swaps.add_savings(swaps.Job(targets, own, points, metric, rough, savings))

        return swaps.sum_savings(add, nearest, m, (m + TILE) * (d + 8))

    def distance_cache(self, space: Space) -> DistanceCache | None:
        return CpuDistanceCache(space) if CpuDistanceCache.suits(space) else None
