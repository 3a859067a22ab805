"""k-modes and k-prototypes beside FasterKModes and kmodes."""

import importlib.util
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bench.conftest import OURS


def _mushroom():
    """The peers take only codes, and no gaps, so for every tool a gap is one more category."""
    path = Path(os.environ.get("LABELLED_TABLES", "")) / "mushroom.csv"
    if not path.exists():
        pytest.skip("mushroom.csv is absent: set LABELLED_TABLES to its folder")
    frame = pd.read_csv(path).drop(columns="class")
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for _, column in frame.items()]
    return np.column_stack(codes).astype(np.uint8)


def _planted(n_rows, n_nominal, n_values, k, n_numeric=0):
    """Each row is one of k modes with 40% of its cells drawn anew, then standardised numbers."""
    rng = np.random.default_rng(0)
    modes, noise = (rng.integers(n_values, size=(n, n_nominal)) for n in (k, n_rows))
    groups = rng.integers(k, size=n_rows)
    codes = np.where(rng.random(noise.shape) < 0.4, noise, modes[groups]).astype(np.uint8)
    if not n_numeric:
        return codes
    numbers = rng.normal(size=(k, n_numeric))[groups] + rng.normal(size=(n_rows, n_numeric))
    return np.hstack([codes, numbers / numbers.std(axis=0)]).astype(np.float32)


class Case(NamedTuple):
    load: Callable[[], np.ndarray]
    k: int
    n_nominal: int  # the first columns
    n_init: int = 1
    n_seeds: int = 1
    target: str | int = 2


CASES = {
    "k-modes, one start: mushroom, k=10": Case(_mushroom, 10, 22, 1, 10, "kmodes"),
    "k-modes, ten starts: mushroom, k=10": Case(_mushroom, 10, 22, 10, 3, "kmodes"),
    "k-modes, one start: 200k × 40, k=50": Case(lambda: _planted(200_000, 40, 8, 50), 50, 40),
    "k-modes, one start: 1M × 12, k=8": Case(lambda: _planted(1_000_000, 12, 30, 8), 8, 12),
    "k-prototypes, one start: 200k × (10 nominal + 10 numeric), k=20": Case(
        lambda: _planted(200_000, 10, 6, 20, 10), 20, 10
    ),
}
MODULES = {OURS: "gpuclust", "FasterKModes": "FasterKModes", "kmodes": "kmodes.kmodes"}


@cache
def _rows(case):
    return np.ascontiguousarray(case.load())


def _fit(module, case, seed):
    """Return a function that gives the labels, so that the peers' `predict` is not timed."""
    X, nominal = _rows(case), list(range(case.n_nominal))
    options = {"n_clusters": case.k, "n_init": case.n_init, "random_state": seed}
    if module.__name__ == "gpuclust":
        model = module.KPrototypes(nominal=nominal, **options).fit(X)
    elif module.__name__ == "kmodes.kmodes":
        model = module.KModes(**options).fit(X)
    elif case.n_nominal == X.shape[1]:
        model = module.FasterKModes(print_log=False, use_simd=True, **options)
        model.fit(X)
    else:
        model = module.FasterKPrototypes(print_log=False, **options)
        model.fit(X, nominal)
    return lambda: model.predict(X)


def _fits(module, case):
    return [_fit(module, case, seed) for seed in range(case.n_seeds)]


def _cost(case, labels):
    """Measure every tool's clusters in the same way: mismatches plus squared differences."""
    total = 0.0
    for label in np.unique(labels):
        codes, numbers = np.hsplit(_rows(case)[labels == label], [case.n_nominal])
        total += sum(len(each) - np.bincount(each.astype(int)).max() for each in codes.T)
        total += len(codes) * numbers.var(axis=0, dtype=np.float64).sum()
    return total


def _mean_cost(case, fits):
    return np.mean([_cost(case, labels()) for labels in fits])


def _judge(case, tool):
    def judge(fits):
        cost = _mean_cost(case, fits)
        if tool == OURS and importlib.util.find_spec("FasterKModes"):
            peer = importlib.import_module("FasterKModes")
            assert cost <= _mean_cost(case, _fits(peer, case)) * (1 + 1e-4)
        return f"cost {cost:,.0f}" + f", mean of {case.n_seeds} seeds" * (case.n_seeds > 1)

    return judge


@pytest.mark.parametrize(
    ("work", "tool"),
    [
        (work, tool)
        for place, work in enumerate(CASES)
        for tool in MODULES
        if tool != "kmodes" or place == 0  # it would take many minutes on the others
    ],
)
def test_fit(race, work, tool):
    case = CASES[work]._replace(n_seeds=1) if tool == "kmodes" else CASES[work]
    _rows(case)
    judge = _judge(case, tool)
    race(
        work,
        tool,
        MODULES[tool],
        lambda m: lambda: _fits(m, case),
        judge,
        case.n_seeds,
        case.target,
    )
