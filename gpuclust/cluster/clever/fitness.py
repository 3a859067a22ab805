"""What CLEVER maximises: rewards that are computed from additive statistics of each cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpuclust.cluster.clever.schedule import count_bins
from gpuclust.data.fixed_point import exact_sum
from gpuclust.data.parameters import check_number
from gpuclust.metrics.classes import DEFAULT_BETA, cluster_rewards

Function = Callable[[np.ndarray], np.ndarray]

# How many numeric targets each built-in fitness reads; 0 stands for classes.
TARGET_COLUMNS = {
    "purity": 0,
    "penalized": 0,
    "region_purity": 0,
    "hotspot": 1,
    "coldspot": 1,
    "variance": 1,
    "correlation": 2,
}
_FLAT = 1e-12  # a variance under this share of the mean square is rounding


@dataclass(frozen=True)
class Fitness:
    """The sum of the clusters' rewards, less a penalty for their number.

    Parameters
    ----------
    rewards : function
        Takes a float64 table with one line for each non-empty cluster, and returns one reward
        for each line, from that line alone. The columns are the counts of the sorted classes or,
        with `values`, the cluster's size and then the sum of each value.
    values : function or None
        Takes a numeric y, and returns the values (n_samples, n_values) to be summed.
    penalty : function or None
        Takes an array of cluster counts, and returns the penalty for each.
    """

    rewards: Function
    values: Function | None = None
    penalty: Function | None = None


def _mean(values: np.ndarray) -> float:
    return exact_sum(np, [values]) / len(values)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Scale to a variance of 1 around the median, which a far value does not drag away."""
    centred = values - np.quantile(values, 0.5, method="lower")
    centred = np.ldexp(centred, -math.frexp(abs(centred).max())[1])  # so that squares stay finite
    return centred / (math.sqrt(_mean((centred - _mean(centred)) ** 2)) or 1.0)


def _purity(counts: np.ndarray) -> np.ndarray:
    return counts.max(axis=1) / counts.sum(axis=1)


def _cluster_mean(table: np.ndarray) -> np.ndarray:
    return table[:, 1] / table[:, 0]


def _variance(table: np.ndarray, column: int) -> np.ndarray:
    """Return each cluster's variance, from its sum in `column` and of squares in the next."""
    mean, mean_square = table[:, column] / table[:, 0], table[:, column + 1] / table[:, 0]
    variance = mean_square - mean**2
    return np.where(variance > _FLAT * mean_square, variance, 0.0)


def _moments(y: np.ndarray) -> np.ndarray:
    z = _standardised(y)
    return np.column_stack([z, z * z])


def _co_moments(y: np.ndarray) -> np.ndarray:
    left, right = _moments(y[:, 0]), _moments(y[:, 1])
    return np.column_stack([left, right, left[:, 0] * right[:, 0]])


def _correlation(table: np.ndarray) -> np.ndarray:
    """Return each cluster's absolute correlation, or 0 if it has fewer than three rows."""
    sizes = table[:, 0]
    covariance = table[:, 5] / sizes - table[:, 1] * table[:, 3] / sizes**2
    spread = np.sqrt(_variance(table, 1) * _variance(table, 3))
    defined = (spread > 0) & (sizes > 2)
    return np.minimum(np.divide(abs(covariance), spread, np.zeros(len(table)), where=defined), 1.0)


def _penalized(beta: float, n_rows: int, n_classes: int) -> Fitness:
    return Fitness(
        rewards=lambda counts: counts.max(axis=1) / n_rows,
        penalty=lambda k: 1.0 + beta * np.sqrt(np.maximum(k - n_classes, 0) / n_rows),
    )


def _region(name: str, y: np.ndarray, beta: float, threshold: float | None, eta: float) -> Fitness:
    """Reward each cluster by (how far it is beyond a threshold)^η · size^β."""
    values: Function | None = None
    if name == "region_purity":
        usual = count_bins(y).max() / len(y)
        measure: Function = _purity
    elif name == "variance":
        usual = 1.0
        values = _moments
        measure = partial(_variance, column=1)
    elif name == "correlation":
        usual = 0.5
        values = _co_moments
        measure = _correlation
    else:
        usual = _mean(y)
        values = partial(np.expand_dims, axis=1)
        measure = _cluster_mean
    limit = usual if threshold is None else check_number("threshold", threshold)
    sign = -1.0 if name == "coldspot" else 1.0

    def rewards(table: np.ndarray) -> np.ndarray:
        excess = sign * (measure(table) - limit)
        sizes = table[:, 0] if values else table.sum(axis=1)
        return np.where(excess > 0, abs(excess) ** eta, 0.0) * sizes**beta

    return Fitness(rewards, values)


def _size_power(beta: Any) -> float:
    return check_number("beta", DEFAULT_BETA if beta is None else beta, 1)


def purity_factors(n_rows: int, beta: Any) -> np.ndarray | None:
    """Return purity's reward ÷ the majority's count for each size, unless some reward overflows."""
    with np.errstate(over="ignore"):
        factors = np.arange(n_rows + 1.0) ** (_size_power(beta) - 1.0)
        return factors if np.isfinite(n_rows * factors[-1]) else None


def built_in(name: str, y: np.ndarray, beta: Any, threshold: Any, eta: Any) -> Fitness:
    """Return a fitness by name, for class codes or numeric targets y."""
    if name == "penalized":
        beta = check_number("beta", 0.1 if beta is None else beta, 0)
        return _penalized(beta, len(y), int(y.max()) + 1)
    beta = _size_power(beta)
    if name == "purity":
        return Fitness(lambda counts: cluster_rewards(counts, beta))
    return _region(name, y, beta, threshold, check_number("eta", eta, 0))
