"""Checks a backend's primitives against the CPU's, on awkward shapes and on ties."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuclust.backends import metric as steps
from gpuclust.backends.arrays import to_host
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.metric import Metric, fit_screen
from gpuclust.backends.protocol import (
    NONE,
    TILE,
    Assignment,
    Backend,
    Layout,
    Moves,
    Standing,
    Summing,
)

_N, _M, _D = 9 * TILE, 71, 37


def _results(backend: Backend, step: int, dtype: type) -> dict[str, list[Any]]:
    rng, put, xp = np.random.default_rng(0), backend.put, backend.xp
    host: np.ndarray = (rng.integers(3, size=(_N, _D)) + 1e6).astype(dtype)
    weights = rng.integers(1, 4, size=_D) / 3
    screen = fit_screen(step, weights, host)
    screen = screen._replace(origin=put(screen.origin), gain=put(screen.gain))
    metric = Metric(
        step, put(weights), 0.0, 1.0, 1.0, 2.0 if step == steps.SQUARES else 1.0, screen
    )
    rows, targets = put(host), put(host[:_M].astype(np.float64))
    picks = put(rng.integers(3, size=_N, dtype=np.int32))

    keys = xp.empty((_N, _M), np.float64)
    backend.pairwise(rows, targets, metric, keys)
    assignment = Assignment(xp.full(_N, NONE, np.int32), xp.empty(_N, np.float64))
    summing = Summing(put(rng.random(_N)), put(np.full(_D + 1, 2.0**20)), 2.0**40)
    tally = backend.assign(rows, targets, metric, assignment, None, summing)

    tiles = put(host.reshape(-1, TILE, _D).transpose(0, 2, 1))
    cells, values = xp.zeros(len(tiles), np.int32), put(rng.integers(-9, 9, size=(_N, 2)))
    layout = Layout(tiles, cells, xp.full(len(tiles), 1e3), tiles[:1], picks, values, 3)
    standing = Standing(xp.empty((2, _N), np.int32), xp.empty((2, _N)), xp.empty(len(tiles)))
    chosen = np.array([3, 50, 100, 200], np.int32)
    moves = Moves(
        *np.array([[[4, NONE], [0, 1], [2, 5]], [[7, NONE], [NONE, 9], [8, 6]]], np.int32)
    )
    table = backend.survey(layout, standing, rows, chosen, metric)
    return {
        "widen": [backend.widen(put(np.full(3, np.finfo(dtype).smallest_subnormal, dtype)))],
        "pairwise": [keys],
        "paired": [backend.paired(rows, targets, picks, metric)],
        "nearest": [*backend.nearest(rows, rows, metric, 5, 0)],
        "assign": [assignment.labels, *tally],
        "group_distances": [
            backend.group_distances(rows, picks, targets, put(np.array([1, 40, _M])), metric)
        ],
        "survey": [table, standing.slots, standing.keys],
        "score_moves": [*backend.score_moves(layout, standing, rows, chosen, moves, metric)],
    }


def compare(backend: Backend) -> Iterator[tuple[str, bool]]:
    """Yield each kernel's name, and whether it gave the CPU's bits in both precisions."""
    cases = [
        (steps.SQUARES, np.float32),
        (steps.SQUARES, np.float64),
        (steps.ABSOLUTES, np.float32),
    ]
    runs = [(_results(backend, *case), _results(CpuBackend(), *case)) for case in cases]
    for name in runs[0][0]:
        pairs = [pair for got, due in runs for pair in zip(got[name], due[name], strict=True)]
        yield name, all(np.array_equal(to_host(got), due) for got, due in pairs)
