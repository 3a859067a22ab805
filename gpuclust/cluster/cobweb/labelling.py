"""Turns a grown tree into clusters that all have rows, and labels rows with them.

A row need not come down the finished tree to the concept that it joined while the tree grew. So
the rows are counted again where they arrive, and a concept that none reaches is in no cluster.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.cluster.cobweb.cuts import best_cut
from gpuclust.cluster.cobweb.numbering import NumberedTree
from gpuclust.cluster.cobweb.outline import add_upwards
from gpuclust.cluster.cobweb.routing import route
from gpuclust.data import Rows, to_host

_LEAST_COUNTED_LEVELS = 3  # as many as the text, the table and the picture show by default
_RUN = 2**20


def cut_tree(tree: NumberedTree, n_clusters: int | None) -> list[list[int]]:
    """Return the concepts of each cluster, leaving out those that are known to get no rows."""
    if n_clusters is None:
        return [[concept] for concept in tree.at_level(1).tolist() if tree.n_rows(concept)]
    return best_cut(tree, n_clusters)


def _runs(leaves: Array) -> Iterator[Array]:
    """Cut node numbers into runs, since counting or indexing copies them to 64 bits."""
    return (leaves[start : start + _RUN] for start in range(0, len(leaves), _RUN))


def _count_rows(
    tree: NumberedTree, depth: int, rows: Rows, backend: Backend, verbose: object
) -> Array:
    """Count the rows that pass through each concept down to `depth`; return where each ends."""
    router, concepts = tree.router(tree.at_level(depth))
    routing = router.tables(rows.has_missing)
    leaves = route(backend, rows.values, routing, concepts.astype(np.int32), verbose)
    counts = to_host(
        sum(backend.xp.bincount(run, minlength=len(concepts)) for run in _runs(leaves))
    )
    add_upwards(router.parents, counts, rows.shape[0])
    tree.row_counts = counts
    return leaves


def _group_numbers(groups: Sequence | np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(groups), dtype=np.int32), list(map(len, groups)))


def occupied_cut(
    tree: NumberedTree, n_clusters: int | None, rows: Rows, backend: Backend, verbose: object
) -> tuple[list[list[int]], Array]:
    """Count the training rows as deep as the cut goes, and return it with their labels."""
    depth = _LEAST_COUNTED_LEVELS
    clusters = cut_tree(tree, n_clusters)
    while (deepest := max(map(max, clusters))) >= len(tree.row_counts):
        depth = max(depth, tree.around(deepest).levels[deepest])
        leaves = _count_rows(tree, depth, rows, backend, verbose)
        top = tree.top(depth)
        clusters = cut_tree(tree, n_clusters)
        depth += depth // 2
    concepts = np.concatenate(clusters)
    labels = np.zeros(len(top.nodes), np.int32)
    labels[concepts] = _group_numbers(clusters)
    owners = np.maximum(top.parents, 0)
    owners[concepts] = concepts
    for _ in range(int(depth).bit_length()):  # each step doubles the climb towards a cluster
        owners = owners[owners]
    labels = backend.put(labels[owners])
    for run in _runs(leaves):
        run[:] = labels[run]
    return clusters, rows.alike(leaves)


def label_rows(
    tree: NumberedTree, groups: Sequence | np.ndarray, rows: Rows, backend: Backend, verbose: object
) -> Array:
    """Return the number of the group of concepts that each row reaches."""
    concepts = np.concatenate(groups)
    router, numbers = tree.router(concepts)
    labels = np.zeros(len(numbers), np.int32)
    labels[np.searchsorted(numbers, concepts)] = _group_numbers(groups)
    routing = router.tables(rows.has_missing)
    return rows.alike(route(backend, rows.values, routing, labels, verbose))
