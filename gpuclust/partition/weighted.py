"""Weighted rows in resident blocks: total their costs, and draw rows by cost."""

import math
from typing import Any

import numpy as np

from gpuclust.backends import Array
from gpuclust.data import to_host
from gpuclust.data.fixed_point import exact_sum
from gpuclust.distances import Space, nearest_centres
from gpuclust.scheduler import Block

_ROW_BYTES = 64  # a label, a margin, a weight, a key, and the temporaries of a sum


def whole_factor(largest: float, n_terms: int) -> float:
    """Return a power of two that makes floats large integers, with room to add `n_terms`."""
    return 2.0 ** min(61 - n_terms.bit_length() - math.frexp(largest)[1], 1000)


def whole_numbers(xp: Any, values: Array, largest: float, n_terms: int) -> Array:
    """Round non-negative floats up to integers in proportion, whose sums have no order."""
    return xp.ceil(values * whole_factor(largest, n_terms)).astype(np.int64)


class WeightedRows:
    """`weights` are scaled to at most 1 by a power of two; `total` undoes that."""

    def __init__(self, space: Space, weights: np.ndarray | None, resident: bool = True) -> None:
        self.space, self.xp = space, space.backend.xp
        self.blocks = space.blocks(_ROW_BYTES, resident)
        if weights is not None and (weights == 1).all():
            weights = None
        self._unit = 1.0 if weights is None else 2.0 ** math.frexp(weights.max())[1]
        self.host_weights = None if weights is None else weights / self._unit
        self.weights = None if weights is None else space.backend.put(self.host_weights)
        self.total_weight = self.blocks.n_rows if weights is None else exact_sum(np, [weights])

    def weights_of(self, block: Block) -> Array | None:
        return None if self.weights is None else self.weights[block.span]

    def take(self, indices: np.ndarray) -> Array:
        """Return some embedded rows in float64, as centres are."""
        return self.space.backend.widen(self.blocks.take(indices))

    def keys_to_nearest(self, centres: Array) -> list[Array]:
        def measure(block: Block) -> Array:
            rows = block.rows
            labels = nearest_centres(self.space, rows, centres)
            return self.space.backend.paired(rows, centres, labels, self.space.metric)

        return self.blocks.map(measure)

    def weighted(self, values: list[Array]) -> list[Array]:
        if self.weights is None:
            return values
        return [v * self.weights_of(block) for v, block in zip(values, self.blocks, strict=True)]

    def total(self, values: list[Array]) -> float:
        """Return the weighted sum of per-row values, given block by block."""
        return exact_sum(self.xp, self.weighted(values)) * self._unit

    def costliest(self, keys: list[Array], count: int) -> np.ndarray:
        """Return up to `count` rows of the largest weighted keys above 0; ties by row number."""
        rows, costs = [], []
        for block, part in zip(self.blocks, self.weighted(keys), strict=True):
            rank = max(len(part) - count, 0)
            least = self.xp.partition(part, rank)[rank]
            found = self.xp.flatnonzero((part >= least) & (part > 0))
            rows.append(to_host(found) + block.span.start)
            costs.append(to_host(part[found]))
        return np.concatenate(rows)[np.argsort(-np.concatenate(costs), kind="stable")[:count]]

    def draw(
        self, masses: list[Array], count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw once from each of `count` equal stretches of mass.

        Return the distinct rows, and the weight that each stands for (up to a common factor).
        """
        shares = self.weighted(masses)
        largest = max(float(part.max()) for part in shares)
        shares = [whole_numbers(self.xp, part, largest, self.blocks.n_rows) for part in shares]
        edges = np.cumsum([0] + [int(part.sum()) for part in shares])
        marks = ((np.arange(count) + rng.random(count)) / count * edges[-1]).astype(np.int64)
        marks = np.minimum(marks, edges[-1] - 1)
        rows, stand_ins = [], []
        for i, block in enumerate(self.blocks):
            inside = self.space.backend.put(
                marks[(edges[i] <= marks) & (marks < edges[i + 1])] - edges[i]
            )
            found = self.xp.searchsorted(self.xp.cumsum(shares[i]), inside, side="right")
            rows.append(to_host(found) + block.span.start)
            stand_ins.append(1.0 / to_host(masses[i][found]))
        distinct, first, repeats = np.unique(
            np.concatenate(rows), return_index=True, return_counts=True
        )
        return distinct, np.concatenate(stand_ins)[first] * repeats
