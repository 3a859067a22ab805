"""The pass of Lloyd's iteration: label the rows, and keep each cluster's sums up to date."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.protocol import NONE, Assignment
from gpuclust.centres.weighted import WeightedRows
from gpuclust.data.fixed_point import FixedPoint
from gpuclust.distances import Space
from gpuclust.distances.queries import new_assignment
from gpuclust.scheduler import Block, check_memory

_LARGE_TABLE_BYTES = 2**22  # beyond this, blocks and threads get no table of sums of their own
_TABLES = 3  # at once: the last pass's, this one's, and as much again for the centres


class _Held(NamedTuple):
    """A block's state: its labels and, where tables are small, the sums that they give."""

    assignment: Assignment
    sums: Array = None


class _Pass(NamedTuple):
    """What a block needs for one pass. Its methods return how many rows moved, among the rest."""

    space: Space
    form: FixedPoint
    centres: Array
    shifts: Array
    shared: dict

    def keep_own_sums(self, block: Block) -> tuple[Array, Any]:
        """Return the sums of all the block's rows, though only those that moved are visited."""
        held, assignment = self._take_state(block)
        summing = self.form.summing(block.beside.get("weights"))
        moved, sums = self._assign(block, assignment, bool(held), summing)
        block.state = _Held(assignment, held.sums + sums if held else sums)
        return block.state.sums, moved

    def add_to_shared(self, changes_only: bool, sums: Array, block: Block) -> tuple[Any, int]:
        """Add the block's rows, or only their changes, to `sums`. Count it if it had no state."""
        backend = self.space.backend
        held, assignment = self._take_state(block)
        labels = assignment.labels
        previous = labels.copy() if changes_only else backend.xp.full_like(labels, NONE)
        moved, _ = self._assign(block, assignment, bool(held), None)
        summing = self.form.summing(block.beside.get("weights"))
        backend.move_rows(block.rows, previous, labels, summing, sums)
        block.state = _Held(assignment)
        return moved, int(not held)

    def _take_state(self, block: Block) -> tuple[Any, Assignment]:
        """Take the state away meanwhile, so that a pass that fails leaves none half updated."""
        held = block.state
        block.state = None
        if held:
            return held, held.assignment
        return None, new_assignment(self.space, len(block))._replace(kept={})

    def _assign(self, block: Block, assignment: Assignment, is_held: bool, summing: Any) -> Any:
        space = self.space
        shifts = self.shifts if is_held else None
        self.shared["n_rows"] = block.n_local_rows
        assignment = assignment._replace(shared=self.shared)
        return space.backend.assign(
            block.rows, self.centres, space.metric, assignment, shifts, summing
        )


def _zeros(space: Space, shape: tuple[int, ...]) -> Array:
    return space.backend.xp.zeros(shape, np.int64)


class ClusterSums:
    """Sums of weight · [row, 1] for each cluster, in the fixed-point format `form`."""

    def __init__(self, data: WeightedRows) -> None:
        self._space = data.space
        self._blocks = data.blocks
        self.form = data.sum_format().on(data.space.backend)
        self._blocks_keep_state = False  # as far as the last pass showed

    def _shape(self, k: int) -> tuple[int, int, int]:
        n_bands, width = self.form.scales.shape
        return k, 2 * n_bands, width

    def check_room(self, k: int) -> None:
        what = f"Summing {self._blocks.n_features:,} columns in {k:,} clusters"
        n_bytes = _TABLES * 8 * math.prod(self._shape(k))
        check_memory(self._space.backend, n_bytes, what, "Ask for fewer clusters.")

    def start(self, k: int) -> Array:
        """Forget all labels, and return the sums of k empty clusters."""
        self._blocks.forget()
        self._blocks_keep_state = False
        self.check_room(k)
        return _zeros(self._space, self._shape(k))

    def update(self, centres: Array, shifts: Array, sums: Array) -> tuple[Array, Any]:
        """Label the rows by embedded centres. Return the new sums, and how many rows moved.

        `sums` are those of the last call, and `shifts` how far the centres have moved since.
        """
        work = _Pass(self._space, self.form, centres, shifts, {"reserve": _TABLES * sums.nbytes})
        if sums.nbytes <= _LARGE_TABLE_BYTES:
            return self._blocks.total(work.keep_own_sums)
        changes_only = self._blocks_keep_state
        table, (moved, n_stateless) = self._blocks.accumulate(
            partial(work.add_to_shared, changes_only), partial(_zeros, self._space, sums.shape)
        )
        self._blocks_keep_state = not n_stateless
        if changes_only and n_stateless:  # a block lost the labels that its changes start from
            return self.update(centres, None, sums)[0], moved
        if changes_only:
            table += sums
        return table, moved
