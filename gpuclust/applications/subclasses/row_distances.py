"""Distances among rows that are picked by number, from features or from a matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from gpuclust.backends.arrays import take
from gpuclust.data import NOMINAL, Rows, read_rows, to_host
from gpuclust.distances import medoid, nearest, pairwise_distances

_ALREADY_SQUARED = ("sqeuclidean", "cosine", "correlation")
_BY_DIFFERENCES = ("euclidean", "sqeuclidean", "manhattan", "minkowski", "chebyshev", "mixed")
_EUCLIDEAN = ("euclidean", "sqeuclidean", "cosine", "correlation")  # the last two, on unit rows
LEAST_LEVELS = 4  # a column with fewer values is taken for categories, not for a rounded number
_COARSEST = 1.2  # standard deviations; moving rows by a larger step would drown the column
_ROUNDING_ROWS = 5000
_UNIT_ROWS = 16


@dataclass(frozen=True)
class RowDistances:
    """Measures distances between rows given by number; numbers and results are host arrays.

    `options` holds `metric`, `metric_params` and `backend`.
    """

    rows: Rows
    options: dict[str, Any]

    @property
    def n_rows(self) -> int:
        return self.rows.shape[0]

    @property
    def is_matrix(self) -> bool:
        return self.options["metric"] == "precomputed"

    @property
    def has_coordinates(self) -> bool:
        """Whether the metric ranks pairs as plain Euclidean distance between `coordinates` does."""
        return self.options["metric"] in _EUCLIDEAN and not self.options["metric_params"]

    def coordinates(self) -> np.ndarray:
        values = to_host(self.rows.values).astype(np.float64, copy=False)
        if self.options["metric"] == "correlation":
            values = values - values.mean(axis=1, keepdims=True)
        if self.options["metric"] in ("cosine", "correlation"):
            values = normalize(normalize(values, "max"))  # twice, so that no square overflows
        return values

    def of_points(self, points: np.ndarray) -> "RowDistances":
        """Return the Euclidean distances of other points, on the same backend."""
        return RowDistances(read_rows(points), self.options | {"metric": "euclidean"})

    def among(self, rows: np.ndarray) -> "RowDistances":
        """Return distances of these rows alone."""
        return replace(self, rows=self._set(rows))

    def first(self, count: int) -> "RowDistances":
        """Return distances of at most so many rows from the top."""
        return self if count >= self.n_rows else self.among(np.arange(count))

    def smoothed(self, rows: np.ndarray, rng: np.random.Generator) -> "RowDistances":
        """Return distances of these rows alone, each moved at random within its rounding.

        Otherwise the empty space between integers would part groups.
        """
        part = self._set(rows)
        if self.options["metric"] in _BY_DIFFERENCES:
            moves = self._rounding_steps * rng.uniform(-0.5, 0.5, part.shape)
            part = part.holding(to_host(part.values) + moves, part.title)
        return replace(self, rows=part)

    def squares(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the squared distances (rows, targets), in a unit that keeps them finite."""
        return np.ldexp(self._pairwise(rows, targets), -self._exponent) ** 2

    def closest(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the place in `targets` of each row's nearest."""
        if self.is_matrix:
            return self._between(rows, targets).argmin(axis=1)
        return to_host(nearest(self._set(rows), self._set(targets), **self.options)[1])[:, 0]

    def neighbours(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances, never squared, to every row's nearest others, and their numbers."""
        lengths, found = nearest(self.rows, None, count, **self.options)
        return self._lengths(lengths), to_host(found)

    def medoid(self, rows: np.ndarray) -> int:
        return int(rows[medoid(self._set(rows), **self.options)])

    def _pairwise(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self.is_matrix:
            return self._lengths(self._between(rows, targets))
        return self._lengths(pairwise_distances(*map(self._set, (rows, targets)), **self.options))

    @cached_property
    def _exponent(self) -> int:
        """The binary exponent of a typical distance."""
        first = np.arange(min(self.n_rows, _UNIT_ROWS))
        lengths = self._pairwise(first, first)
        return int(np.frexp(np.median(lengths[lengths > 0]))[1]) if lengths.any() else 0

    @cached_property
    def _rounding_steps(self) -> np.ndarray:
        """The least difference within each column, in a sample of all rows."""
        sample = np.random.default_rng(0).permutation(self.n_rows)[:_ROUNDING_ROWS]
        values = to_host(take(self.rows.values, sample)).astype(np.float64)
        spacings = np.diff(np.sort(values, axis=0), axis=0)
        steps = spacings.min(axis=0, where=spacings > 0, initial=np.inf)
        columns = np.flatnonzero((spacings > 0).sum(axis=0) + 1 >= LEAST_LEVELS)
        if self.rows.encoding:
            columns = columns[self.rows.encoding.kinds[columns] != NOMINAL]
        units = np.nanmax(abs(values[:, columns]), axis=0)  # in which no square overflows
        deviations = units * np.nanstd(values[:, columns] / units, axis=0)
        columns = columns[steps[columns] <= _COARSEST * deviations]
        return np.where(np.isin(np.arange(len(steps)), columns), steps, 0.0)

    def _between(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return to_host(take(self.rows.values, np.ix_(rows, targets)))

    def _set(self, rows: np.ndarray) -> Rows:
        if not self.is_matrix:
            return self.rows.take(rows)
        # What passes for rounding in the whole matrix might not in a part with smaller entries.
        part = self._between(rows, rows)
        np.fill_diagonal(part, 0)
        return read_rows(np.minimum(part, part.T))

    def _lengths(self, distances: Any) -> np.ndarray:
        power = 0.5 if self.options["metric"] in _ALREADY_SQUARED else 1
        return to_host(distances).astype(np.float64, copy=False) ** power
