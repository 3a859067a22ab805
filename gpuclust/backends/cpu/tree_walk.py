"""What walks over a k-d tree share: keys to boxes, and a stack with the nearer child on top."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.heaps import behind
from gpuclust.backends.cpu.keys import advance
from gpuclust.backends.cpu.simd import ALL_LANES, at, maximum, minimum
from gpuclust.backends.jit import allocating, inlined
from gpuclust.backends.metric import BOUND_SLACK, POWERS, SQUARES, Metric
from gpuclust.backends.protocol import NONE, TILE, Tree

_MAX_DEPTH = 32


class Stack(NamedTuple):
    """The nodes still to visit, and their keys from the point that walks."""

    nodes: np.ndarray
    keys: np.ndarray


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
