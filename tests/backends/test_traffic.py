"""An iteration on resident rows costs the host the same, however many rows there are."""

import numpy as np
import pytest

from gpuclust import KMeans
from gpuclust.backends.cuda.screening import CudaScreening
from gpuclust.backends.protocol import NONE, Assignment
from tests.backends import trials
from tests.samples import hard_rows

COUNTERS = ("launches", "array_calls", "synchronisations", "bytes_to_device", "bytes_to_host")
SIZES = (600, 4800)


@pytest.fixture(params=[True, False], ids=["tensor cores", "plain"])
def tensor_cores(request, monkeypatch):
    monkeypatch.setattr(CudaScreening, "tensor_cores", request.param)
    return request.param


def cost(machine, call):
    before = np.array([getattr(machine, name) for name in COUNTERS])
    call()
    return np.array([getattr(machine, name) for name in COUNTERS]) - before


@pytest.mark.parametrize("n", SIZES)
def test_an_assignment_waits_once_and_reads_back_four_numbers(machine, tensor_cores, n):
    X, cupy = hard_rows("normal", n, 4, np.float32), machine.cupy
    with trials.open_case("cuda", X, X[:8].astype(float)) as case:
        state, drift = Assignment(cupy.full(n, NONE, np.int32), cupy.zeros(n)), cupy.zeros(8)
        scene = case.rows, case.targets, case.space.metric, state, drift
        launches, _, *traffic = cost(machine, lambda: case.space.backend.assign(*scene))
    assert (launches, *traffic) == (7 if tensor_cores else 4, 1, 0, 32)


@pytest.mark.usefixtures("tensor_cores")
def test_an_iteration_of_kmeans_does_not_grow_with_the_rows(machine):
    def two_more_iterations(n):
        X = hard_rows("normal", n, 4, np.float32)
        rows = machine.cupy.asarray(X)
        models = [KMeans(8, init=X[:8], max_iter=count, tol=0, backend="cuda") for count in (2, 4)]
        short, long = (cost(machine, lambda model=model: model.fit(rows)) for model in models)
        assert models[1].n_iter_ == 4
        return dict(zip(COUNTERS, (long - short).tolist(), strict=True))

    few, many = map(two_more_iterations, SIZES)
    assert few == many
