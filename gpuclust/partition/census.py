"""Clusters as the methods that split and merge them see them: sizes, centres and scatter."""

from typing import NamedTuple

import numpy as np

from gpuclust.base import CentreClusterer
from gpuclust.data import Rows, to_host
from gpuclust.data.fixed_point import FixedPoint
from gpuclust.data.totals import Total
from gpuclust.distances import Space, nearest_centres
from gpuclust.partition.lloyd import Lloyd
from gpuclust.partition.weighted import WeightedRows
from gpuclust.scheduler import Block, drive

_STRETCH = 2**20  # values that are copied at once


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


def as_one(lloyd: Lloyd) -> Census:
    return refine(lloyd, to_host(lloyd.data.take(np.zeros(1, np.int64))), 1)


def deviations(data: WeightedRows, census: Census, cluster: int) -> np.ndarray:
    """Return a cluster's standard deviation in each column."""
    members, centre = np.flatnonzero(census.labels == cluster), census.centres[cluster]
    n, scatter, put = len(members), census.scatters[cluster], data.space.backend.put
    forms = FixedPoint.fit(2 * np.sqrt(scatter), n), FixedPoint.fit(2 * scatter, n)
    sums = np.zeros((2, 2, len(centre)), np.int64)  # the limbs of the gaps, and of their squares
    for picks in np.array_split(members, min(n, -(-n * len(centre) // _STRETCH))):
        gaps = data.take(picks) - put(centre)
        for total, form, values in zip(sums, forms, (gaps, gaps * gaps), strict=True):
            total += [to_host(limb.sum(axis=0)) for limb in form.limbs(data.xp, values)]
    mean, mean_square = (form.value(*total) / n for form, total in zip(forms, sums, strict=True))
    return np.sqrt(np.maximum(mean_square - mean * mean, 0.0))


class CensusClusterer(CentreClusterer):
    """An estimator that judges clusters by their variances, and so measures as Euclid does."""

    metric, metric_params = "euclidean", None

    def _note_census(self, rows: Rows, census: Census, space: Space) -> None:
        self.labels_, self.cluster_centers_ = rows.alike(census.labels), census.centres
        self.n_clusters_, self.inertia_ = len(census.sizes), float(Total.of(np, census.keys))
        self.backend_ = space.backend.name
        self._note_columns(rows)
