"""The primitives of `families.counts` on the CPU."""

import math

import numpy as np

from gpuclust.backends.cpu.threads import spread
from gpuclust.backends.cpu.worth import moments, overlap, present, read, worth_with
from gpuclust.backends.families.counts import CHILD, GAP, SIBLING, STRANGER, TIE, Concepts, Guide
from gpuclust.backends.jit import compiled, inlined

_WORK_PER_CELL = 1000  # in multiply-adds, over the children on a row's way down
_FILLED, _BLUR, _TERMS = range(3)


@inlined
def _fill_numbers(
    c: Concepts, parent: int, numbers: np.ndarray, fractional: bool, scratch: np.ndarray
) -> None:
    """A missing number stands for one row with the parent's mean and variance."""
    above = moments(c, parent)
    for j in range(len(numbers)):
        scratch[_FILLED, j], scratch[_BLUR, j] = numbers[j], 0.0
        if fractional and math.isnan(numbers[j]) and present(above, j) > 0:
            scratch[_FILLED, j], scratch[_BLUR, j] = above[1][j], above[3][j] / present(above, j)


@compiled
def _descend(
    guide: Guide,
    items: np.ndarray,
    numbers: np.ndarray,
    scratch: np.ndarray,
    holes: np.ndarray,
    leaves: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Also write the gains of the root's children, as far as `gains` has columns."""
    c = guide.concepts
    row, terms = (1.0, scratch[_FILLED], c.gaps[0], scratch[_BLUR]), scratch[_TERMS]
    for i in range(len(items)):
        n_holes = 0
        for j in range(items.shape[1]):
            if items[i, j] == GAP:
                holes[n_holes] = j
                n_holes += 1
        node, seen, known = 0, 0, items.shape[1] - n_holes
        while c.nodes[node, CHILD]:
            _fill_numbers(c, node, numbers[i], guide.fractional, scratch)
            child, tie, most = c.nodes[node, CHILD], TIE * c.worths[node], -math.inf
            node = child
            while child:
                squares = float(2 * overlap(c, child, items[i]) + known)
                for hole in range(n_holes if guide.fractional else 0):
                    squares += guide.blanks[holes[hole], child]
                gain = worth_with(c, child, squares, row, terms) - c.worths[child]
                if gain > most + tie:
                    node, most = child, gain
                if seen < gains.shape[1]:
                    gains[i, seen] = gain
                child, seen = c.nodes[child, SIBLING], seen + 1
        leaves[i] = node


def _run(rows: np.ndarray, guide: Guide, n_gains: int) -> tuple[np.ndarray, np.ndarray]:
    leaves, gains = np.empty(len(rows), np.int32), np.empty((len(rows), n_gains))

    def task(_worker: int, start: int, stop: int) -> None:
        items, numbers = read(rows[start:stop], guide.reading, STRANGER)
        scratch, holes = np.empty((3, numbers.shape[1])), np.empty(items.shape[1], np.int64)
        _descend(guide, items, numbers, scratch, holes, leaves[start:stop], gains[start:stop])

    spread(task, len(rows), _WORK_PER_CELL * rows.shape[1])
    return leaves, gains


class CpuCounts:
    def descend(self, rows: np.ndarray, guide: Guide) -> np.ndarray:
        return _run(rows, guide, 0)[0]

    def score_children(self, rows: np.ndarray, guide: Guide, n_children: int) -> np.ndarray:
        return _run(rows, guide, n_children)[1]
