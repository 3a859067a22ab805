"""Cuts clusters in two by 2-means, and keeps the cuts as a tree.

Split i parts cluster `clusters[i]` into itself and the new cluster i + 1.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.data import record, to_host
from gpuclust.data.totals import Total
from gpuclust.distances import Space, nearest_centres
from gpuclust.partition import lloyd as k_means
from gpuclust.partition.weighted import WeightedRows
from gpuclust.scheduler import drive
from gpuclust.taxonomy import Taxonomy


@record
class Splits(NamedTuple):
    clusters: np.ndarray  # int64 (n_splits,)
    centres: np.ndarray  # float64 (n_splits, 2, d)
    inertias: np.ndarray  # float64 (n_splits,): of each cluster before it was split


class Part(NamedTuple):
    """A cluster, with a copy of its rows, so that a split reads no others."""

    members: Array  # row numbers
    rows: Array
    weights: np.ndarray | None
    centre: np.ndarray
    scatter: float  # the weighted sum of keys to the centre

    @property
    def mass(self) -> float:
        return len(self.members) if self.weights is None else float(self.weights.sum())


class Cutter(NamedTuple):
    space: Space
    seed: Callable[[WeightedRows, int], Array]
    n_init: int
    max_iter: int
    tol: float

    def whole(self, weights: np.ndarray | None) -> Part:
        rows = self.space.backend.put(self.space.rows)
        members = self.space.backend.xp.arange(len(rows))
        return self._cut(Part(members, rows, weights, np.empty(0), 0.0), 1, 1)[0]

    def halves(self, part: Part) -> list[Part]:
        """Return the best two halves found; or one, if no cut leaves weight on both sides."""
        n_rows = len(part.members) if part.weights is None else np.count_nonzero(part.weights)
        if part.scatter == 0 or n_rows < 2:
            return [part]
        cuts = (self._cut(part, 2, self.max_iter) for _ in range(self.n_init))
        return min(cuts, key=lambda parts: (-len(parts), sum(each.scatter for each in parts)))

    def _cut(self, part: Part, k: int, max_iter: int) -> list[Part]:
        space, xp = dataclasses.replace(self.space, rows=part.rows), self.space.backend.xp
        data = WeightedRows(space, part.weights)
        magnitudes = abs(space.backend.column_range(part.rows)).max(axis=0)
        magnitudes = np.maximum(magnitudes, np.finfo(part.rows.dtype).tiny, dtype=np.float64)
        # The variance is known, which saves the pass that Lloyd would make for its tolerance.
        lloyd = k_means.Lloyd(data, magnitudes, 0.0, use_medians=False)
        least_shift = self.tol * part.scatter / (part.mass * part.rows.shape[1])

        def step(state: k_means.State) -> k_means.State:
            state = lloyd.step(state)
            return state._replace(done=state.history[-1] <= least_shift)

        state = lloyd.settle(drive(step, lloyd.start(self.seed(data, k)), max_iter, "", False))
        if not lloyd.occupied(state).all():
            return [part]
        labels, keys = lloyd.labels(state), data.blocks.collect(lloyd.keys(state))
        if part.weights is not None:
            keys *= space.backend.put(part.weights)
        parts = []
        for label, centre in enumerate(to_host(state.centres)):
            picks = xp.flatnonzero(labels == label)
            rows = part.rows.take(picks, axis=0) if k > 1 else part.rows
            weights = None if part.weights is None else part.weights[to_host(picks)]
            scatter = float(Total.of(xp, keys.take(picks)))
            parts.append(Part(part.members.take(picks), rows, weights, centre, scatter))
        return parts


def descend(space: Space, splits: Splits, centres: Array, rows: Array) -> Array:
    """Label embedded rows by the nearer side of each split; `centres` are the splits', embedded."""
    xp = space.backend.xp
    members, labels = [xp.arange(len(rows))], xp.zeros(len(rows), np.int32)
    for i, cluster in enumerate(splits.clusters.tolist()):
        picks = leaving = members[cluster]
        if len(picks):
            sides = nearest_centres(space, rows.take(picks, axis=0), centres[2 * i : 2 * i + 2])
            members[cluster], leaving = picks[sides == 0], picks[sides == 1]
            labels[leaving] = i + 1
        members.append(leaving)
    return labels


def build_taxonomy(splits: Splits, labels: np.ndarray) -> Taxonomy:
    """Join each cluster's rows at height 0, and then undo the splits from the last to the first."""
    n, order, sizes = len(labels), np.argsort(labels, kind="stable"), np.bincount(labels)
    ends, nodes = np.cumsum(sizes), order.copy()  # the node that holds a cluster's rows so far
    joining = np.delete(np.arange(n), ends - sizes)
    nodes[joining] = n + np.arange(len(joining))
    tops, merges = nodes[ends - 1], np.empty((len(splits.clusters), 2), np.int64)
    for step, i in enumerate(reversed(range(len(merges)))):
        merges[step] = tops[splits.clusters[i]], tops[i + 1]
        tops[splits.clusters[i]] = n + len(joining) + step
    children = np.vstack([np.column_stack([nodes[joining - 1], order[joining]]), merges])
    return Taxonomy(children, np.append(np.zeros(len(joining)), splits.inertias[::-1]))
