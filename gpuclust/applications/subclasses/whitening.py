"""Learns the coordinates in which one class's groups stand apart best.

Neighbours are mostly of one group, so their differences show how rows vary within groups. Making
that variation equal in all directions does what linear discriminant analysis would with the groups'
labels, and shrinks a direction, such as size or brightness, along which every group is long.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.applications.subclasses.row_distances import LEAST_LEVELS, RowDistances
from gpuclust.runtime.jit import compiled

_LEARNING_ROWS = 2000
_DIRECTIONS = 24  # of wider rows, the principal ones are kept
_SPARE_DIRECTIONS = 10
_POWER_STEPS = 4
_NEIGHBOURS = 10
_ROUNDS = 3  # each finds neighbours in the coordinates of the last
_RIDGE = 0.1  # of the mean variance, which bounds the stretch of a direction
_LONGEST = 2.5  # times the median; longer vectors are shortened, so that outliers set no direction


@compiled
def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply in a fixed order, so that equal rows stay equal, which BLAS does not promise."""
    result = np.zeros((len(rows), matrix.shape[1]))
    for i in range(len(rows)):
        for j in range(len(matrix)):
            value = rows[i, j]
            for k in range(matrix.shape[1]):
                result[i, k] += value * matrix[j, k]
    return result


class Whitening(NamedTuple):
    """An affine map of rows."""

    centre: np.ndarray  # (n_features,)
    matrix: np.ndarray  # (n_features, n_directions)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return _product(np.ascontiguousarray(rows - self.centre), self.matrix)


def _shortened(vectors: np.ndarray) -> np.ndarray:
    """Return the vectors that are not zero, in units of the greatest length that they may keep."""
    largest = abs(vectors).max(axis=1, keepdims=True)
    is_kept = largest[:, 0] > 0
    if not is_kept.any():
        return vectors[:0]
    vectors, largest = vectors[is_kept], largest[is_kept]
    lengths = largest * np.linalg.norm(vectors / largest, axis=1, keepdims=True)  # never overflows
    return vectors / np.maximum(lengths, _LONGEST * np.median(lengths))


def _principal_directions(centred: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return orthonormal columns that span the rows' widest directions, by subspace iteration."""
    width = centred.shape[1]
    if width <= _DIRECTIONS:
        return np.eye(width)
    rows = _shortened(centred)
    basis = rng.standard_normal((width, min(_DIRECTIONS + _SPARE_DIRECTIONS, width)))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    places = rows @ basis
    return basis @ np.linalg.eigh(places.T @ places)[1][:, -_DIRECTIONS:]


def _has_few_levels(rows: np.ndarray) -> np.ndarray:
    """Return which columns hold only two or three values."""
    n_steps = np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)
    return (n_steps > 0) & (n_steps + 1 < LEAST_LEVELS)


def learn_whitening(distances: RowDistances, rng: np.random.Generator) -> Whitening:
    """Learn from the first of these shuffled rows, of which there must be two or more."""
    rows = distances.first(_LEARNING_ROWS).coordinates()
    centre = np.median(rows, axis=0)
    basis = np.ascontiguousarray(_principal_directions(rows - centre, rng))
    places = Whitening(centre, basis).apply(rows)
    # Neighbours agree on a category whether or not it marks a group, so it is not stretched.
    categories = basis[_has_few_levels(rows)]
    stretch = np.eye(basis.shape[1])
    for _ in range(_ROUNDS):
        stretched = distances.of_points(_product(places, stretch))
        neighbours = stretched.neighbours(min(_NEIGHBOURS, len(rows) - 1))[1]
        differences = _shortened((places[:, None] - places[neighbours]).reshape(-1, len(stretch)))
        if not len(differences):
            break
        scatter = differences.T @ differences
        scatter *= len(scatter) / scatter.trace()
        variances, directions = np.linalg.eigh(scatter + categories.T @ categories)
        stretch = np.ascontiguousarray(directions / np.sqrt(variances / variances.mean() + _RIDGE))
    return Whitening(centre, basis @ stretch)
