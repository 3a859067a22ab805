"""Clusters as the methods that split and merge them see them: sizes, centres and scatter."""

from typing import NamedTuple

import numpy as np

from gpuclust.base import CentreClusterer
from gpuclust.data import Rows, to_host
from gpuclust.data.totals import Total
from gpuclust.distances import Space, nearest_centres
from gpuclust.partition.lloyd import Lloyd
from gpuclust.partition.weighted import WeightedRows
from gpuclust.scheduler import Block, drive


class Census(NamedTuple):
    """On the host, where sums run in row order whatever the backend. No cluster is empty."""

    centres: np.ndarray  # (k, d)
    sizes: np.ndarray  # (k,)
    scatters: np.ndarray  # (k,): the sum of each cluster's keys
    labels: np.ndarray  # int32 (n,): each row's nearest centre
    keys: np.ndarray  # (n,)


def take_census(data: WeightedRows, centres: np.ndarray) -> Census:
    space, points = data.space, data.space.embed(centres)

    def measure(block: Block) -> tuple[np.ndarray, np.ndarray]:
        labels = nearest_centres(space, block.rows, points)
        keys = space.backend.paired(block.rows, points, labels, space.metric)
        return to_host(labels), to_host(keys)

    labels, keys = map(np.concatenate, zip(*data.blocks.map(measure), strict=True))
    sizes = np.bincount(labels, minlength=len(centres))
    if not sizes.all():
        labels = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[labels]
    return Census(centres[sizes > 0], sizes[sizes > 0], np.bincount(labels, keys), labels, keys)


def refine(lloyd: Lloyd, centres: np.ndarray, max_iter: int) -> Census:
    """Run k-means from these centres."""
    state = drive(lloyd.step, lloyd.start(lloyd.space.backend.put(centres)), max_iter, "", False)
    return take_census(lloyd.data, to_host(state.centres))


class CensusClusterer(CentreClusterer):
    """An estimator that judges clusters by their variances, and so measures as Euclid does."""

    metric, metric_params = "euclidean", None

    def _note_census(self, rows: Rows, census: Census, space: Space) -> None:
        self.labels_, self.cluster_centers_ = rows.alike(census.labels), census.centres
        self.n_clusters_, self.inertia_ = len(census.sizes), float(Total.of(np, census.keys))
        self.backend_ = space.backend.name
        self._note_columns(rows)
