"""CLEVER's searches, each a step from state to state."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuclust.cluster.clever import moves as move
from gpuclust.cluster.clever.primitives import GUIDED_DRAWS, BackendMoves, Guidance
from gpuclust.cluster.clever.scorers import MoveScorer, Solution

# Temperatures, in units of the reward that an average row brings.
_HOT, _COLD = 12.0, 0.08
_PENALTY_STEP = 1.08
_PATIENCE = 8  # fruitless batches that end a polish


class SearchState(NamedTuple):
    current: Solution
    best: Solution
    history: list[float]  # the best value after each step
    rng: np.random.Generator  # the search's own, here so that a checkpoint holds it
    taken: int = 0  # steps of this search
    penalty: float = 0.0  # what a cluster costs while annealing, in temperature's units
    failures: int = 0
    done: bool = False

    def moved_to(self, solution: Solution, most: int, **changes: Any) -> "SearchState":
        best = solution if len(solution.chosen) <= most and solution.beats(self.best) else self.best
        self.history.append(best.value)
        return self._replace(current=solution, best=best, taken=self.taken + 1, **changes)


@dataclass(frozen=True)
class Search:
    """CLEVER's search steps. Moves are drawn from `sample`, and `scorer` may see more rows."""

    sample: MoveScorer
    scorer: MoveScorer
    max_clusters: int
    batch: int
    rng: np.random.Generator

    def start(self, chosen: np.ndarray, history: list[float]) -> SearchState:
        solution = self.scorer.evaluate(chosen)
        return SearchState(solution, solution, [*history, solution.value], self.rng)

    def climb(
        self, state: SearchState, rates: tuple[int, int], neighborhood_size: int
    ) -> SearchState:
        """Go to the best of p random neighbours, if it is strictly better.

        After a step that finds none, the next one draws p′ more before the search gives up.
        """
        current = state.current
        n_points = len(self.scorer.points)
        shape = rates[state.failures], neighborhood_size
        moves = move.random_neighbours(current.chosen, n_points, self.max_clusters, shape, self.rng)
        gains = self.scorer.score(current, moves).gains
        if gains.max() > current.rounding:
            best = move.apply(current.chosen, moves, gains.argmax(axis=0, keepdims=True))
            return state.moved_to(self.scorer.evaluate(best), self.max_clusters, failures=0)
        return state._replace(failures=1, done=state.failures == 1 or not rates[1])

    def anneal(self, state: SearchState, steps: int) -> SearchState:
        """Take one step of simulated annealing: moves that gain, and by chance some that lose.

        The cap on clusters is soft here: a penalty for each cluster rises while there are too
        many, so a cluster can move by an insert and a later delete. Only solutions within the cap
        count as the best. The penalty stays above the mean Metropolis threshold, or chance alone
        would add tiny clusters that keep the large ones from growing.
        """
        current = state.current
        most = self.max_clusters
        k = len(current.chosen)
        n = len(self.sample.points)
        cold = _COLD * math.sqrt(max(n / 2500, 1))  # in a large sample, a row more is only noise
        temperature = cold * (_HOT / cold) ** ((1 - state.taken / steps) ** 1.3)
        penalty = max(state.penalty * _PENALTY_STEP ** ((k > most) - (k < most)), 1.2 * temperature)
        unit = current.size / n
        thresholds = temperature * unit * self.rng.standard_exponential(self.batch)
        tolerance = 6 * temperature * unit
        solution = self._advance(
            current, thresholds, penalty * unit, tolerance, math.ceil(1.1 * most) + 1
        )
        return state.moved_to(solution, most, penalty=penalty)

    def polish(self, state: SearchState) -> SearchState:
        """Take one greedy step: only moves that gain, and deletes that lose nothing."""
        current = state.current
        rounding = state.current.rounding
        solution = self._advance(current, -rounding, 2 * rounding, 0.0, self.max_clusters)
        failures = 0 if solution.beats(current) else state.failures + 1
        state = state.moved_to(current if failures else solution, self.max_clusters)
        return state._replace(failures=failures, done=failures == _PATIENCE)

    def _advance(
        self,
        current: Solution,
        thresholds: np.ndarray | float,
        penalty: float,
        tolerance: float,
        most: int,
    ) -> Solution:
        """Score a batch of moves, and make those that lose no more than their thresholds.

        Each added cluster costs `penalty`. Together, the moves may lose `tolerance` more than
        their separate scores say.
        """
        moves, gains, changes = self.scorer.score(current, self._guided_moves(current))
        k = len(current.chosen)
        picks = move.accepted(moves, gains + thresholds, penalty, changes[:2], k, most)
        # Moves were scored apart. Where together they fall far short, the better half is tried.
        halves = [picks[: len(picks) >> i] for i in range(len(picks).bit_length())]
        trials = (move.apply(current.chosen, moves, half) for half in halves)
        for half, solution in zip(halves, self.scorer.evaluate_each(trials, most), strict=True):
            least = min(math.fsum(gains[half].tolist()), 0.0) - tolerance - current.rounding
            if len(half) == 1 or solution.value - current.value >= least:
                return solution
        return current

    def _guided_moves(self, current: Solution) -> BackendMoves:
        majorities = self.scorer.objective.majorities(current.table)
        draws = self.rng.random((self.batch, GUIDED_DRAWS))
        guidance = Guidance(current.chosen, current.rewards, majorities, draws)
        return self.sample.rows.guide(self.sample.points, guidance)
