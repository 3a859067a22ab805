"""Cuts clusters in two by 2-means, and keeps the cuts as a tree.

Split i parts cluster `clusters[i]` into itself and the new cluster i + 1.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.jit import frozen
from gpuclust.backends.protocol import Summing
from gpuclust.data import record, to_host
from gpuclust.data.fixed_point import FixedPoint
from gpuclust.data.totals import Total
from gpuclust.distances import Space, nearest_centres
from gpuclust.distances.queries import new_assignment
from gpuclust.partition.two_means import Plan, Sample, two_means
from gpuclust.partition.weighted import whole_numbers
from gpuclust.taxonomy import Taxonomy

_THINNING, _LEAST_SAMPLE, _MOST_SAMPLE = 8, 4096, 32768


@record
class Splits(NamedTuple):
    clusters: np.ndarray  # int64 (n_splits,)
    centres: np.ndarray  # float64 (n_splits, 2, d)
    inertias: np.ndarray  # float64 (n_splits,): of each cluster before it was split


class Part(NamedTuple):
    """A cluster, with a copy of its embedded rows, so that a cut reads no others."""

    members: Array  # row numbers
    rows: Array
    weights: Array | None  # at most 1
    keys: Array  # to the centre
    centre: np.ndarray
    mass: float
    scatter: float  # the weighted sum of the keys


class Settings(NamedTuple):
    by_distance: bool  # whether starts are those of k-means++
    n_init: int
    max_iter: int
    tol: float
    sample_size: int | None  # None leaves it to each cluster's size


class Cutter:
    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        self.space, self.xp = space, space.backend.xp
        self._settings, self._rng = settings, rng
        self._roots = np.sqrt(to_host(space.metric.weights))
        self._magnitudes = np.empty(0)

    def whole(self, weights: np.ndarray | None) -> Part:
        backend, rows = self.space.backend, self.space.embed(self.space.rows)
        tiny = float(np.finfo(rows.dtype).tiny)  # a GPU may see denormals as zero
        self._magnitudes = np.maximum(abs(backend.column_range(rows)).max(axis=0), tiny)
        weights = None if weights is None else backend.put(weights)
        part = Part(self.xp.arange(len(rows)), rows, weights, None, np.empty(0), 0.0, 0.0)
        return self._divide(part, to_host(backend.widen(rows[:1])), self._magnitudes)[0]

    def cut(self, part: Part) -> tuple[np.ndarray, list[Part]]:
        """Return two centres, and the rows nearest to each; or one part, if it has no two sides."""
        if part.scatter == 0:
            return part.centre, [part]
        settings, radius = self._settings, math.sqrt(float(part.keys.max()))
        rows, weights = self._sample(part)
        sample = Sample(
            frozen(rows), weights, part.centre, self._roots / radius, radius * self.space.on_sphere
        )
        variance = part.scatter / part.mass / len(part.centre) / radius / radius
        lots = self._rng.random((settings.n_init, 2))
        plan = Plan(lots, settings.by_distance, settings.max_iter, settings.tol * variance)
        centres = two_means(sample, plan)
        # Tighter bounds give a small cluster's sums more digits, beside a far one.
        with np.errstate(divide="ignore", over="ignore"):
            bounds = abs(part.centre) + 2 * max(radius, 1e-140) / self._roots
        return centres, self._divide(part, centres, np.minimum(self._magnitudes, bounds))

    def _sample(self, part: Part) -> tuple[np.ndarray, np.ndarray]:
        """Draw half by weight and half by cost, so that a small, far group is not missed."""
        xp, n, size = self.xp, len(part.members), self._settings.sample_size
        size = size or min(max(n // _THINNING, _LEAST_SAMPLE), _MOST_SAMPLE)
        if n <= size:
            return to_host(part.rows), np.ones(n) if part.weights is None else to_host(part.weights)
        masses = part.keys + part.scatter / part.mass
        chances = masses if part.weights is None else masses * part.weights
        running = xp.cumsum(whole_numbers(xp, chances, float(chances.max()), n))
        total = int(running[-1])
        marks = ((np.arange(size) + self._rng.random(size)) * (total / size)).astype(np.int64)
        picks = xp.searchsorted(
            running, self.space.backend.put(np.minimum(marks, total - 1)), side="right"
        )
        masses = to_host(masses.take(picks))
        return to_host(part.rows.take(picks, axis=0)), masses.min() / masses

    def _divide(self, part: Part, centres: np.ndarray, magnitudes: np.ndarray) -> list[Part]:
        """Give each row to the nearest centre, and find the middle of each side."""
        space, backend, n = self.space, self.space.backend, len(part.members)
        form, assignment = FixedPoint.fit(np.append(magnitudes, 1.0), n), new_assignment(space, n)
        summing, points = (
            Summing(part.weights, backend.put(form.scales), form.radix),
            space.embed(centres),
        )
        sums = to_host(
            backend.assign(part.rows, points, space.metric, assignment, None, summing).sums
        )
        masses = form.value(sums[:, 0], sums[:, 1])[:, -1]
        if not masses.all():
            return [part]
        means = form.means(sums)
        if space.on_sphere:  # where a side without a direction keeps its centre
            has_direction = (means * self._roots).any(axis=1, keepdims=True)
            means = to_host(space.embed(np.where(has_direction, means, centres)))
        return self._parts(part, assignment.labels, means, masses)

    def _parts(
        self, part: Part, labels: Array, means: np.ndarray, masses: np.ndarray
    ) -> list[Part]:
        space, xp = self.space, self.xp
        keys = space.backend.paired(part.rows, space.embed(means), labels, space.metric)
        columns, parts = (part.members, part.rows, part.weights, keys), []
        for label, (mean, mass) in enumerate(zip(means, masses.tolist(), strict=True)):
            members, rows, weights, own = columns
            if len(means) > 1:
                picks = xp.flatnonzero(labels == label)
                members, rows, weights, own = (
                    None if column is None else column.take(picks, axis=0) for column in columns
                )
            scatter = float(Total.of(xp, own if weights is None else own * weights))
            parts.append(Part(members, rows, weights, own, mean, mass, scatter))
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
