"""Probes of the tile loop's reductions."""

from collections.abc import Iterator

import numpy as np

from gpuclust.backends import Array, select
from gpuclust.backends.protocol import NONE, Assignment, Summing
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


def _nearest(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
        for count, first_self in (1, None), (7, 0), (len(space.targets), None):
            yield from space.backend.nearest(
                space.rows, space.targets, space.metric, count, first_self
            )


def _assign(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
        (n, d), put, rng = space.rows.shape, space.backend.put, np.random.default_rng(0)
        before = rng.integers(NONE, len(space.targets), size=n, dtype=np.int32)
        assignment = Assignment(put(before), put(np.zeros(n)))
        summing = Summing(put(rng.random(n)), put(np.full(d + 1, 2.0**20)), 2.0**40)
        yield from space.backend.assign(
            space.rows, space.targets, space.metric, assignment, None, summing
        )
        yield assignment.labels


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
    Probe(("nearest",), _nearest),
    Probe(("assign", "scale_targets"), _assign),
    Probe(("group_distances",), _group_distances),
]
