"""Lloyd's iteration, as a step from state to state over row blocks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.metric import BOUND_SLACK, KEY_FLOOR
from gpuclust.backends.protocol import Assignment, Summing, Tally
from gpuclust.data import to_host
from gpuclust.data.fixed_point import FixedPoint
from gpuclust.data.totals import Total
from gpuclust.distances import Space, nearest_centres
from gpuclust.distances.queries import new_assignment
from gpuclust.partition.medians import ColumnOrders
from gpuclust.partition.weighted import Measure, WeightedRows
from gpuclust.scheduler import Block


class State(NamedTuple):
    centres: Array  # float64 (k, d)
    sums: Array  # int64 (k, 2, d + 1): the limbs of the rows' current labels
    history: list[float]  # the centres' total shift in each iteration
    drift: np.ndarray | None = None  # what the centres' move since then took from the margins
    settled: bool = False  # whether the labels are known to be those of these centres
    done: bool = False

    @property
    def n_iter(self) -> int:
        return len(self.history)


class _Held(NamedTuple):
    """A block's state: its labels, and the limbs that they give."""

    assignment: Assignment
    sums: Array


def _assign(space: Space, form: FixedPoint, centres: Array, drift: Array, block: Block) -> Tally:
    """Return the block's whole sums, of which only the moved rows' share is computed."""
    held, block.state = block.state, None  # a pass that fails leaves no half-updated labels
    assignment = held.assignment if held else new_assignment(space, len(block))._replace(kept={})
    summing = Summing(block.beside.get("weights"), form.scales, form.radix)
    moved, sums = space.backend.assign(
        block.rows, centres, space.metric, assignment, drift if held else None, summing
    )
    block.state = _Held(assignment, held.sums + sums if held else sums)
    return Tally(moved, block.state.sums)


def _labels(space: Space, centres: Array, block: Block) -> Array:
    held = block.state
    return held.assignment.labels if held else nearest_centres(space, block.rows, centres)


def _keys(space: Space, centres: Array, block: Block) -> Array:
    return space.backend.paired(block.rows, centres, _labels(space, centres, block), space.metric)


class Lloyd:
    def __init__(
        self, data: WeightedRows, magnitudes: np.ndarray, tol: float, use_medians: bool
    ) -> None:
        self.data, self.space, self.xp = data, data.space, data.space.backend.xp
        if self.space.on_sphere:
            largest = data.blocks.map(lambda block: to_host(abs(block.rows).max(axis=0)))
            magnitudes = np.max(largest, axis=0)
        form = FixedPoint.fit(np.append(magnitudes, 1.0), data.blocks.n_rows)
        self._form = form._replace(scales=self.space.backend.put(form.scales))
        self._orders = ColumnOrders(data) if use_medians else None
        self._tol, self._least_shift = tol, None if tol else 0.0

    def start(self, centres: Array) -> State:
        self.data.blocks.forget()
        sums = self.xp.zeros((len(centres), 2, centres.shape[1] + 1), np.int64)
        return State(centres, sums, [])

    def step(self, state: State) -> State:
        """Give each row to its nearest centre, then move each centre to the middle of its rows."""
        state, moved, occupied = self._assign(state)
        if moved == 0:
            return state._replace(history=[*state.history, 0.0], done=True)
        centres = self._middles(state, occupied)
        shifts = self._shifts(state.centres, centres)
        shift = float(Total.of(np, shifts))
        done = shift <= self._tolerance(state.sums)
        return State(centres, state.sums, [*state.history, shift], self._drift(shifts), False, done)

    def settle(self, state: State) -> State:
        """Label the rows by the last centres, as `keys` and `labels` need."""
        return state if state.settled else self._assign(state)[0]

    def occupied(self, state: State) -> np.ndarray:
        return to_host(state.sums[:, :, -1].any(axis=1))

    def keys(self, state: State) -> Measure:
        """Return the measure of keys from rows to their centres."""
        return partial(_keys, self.space, self.space.embed(state.centres))

    def labels(self, state: State) -> Array:
        centres = self.space.embed(state.centres)
        return self.data.blocks.collect(partial(_labels, self.space, centres))

    def _assign(self, state: State) -> tuple[State, int, np.ndarray]:
        """Label the rows. Empty clusters get the costliest rows, while any row costs anything."""
        state, moved = self._pass(state)
        while len(empty := np.flatnonzero(~(occupied := self.occupied(state)))):
            if not len(seeds := self.data.costliest(self.keys(state), len(empty))):
                break
            centres, seeded = state.centres.copy(), empty[: len(seeds)]
            centres[seeded] = self.data.take(seeds)
            state, more = self._pass(state._replace(centres=centres))
            moved, occupied = moved + more, self.occupied(state)
            if not occupied[seeded].any():  # those costs were rounding, or weigh nothing
                break
        return state, moved, occupied

    def _pass(self, state: State) -> tuple[State, int]:
        space = self.space
        drift = None if state.drift is None else space.backend.put(state.drift)
        assign = partial(_assign, space, self._form, space.embed(state.centres), drift)
        moved, sums = self.data.blocks.total(assign)
        return state._replace(sums=sums, drift=None, settled=True), moved

    def _middles(self, state: State, usable: np.ndarray) -> Array:
        """A cluster without rows, or on a sphere without a direction, keeps its centre."""
        if self.space.on_sphere:
            usable = usable & to_host(state.sums[:, :, :-1].any(axis=(1, 2)))
        if usable.all() and not self._orders:
            return self.space.embed(self._form.means(state.sums))
        centres, picks = state.centres.copy(), self.space.backend.put(np.flatnonzero(usable))
        if self._orders:
            centres[picks] = self._orders.medians(self.labels(state), len(centres))[picks]
        elif len(picks):
            centres[picks] = self.space.embed(self._form.means(state.sums[picks]))
        return centres

    def _shifts(self, old: Array, new: Array) -> np.ndarray:
        space, own = self.space, self.xp.arange(len(old), dtype=np.int32)
        return to_host(space.backend.paired(space.embed(old), space.embed(new), own, space.metric))

    def _drift(self, shifts: np.ndarray) -> np.ndarray:
        """A margin loses at most the own centre's move plus the largest other move (Hamerly)."""
        lengths = (shifts + KEY_FLOOR) ** (1 / self.space.metric.triangle) * (1 + BOUND_SLACK)
        largest = int(lengths.argmax())
        others = np.full(len(lengths), lengths[largest])
        others[largest] = np.delete(lengths, largest).max(initial=0.0)
        return lengths + others

    def _tolerance(self, sums: Array) -> float:
        """Return `tol` times the columns' mean variance, or its like in another metric."""
        if self._least_shift is None:
            space, (mean,) = self.space, self._form.means(sums.sum(axis=0, keepdims=True))
            variance = self.data.mean(lambda block: space.keys_to(block.rows, mean)) / len(mean)
            self._least_shift = self._tol * variance
        return self._least_shift
