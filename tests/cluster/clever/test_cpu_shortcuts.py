"""The table of ranks and the byte screen, against reassigning every row by brute force."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust import CLEVER, metrics
from gpuclust.backends.protocol import NONE
from gpuclust.cluster.clever import cpu_ranks, cpu_screen
from gpuclust.cluster.clever.moves import random_neighbours
from gpuclust.cluster.clever.objective import read_objective
from gpuclust.cluster.clever.resident_rows import ResidentRows
from gpuclust.data import read_rows
from gpuclust.distances import open_space
from gpuclust.runtime.byte_dots import LEVELS
from tests import reference
from tests.samples import KINDS, METRICS, blobs, hard_rows, metric_params

N, N_CLASSES = 300, 3
needs_bytes = pytest.mark.skipif(not LEVELS, reason="the processor has no byte products")


def rows_of(kind, d):
    if kind == "uneven columns":
        return (hard_rows("normal", N, d) * np.logspace(-6, 6, d)).astype(np.float32)
    return hard_rows(kind, N, d, np.float32)


def counts_by_slot(rdists, y, holders):
    """Return each slot's class counts, given its point or NONE. Ties go to the lowest point."""
    slots = np.flatnonzero(holders != NONE)
    slots = slots[np.argsort(holders[slots])]
    counts = np.zeros((len(holders), N_CLASSES), np.int64)
    np.add.at(counts, (slots[rdists[:, holders[slots]].argmin(axis=1)], y), 1)
    return counts


def check_moves(X, metric, n_edits, shortcut):
    rng, params = np.random.default_rng(0), metric_params(metric)
    y = rng.integers(N_CLASSES, size=N).astype(np.int32)
    with open_space(read_rows(X), None, metric, params, "numpy", N) as space:
        points = space.embed(space.rows)
        rdists = reference.rdists(space.rows, space.rows, metric, **params)
        rows = ResidentRows(space, points, y, np.empty((N, 0), np.int64), N_CLASSES)
        if shortcut == "ranking":
            rows.expect_single_moves(points, 10**6)
        for k in (40, 1, 2):
            chosen = np.sort(rng.choice(N, k, replace=False)).astype(np.int32)
            holders = np.append(chosen, np.full(n_edits, NONE))
            before = counts_by_slot(rdists, y, holders)
            assert_array_equal(rows.cluster_stats(points, [chosen]), before[:k])
            assert rows._nearest.cache[shortcut]
            moves = random_neighbours(chosen, N, N, (60, n_edits), rng)
            changes = rows.score(points, chosen, moves)[1]
            found = np.zeros((60, *before.shape), np.int64)
            found[changes.moves, changes.slots] = changes.deltas
            for slots, coming, deltas in zip(*moves, found, strict=True):
                after = holders.copy()
                after[slots[slots != NONE]] = coming[slots != NONE]
                assert_array_equal(deltas, counts_by_slot(rdists, y, after) - before)


@pytest.fixture
def always_screened(monkeypatch):
    monkeypatch.setattr(cpu_screen, "_pays", lambda *_: True)


@pytest.mark.parametrize("kind", [*KINDS, "uneven columns"])
def test_ranks_score_hard_rows(kind):
    check_moves(rows_of(kind, 3), "euclidean", 1, "ranking")


@pytest.mark.parametrize("metric", METRICS)
def test_ranks_score_ties_in_any_metric(metric):
    check_moves(rows_of("ties", 4), metric, 1, "ranking")


@needs_bytes
@pytest.mark.usefixtures("always_screened")
@pytest.mark.parametrize("n_edits", [1, 3])
@pytest.mark.parametrize("kind", [*KINDS, "uneven columns"])
def test_bytes_score_hard_rows(kind, n_edits):
    check_moves(rows_of(kind, 101), "euclidean", n_edits, "screen")


@pytest.mark.parametrize(
    ("d", "n_classes", "fitness"),
    [(3, 3, "purity"), (3, 3, "variance"), (100, 3, "purity"), (100, 90, "purity")],
)
def test_shortcuts_change_no_bit_of_a_fit(d, n_classes, fitness, monkeypatch):
    X, y = blobs(N, d, n_classes)
    histories = []
    for has_ranks, has_bytes in (False, False), (True, False), (False, True):
        monkeypatch.setattr(cpu_ranks, "pays", lambda *_, pays=has_ranks: pays)
        monkeypatch.setattr(cpu_screen, "_pays", lambda *_, pays=has_bytes: pays)
        model = CLEVER(fitness, effort=0.05, random_state=0, backend="numpy").fit(X, y)
        histories.append([*model.history_, *model.labels_])
    assert histories[0] == histories[1] == histories[2]


def test_a_matrix_that_is_symmetric_only_to_rounding_is_ranked_by_its_rows(monkeypatch):
    X, y = hard_rows("ties", 90, 4), blobs(90)[1]
    matrix = reference.distances(X, X) * (1 + 1e-15 * np.random.default_rng(0).random((90, 90)))
    model = CLEVER(metric="precomputed", effort=0.2, random_state=0, backend="numpy")
    found = model.fit(matrix, y).history_
    monkeypatch.setattr(cpu_ranks, "pays", lambda *_: False)
    assert_array_equal(found, model.fit(matrix, y).history_)


@pytest.mark.parametrize("beta", [1, 1.05, 3])
def test_tabulated_purity_is_the_formula(beta):
    table = np.random.default_rng(0).integers(4, size=(200, 3))
    objective = read_objective("purity", np.arange(9) % 3, 9, beta=beta, threshold=None, eta=1)
    assert objective.size_factors is not None
    assert_array_equal(objective.rewards(table), metrics.cluster_rewards(table * 1.0, beta))
