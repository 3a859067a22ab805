"""PAM's cost, and the swaps that lower it, scored as in FasterPAM: all k for one candidate at once.

Swaps are ranked in integer costs, whose sums have no order. Only the true cost accepts them.
Whatever has an entry for each row or candidate stays on the backend.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.arrays import on_device
from gpuclust.cluster.medoids.primitives import INTEGER_BITS, Medoids, TwoNearest
from gpuclust.data import to_host
from gpuclust.data.totals import Total
from gpuclust.distances import Space
from gpuclust.scheduler import Block

_ROW_BYTES = 128  # the nearest of two solutions, and the temporaries that make them
_LEAST_GAIN = 1e-12  # of the cost; less is rounding
# Of a cluster's mean cost. A near miss takes reference distances, which are dear in wide rows.
_NEAR_MISS, _WIDE_NEAR_MISS = 0.02, 0.005
_WIDE = 96  # columns


class Solution(NamedTuple):
    """A set of medoids, with its cost and what scoring a swap needs.

    Costs are distances before the metric's divisor, which changes no decision.
    """

    medoids: np.ndarray  # row numbers, ascending
    cost: float
    nearest: TwoNearest
    losses: Array  # int64 (k,): what removing each medoid would cost


class ScoredSwaps(NamedTuple):
    """The best swap of each candidate, and the best of each medoid."""

    changes: Array  # float64 (m,): the least change in cost that each candidate offers
    best_changes: np.ndarray  # float64 (k,)
    best_rows: np.ndarray  # (k,)
    best_labels: np.ndarray  # (k,): the clusters that those rows are in


def as_index(numbers: Array, rows: Array) -> Array:
    """Return row numbers in a form that can index `rows`, which may be on the host."""
    return numbers if on_device(rows) else to_host(numbers)


class Swaps:
    """Scores and makes swaps of medoids on one table."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.xp = space.backend.xp
        self.blocks = space.blocks(_ROW_BYTES, resident=True)
        self.n_rows = self.blocks.n_rows
        self._cache = Medoids.on(space.backend).distance_cache(space)

    def evaluate(self, medoids: np.ndarray) -> Solution:
        """Return the solution of these medoids, by finding each row's two nearest."""
        space = self.space
        xp = self.xp
        k = len(medoids)
        medoids = np.sort(medoids)
        labels, least, limits = self._two_nearest(medoids)
        near = self._distances(least)
        cost = float(Total.of(xp, near))
        far = self._distances(limits)
        # A swap that leaves one row at more than the whole present cost cannot help.
        cap, bits = min(cost, float(far.max())), min(INTEGER_BITS, 61 - self.n_rows.bit_length())
        scale = 2.0 ** min(bits - math.frexp(cap)[1], 1000)
        near, far = (xp.rint(xp.minimum(lengths, cap) * scale) for lengths in (near, far))
        nearest = TwoNearest(labels, near, far, limits, scale, k)
        return Solution(medoids, cost, nearest, Medoids.on(space.backend).removal_losses(nearest))

    def score(self, solution: Solution, candidates: Array) -> ScoredSwaps:
        """Score the swap of each candidate row with each medoid, over all rows.

        Changes above a limit count as that limit, so a lower bound can settle most candidates
        without changing a bit of the result.
        """
        xp = self.xp
        k = len(solution.medoids)
        labels = solution.nearest.labels
        scale = solution.nearest.scale
        is_wide = self.space.rows.shape[1] >= _WIDE
        limit = (_WIDE_NEAR_MISS if is_wide else _NEAR_MISS) * solution.cost / k
        # Candidates of one cluster matter to the same rows, so they skip the rest together.
        order = xp.argsort(labels[candidates], kind="stable")
        changes = xp.full(len(candidates), limit)

        def promising(bounds: Array) -> Array:
            return order[_changes(solution, bounds).min(axis=1) / scale < limit]

        if (coarse := self._cached_savings(solution, candidates[order], rough=True)) is not None:
            order = promising(coarse)
        savings = self._cached_savings(solution, candidates[order], rough=False)
        if savings is None and len(order) and self.space.metric.screen.epsilon:
            order = promising(self._savings(solution, candidates[order], rough=True))
            savings = self._cached_savings(solution, candidates[order], rough=False)
        if not len(order):
            return ScoredSwaps(changes, np.full(k, limit), solution.medoids, np.arange(k))
        if savings is None:
            savings = self._savings(solution, candidates[order], rough=False)
        table = _changes(solution, savings)
        changes[order] = xp.minimum(table.min(axis=1) / scale, limit)
        best = candidates[order[table.argmin(axis=0)]]
        least, *where = to_host(xp.stack([table.min(axis=0), best, labels[best]]))
        return ScoredSwaps(changes, least / scale, *where)

    def improve(self, solution: Solution, scored: ScoredSwaps) -> Solution:
        """Make the best swap, with as many others as leave it no worse; or return `solution`."""
        least_gain = _LEAST_GAIN * solution.cost
        slots = _independent_swaps(solution, scored, least_gain)
        while len(slots):
            medoids = solution.medoids.copy()
            medoids[slots] = scored.best_rows[slots]
            trial = self.evaluate(medoids)
            wanted = least_gain if len(slots) == 1 else -scored.best_changes[slots[0]]
            if solution.cost - trial.cost > wanted:
                return trial
            slots = slots[: len(slots) // 2]
        return solution

    def _two_nearest(self, medoids: np.ndarray) -> tuple[Array, ...]:
        """Return each row's nearest medoid, and its rdists to that one and to the next."""
        space = self.space
        xp = self.xp
        k = len(medoids)
        if self._cache and (rdists := self._cache.rdists(medoids)) is not None:
            labels = rdists.argmin(axis=0)
            least = rdists.min(axis=0)
            rdists[labels, xp.arange(self.n_rows)] = np.inf
            return labels.astype(np.int32), least, rdists.min(axis=0)
        points = self.blocks.take(medoids)

        def rank(block: Block) -> tuple[Array, Array, Array]:
            rdists, found = space.backend.nearest(block.rows, points, space.metric, min(k, 2), None)
            limits = rdists[:, 1].copy() if k > 1 else xp.full(len(rdists), np.inf)
            return found[:, 0].astype(np.int32), rdists[:, 0].copy(), limits

        return tuple(map(xp.concatenate, zip(*self.blocks.map(rank), strict=True)))

    def _cached_savings(self, solution: Solution, candidates: Array, rough: bool) -> Array | None:
        if not self._cache or not len(candidates):
            return None
        return self._cache.savings(solution.nearest, candidates, rough)

    def _savings(self, solution: Solution, candidates: Array, rough: bool) -> Array:
        backend = self.space.backend
        metric = self.space.metric
        nearest = solution.nearest
        points = self.blocks.take(as_index(candidates, self.space.rows))
        return self.blocks.total(
            lambda b: Medoids.on(backend).swap_savings(
                b.rows, nearest.of(b.span), points, metric, rough
            )
        )

    def _distances(self, rdists: Array) -> Array:
        root = self.space.metric.root
        return rdists if root == 1 else self.xp.sqrt(rdists) if root == 2 else rdists ** (1 / root)


def _changes(solution: Solution, savings: Array) -> Array:
    """Return each swap's change in the integer cost (m, k)."""
    return solution.losses - savings[:, :-1] - savings[:, -1:]


def _independent_swaps(solution: Solution, scored: ScoredSwaps, least_gain: float) -> np.ndarray:
    """Return medoids with a gainful swap, the best first; no two swaps touch one cluster."""
    gainful = scored.best_changes < -least_gain
    gainful &= ~np.isin(scored.best_rows, solution.medoids)
    slots = np.flatnonzero(gainful)
    touched: set[int] = set()
    kept = []
    for slot in slots[np.argsort(scored.best_changes[slots], kind="stable")].tolist():
        clusters = {slot, int(scored.best_labels[slot])}
        if touched.isdisjoint(clusters):
            touched |= clusters
            kept.append(slot)
    return np.array(kept, np.int64)
