"""Probes of the kernels that give reference keys and sums of distances."""

from collections.abc import Iterator

import numpy as np

from gpuclust.backends import Array, select
from gpuclust.selfcheck.probe import Probe, spaces

_SHAPES = ((151, 70, 37), (151, 9, 37))


def _widen(backend: str) -> Iterator[Array]:
    chosen = select(backend)
    yield chosen.widen(chosen.put(np.full(3, np.finfo(np.float32).smallest_subnormal)))


def _pairwise(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
        keys = space.backend.xp.empty((len(space.rows), len(space.targets)))
        space.backend.pairwise(space.rows, space.targets, space.metric, keys)
        yield keys


def _paired(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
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
    Probe(("pairwise",), _pairwise),
    Probe(("paired",), _paired),
    Probe(("group_distances",), _group_distances),
]
