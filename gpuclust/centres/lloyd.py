"""Lloyd's iteration, as a step from state to state over row blocks."""

import math
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.centres.cluster_sums import ClusterSums
from gpuclust.centres.medians import ColumnOrders
from gpuclust.centres.stopping import StoppingRule, Update
from gpuclust.centres.weighted import Measure, WeightedRows
from gpuclust.data import to_host
from gpuclust.distances import Space, nearest_centres
from gpuclust.scheduler import Block

# With tol="auto", times √(columns): the share of the typical cost that a move must save. In few
# columns, a run of small gains is more often followed by large ones.
_LEAST_GAIN = 5e-6


class LloydState(NamedTuple):
    centres: Array  # float64 (k, d)
    sums: Array  # int64 (k, 2 · n_bands, d + 1): the limbs of the rows' current labels
    history: list[float]  # the centres' total shift in each iteration
    shifts: Array = None  # (k,): reduced distances from the centres that gave those labels
    settled: bool = False  # whether the labels are known to be those of these centres
    done: bool = False
    threshold: float = math.inf  # the stopping rule's

    @property
    def is_immutable(self) -> bool:
        """Steps make new arrays, so a checkpoint needs no copy of these."""
        return True

    @property
    def n_iter(self) -> int:
        return len(self.history)


def _labels(space: Space, centres: Array, block: Block) -> Array:
    held = block.state
    return held.assignment.labels if held else nearest_centres(space, block.rows, centres)


def _rdists(space: Space, centres: Array, block: Block) -> Array:
    return space.backend.paired(block.rows, centres, _labels(space, centres, block), space.metric)


class Lloyd:
    """Runs k-means on weighted rows. `tol` is a number, or None for "auto"."""

    def __init__(self, data: WeightedRows, tol: float | None, use_medians: bool = False) -> None:
        self.data = data
        self.space = data.space
        self.xp = data.xp
        self._orders = ColumnOrders(data) if use_medians else None
        self._rule = StoppingRule(data, tol, _LEAST_GAIN * math.sqrt(data.blocks.n_features))

    @cached_property
    def _sums(self) -> ClusterSums:
        return ClusterSums(self.data)

    def check_room(self, k: int) -> None:
        """Refuse k clusters that cannot fit, before time is spent on seeding them."""
        self._sums.check_room(k)

    def start(self, centres: Array) -> LloydState:
        return LloydState(centres, self._sums.start(len(centres)), [])

    def step(self, state: LloydState) -> LloydState:
        """Give each row to its nearest centre, then move each centre to the middle of its rows.

        The host waits for a card only once, in `_move`, unless a cluster is empty or the stopping
        rule measures the cost.
        """
        state, moved = self._pass(state)
        following, n_occupied = self._move(state, moved)
        if n_occupied < len(state.centres):
            state, more = self._reseed(state)
            following, _ = self._move(state, moved + more)
        return following

    def settle(self, state: LloydState) -> LloydState:
        """Label the rows by the last centres, as `rdists` and `labels` need."""
        return state if state.settled else self._reseed(self._pass(state)[0])[0]

    def occupied(self, state: LloydState) -> np.ndarray:
        return to_host(self._has_rows(state))

    def rdists(self, state: LloydState) -> Measure:
        """Return the measure of rdists from rows to their centres."""
        return partial(_rdists, self.space, self.space.embed(state.centres))

    def labels(self, state: LloydState) -> Array:
        centres = self.space.embed(state.centres)
        return self.data.blocks.collect(partial(_labels, self.space, centres))

    def _has_rows(self, state: LloydState) -> Array:
        return state.sums[:, :, -1].any(axis=1)

    def _reseed(self, state: LloydState) -> tuple[LloydState, Any]:
        """Give empty clusters the costliest rows, while any row costs anything."""
        moved = 0
        while len(empty := np.flatnonzero(~self.occupied(state))):
            if not len(seeds := self.data.costliest(self.rdists(state), len(empty))):
                break
            centres = state.centres.copy()
            seeded = empty[: len(seeds)]
            centres[seeded] = self.data.take(seeds)
            shifts = self.space.shifts(state.centres, centres)
            state, more = self._pass(state._replace(centres=centres, shifts=shifts))
            moved = moved + more
            if not self.occupied(state)[seeded].any():
                break  # those costs were rounding, or weigh nothing
        return state, moved

    def _pass(self, state: LloydState) -> tuple[LloydState, Any]:
        """Label the rows, and count those that moved."""
        sums, moved = self._sums.update(self.space.embed(state.centres), state.shifts, state.sums)
        return state._replace(sums=sums, shifts=None, settled=True), moved

    def _move(self, state: LloydState, moved: Any) -> tuple[LloydState, int]:
        """Return the state after the centres' move, and how many clusters have rows."""
        centres = self._middles(state)
        shifts = self.space.shifts(state.centres, centres)
        update = Update(
            centres, shifts, partial(self._masses, state), partial(self._variance, state)
        )
        verdict = self._rule.check(update, state.threshold, [moved, self._has_rows(state).sum()])
        n_moved, n_occupied = verdict.counts
        if n_moved == 0:
            return state._replace(history=[*state.history, 0.0], done=True), n_occupied
        history = [*state.history, verdict.shift]
        following = LloydState(centres, state.sums, history, shifts)
        return following._replace(done=verdict.converged, threshold=verdict.threshold), n_occupied

    def _middles(self, state: LloydState) -> Array:
        """A cluster without rows, or on a sphere without a direction, keeps its centre."""
        xp = self.xp
        centres = state.centres
        if self._orders:
            medians = self._orders.medians(self.labels(state), len(centres))
            return xp.where(self._has_rows(state)[:, None], medians, centres)
        means = self._sums.form.means(state.sums, centres)
        if not self.space.on_sphere:
            return means
        usable = (self._has_rows(state) & state.sums[:, :, :-1].any(axis=(1, 2)))[:, None]
        return xp.where(usable, self.space.embed(xp.where(usable, means, centres)), centres)

    def _masses(self, state: LloydState) -> Array:
        return self._sums.form.masses(state.sums)

    def _variance(self, state: LloydState) -> float:
        return self.data.variance_around(
            self._sums.form.means(state.sums.sum(axis=0, keepdims=True))[0]
        )
