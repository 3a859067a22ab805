"""The primitives that a backend provides, and the arrays they exchange.

Rows and targets are C-contiguous float32 or float64 matrices on the backend. Every result
is the one that reference distances give, with ties going to the lowest index.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpuclust.backends.metric import Array, Metric
from gpuclust.backends.primitives.forests import Forests
from gpuclust.backends.primitives.forests import Tree as Tree
from gpuclust.backends.primitives.likelihoods import Likelihoods
from gpuclust.backends.primitives.radius import Radius
from gpuclust.backends.primitives.seeding import Seeding
from gpuclust.runtime.simd import TILE

NONE = -1
MAX_BLOCKERS = 8 * TILE  # points that `empty_regions` remembers for each row, to dismiss others


class BackendError(RuntimeError):
    """The backend that was asked for cannot run."""


class Assignment(NamedTuple):
    """Per-row state that `assign` updates in place."""

    labels: Array  # int32 (n,), NONE before the first pass
    margins: Array  # float64 (n,): room for the backend's bounds on how safe each label is
    kept: Any = None  # a dict, if the backend may keep more between passes over these rows
    # A dict for all blocks of one pass. Its "n_rows" share the free memory, less "reserve" bytes.
    shared: Any = None


class Summing(NamedTuple):
    """How to turn weight · [row, 1] into integer limbs, in the format of data/fixed_point.py.

    A term weight · x of column j is in the first band b whose floor it reaches. With v the term
    times scales[b, j], its limbs are rint(v) and rint((v − rint(v)) · radix).
    """

    weights: Array  # float64 (n,), or None
    scales: Array  # float64 (n_bands, d + 1), powers of two
    floors: Array  # float64 (n_bands, d + 1); the last band's are 0
    radix: float


class Tally(NamedTuple):
    moved: Any  # how many rows changed label: an int, or an array of no dimensions
    sums: Array | None  # int64 (k, 2 · n_bands, d + 1): what those rows changed in the limbs


class ExcludeOwnGroup(NamedTuple):
    """Restricts a search to targets outside each row's own group. Groups are not negative."""

    rows: Array  # int32 (n,)
    targets: Array  # int32 (m,)
    nodes: Array = None  # in a tree, int32 (2L,): the one group under each node, or NONE
    limits: Array = None  # in a tree, float64 (n,): targets at a larger rdist are not wanted


class RegionTest(NamedTuple):
    """When a point at rdists a and b from two points at rdist c lies in the region between them.

    With `exponent` 0, if max(a, b) < c · shrink. Otherwise, with s(x) = (x · unit)^exponent, if
    s(a) + s(b) < s(c) · shrink. `casts_shadows` says that a point which passes this test on
    plain rdists at a box's worst corner, with room to spare, passes the rule all over the box.
    """

    exponent: float
    unit: float
    shrink: float
    casts_shadows: bool


def scattering_stride(n_runs: int) -> int:
    """Return a step that visits every run of targets once, far from the one before.

    In their own order, sorted targets would each beat all the earlier ones.
    """
    stride = int(0.618 * n_runs) + 1
    while math.gcd(stride, n_runs) > 1:
        stride += 1
    return stride


class Backend(Likelihoods, Forests, Seeding, Radius, Protocol):
    name: str
    xp: Any  # the array module: for elementwise work, indexing and order-free reductions

    def put(self, array: Any) -> Array:
        """Return a C-contiguous array on this backend, without a copy where it is one."""

    def receiver(self, shape: tuple[int, int], dtype: np.dtype) -> Callable[[np.ndarray], Array]:
        """Return a `put` for one host array, which another thread may call while work goes on."""

    def free_bytes(self) -> int:
        """Return how much memory new arrays may take."""

    def block_rows(self, row_bytes: int) -> int:
        """Return how many rows a block should hold, when work on a row takes `row_bytes`."""

    def widen(self, rows: Array) -> Array:
        """Return a float64 copy, denormal values included."""

    def column_range(self, rows: Array) -> np.ndarray:
        """Return (3, d): each column's least and greatest value, and its least size above zero.

        The first two are NaN where a column has one. The last is infinite where there is none.
        """

    def pairwise(self, rows: Array, targets: Array, metric: Metric, out: Array) -> None:
        """Write all rdists to `out` (n, m)."""

    def paired(self, rows: Array, targets: Array, picks: Array, metric: Metric) -> Array:
        """Return the rdist from each row i to target `picks[i]` (int32)."""

    def nearest(
        self,
        rows: Array,
        targets: Array,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: ExcludeOwnGroup | None = None,
    ) -> tuple[Array, Array]:
        """Return the rdists and indices (n, count) of each row's nearest targets, in order.

        Row i leaves out target `first_self` + i. Where targets run out, rdists are infinite.
        """

    def nearest_in_tree(
        self,
        rows: Array,
        tree: Tree,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: ExcludeOwnGroup | None = None,
    ) -> tuple[Array, Array]:
        """Do as `nearest` among a tree's points, which are numbered by their positions."""

    def empty_regions(
        self,
        tree: Tree,
        metric: Metric,
        rule: RegionTest,
        near: tuple[Array, Array],
        start: int,
        stop: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the pairs of positions i < j, for i in a range, whose region holds no point.

        `near` holds the rdists and positions of each point's nearest others, fewer than
        MAX_BLOCKERS, as `nearest` gives them. Pairs (int32) and their rdists come on the host, in
        no particular order.
        """

    def label(self, rows: Array, centres: Array, metric: Metric) -> Array:
        """Return each row's nearest centre (int32)."""

    def assign(
        self,
        rows: Array,
        centres: Array,
        metric: Metric,
        assignment: Assignment,
        shifts: Array | None = None,
        summing: Summing | None = None,
    ) -> Tally:
        """Label each row with its nearest centre.

        `shifts` (k,) are the rdists from the centres of the last call to these. With them, rows
        whose label cannot have changed may be skipped. They need a metric with a `triangle`.
        """

    def move_rows(
        self, rows: Array, previous: Array, labels: Array, summing: Summing, sums: Array
    ) -> None:
        """Move the limbs of the rows whose label differs from its `previous` one, within `sums`.

        A previous label may be NONE, and `previous` may be overwritten. Unlike `assign`, this
        allocates no table, which suits large ones.
        """

    def group_distances(
        self, rows: Array, own: Array, targets: Array, ends: Array, metric: Metric
    ) -> Array:
        """Return each row's total distance to group `own[i]` and least mean to another (2, n).

        Group g is `targets[ends[g − 1]:ends[g]]`, and is summed in that order.
        """
