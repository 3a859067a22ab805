"""The CPU's shortcuts in trees: ladders of rounded keys, and edges sorted by their leading bits."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.primitives.forests import Edges
from gpuclust.data import read_rows
from gpuclust.distances import open_space
from gpuclust.distances.index import plant
from tests import reference
from tests.samples import KINDS, hard_rows, metric_params


def check_tree_search(X, count, metric="euclidean", **params):
    with open_space(read_rows(X), None, metric, params, "numpy", len(X)) as space:
        tree = plant(space, True)
        rows = tree.points
        rdists = reference.rdists(rows, space.rows, metric, **params)
        for first_self in None, 0:
            if first_self == 0:
                rdists[np.arange(len(X)), tree.ids] = np.inf
            found = space.backend.nearest_in_tree(rows, tree, space.metric, count, first_self)
            due = np.argsort(rdists, kind="stable")[:, :count]
            assert_array_equal(tree.ids[found[1]], due)
            assert_array_equal(found[0], np.take_along_axis(rdists, due, 1))


@pytest.mark.parametrize(("d", "count"), [(1, 2), (2, 6), (3, 31), (5, 7)])
@pytest.mark.parametrize("kind", KINDS)
def test_ladders_find_the_nearest_of_hard_rows(kind, d, count):
    check_tree_search(hard_rows(kind, 700, d, np.float32), count)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "sqeuclidean"])
def test_ladders_on_columns_of_very_different_scale(metric):
    X = hard_rows("normal", 2500, 3) * [1e-9, 1, 1e9]
    check_tree_search(X, 7, metric)
    check_tree_search(X[:40], 31, metric, **metric_params(metric, 3))


def test_a_packet_that_wants_more_leaves_than_the_tags_can_name():
    angles = np.random.default_rng(0).random(3000) * 2 * np.pi
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    check_tree_search(np.vstack([ring, np.zeros((1, 2))]), 5)


@pytest.mark.parametrize("n_edges", [0, 1, 3000])
def test_edges_are_sorted_by_all_their_bits_and_kept_once(n_edges):
    rng, n = np.random.default_rng(0), 60
    values = [-2.0, -1 - 2**-52, -1.0, -0.0, 0.0, 5e-324, 1.0, 1 + 2**-52, *rng.normal(size=300)]
    table = rng.choice(values, (n, n))
    pairs = rng.integers(n, size=(n_edges, 2))
    low, high = np.sort(pairs).T
    found = CpuBackend().sort_edges(Edges(pairs, table[low, high]), n)
    due = sorted(set(zip(table[low, high], low, high, strict=True)))
    assert list(zip(found.rdists, *found.pairs.T, strict=True)) == due
