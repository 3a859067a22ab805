import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust import KMedoids
from gpuclust.cluster.medoids import cpu_cache
from gpuclust.cluster.medoids.cpu_cache import CpuDistanceCache
from gpuclust.cluster.medoids.primitives import Medoids
from gpuclust.cluster.medoids.swaps import Swaps
from gpuclust.data import read_rows
from gpuclust.distances import open_space
from gpuclust.runtime.byte_dots import LEVELS
from tests import reference
from tests.cluster.medoids.test_kmedoids import assert_no_swap_helps
from tests.samples import KINDS, hard_rows, metric_params

pytestmark = pytest.mark.skipif(not LEVELS, reason="the processor has no byte products")
N, D = 301, 101


def wide_rows(kind, dtype=np.float32):
    if kind == "uneven columns":
        return (hard_rows("normal", N, D) * np.logspace(-6, 6, D)).astype(dtype)
    return hard_rows(kind, N, D, dtype)


@pytest.fixture(params=["whole", "few lines"])
def any_room(request, monkeypatch):
    """Use the bounds however loose they are, in a cache that holds all lines or must evict."""
    monkeypatch.setattr(cpu_cache, "_MOST_SLACK", np.inf)
    if request.param == "few lines":
        monkeypatch.setattr(cpu_cache, "_BOUND_BYTES", 0)
        monkeypatch.setattr(cpu_cache, "_RDIST_BYTES", 0)


@pytest.mark.usefixtures("any_room")
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("kind", [*KINDS, "uneven columns"])
def test_savings_are_the_reference_and_rough_ones_are_no_less(kind, metric):
    X = wide_rows(kind)
    candidates = np.random.default_rng(0).integers(N, size=(2, 150))
    with open_space(read_rows(X), None, metric, None, "numpy", N) as space:
        nearest = Swaps(space).evaluate(np.arange(0, N, 50)).nearest
        cache = CpuDistanceCache(space)
        for some in candidates:
            distances = reference.distances(space.rows[some], space.rows, metric)
            costs = np.rint(np.minimum(distances * nearest.scale, nearest.far)).astype(np.int64)
            near, far = nearest.near.astype(np.int64), nearest.far.astype(np.int64)
            own = (far - np.maximum(costs, near)) @ np.eye(nearest.k, dtype=int)[nearest.labels]
            due = np.column_stack([own, np.maximum(near - costs, 0).sum(axis=1)])
            assert_array_equal(cache.savings(nearest, some, rough=False), due)
            uncached = Medoids.on(space.backend).swap_savings(
                space.rows, nearest, space.rows[some], space.metric, rough=True
            )
            assert (uncached >= due).all()
            assert (cache.savings(nearest, some, rough=True) >= due).all()


@pytest.mark.usefixtures("any_room")
@pytest.mark.parametrize("kind", ["normal", "duplicates", "offset", "outliers", "uneven columns"])
@pytest.mark.parametrize(("k", "metric"), [(1, "euclidean"), (5, "cosine"), (40, "euclidean")])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_cache_changes_no_bit_of_a_fit(kind, k, metric, monkeypatch):
    X, params = wide_rows(kind, np.float64), metric_params(metric, D)
    settings = {"metric": metric, "metric_params": params, "random_state": 0, "backend": "numpy"}
    found = KMedoids(k, **settings).fit(X)
    monkeypatch.setattr(CpuDistanceCache, "suits", lambda _: False)
    due = KMedoids(k, **settings).fit(X)
    for name in ("medoid_indices_", "labels_", "history_"):
        assert_array_equal(getattr(found, name), getattr(due, name))
    if metric == "euclidean":
        assert_no_swap_helps(found, reference.distances(X, X, metric, **params))


def test_bounds_leave_few_candidates_to_measure(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6)) @ rng.normal(size=(6, 128))
    measured = []
    measure = CpuDistanceCache._measure
    monkeypatch.setattr(
        CpuDistanceCache,
        "_measure",
        lambda cache, rows, slots: (measured.extend(rows), measure(cache, rows, slots)),
    )
    medoids = KMedoids(4, random_state=0, backend="numpy").fit(X).medoid_indices_
    measured.clear()
    KMedoids(4, init=medoids, backend="numpy").fit(X)
    assert 4 <= len(measured) < len(X) / 10
