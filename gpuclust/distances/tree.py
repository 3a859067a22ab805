"""Builds the k-d tree, on the host."""

import numpy as np

from gpuclust.backends.cpu.simd import at
from gpuclust.backends.cpu.threads import spread, thread_count
from gpuclust.backends.jit import compiled, inlined, subroutine
from gpuclust.backends.protocol import NONE, TILE, Tree

_SPREAD_SAMPLE = 64  # points from which a node's widest feature is judged


@inlined
def _swap(points: np.ndarray, ids: np.ndarray, a: np.uint64, b: np.uint64) -> None:
    ids[a], ids[b] = ids[b], ids[a]
    for j in range(points.shape[1]):
        points[a, j], points[b, j] = points[b, j], points[a, j]


@subroutine
def _select(points: np.ndarray, ids: np.ndarray, j: int, low: int, middle: int, high: int) -> None:
    """Put the points that are first by (feature j, id) before `middle`: a quickselect."""
    d, noise = points.shape[1], high
    while high - low > 1:
        noise = (noise * 1103515245 + 12345) & 0x7FFFFFFFFFFF  # so that no input order is slow
        _swap(points, ids, np.uint64(low + (noise >> 12) % (high - low)), np.uint64(high - 1))
        pivot, pivot_id, end = at(points, (high - 1) * d + j), at(ids, high - 1), low
        for i in range(low, high - 1):  # always swaps, which costs less than a wrong guess
            value = at(points, i * d + j)
            before = (value < pivot) | ((value == pivot) & (at(ids, i) < pivot_id))
            _swap(points, ids, np.uint64(i), np.uint64(end))
            end += before
        _swap(points, ids, np.uint64(end), np.uint64(high - 1))
        if end == middle:
            return
        low, high = (end + 1, high) if end < middle else (low, end)


@subroutine
def _widest_feature(points: np.ndarray, scales: np.ndarray, low: int, high: int) -> int:
    """Judge by a sample, or by all points if those sampled are equal."""
    widest, width = 0, 0.0
    for step in ((high - low) // _SPREAD_SAMPLE + 1, 1):
        for j in range(points.shape[1] if width == 0.0 else 0):
            least = most = np.float64(points[low, j])
            for i in range(low, high, step):
                least, most = min(least, points[i, j]), max(most, points[i, j])
            if (most - least) * scales[j] > width:
                widest, width = j, (most - least) * scales[j]
    return widest


@compiled
def _split(
    points: np.ndarray, ids: np.ndarray, scales: np.ndarray, size: int, least: int, a: int, b: int
) -> None:
    """Halve the runs a to b of `size` points, and their halves, down to runs of `least`."""
    start, stop = a * size, min(b * size, len(ids))
    while size > least:
        for low in range(start, stop - size // 2, size):
            high = min(low + size, stop)
            _select(
                points, ids, _widest_feature(points, scales, low, high), low, low + size // 2, high
            )
        size //= 2


def _by_node(leaves: np.ndarray, n_leaves: int, blank: float, combine: np.ufunc) -> np.ndarray:
    """Combine the leaves' values upwards; a node without points holds `blank`."""
    nodes = np.full((2 * n_leaves, *leaves.shape[1:]), blank, leaves.dtype)
    nodes[n_leaves : n_leaves + len(leaves)] = leaves
    while n_leaves > 1:
        children = nodes[n_leaves : 2 * n_leaves]
        combine(children[::2], children[1::2], out=nodes[n_leaves // 2 : n_leaves])
        n_leaves //= 2
    return nodes


def _tiled(values: np.ndarray) -> np.ndarray:
    filling = np.repeat(values[-1:], -len(values) % TILE, axis=0)
    return np.concatenate([values, filling]).reshape(-1, TILE, *values.shape[1:])


def _range_by_node(values: np.ndarray, n_leaves: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest of non-negative integers under each node."""
    tiles = _tiled(values)
    least = _by_node(tiles.min(axis=1), n_leaves, np.iinfo(values.dtype).max, np.minimum)
    return least, _by_node(tiles.max(axis=1), n_leaves, NONE, np.maximum)


def node_groups(groups: np.ndarray, n_leaves: int) -> np.ndarray:
    """Return the one group of the points under each node, or NONE if they have several."""
    least, most = _range_by_node(groups, n_leaves)
    return np.where(least == most, most, np.int32(NONE))


def spatial_order(points: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points in the order of a tree's leaves, and their own numbers."""
    points, ids, n = points.copy(), np.arange(len(points), dtype=np.int32), len(points)
    size = TILE << (-(-n // TILE) - 1).bit_length()
    while size > TILE:  # level by level, until there are enough runs for all threads
        least = TILE if n // size >= 8 * thread_count() else size // 2
        spread(
            lambda _, a, b, sizes=(size, least): _split(points, ids, scales, *sizes, a, b),  # type: ignore[misc]
            -(-n // size),
            1000 * size,
        )
        size = least
    return points, ids


def build_tree(points: np.ndarray, scales: np.ndarray | None) -> Tree:
    """Split by the widest feature, times its scale. Without scales, only cut into tiles."""
    n, d = points.shape
    n_leaves = 1 << (-(-n // TILE) - 1).bit_length()
    if scales is None:
        points, ids = points.copy(), np.arange(n, dtype=np.int32)
    else:
        points, ids = spatial_order(points, scales)
    tiles, boxes = (
        np.ascontiguousarray(_tiled(points).transpose(0, 2, 1)),
        np.empty((0, 2, d), points.dtype),
    )
    if scales is not None:
        lows = _by_node(tiles.min(axis=2), n_leaves, np.inf, np.minimum)
        boxes = np.stack([lows, _by_node(tiles.max(axis=2), n_leaves, -np.inf, np.maximum)], axis=1)
    least, most = _range_by_node(ids, n_leaves)
    return Tree(points, tiles, ids, np.where(most == NONE, most, least), boxes)
