"""The byte screen's bound holds, is tight, and never changes a label or a neighbour."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust as gc
from gpuclust.backends.cpu import byte_screen, grouping, searches, seeding
from gpuclust.backends.metric import SQUARES, fit_screen
from gpuclust.data import read_rows
from gpuclust.distances import open_space
from gpuclust.distances.queries import new_assignment
from gpuclust.runtime.byte_dots import LEVELS
from gpuclust.runtime.jit import frozen
from gpuclust.runtime.simd import FEATURES, TILE
from tests import reference
from tests.process import run_python
from tests.samples import KINDS, hard_rows, metric_params

pytestmark = pytest.mark.skipif(not LEVELS, reason="the processor has no byte products")


@pytest.fixture
def always(monkeypatch):
    """Take the byte screen whether or not it pays."""
    monkeypatch.setattr(byte_screen, "LEAST_FEATURES", 1)
    for name in "LEAST_FEATURES", "LEAST_CENTRES", "LEAST_CELLS", "LEAST_WORK", "MOST_DOUBTFUL":
        monkeypatch.setattr(grouping, name, 1)
    monkeypatch.setattr(searches, "_bytes_pay", lambda *_: True)


def positions(X, screen):
    """Return where each pair's reduced distance lies, from its score (0) to its ceiling (1)."""
    points = byte_screen.quantise(frozen(X), screen)
    panels = byte_screen.panels_of(points, np.arange(TILE, dtype=np.int32))
    scores = byte_screen.all_scores(panels, points).astype(float)
    widths = 2 * (panels.slacks + points.slacks[:, None].astype(float))
    with np.errstate(invalid="ignore"):
        return (reference.rdists(X, X[:TILE]) * screen.scale - scores) / widths


def check_the_edges():
    """Rounding errors that all point along the other point, and are as large as they can be."""
    X = np.full((TILE, 2000), LEVELS // 2 - 1 + 0.499)
    X[:, 1:32] = 0  # so that the first column sets the step
    X[1, 32:] += 0.002
    X[2] = LEVELS  # the largest products
    X[3] = -LEVELS
    X[4, 2:] = np.resize([LEVELS, LEVELS] + [0] * 14, 1998)  # the largest pairs of products
    X[:, 0] = LEVELS
    found = positions(X, fit_screen(SQUARES, np.ones(2000), np.zeros((1, 2000))))
    assert 0 <= found.min() <= found[0, 0] < 0.03
    assert 0.97 < found[1, 1] <= found.max() <= 1


def test_the_bound_is_tight_at_both_ends():
    check_the_edges()


@pytest.mark.skipif("+avx2" not in FEATURES, reason="the processor lacks AVX2")
def test_the_bound_is_tight_with_avx2_alone():
    script = """
        from tests.backends.test_byte_screen import LEVELS, check_the_edges
        check_the_edges()
        print(LEVELS)
    """
    assert run_python(script, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma") == "90"


@pytest.mark.parametrize("d", [1, 70, 257])
@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_holds(kind, d):
    X = hard_rows(kind, 60, d)
    found = positions(X, fit_screen(SQUARES, np.ones(d), X[:9]))
    assert not ((found < 0) | (found > 1)).any()  # a point too large to screen gives NaN
    assert np.isfinite(found).mean() > 0.5


CHANGES = {
    "plain": lambda X: X,
    "ties": lambda X: np.rint(X / 4),
    "offset": lambda X: X + 1e6,
    "tiny": lambda X: X * 1e-130,
    "outlier": lambda X: np.vstack([X[:1], X[1:2] * 1e25, X[2:]]),
    "unlike columns": lambda X: X * 10.0 ** np.resize([-4, 0, 0, 3], X.shape[1]),
}


def clustered(n, d, rng):
    return 2 * rng.normal(size=(40, d))[rng.integers(40, size=n)] + rng.normal(size=(n, d))


@pytest.mark.parametrize(("n", "d", "k"), [(600, 5, 33), (300, 70, 100), (60, 9, 1100)])
@pytest.mark.parametrize("change", CHANGES)
def test_labels_follow_wandering_centres(change, n, d, k, always, monkeypatch):
    monkeypatch.setattr(grouping, "MOST_PASSES", 8)
    rng, params = np.random.default_rng(d), metric_params("euclidean", d)
    points = CHANGES[change](clustered(n + k, d, rng))
    X, centres = points[:n], points[1 : k + 1].copy()
    with open_space(read_rows(points), None, "euclidean", params, "numpy", 1) as space:
        state = new_assignment(space, n)._replace(kept={})
        for pace in (0.0, 0.01, 0.001, 1.0, 0.0, 0.1, 1e-9, 0.3, 1.0, 0.05, 0.05):
            movers = rng.random((k, 1)) < 0.2
            old, centres = centres, centres + pace * movers * (X[rng.integers(n, size=k)] - centres)
            shifts = space.shifts(old, centres) if state.kept else None
            space.backend.assign(X, centres, space.metric, state, shifts)
            assert_array_equal(state.labels, reference.rdists(X, centres, **params).argmin(axis=1))
    assert len(state.kept["state"].trail.paths) == 3


@pytest.mark.parametrize(
    ("free", "n_groups", "most_visited"), [(10**9, 7, 0.1), (1_305_000, 4, 0.2), (0, 1, 1)]
)
def test_a_wide_fit_skips_groups_as_memory_allows(free, n_groups, most_visited, monkeypatch):
    X, visits = clustered(3000, 128, np.random.default_rng(0)), []
    run = grouping.yinyang.assign_rows

    def counted(job, groups, rows, bounds, first):
        moved = run(job, groups, rows, bounds, first)
        visits.append(bounds.passes == len(groups.decays) - 1)
        return moved

    monkeypatch.setattr(grouping.yinyang, "assign_rows", counted)
    monkeypatch.setattr(grouping, "_ALWAYS_KEPT", 0)
    monkeypatch.setattr(grouping, "available_bytes", lambda: free)
    model = gc.KMeans(200, init=X[:200], tol=0, backend="numpy")
    centres = model.fit(X).cluster_centers_
    assert visits[-1].shape[1] == n_groups
    assert visits[-1].mean() < most_visited if free else visits[-1].all()
    assert_array_equal(model.predict(X), model.labels_)
    monkeypatch.setattr(grouping, "LEAST_CENTRES", 201)
    assert_array_equal(model.fit(X).cluster_centers_, centres)


def test_blocks_share_the_centres_moves_whenever_their_bounds_began(always):
    rng = np.random.default_rng(0)
    X, centres = np.split(clustered(1000, 70, rng), [900])
    with open_space(read_rows(X), None, "euclidean", None, "numpy", 1) as space:
        states = [new_assignment(space, 300)._replace(kept={}) for _ in range(3)]
        for turn in range(6):
            old, centres, shared = centres, centres + rng.normal(size=centres.shape) / 9, {}
            for block, (rows, state) in enumerate(zip(np.split(X, 3), states, strict=True)):
                shifts = None if turn in (0, 3 * (block == 1)) else space.shifts(old, centres)
                space.backend.assign(
                    rows, centres, space.metric, state._replace(shared=shared), shifts
                )
                assert_array_equal(state.labels, reference.rdists(rows, centres).argmin(axis=1))
    first, second, third = (state.kept["state"].trail for state in states)
    assert first is third
    assert (len(first.paths), len(second.paths)) == (6, 3)


@pytest.mark.parametrize("change", CHANGES)
def test_seeding_chooses_as_without_bytes(change, monkeypatch):
    X = CHANGES[change](clustered(1500, 100, np.random.default_rng(0)))
    model = gc.KMeans(60, max_iter=1, random_state=0, backend="numpy")
    monkeypatch.setattr(seeding, "_MOST_IN_VAIN", 1)
    centres = model.fit(X).cluster_centers_
    monkeypatch.setattr(seeding, "can_screen", lambda *_: False)
    assert_array_equal(model.fit(X).cluster_centers_, centres)


def test_tight_clumps_far_apart_take_the_float_screen():
    X = np.random.default_rng(0).normal(size=(4000, 128))
    far = X + 1000 * (np.arange(4000) % 2)[:, None]
    for rows, pays in (X, True), (far, False):
        with open_space(read_rows(rows), None, "euclidean", None, "numpy", 1) as space:
            rows = frozen(rows)
            assert searches._bytes_pay(rows, rows, space.metric.screen, 2) == pays
            state = new_assignment(space, len(rows))
            assert bool(grouping.plan_pass(rows, rows[:200], space.metric, state, None)) == pays


@pytest.mark.parametrize("kind", KINDS)
def test_neighbours_are_the_references(kind, always, monkeypatch):
    X = hard_rows(kind, 900, 37)
    Y = X * 2.0**1000 if kind == "denormals" else X  # whose squares do not underflow
    due = reference.neighbours(reference.rdists(Y, Y), 5, 0)
    for block_rows in 0, 384:  # by rows, and by pairs of blocks
        monkeypatch.setattr(searches, "_block_rows", lambda *_, size=block_rows: size)
        assert_array_equal(gc.nearest(X, n_neighbors=5, backend="numpy")[1], due)
    due = reference.neighbours(reference.rdists(Y[:50], Y[50:]), 3)
    assert_array_equal(gc.nearest(X[:50], X[50:], 3, backend="numpy")[1], due)


def test_a_spanning_tree_is_the_same(always, monkeypatch):
    X = clustered(700, 40, np.random.default_rng(0))
    edges = gc.proximity_graph(X, "mst", backend="numpy").edges
    monkeypatch.setattr(searches, "_bytes_pay", lambda *_: False)
    assert_array_equal(gc.proximity_graph(X, "mst", backend="numpy").edges, edges)


@pytest.mark.parametrize("is_given_twice", [False, True])
def test_rows_beyond_a_block_still_meet_once(is_given_twice, monkeypatch):
    X, sizes, by_pairs = clustered(3200, 100, np.random.default_rng(0)), [], searches._by_pairs
    monkeypatch.setattr("gpuclust.backends.cpu.backend._BLOCK_BYTES", 2**19)
    monkeypatch.setattr(searches, "_block_rows", lambda *_: 384)
    monkeypatch.setattr(searches, "_by_pairs", lambda *a: sizes.append(a[1]) or by_pairs(*a))
    found = gc.nearest(X, X if is_given_twice else None, 3, backend="numpy")[1]
    due = reference.neighbours(reference.rdists(X[:200], X), 3, None if is_given_twice else 0)
    assert_array_equal(found[:200], due)
    assert sizes == [384]
