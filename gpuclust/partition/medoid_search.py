"""Which rows are tried as medoids: every one, or on large data the promising ones."""

import dataclasses
from typing import NamedTuple

import numpy as np

from gpuclust.data import to_host
from gpuclust.distances import Space
from gpuclust.distances.tables import total_distances
from gpuclust.partition.swaps import Solution, Swaps

_LEAST_BATCH = 256
_MOST_BATCH = 4096
_MOST_SWAPS = 2**20  # scored at once
_FINALISTS = 8  # of each cluster
_FIRST_WITNESSES = 24
_THINNING = 8
_DRAWN = 64
_SETTLED = 1e-5  # of the cost: a sampled search ends with the first round that gains less


class State(NamedTuple):
    solution: Solution
    history: list[float]
    promise: np.ndarray  # (n,): the change in cost that each row offered when it was last tried
    queue: np.ndarray  # the rows that have not been tried since the last swap
    batch: int = _LEAST_BATCH
    done: bool = False


def among(space: Space, rows: np.ndarray, targets: np.ndarray) -> Space:
    """Return the space from some of a space's rows to others."""
    return dataclasses.replace(space, rows=space.rows[rows], targets=space.rows[targets])


class Search:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space, self.swaps, self._rng = space, Swaps(space), rng

    def start(self, medoids: np.ndarray) -> State:
        solution, n = self.swaps.survey(medoids), self.swaps.n_rows
        queue, done = self._rng.permutation(n), solution.cost == 0
        return State(solution, [solution.cost], np.zeros(n), queue, done=done)

    def try_next(self, state: State) -> State:
        """Try a batch of the queue. It ends when every row has failed against one solution.

        A swap puts all rows back in the queue, the most promising first, so that the long run
        through those that offer nothing is seldom wasted.
        """
        size = min(state.batch, max(_MOST_SWAPS // len(state.solution.medoids), 32))
        batch, queue = state.queue[:size], state.queue[size:]
        offers = self.swaps.offers(state.solution, batch)
        state.promise[batch] = offers.changes
        solution = self.swaps.improve(state.solution, offers)
        if solution is state.solution:
            return state._replace(
                queue=queue, batch=min(2 * size, _MOST_BATCH), done=not len(queue)
            )
        # Medoids offer no change, but they are not worth trying first.
        state.promise[solution.medoids] = np.inf
        queue = self._rng.permutation(len(state.promise))
        queue = queue[np.argsort(state.promise[queue], kind="stable")]
        history = [*state.history, solution.cost]
        return State(solution, history, state.promise, queue, done=solution.cost == 0)

    def try_promising(self, state: State) -> State:
        """Try the most central rows of each cluster, and rows that are drawn by their cost."""
        solution, k = state.solution, len(state.solution.medoids)
        order = np.argsort(solution.labels.astype(np.min_scalar_type(k)), kind="stable")
        clusters = np.split(order, np.cumsum(np.bincount(solution.labels, minlength=k))[:-1])
        candidates = np.concatenate([*map(self._central, clusters), self._costly(solution)])
        for batch in np.array_split(candidates, -(-len(candidates) * k // _MOST_SWAPS)):
            if len(batch):
                solution = self.swaps.improve(solution, self.swaps.offers(solution, batch))
        done = solution.cost >= (1 - _SETTLED) * state.solution.cost or solution.cost == 0
        return state._replace(solution=solution, history=[*state.history, solution.cost], done=done)

    def _central(self, members: np.ndarray) -> np.ndarray:
        """Thin a cluster out by its rows' distances to more and more of them, drawn at random."""
        left, count = members, _FIRST_WITNESSES
        while len(left) > _FINALISTS:
            witnesses = self._rng.choice(members, min(count, len(members)), replace=False)
            totals = to_host(total_distances(among(self.space, left, witnesses)))
            kept = _FINALISTS if count >= len(members) else max(len(left) // _THINNING, _FINALISTS)
            near = np.flatnonzero(totals <= np.partition(totals, kept - 1)[kept - 1])
            left = left[near[np.argsort(totals[near], kind="stable")[:kept]]]
            count *= _THINNING // 2
        return left

    def _costly(self, solution: Solution) -> np.ndarray:
        running = np.cumsum(to_host(solution.ranks.near).astype(np.int64))
        marks = self._rng.integers(running[-1], size=max(_DRAWN, len(solution.medoids)))
        return np.searchsorted(running, marks, side="right")
