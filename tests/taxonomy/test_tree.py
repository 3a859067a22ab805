import pickle

import numpy as np
import pytest
from scipy.cluster import hierarchy

from gpuclust import Taxonomy
from gpuclust.taxonomy.disjoint_set import merge_along


def in_order_of_appearance(labels):
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


def random_forest(seed, n_classes, n=60):
    rng = np.random.default_rng(seed)
    children, _ = merge_along(rng.integers(n, size=(n + 20 * seed, 2)), n)
    members = [[leaf] for leaf in range(n)]
    for left, right in children:
        members.append(members[left] + members[right])
    codes = rng.integers(n_classes, size=n)
    return Taxonomy(children, None, np.arange(n_classes), codes, n), members


@pytest.mark.parametrize("n_classes", [1, 2, 5, 60])
@pytest.mark.parametrize("seed", range(3))
def test_nodes_and_purity_cuts_equal_counting(seed, n_classes):
    tree, members = random_forest(seed, n_classes)
    counts = np.array([np.bincount(tree.codes[rows], minlength=n_classes) for rows in members])
    assert [tree.leaves(node).tolist() for node in range(tree.n_nodes)] == members
    np.testing.assert_array_equal(tree.majority_codes, counts.argmax(axis=1))
    np.testing.assert_array_equal(tree.purities, counts.max(axis=1) / counts.sum(axis=1))
    for purity in (0, 0.5, 0.6, 2 / 3, 1):
        highest = np.empty(tree.n_leaves, int)
        for node in np.flatnonzero(tree.purities >= purity):
            highest[members[node]] = node
        np.testing.assert_array_equal(tree.cut(purity), in_order_of_appearance(highest))
        np.testing.assert_array_equal(tree.cut_nodes(purity)[tree.cut(purity)], highest)


@pytest.mark.parametrize("method", ["average", "centroid"])
def test_cuts_and_export_equal_scipys(method):
    linkage = hierarchy.linkage(np.random.default_rng(0).normal(size=(80, 5)), method)
    tree = Taxonomy(linkage[:, :2].astype(int), linkage[:, 2])
    np.testing.assert_array_equal(tree.to_linkage(), linkage)
    np.testing.assert_array_equal(tree.leaf_order, hierarchy.leaves_list(linkage))
    ranked = Taxonomy(tree.children).to_linkage()
    for count, height in enumerate(linkage[:, 2], 1):
        expected = hierarchy.fcluster(linkage, height, "distance")
        np.testing.assert_array_equal(tree.cut(height=height), in_order_of_appearance(expected))
        expected = hierarchy.fcluster(ranked, count, "maxclust")
        np.testing.assert_array_equal(tree.cut(n_clusters=count), in_order_of_appearance(expected))


def test_only_exports_join_a_forest():
    forest = Taxonomy([[0, 3], [1, 4]], None, ["a"], [0] * 5, n_leaves=5)
    for cut in ({"min_purity": 0}, {"n_clusters": 3}, {"height": 99}):
        assert forest.cut(**cut).tolist() == [0, 1, 2, 0, 1]
    with pytest.raises(ValueError, match="fewer than the 3 trees"):
        forest.cut(n_clusters=2)
    assert hierarchy.is_valid_linkage(forest.to_linkage())
    assert forest.to_linkage()[2:].tolist() == [[2, 5, 3, 3], [7, 6, 3, 5]]
    assert forest.labels_of([6]).tolist() == [-1, 0, -1, -1, 0]


def test_newick_quotes_names():
    tree = Taxonomy([[0, 1], [2, 3]], [0.5, 2])
    assert tree.to_newick() == "(2:2.0,(0:0.5,1:0.5):1.5);"
    assert tree.to_newick(["it's", "a_b", "(x):\n1;"]) == (
        "('(x): 1;':2.0,('it''s':0.5,'a_b':0.5):1.5);"
    )
    with pytest.raises(ValueError, match="2 entries for 3 leaves"):
        tree.to_newick("ab")


def test_a_single_leaf():
    tree = Taxonomy([], None, ["a"], [0])
    assert (tree.cut(1).tolist(), tree.to_linkage().shape, tree.to_newick()) == ([0], (0, 4), "0;")


def test_a_tree_5000_levels_deep():
    n = 5001
    children, _ = merge_along(np.column_stack([np.arange(n - 1), np.arange(1, n)]), n)
    tree = pickle.loads(pickle.dumps(Taxonomy(children, None, ["a", "b"], np.arange(n) // 4000)))
    assert np.bincount(tree.cut(1)).tolist() == [4000] + [1] * 1001
    assert hierarchy.is_valid_linkage(tree.to_linkage())
    assert tree.to_newick().endswith(":1.0)" * 5000 + ";")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 2]],), "existing entry"),
        (([[0, -1]],), "existing entry"),
        (([[0.0, 1.0]],), "integers"),
        (([0, 1],), "shape"),
        (([[0, 1], [0, 2]],), "twice"),
        (([[0, 1]], [1, 2]), "heights"),
        (([[0, 1]], None, ["a"]), "together"),
        (([[0, 1]], None, ["a"], [0, 1]), "codes"),
        (([[0, 1]], None, None, None, 1), "n_leaves"),
    ],
)
def test_a_malformed_tree_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Taxonomy(*arguments)


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({}, "exactly one"),
        ({"n_clusters": 1, "height": 1}, "exactly one"),
        ({"n_clusters": 3}, "more than the 2 leaves"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"height": np.nan}, "height"),
        ({"min_purity": 1}, "without classes"),
    ],
)
def test_an_impossible_cut_is_refused(cut, message):
    with pytest.raises(ValueError, match=message):
        Taxonomy([[0, 1]]).cut(**cut)
