"""Primitives of k-medoids."""

from typing import NamedTuple, Protocol

from gpuclust.backends.family import FamilyPrimitives
from gpuclust.backends.metric import Array, Metric
from gpuclust.distances import Space

INTEGER_BITS = 50  # the primitives round only numbers up to 2^INTEGER_BITS


class TwoNearest(NamedTuple):
    """Each row's costs to its two nearest of k medoids.

    A cost is an integer: rint(rdist^(1 ÷ root) · scale).
    """

    labels: Array  # int32 (n,): the nearest medoid
    near: Array  # float64 (n,): the cost of that one
    far: Array  # float64 (n,): from `near` up to the cost of the second nearest
    limits: Array  # float64 (n,): the reduced distance to the second nearest
    scale: float
    k: int

    def of(self, rows: slice | Array) -> "TwoNearest":
        columns = self.labels[rows], self.near[rows], self.far[rows], self.limits[rows]
        return TwoNearest(*columns, self.scale, self.k)


class DistanceCache(Protocol):
    """Distances from the rows that were tried last to all rows, in a bounded amount of memory.

    Candidates and medoids are row numbers. A method returns None where it would not pay.
    """

    def savings(self, nearest: TwoNearest, candidates: Array, rough: bool) -> Array | None:
        """Do as `swap_savings` over all rows. Rough sums come from a coarser screen than its."""

    def rdists(self, medoids: Array) -> Array | None:
        """Return the reduced distances from the medoids to all rows: float64 (k, n)."""


class Medoids(FamilyPrimitives, Protocol):
    def removal_losses(self, nearest: TwoNearest) -> Array:
        """Return the sum of far − near over each medoid's rows: int64 (k,)."""

    def swap_savings(
        self,
        rows: Array,
        nearest: TwoNearest,
        candidates: Array,
        metric: Metric,
        rough: bool = False,
    ) -> Array:
        """Return what each candidate for a medoid would save: int64 (m, k + 1).

        With c the cost from a row to the candidate, the last column sums max(near − c, 0) over
        all rows, and column j sums far − clip(c, near, far) over the rows of label j.
        With `rough`, the sums may be larger: the screen's lower bounds may stand for distances.
        """

    def distance_cache(self, space: Space) -> DistanceCache | None:
        """Return a cache for the space's rows, if reading a distance beats computing it again."""
