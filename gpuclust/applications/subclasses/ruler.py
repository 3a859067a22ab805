"""Distances among rows that are picked by number, from features or from a matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuclust.data import Rows, to_host
from gpuclust.distances import medoid, nearest, pairwise_distances

_ALREADY_SQUARED = ("sqeuclidean", "cosine")


def thinned(rows: Any, most: int) -> Any:
    """Return at most so many of the rows, evenly spread."""
    return rows[:: -(-len(rows) // most)]


class Ruler:
    """Every argument is a host array of row numbers, and every result is on the host."""

    def __init__(
        self, rows: Rows, metric: Any, metric_params: Mapping[str, Any] | None, backend: str
    ) -> None:
        self.is_matrix, self._values = metric == "precomputed", rows.values
        self._is_squared = metric in _ALREADY_SQUARED
        self._options = {"metric": metric, "metric_params": metric_params, "backend": backend}

    def _between(self, rows: np.ndarray, targets: np.ndarray) -> Any:
        return self._values[rows[:, None], targets[None, :]]

    def _set(self, rows: np.ndarray) -> Any:
        return self._between(rows, rows) if self.is_matrix else self._values[rows]

    def _squared(self, distances: Any) -> np.ndarray:
        return to_host(distances).astype(np.float64, copy=False) ** (1 if self._is_squared else 2)

    def squares(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the squared distances (rows, targets)."""
        if self.is_matrix:
            return self._squared(self._between(rows, targets))
        return self._squared(pairwise_distances(*map(self._set, (rows, targets)), **self._options))

    def closest(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the place in `targets` of each row's nearest."""
        if self.is_matrix:
            return to_host(self._between(rows, targets).argmin(axis=1))
        found = nearest(self._set(rows), self._set(targets), **self._options)[1]
        return to_host(found)[:, 0]

    def neighbours(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the squared distances to each row's nearest others, and their places in `rows`."""
        distances, places = nearest(self._set(rows), None, count, **self._options)
        return self._squared(distances), to_host(places)

    def medoid(self, rows: np.ndarray) -> int:
        return int(rows[medoid(self._set(rows), **self._options)])
