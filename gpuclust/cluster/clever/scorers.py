"""Scores solutions, and moves from them, on a sample or on all rows."""

import math
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.cluster.clever.blocked_rows import BlockedRows
from gpuclust.cluster.clever.moves import growth
from gpuclust.cluster.clever.objective import Objective
from gpuclust.cluster.clever.primitives import BackendMoves, Changes, Clever, Moves
from gpuclust.cluster.clever.resident_rows import ResidentRows, row_bytes
from gpuclust.cluster.clever.sparse_counts import Table
from gpuclust.distances import Space
from gpuclust.runtime.jit import compiled
from gpuclust.scheduler import check_memory

_ROUNDING = 1e-12  # of the rewards' total size; a smaller gain is no gain


class Solution(NamedTuple):
    chosen: np.ndarray  # int32, ascending: positions among the scorer's points
    table: Table  # int64: their clusters' statistics
    rewards: np.ndarray
    value: float
    size: float  # Σ |reward|

    @property
    def rounding(self) -> float:
        return _ROUNDING * self.size

    def beats(self, other: "Solution") -> bool:
        """Return whether this one has a higher value, or as high a value with fewer clusters."""
        fewer = len(self.chosen) < len(other.chosen)
        return self.value > other.value + other.rounding or (fewer and self.value >= other.value)


class Scores(NamedTuple):
    moves: Moves  # on the host
    gains: np.ndarray
    changes: Changes


@compiled
def _sum_gains(
    moves: np.ndarray, slots: np.ndarray, before: np.ndarray, after: np.ndarray, n_moves: int
) -> np.ndarray:
    """Add up each move's changes of reward; a slot beyond those of `before` had none."""
    gains = np.zeros(n_moves)
    for change, slot in enumerate(slots):
        gains[moves[change]] += after[change] - (before[slot] if slot < len(before) else 0.0)
    return gains


class MoveScorer[Rows: (ResidentRows, BlockedRows)]:
    """Evaluates solutions, and scores moves from them, on one set of rows.

    A representative is a position in `points`, the embedded candidate rows.
    """

    def __init__(self, backend: Backend, points: Array, rows: Rows, objective: Objective) -> None:
        self._primitives = Clever.on(backend)
        self.points = points
        self.objective = objective
        self.rows: Rows = rows

    def evaluate(self, chosen: np.ndarray) -> Solution:
        """Assign every row, and return the solution's true value."""
        return self._solution(chosen, self.rows.cluster_stats(self.points, [chosen]))

    def evaluate_each(self, solutions: Iterable[np.ndarray], most: int) -> Iterator[Solution]:
        """Evaluate similar solutions of up to `most` clusters, for a caller that may stop early."""
        objective = self.objective
        width = objective.n_bins + objective.values.shape[1]
        n_cells = len(objective.bins) if objective.is_sparse else most * width
        for batch in batched(solutions, self._primitives.solutions_at_once(8 * n_cells)):
            tables = self.rows.cluster_stats(self.points, batch)
            for chosen in batch[:-1]:
                yield self._solution(chosen, tables[: len(chosen)])
                tables = tables[len(chosen) :]
            yield self._solution(batch[-1], tables)

    def _solution(self, chosen: np.ndarray, table: Table) -> Solution:
        rewards = self.objective.rewards(table)
        value = math.fsum(rewards.tolist())
        if self.objective.fitness.penalty:
            value -= float(self.objective.penalties(np.array([len(chosen)]))[0])
        size = float(abs(rewards).sum())
        return Solution(chosen, table, rewards, value, size)

    def score(self, solution: Solution, moves: Moves | BackendMoves) -> Scores:
        """Return what each move would gain by itself."""
        k = len(solution.chosen)
        moves, changes = self.rows.score(self.points, solution.chosen, moves)
        after = self.objective.rewards_after(solution.table, changes)
        gains = _sum_gains(changes.moves, changes.slots, solution.rewards, after, len(moves.slots))
        if self.objective.fitness.penalty:
            penalties = self.objective.penalties(np.append(k + growth(moves, k), k))
            gains -= penalties[:-1] - penalties[-1]
        return Scores(moves, gains, changes)


def make_scorers(
    space: Space, objective: Objective, sample: np.ndarray, max_clusters: int
) -> tuple[MoveScorer, MoveScorer]:
    """Return the scorers of the sample and of all rows, which are one if the sample is all rows."""
    n, d = space.rows.shape
    itemsize = 8 if space.on_sphere else space.rows.dtype.itemsize
    kept = row_bytes(d, itemsize, objective.values.shape[1])
    what = f"CLEVER's search on {len(sample):,} rows"
    check_memory(space.backend, 2 * len(sample) * kept, what, "A lower effort searches fewer.")
    points = space.embed(space.rows[sample])
    part = objective.subset(sample).for_clusters(max_clusters)
    objective = objective.for_clusters(max_clusters)
    resident = ResidentRows(space, points, part.bins, part.values, part.n_bins, part.is_sparse)
    of_sample = MoveScorer(space.backend, points, resident, part)
    if len(sample) == n:
        return of_sample, of_sample
    return of_sample, MoveScorer(
        space.backend, points, BlockedRows(space, objective, 2 * kept), objective
    )
