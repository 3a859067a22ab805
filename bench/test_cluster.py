"""KMeans on local Dask workers of one thread each, with the rows already on the workers."""

import numpy as np
import pytest

import gpuclust as gc
from bench.conftest import OURS

N_ROWS, N_FEATURES, K, ITERATIONS, N_CHUNKS = 10_000_000, 32, 64, 10, 20
WORK = f"KMeans on Dask, {ITERATIONS} iterations: blobs 10M × {N_FEATURES}, k={K}"
SCALING = f"{WORK}; two workers against one"


def _chunk(number):
    middles = np.random.default_rng(0).uniform(-10, 10, (K, N_FEATURES)).astype(np.float32)
    rng, n = np.random.default_rng([1, number]), N_ROWS // N_CHUNKS
    return middles[rng.integers(K, size=n)] + 4 * rng.standard_normal((n, N_FEATURES), np.float32)


START = _chunk(0)[:K]


@pytest.fixture
def rows(request):
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=request.param, **settings) as cluster,
        cluster.get_client() as own,
    ):
        shape = (N_ROWS // N_CHUNKS, N_FEATURES)
        parts = [da.from_delayed(f, shape, np.float32) for f in own.map(_chunk, range(N_CHUNKS))]
        X = da.concatenate(parts).persist()
        distributed.wait(X)
        yield X


def _quality(model):
    sample = _chunk(0)[:20_000]
    cost = gc.nearest(sample, np.asarray(model.cluster_centers_))[0] ** 2
    return f"mean cost {cost.mean():.2f} on a sample"


def _fitter(X):
    return lambda module: lambda: module.KMeans(K, init=START, max_iter=ITERATIONS, tol=0).fit(X)


@pytest.mark.parametrize("rows", [2], indirect=True)
def test_two_workers(race, note_time, benchmark, rows):
    race(WORK, OURS, "gpuclust", _fitter(rows), _quality, target=2)
    note_time(SCALING, OURS, benchmark.stats.stats.min, "two workers", target=1.6)


@pytest.mark.parametrize("rows", [1], indirect=True)
def test_one_worker(race, rows):
    race(SCALING, "one worker", "gpuclust", _fitter(rows), _quality)


@pytest.mark.parametrize("rows", [2], indirect=True)
def test_dask_ml(race, rows):
    race(WORK, "dask-ml", "dask_ml.cluster", _fitter(rows), _quality)
