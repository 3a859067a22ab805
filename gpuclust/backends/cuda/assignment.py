"""Labels rows: skips the settled, finds the others' winners, and moves those that changed.

The lists between these steps stay on the card, so the host waits once, at the end.
"""

import contextlib

import numpy as np

from gpuclust.backends.cuda.base import (
    SPARE_BYTES,
    THREADS,
    Picks,
    grid,
    run_tiles,
)
from gpuclust.backends.cuda.half_screen import HalfScreen
from gpuclust.backends.cuda.nearest import CudaNearest
from gpuclust.backends.metric import Array, Metric
from gpuclust.backends.protocol import NONE, Assignment, Summing, Tally
from gpuclust.kernels.launch import c_type, launch

_ROUNDS = 8  # rows for each thread of kernels/unsettled.cu
_MOST_COPIES = 64
_MANY_CENTRES = 8192  # from here on, a few rows are worth a search that divides the centres


def _trial(backend: "CudaAssignment", rows: Array, centres: Array, metric: Metric) -> Array:
    assignment = Assignment(backend.xp.full(len(rows), NONE, np.int32), backend.xp.empty(len(rows)))
    backend.assign(rows, centres, metric, assignment)
    return assignment.labels


class CudaAssignment(CudaNearest):
    def assign(
        self,
        rows: Array,
        centres: Array,
        metric: Metric,
        assignment: Assignment,
        drift: Array | None = None,
        summing: Summing | None = None,
    ) -> Tally:
        (k, d), moved = centres.shape, 0
        copies = max(1, min(SPARE_BYTES // (16 * k * (d + 1)), grid(len(rows)), _MOST_COPIES))
        sums = self.xp.zeros((copies, k, 2, d + 1), np.int64) if summing else None
        weights, scales, radix = summing or (None, None, 0.0)
        for part in self._parts(rows, centres):
            state = Assignment(assignment.labels[part], assignment.margins[part])
            limbs = {"row_weights": None if weights is None else weights[part], "scales": scales}
            limbs |= {"radix": radix, "k": k, "copies": copies, "sums": sums}
            moved += self._assign_part(rows[part], centres, metric, state, drift, limbs)
        if sums is None:
            return Tally(moved, None)
        return Tally(moved, sums[0] if copies == 1 else sums.sum(axis=0))

    def _assign_part(
        self,
        rows: Array,
        centres: Array,
        metric: Metric,
        state: Assignment,
        drift: Array | None,
        limbs: dict,
    ) -> int:
        n, d = rows.shape
        winners = self.xp.empty(n, np.int32)
        counters = self.xp.zeros(4, np.uint64)  # of rows: moved, unsettled, unsure, spilled

        def relabel(picks: Picks) -> list[int]:
            arguments = limbs | picks._asdict() | {"rows": rows, "n": n, "d": d, "winners": winners}
            arguments |= {"labels": state.labels, "n_moved": counters[:1]}
            blocks = min(grid(n), 32 * self._multiprocessors)
            launch("relabel", blocks, THREADS, {"ROW": c_type(rows.dtype)}, **arguments)
            return counters.tolist()

        if len(centres) >= _MANY_CENTRES and n <= 32 * self._multiprocessors:
            winners[:] = self.nearest(rows, centres, metric, 1, None)[1][:, 0]
            state.margins.fill(0.0)
            return relabel(Picks())[0]
        picks = Picks() if drift is None else self._unsettled(state, drift, counters[1:2])
        if self._takes_tensor_cores(rows, centres, metric, _trial):
            with contextlib.suppress(MemoryError):  # the plain loop needs less
                halves = HalfScreen(self, rows, centres, metric, scattered=False)
                spilled = halves.rank(rows, picks, winners, state.margins, counters[2:])
                moved, _, _, n_spilled = relabel(picks)
                if not n_spilled:
                    return moved
                picks = spilled
        ranking = {"unscale": 1 / metric.screen.scale, "triangle": metric.triangle}
        ranking |= picks._asdict() | {"winners": winners, "margins": state.margins}
        run_tiles("assign", rows, centres, metric, **self._screen(centres, metric), **ranking)
        return relabel(picks)[0]

    def _unsettled(self, state: Assignment, drift: Array, counter: Array) -> Picks:
        n = len(state.labels)
        picks = Picks(self.xp.empty(n, np.int32), counter)
        arguments = picks._asdict() | {"labels": state.labels, "margins": state.margins}
        arguments |= {"n": n, "drift": drift}
        launch("unsettled", grid(n, _ROUNDS * THREADS), THREADS, {"ROUNDS": _ROUNDS}, **arguments)
        return picks
