"""Walks over a k-d tree, nearer child first, and the nearest-neighbour search that uses them."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.heaps import behind, replace_top, sort_heap
from gpuclust.backends.cpu.keys import advance, tile_keys
from gpuclust.backends.cpu.simd import ALL_LANES, at, bits, lowest_bit, maximum, minimum, store
from gpuclust.backends.jit import allocating, compiled, inlined, subroutine
from gpuclust.backends.metric import BOUND_SLACK, POWERS, SQUARES, Metric
from gpuclust.backends.protocol import NONE, TILE, Apart, Tree

_MAX_DEPTH = 32


class Stack(NamedTuple):
    """The nodes still to visit, and their keys from the point that walks."""

    nodes: np.ndarray
    keys: np.ndarray


class Query(NamedTuple):
    """While a row's results are a heap, an index packs a point's id above its position."""

    rows: np.ndarray
    tree: Tree
    metric: Metric
    first_self: int
    apart: Apart  # of empty arrays for none
    keys: np.ndarray
    indices: np.ndarray


@allocating
def new_stack() -> Stack:
    return Stack(np.empty(_MAX_DEPTH, np.int64), np.empty(_MAX_DEPTH))


@inlined
def _box_sum(step: Any, metric: Metric, rows: np.ndarray, i: int, tree: Tree, node: int) -> float:
    d, total = rows.shape[1], 0.0
    for j in range(d):
        x = np.float64(at(rows, i * d + j))
        least, most = at(tree.boxes, 2 * node * d + j), at(tree.boxes, (2 * node + 1) * d + j)
        nearest = minimum(maximum(x, least), most)
        total = advance(step, metric.p, total, 0.0, x, nearest, at(metric.weights, j))[0]
    return total


@inlined
def box_key(metric: Metric, rows: np.ndarray, i: int, tree: Tree, node: int) -> float:
    """Return at most the key from row i to any point under a node.

    Every rounding on the way is monotonic, except perhaps that of `pow`.
    """
    if not len(tree.boxes):
        return 0.0
    if metric.step == SQUARES:
        return _box_sum(np.int64(SQUARES), metric, rows, i, tree, node)
    key = _box_sum(metric.step, metric, rows, i, tree, node)
    return key * (1.0 - BOUND_SLACK) if metric.step == POWERS else key


@inlined
def push_children(
    metric: Metric, rows: np.ndarray, i: int, tree: Tree, node: int, stack: Stack, depth: int
) -> int:
    """Stack a node's children, with the one nearer to row i on top; return the new depth."""
    left, right = 2 * node, 2 * node + 1
    left_key = box_key(metric, rows, i, tree, left)
    if at(tree.least_ids, right) == NONE:
        stack.nodes[np.uint64(depth)], stack.keys[np.uint64(depth)] = left, left_key
        return depth + 1
    right_key = box_key(metric, rows, i, tree, right)
    swap = behind(left_key, at(tree.least_ids, left), right_key, at(tree.least_ids, right))
    below, above = np.uint64(depth + swap), np.uint64(depth + 1 - swap)
    stack.nodes[below], stack.keys[below] = right, right_key
    stack.nodes[above], stack.keys[above] = left, left_key
    return depth + 2


@inlined
def real_lanes(tree: Tree, leaf: int) -> int:
    return ALL_LANES >> max(0, (leaf + 1) * TILE - len(tree.ids))


@inlined
def _scan_leaf(query: Query, i: int, leaf: int, spare: np.ndarray) -> None:
    tree, apart, keys, indices = query.tree, query.apart, query.keys[i], query.indices[i]
    leaf_keys = tile_keys(query.metric, tree.tiles, leaf, query.rows, i, spare)
    store(spare, 0, leaf_keys)
    hits = real_lanes(tree, leaf) & bits(leaf_keys <= at(keys, 0))
    while hits:
        lane = lowest_bit(hits)
        hits &= hits - 1
        t, key = leaf * TILE + lane, at(spare, lane)
        if t == query.first_self + i or (
            len(apart.rows) and at(apart.targets, t) == at(apart.rows, i)
        ):
            continue
        entry = np.int64(at(tree.ids, t)) << 32 | t
        if behind(at(keys, 0), at(indices, 0), key, entry):
            replace_top(keys, indices, len(keys), key, entry)
            hits &= bits(leaf_keys <= at(keys, 0))


@subroutine
def _search(query: Query, start: int, stop: int, stack: Stack, spare: np.ndarray) -> None:
    tree, apart, n_leaves = query.tree, query.apart, len(query.tree.least_ids) // 2
    nobody = 0x7FFFFFFF << 32 | len(tree.ids)
    for i in range(start, stop):
        keys, indices = query.keys[i], query.indices[i]
        for entry in range(len(keys)):
            keys[entry], indices[entry] = apart.limits[i] if len(apart.rows) else np.inf, nobody
        stack.nodes[0], stack.keys[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node, key = at(stack.nodes, depth), at(stack.keys, depth)
            if not behind(
                at(keys, 0), at(indices, 0), key, np.int64(at(tree.least_ids, node)) << 32
            ):
                continue
            if len(apart.rows) and at(apart.nodes, node) == at(apart.rows, i):
                continue
            if node < n_leaves:
                depth = push_children(query.metric, query.rows, i, tree, node, stack, depth)
            else:
                _scan_leaf(query, i, node - n_leaves, spare)
        sort_heap(keys, indices)
        for entry in range(len(keys)):
            keys[entry] = np.inf if indices[entry] == nobody else keys[entry]
            indices[entry] &= 0xFFFFFFFF


@compiled
def find_nearest(query: Query, start: int, stop: int) -> None:
    _search(query, start, stop, new_stack(), np.empty(TILE))
