"""Probes of the kernels that give reference keys and sums of distances."""

from collections.abc import Iterator

import numpy as np

from gpuclust.backends import Array, select
from gpuclust.backends.cuda.means import means_on_device
from gpuclust.data.fixed_point import FixedPoint
from gpuclust.selfcheck.probe import Probe, awkward_rows, spaces

_SHAPES = ((151, 70, 37), (151, 9, 37))


def _widen(backend: str) -> Iterator[Array]:
    chosen = select(backend)
    yield chosen.widen(chosen.put(np.full(3, np.finfo(np.float32).smallest_subnormal)))


def _column_range(backend: str) -> Iterator[Array]:
    chosen = select(backend)
    for dtype in np.float32, np.float64:
        rows = awkward_rows(333, 5, dtype)
        rows[7, 1], rows[200, 2] = np.finfo(dtype).smallest_subnormal, np.nan
        yield np.nan_to_num(chosen.column_range(chosen.put(rows)), nan=-1.0)[0]
        yield chosen.column_range(chosen.put(rows[:199]))


def _means(backend: str) -> Iterator[Array]:
    sums = np.random.default_rng(0).integers(-(2**61), 2**61, size=(9, 2, 38))
    form = FixedPoint.fit(np.arange(1, 39), 1000)
    if backend == "numpy":
        yield form.means(sums)
    else:
        put = select(backend).put
        yield means_on_device(put(sums), put(form.scales), form.bits)


def _pairwise(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
        keys = space.backend.xp.empty((len(space.rows), len(space.targets)))
        space.backend.pairwise(space.rows, space.targets, space.metric, keys)
        yield keys


def _paired(backend: str) -> Iterator[Array]:
    for space in spaces(backend, [(151, 70, 37), (151, 9, 8)]):
        picks = space.backend.xp.arange(len(space.rows), dtype=np.int32) % len(space.targets)
        yield space.backend.paired(space.rows, space.targets, picks, space.metric)


def _group_distances(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
        m, put = len(space.targets), space.backend.put
        ends = np.unique(np.minimum([1, 16, 19, 66, m], m))
        own = np.arange(len(space.rows), dtype=np.int32) % len(ends)
        yield space.backend.group_distances(
            space.rows, put(own), space.targets, put(ends), space.metric
        )


PROBES = [
    Probe(("widen",), _widen),
    Probe(("column_range",), _column_range),
    Probe(("means",), _means),
    Probe(("pairwise",), _pairwise),
    Probe(("paired",), _paired),
    Probe(("group_distances",), _group_distances),
]
