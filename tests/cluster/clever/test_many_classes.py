"""Sparse class counts give the dense tables' results, for work that ignores absent classes."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust import CLEVER
from gpuclust.cluster.clever import cpu, sparse_counts
from gpuclust.cluster.clever.objective import Objective
from gpuclust.scheduler import blocks
from gpuclust.scheduler.budget import Budget
from gpuclust.scheduler.snapshots import restore, take_snapshot
from tests.cluster.clever.test_clever_on_a_gpu import shorten
from tests.samples import hard_rows

RESULTS = "labels_ history_ cluster_sizes_ cluster_rewards_ cluster_classes_ cluster_purities_"


def assert_equals_dense(monkeypatch, model, X, y):
    model.fit(X, y)
    found = [getattr(model, name) for name in RESULTS.split()]
    monkeypatch.setattr(sparse_counts, "pays", lambda *_: False)
    model.set_params(backend="numpy").fit(X, y)
    for name, values in zip(RESULTS.split(), found, strict=True):
        assert_array_equal(values, getattr(model, name), name)


@pytest.mark.parametrize("kind", ["normal", "ties", "duplicates"])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"fitness": "penalized", "metric": "manhattan"},
        {"fitness": "region_purity", "metric": "dot"},
        {"search": "climb", "sampling_rate": 4, "resampling_rate": 4},
    ],
    ids=str,
)
def test_results_equal_those_of_dense_tables(monkeypatch, kind, params):
    shorten(monkeypatch, sample_size=700, steps=12, batch=16, full_passes=3)
    y = np.random.default_rng(0).integers(90, size=900)
    model = CLEVER(random_state=0, **params)
    assert_equals_dense(monkeypatch, model, hard_rows(kind, 900, 3), y)


def test_a_gpu_gives_the_same_and_holds_no_dense_table(machine, monkeypatch):
    shorten(monkeypatch, sample_size=150, steps=3, batch=20, full_passes=1)
    model = CLEVER(random_state=0, backend="cuda")
    assert_equals_dense(monkeypatch, model, hard_rows("normal", 200, 3), np.arange(200) % 70)
    assert machine.launches_by_kernel["score_moves"]
    assert not machine.launches_by_kernel["count_changes"]


def test_changes_of_several_blocks_add_up(monkeypatch):
    shorten(monkeypatch, sample_size=400, steps=2, batch=30, full_passes=4)
    monkeypatch.setattr(blocks, "allot", lambda *_: Budget(320, False, reserve=2**62))
    y = np.random.default_rng(0).integers(90, size=900)
    assert_equals_dense(monkeypatch, CLEVER(random_state=0), hard_rows("normal", 900, 3), y)


def test_a_checkpoint_holds_a_sparse_table():
    table = sparse_counts.table_of(np.array([3, 3, 41]), 5, 7)
    assert table[[0, 2], [1, 6]].tolist() == [2, 1]
    assert_array_equal(restore(take_snapshot(table), table).toarray(), table.toarray())


@pytest.mark.parametrize("n_classes", [600, 2000])
def test_a_step_does_no_work_for_each_cluster_and_class(monkeypatch, n_classes):
    """Count the distances that assignments may need, and the cells that the fitness reads.

    Few classes allow 2√n clusters, and each may meet every row.
    """
    n = 20_000
    shorten(monkeypatch, steps=30)
    counts = Counter()
    assign, rewards = cpu._assign, Objective._rewards_of_sums

    def counted_assign(task, screen):
        counts["distances"] += len(task.chosen) * task.nearest.slots.shape[1]
        return assign(task, screen)

    def counted_rewards(objective, table, slots, lines):
        counts["cells"] += lines.size
        return rewards(objective, table, slots, lines)

    monkeypatch.setattr(cpu, "_assign", counted_assign)
    monkeypatch.setattr(Objective, "_rewards_of_sums", counted_rewards)
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n)
    X = rng.normal(size=(n_classes, 3))[y] + rng.normal(size=(n, 3)) / 9
    steps = len(CLEVER(random_state=0).fit(X, y).history_)
    assert counts["distances"] / steps <= 3 * n * 2 * n**0.5
    assert counts["cells"] / steps <= 10 * n  # one dense table would have 36 n or 400 n
