"""Scores solutions, and moves from them, over the territories of all blocks."""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.protocol import Changes, Moves
from gpuclust.distances import Space
from gpuclust.scheduler import check_memory
from gpuclust.supervised.moves import growth
from gpuclust.supervised.objective import Objective
from gpuclust.supervised.territory import Territory, lay_out, row_bytes

_ROUNDING = 1e-12  # of the rewards' total size; a smaller gain is no gain


class Solution(NamedTuple):
    chosen: np.ndarray  # int32, ascending: the representatives, among the judge's points
    table: np.ndarray  # int64: their clusters' statistics
    rewards: np.ndarray
    value: float
    size: float  # Σ |reward|

    @property
    def rounding(self) -> float:
        return _ROUNDING * self.size

    def beats(self, other: "Solution") -> bool:
        """Of two solutions that are level, the one with fewer clusters is better."""
        fewer = len(self.chosen) < len(other.chosen)
        return self.value > other.value + other.rounding or (fewer and self.value >= other.value)


def _merge(parts: list[Changes], n_slots: int) -> Changes:
    moves, slots, deltas = map(np.concatenate, zip(*parts, strict=True))
    places, lines = np.unique(moves.astype(np.int64) * n_slots + slots, return_inverse=True)
    totals = np.zeros((len(places), deltas.shape[1]), np.int64)
    np.add.at(totals, lines, deltas)
    changed = totals.any(axis=1)
    moves, slots = np.array(np.divmod(places[changed], n_slots), np.int32)
    return Changes(moves, slots, totals[changed])


class Judge:
    """Representatives are numbers of `points`, which are embedded rows in their own order."""

    def __init__(
        self, space: Space, points: Array, territories: list[Territory], objective: Objective
    ) -> None:
        self.space, self.points = space, points
        self.territories, self.objective = territories, objective
        self._surveyed: np.ndarray | None = None

    def survey(self, chosen: np.ndarray) -> Solution:
        """Assign every row, and return the solution's true value."""
        backend, metric = self.space.backend, self.space.metric
        tables = [
            backend.survey(land.layout, land.standing, self.points, chosen, metric)
            for land in self.territories
        ]
        self._surveyed, table = chosen, sum(tables[1:], tables[0])
        rewards = self.objective.rewards(table)
        penalty = self.objective.penalties(np.array([len(chosen)]))[0]
        value, size = math.fsum(rewards.tolist()) - float(penalty), float(abs(rewards).sum())
        return Solution(chosen, table, rewards, value, size)

    def stand_on(self, solution: Solution) -> None:
        """Rebuild the per-row state, unless it is this solution's already."""
        if self._surveyed is not solution.chosen:
            self.survey(solution.chosen)

    def score(self, solution: Solution, moves: Moves) -> tuple[np.ndarray, Changes]:
        """Return what each move would gain by itself, and the changes behind that."""
        self.stand_on(solution)
        backend, metric, chosen = self.space.backend, self.space.metric, solution.chosen
        (n_moves, n_edits), k = moves.slots.shape, len(chosen)
        parts = [
            backend.score_moves(land.layout, land.standing, self.points, chosen, moves, metric)
            for land in self.territories
        ]
        changes = parts[0] if len(parts) == 1 else _merge(parts, k + n_edits)
        table = np.concatenate([solution.table, np.zeros((n_edits, solution.table.shape[1]), int)])
        before = np.concatenate([solution.rewards, np.zeros(n_edits)])[changes.slots]
        after = self.objective.rewards(table.take(changes.slots, axis=0) + changes.deltas)
        gains = np.bincount(changes.moves, after - before, n_moves).astype(np.float64, copy=False)
        if self.objective.fitness.penalty:
            penalties = self.objective.penalties(np.append(k + growth(moves, k), k))
            gains -= penalties[:-1] - penalties[-1]
        return gains, changes


def appoint(space: Space, objective: Objective, sample: np.ndarray) -> tuple[Judge, Judge]:
    """Return judges of the sample and of all rows, which are one if the sample is all rows."""
    (n, d), itemsize = space.rows.shape, 8 if space.on_sphere else space.rows.dtype.itemsize
    kept = row_bytes(d, itemsize, objective.values.shape[1])
    alternative = "Fit on a sample of the rows, and predict the rest."
    check_memory(space.backend, n * kept, f"CLEVER's copy of {n:,} rows", alternative)
    blocks, part = space.blocks(2 * kept), objective.subset(sample)
    points = blocks.take(sample)
    of_sample = Judge(space, points, [lay_out(space, points, part)], part)
    if len(sample) == n:
        return of_sample, of_sample
    territories = blocks.map(lambda block: lay_out(space, block.rows, objective.subset(block.span)))
    return of_sample, Judge(space, points, territories, objective)
