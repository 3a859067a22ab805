"""Probes of assignment and of the nearest targets, on the plain tile loop and on tensor cores."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.backends.protocol import NONE, Apart, Assignment, Summing
from gpuclust.distances import Space
from gpuclust.selfcheck.probe import Probe, spaces

Cases = Callable[[str], Iterator[Space]]


def _plain(backend: str) -> Iterator[Space]:
    yield from spaces(backend, [(151, 70, 37), (151, 9, 37), (9, 2100, 3)])


def _tensor_cores(backend: str) -> Iterator[Space]:
    """Rows that stay in registers, aligned or not, and rows that pass through."""
    for shape, variant in [
        ((261, 141, 37), ("euclidean", np.float32)),
        ((37, 391, 132), ("euclidean", np.float32)),
        ((37, 70, 32), ("dot", np.float64)),
    ]:
        for space in spaces(backend, [shape], variant):
            if isinstance(space.backend, CudaBackend):
                space.backend.tensor_cores = True
            yield space


def _with_crowd(targets: Array) -> Array:
    """Return targets of which all but five are the same, so that rows run out of room."""
    return targets[np.minimum(np.arange(300), 5)]


def _nearest(cases: Cases, backend: str) -> Iterator[Array]:
    for space in cases(backend):
        (n, m), put = (len(space.rows), len(space.targets)), space.backend.put
        search = functools.partial(space.backend.nearest, space.rows)
        apart = Apart(*(put(np.arange(size, dtype=np.int32) % 3) for size in (n, m)))
        yield from search(space.targets, space.metric, min(m - 1, 40), 0)
        yield from search(space.targets, space.metric, 1, None, apart)
        yield from search(_with_crowd(space.targets), space.metric, 2, 4)


def _assign(cases: Cases, backend: str) -> Iterator[Array]:
    """The second pass skips rows by their margins, and the third has a crowd of centres."""
    for space in cases(backend):
        (n, d), m, put = space.rows.shape, len(space.targets), space.backend.put
        rng, crowd = np.random.default_rng(0), _with_crowd(space.targets)
        state = Assignment(put(rng.integers(NONE, m, size=n, dtype=np.int32)), put(np.zeros(n)))
        summing = Summing(put(rng.random(n)), put(np.full(d + 1, 2.0**20)), 2.0**40)
        assign = functools.partial(space.backend.assign, space.rows)
        yield from assign(space.targets, space.metric, state, None, summing)
        yield state.labels
        if space.metric.triangle:
            state.labels[::2], state.margins[::2] = 1, 1e-4  # wrong, and with little margin
            yield from assign(space.targets, space.metric, state, put(np.full(m, 1e-3)), summing)
            yield state.labels
        yield assign(crowd, space.metric, state).moved
        yield state.labels


def _probe(kernels: str, run: Callable[[Cases, str], Iterator[Array]], cases: Cases) -> Probe:
    return Probe(tuple(kernels.split()), functools.partial(run, cases))


PROBES = [
    _probe("nearest", _nearest, _plain),
    _probe("assign scale_targets unsettled relabel", _assign, _plain),
    _probe("halve_targets halve_rows sift recheck_neighbours", _nearest, _tensor_cores),
    _probe("rank recheck_winners", _assign, _tensor_cores),
]
