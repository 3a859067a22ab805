"""Union-find in one integer array: an element's parent, or for a root minus its set's size.

`np.full(n, -1)` is n sets of one element each.
"""

import numpy as np

from gpuclust.backends.jit import compiled, inlined


@inlined
def find(sets: np.ndarray, element: int) -> int:
    """Return the root of an element's set, and halve the path to it."""
    while sets[element] >= 0:
        parent = sets[element]
        if sets[parent] < 0:
            return parent
        sets[element] = sets[parent]
        element = sets[parent]
    return element


@inlined
def unite(sets: np.ndarray, a: int, b: int) -> int:
    """Join the sets of two different roots, and return the root that remains: the larger's."""
    if sets[a] > sets[b]:
        a, b = b, a
    sets[a] += sets[b]
    sets[b] = a
    return a


@compiled
def merge_along(pairs: np.ndarray, n_leaves: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge the clusters of each pair of leaves (m, 2) in turn, unless they are one already.

    Return the `children` of a taxonomy, and the position of the pair that made each merge.
    """
    sets, nodes = np.full(n_leaves, -1), np.arange(n_leaves)
    children, used = np.empty((n_leaves - 1, 2), np.int64), np.empty(n_leaves - 1, np.int64)
    count = 0
    for position in range(len(pairs)):
        a, b = find(sets, pairs[position, 0]), find(sets, pairs[position, 1])
        if a != b:
            children[count, 0] = min(nodes[a], nodes[b])
            children[count, 1] = max(nodes[a], nodes[b])
            used[count] = position
            nodes[unite(sets, a, b)] = n_leaves + count
            count += 1
    return children[:count], used[:count]
