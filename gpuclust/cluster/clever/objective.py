"""A fitness bound to targets: integer statistics for the kernels, rewards from their sums."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.cluster.clever import sparse_counts
from gpuclust.cluster.clever.fitness import TARGET_COLUMNS, Fitness, built_in, purity_factors
from gpuclust.cluster.clever.primitives import Changes
from gpuclust.cluster.clever.sparse_counts import Table
from gpuclust.data import encode_classes, read_numbers
from gpuclust.data.fixed_point import FixedPoint
from gpuclust.data.parameters import check_choice
from gpuclust.data.ranges import Magnitudes
from gpuclust.runtime.jit import compiled, inlined
from gpuclust.runtime.simd import at

MAX_CLASSES = 4096  # a user's fitness gets a count for each class of each changed cluster
_MOST_TABULATED = 2**15  # rows; with more, the search sees a sample, whose sizes are fractions


@inlined
def _sum(table: np.ndarray, slots: np.ndarray, deltas: np.ndarray, line: int, column: int) -> int:
    """Return one entry of `table[slots] + deltas`, where slots beyond the table are empty."""
    slot, width = at(slots, line), deltas.shape[1]
    held = at(table, slot * width + column) if slot < len(table) else 0
    return held + at(deltas, line * width + column)


@compiled
def _purity_rewards(
    table: np.ndarray, slots: np.ndarray, deltas: np.ndarray, size_factors: np.ndarray
) -> np.ndarray:
    rewards = np.empty(len(slots))
    for line in range(len(slots)):
        size = majority = 0
        for column in range(deltas.shape[1]):
            count = _sum(table, slots, deltas, line, column)
            size += count
            majority = max(majority, count)
        rewards[line] = majority * at(size_factors, size)
    return rewards


@compiled
def _occupied_lines(
    table: np.ndarray, slots: np.ndarray, deltas: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return those sums of `table[slots]` and `deltas` that keep some row, and their places.

    The sums are stored by columns, since NumPy is slow along short contiguous lines.
    """
    n, width = deltas.shape
    columns, places = np.empty((width, n), np.int64), np.empty(n, np.int64)
    count = 0
    for line in range(n):
        size = 0
        for column in range(width):
            value = _sum(table, slots, deltas, line, column)
            columns[np.uint64(column), np.uint64(count)] = value
            size += value if column < n_bins else 0
        places[np.uint64(count)] = line
        count += size > 0
    return columns[:, :count].T, places[:count]


class Objective(NamedTuple):
    """A fitness, and what each row adds to its cluster's statistics."""

    fitness: Fitness
    classes: np.ndarray | None
    bins: np.ndarray  # int32 (n,): each row's class, or 0
    values: np.ndarray  # int64 (n, 2 · n_bands · n_values): each row's limbs
    form: FixedPoint | None
    sample_weight: float = 1.0  # makes a sample's statistics stand for all rows
    may_be_sparse: bool = False  # the fitness ignores zero counts, and which class a count is of
    is_sparse: bool = False  # tables are CSR arrays
    size_factors: np.ndarray | None = None  # for purity: a reward ÷ its majority, by cluster size

    @property
    def n_bins(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def subset(self, rows: np.ndarray | slice) -> "Objective":
        bins = self.bins[rows]
        factor = len(self.bins) / len(bins)
        factors = self.size_factors if factor == 1 else None
        values = self.values[rows]
        return self._replace(bins=bins, values=values, sample_weight=factor, size_factors=factors)

    def for_clusters(self, max_clusters: int) -> "Objective":
        """Return this objective with the kind of table that suits so many clusters."""
        pays = sparse_counts.pays(len(self.bins), self.n_bins, max_clusters)
        return self._replace(is_sparse=self.may_be_sparse and pays)

    def sizes(self, table: Table) -> np.ndarray:
        return table[:, : self.n_bins].sum(axis=1)

    def majorities(self, table: Table) -> np.ndarray:
        """Return each cluster's commonest bin; of tied ones, the first."""
        if self.is_sparse:
            return sparse_counts.commonest_classes(table)
        return table[:, : self.n_bins].argmax(axis=1)

    def rewards(self, table: Table) -> np.ndarray:
        """Return the reward for each line of integer statistics; an empty cluster has none."""
        table = sparse_counts.packed(table) if self.is_sparse else table
        return self._rewards_of_sums(table[:0], np.zeros(len(table), np.int32), table)

    def rewards_after(self, table: Table, changes: Changes) -> np.ndarray:
        """Return the reward of each change's cluster after it. Slots beyond the table are empty."""
        if self.is_sparse:
            return self.rewards(sparse_counts.lines_of(table, changes.slots) + changes.deltas)
        return self._rewards_of_sums(table, changes.slots, changes.deltas)

    def _rewards_of_sums(self, table: Table, slots: np.ndarray, deltas: Table) -> np.ndarray:
        table, deltas = np.ascontiguousarray(table), np.ascontiguousarray(deltas)
        if self.size_factors is not None:
            return _purity_rewards(table, slots, deltas, self.size_factors)
        lines, places = _occupied_lines(table, slots, deltas, self.n_bins)
        if len(places) == len(slots):
            return self._rewards(lines)
        rewards = np.zeros(len(slots))
        rewards[places] = self._rewards(lines)
        return rewards

    def _rewards(self, table: np.ndarray) -> np.ndarray:
        if not len(table):
            return np.zeros(0)
        if self.form:
            sums = self.form.values(table[:, 1:].reshape(len(table), -1, self.form.scales.shape[1]))
            table = np.column_stack([table[:, 0], sums])
        rewards = np.asarray(self.fitness.rewards(table * self.sample_weight), np.float64)
        if rewards.shape != (len(table),) or not np.isfinite(rewards).all():
            got = "NaN or infinity" if rewards.shape == (len(table),) else f"shape {rewards.shape}"
            raise ValueError(
                "fitness must return one finite reward for each line of its table; for a table "
                f"of shape {table.shape} it returned {got}."
            )
        return rewards

    def penalties(self, counts: np.ndarray) -> np.ndarray:
        penalty = self.fitness.penalty
        return np.zeros(len(counts)) if penalty is None else np.asarray(penalty(counts), np.float64)


def _read_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = encode_classes(y, n_rows)
    hint = "For a numeric target, use the fitness hotspot, coldspot or variance."
    if classes.dtype.kind == "f" and (classes != np.rint(classes)).any():
        raise ValueError(f"y is continuous, and this fitness needs classes. {hint}")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. {hint}")
    return classes, codes


def read_targets(y: Any, n_rows: int, name: str) -> np.ndarray:
    targets = read_numbers(y, n_rows, "y").reshape(n_rows, -1)
    wanted = TARGET_COLUMNS[name]
    if targets.shape[1] != wanted:
        raise ValueError(
            f"The {name} fitness needs {wanted} column{'s' * (wanted > 1)} in y; "
            f"got {targets.shape[1]}."
        )
    return targets if wanted > 1 else targets[:, 0]


def _magnitudes(values: np.ndarray) -> Magnitudes:
    """Leave out each column's smallest hundredth, since a further band slows every move down."""
    sizes = abs(values).T
    smallest = [
        np.quantile(each[each > 0], 0.01, method="lower") if each.any() else np.inf
        for each in sizes
    ]
    return Magnitudes(np.array(smallest), sizes.max(axis=1), np.finfo(np.float64).nmant + 1)


def read_objective(fitness: Any, y: Any, n_rows: int, **settings: Any) -> Objective:
    """Check y for a fitness: a name with its `settings`, a function of counts, or a Fitness."""
    if y is None:
        raise ValueError("CLEVER requires y to be passed, but the target y is None.")
    if callable(fitness):
        fitness = Fitness(fitness)
    is_own = isinstance(fitness, Fitness)
    if not (
        fitness.values
        if is_own
        else TARGET_COLUMNS[check_choice("fitness", fitness, TARGET_COLUMNS)]
    ):
        classes, codes = _read_classes(y, n_rows)
        is_tabulated = fitness == "purity" and n_rows <= _MOST_TABULATED
        factors = purity_factors(n_rows, settings["beta"]) if is_tabulated else None
        fitness = fitness if is_own else built_in(fitness, codes, **settings)
        no_values = np.empty((n_rows, 0), np.int64)
        return Objective(
            fitness, classes, codes, no_values, None, may_be_sparse=not is_own, size_factors=factors
        )
    targets = read_numbers(y, n_rows, "y") if is_own else read_targets(y, n_rows, fitness)
    fitness = fitness if is_own else built_in(fitness, targets, **settings)
    values = read_numbers(fitness.values(targets), n_rows, "The fitness's values").reshape(
        n_rows, -1
    )
    form = FixedPoint.fit(_magnitudes(values), n_rows)
    limbs = form.limbs(values).reshape(n_rows, -1)
    return Objective(fitness, None, np.zeros(n_rows, np.int32), limbs, form)
