"""Lloyd's iteration, as a step from state to state over row blocks."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.metric import BOUND_SLACK, KEY_FLOOR
from gpuclust.backends.protocol import Summing
from gpuclust.data import to_host
from gpuclust.data.fixed_point import FixedPoint, exact_sum
from gpuclust.distances.queries import new_assignment
from gpuclust.partition.medians import ColumnOrders
from gpuclust.partition.weighted import WeightedRows
from gpuclust.scheduler import Block


class State(NamedTuple):
    centres: Array  # float64 (k, d)
    sums: Array  # int64 (k, 2, d + 1): the limbs of the blocks' current labels
    drift: Array | None = None  # what the centres' move since then took from the margins
    n_iter: int = 0
    moved: int = -1  # rows that changed cluster in the last pass
    done: bool = False


class Lloyd:
    def __init__(
        self, data: WeightedRows, magnitudes: np.ndarray, tol: float, use_medians: bool
    ) -> None:
        self.data, self.space, self.xp = data, data.space, data.space.backend.xp
        if self.space.on_sphere:
            largest = [to_host(abs(block.rows).max(axis=0)) for block in data.blocks]
            magnitudes = np.max(largest, axis=0)
        form = FixedPoint.fit(np.append(magnitudes, 1.0), data.blocks.n_rows)
        self._form = form._replace(scales=self.space.backend.put(form.scales))
        self._orders = ColumnOrders(data) if use_medians else None
        self._tol, self._least_shift = tol, None if tol else 0.0

    def start(self, centres: Array) -> State:
        for block in self.data.blocks:
            block.state = new_assignment(self.space, len(block))
        return State(centres, self.xp.zeros((len(centres), 2, centres.shape[1] + 1), np.int64))

    def step(self, state: State) -> State:
        """Give each row to its nearest centre, then move each centre to the middle of its rows."""
        state = self.assign(state)._replace(n_iter=state.n_iter + 1)
        if state.moved == 0:
            return state._replace(done=True)
        centres = self._middles(state)
        shifts = self._shifts(state.centres, centres)
        done = exact_sum(np, [shifts]) <= self._tolerance(state.sums)
        return state._replace(centres=centres, drift=self._drift(shifts), moved=-1, done=done)

    def assign(self, state: State) -> State:
        """Label the rows. Empty clusters get the costliest rows, while any row costs anything."""
        state = self._pass(state)
        moved, empty = state.moved, np.flatnonzero(~self.occupied(state))
        while len(empty) and len(seeds := self.data.costliest(self.keys(state), len(empty))):
            centres, seeded = state.centres.copy(), empty[: len(seeds)]
            centres[seeded] = self.data.take(seeds)
            state = self._pass(state._replace(centres=centres, drift=None))
            moved, empty = moved + state.moved, np.flatnonzero(~self.occupied(state))
            if np.isin(seeded, empty).all():  # those costs were rounding, or weigh nothing
                break
        return state._replace(moved=moved)

    def occupied(self, state: State) -> np.ndarray:
        return to_host(state.sums[:, :, -1].any(axis=1))

    def keys(self, state: State) -> list[Array]:
        """Return each block's keys from its rows to their centres."""
        backend, metric, centres = (
            self.space.backend,
            self.space.metric,
            self.space.embed(state.centres),
        )
        return self.data.blocks.map(
            lambda block: backend.paired(block.rows, centres, block.state.labels, metric)
        )

    def labels(self) -> Array:
        return self.data.blocks.join([block.state.labels for block in self.data.blocks])

    def _pass(self, state: State) -> State:
        backend, centres = self.space.backend, self.space.embed(state.centres)

        def assign(block: Block) -> int:
            summing = Summing(self.data.weights_of(block), self._form.scales, self._form.radix)
            tally = backend.assign(
                block.rows, centres, self.space.metric, block.state, state.drift, summing
            )
            state.sums[...] += tally.sums
            return tally.moved

        return state._replace(moved=sum(self.data.blocks.map(assign)))

    def _middles(self, state: State) -> Array:
        """A cluster without rows, or on a sphere without a direction, keeps its centre."""
        usable = self.occupied(state)
        if self.space.on_sphere:
            usable &= to_host(state.sums[:, :, :-1].any(axis=(1, 2)))
        centres, picks = state.centres.copy(), self.space.backend.put(np.flatnonzero(usable))
        if self._orders:
            centres[picks] = self._orders.medians(self.labels(), len(centres))[picks]
        elif len(picks):
            centres[picks] = self.space.embed(self._form.means(state.sums[picks]))
        return centres

    def _shifts(self, old: Array, new: Array) -> np.ndarray:
        space, own = self.space, self.xp.arange(len(old), dtype=np.int32)
        return to_host(space.backend.paired(space.embed(old), space.embed(new), own, space.metric))

    def _drift(self, shifts: np.ndarray) -> Array:
        """A margin loses at most the own centre's move plus the largest other move (Hamerly)."""
        lengths = (shifts + KEY_FLOOR) ** (1 / self.space.metric.triangle) * (1 + BOUND_SLACK)
        largest = int(lengths.argmax())
        others = np.full(len(lengths), lengths[largest])
        others[largest] = np.delete(lengths, largest).max(initial=0.0)
        return self.space.backend.put(lengths + others)

    def _tolerance(self, sums: Array) -> float:
        """Return `tol` times the columns' mean variance, or its like in another metric."""
        if self._least_shift is None:
            (mean,) = self._form.means(sums.sum(axis=0, keepdims=True))
            keys = self.data.blocks.map(lambda block: self.space.keys_to(block.rows, mean))
            variance = self.data.total(keys) / self.data.total_weight / len(mean)
            self._least_shift = self._tol * variance
        return self._least_shift
