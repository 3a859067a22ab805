"""`primitives.forests` on the CPU."""

import numpy as np

from gpuclust.backends.cpu import boruvka, tree_build
from gpuclust.backends.cpu.disjoint_set import find, unite
from gpuclust.backends.primitives.forests import Components, Edges, Forest, NeighbourLists, Tree
from gpuclust.backends.protocol import NONE
from gpuclust.runtime.jit import compiled
from gpuclust.runtime.threads import spread

_ROW_WORK = 200  # of offering a row's edge, in multiply-adds
_TEST_WORK = 20  # of asking whether a row must search


@compiled
def _class_components(pairs: np.ndarray, codes: np.ndarray) -> Components:
    n = len(codes)
    count = 0
    sets, labels = np.full(n, -1, np.int32), np.full(n, NONE, np.int32)
    firsts, sizes = np.empty(n, np.int32), np.empty(n, np.int32)
    for edge in range(len(pairs)):
        i, j = np.int64(pairs[edge, 0]), np.int64(pairs[edge, 1])
        if codes[i] == codes[j]:
            a, b = find(sets, i), find(sets, j)
            if a != b:
                unite(sets, a, b)
    for row in range(n):
        root = find(sets, row)
        if labels[root] == NONE:
            labels[root] = count
            firsts[count] = row
            sizes[count] = -sets[root]
            count += 1
        labels[row] = labels[root]
    return Components(labels, firsts[:count], sizes[:count])


def _rough_order(rdists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order rdists by their leading bits; also return the places that those leave in doubt.

    The other bits hold each one's number, since sorting is several times faster than `argsort`.
    """
    numbers = (1 << len(rdists).bit_length()) - 1
    keys = (rdists + 0.0).view(np.int64)  # −0 becomes 0
    if len(keys) and keys.min() < 0:  # the bits of negative floats run the other way
        keys[keys < 0] ^= 2**63 - 1
    keys &= ~numbers
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & numbers
    keys |= numbers
    level = np.zeros(len(keys) + 1, bool)  # whether a key equals the one before it
    level[1:-1] = keys[1:] == keys[:-1]
    return order, np.flatnonzero(level[:-1] | level[1:])


@compiled
def _ordered_pairs(pairs: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return `pairs[order]`, each with its lower end first."""
    out = np.empty((len(order), 2), np.int64)
    for place, edge in enumerate(order):
        a, b = pairs[edge, 0], pairs[edge, 1]
        out[place, 0], out[place, 1] = min(a, b), max(a, b)
    return out


class CpuForests:
    def spatial_order(
        self, points: np.ndarray, scales: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return tree_build.spatial_order(points, scales)

    def build_tree(self, points: np.ndarray, scales: np.ndarray | None) -> Tree:
        return tree_build.build_tree(points, scales)

    def node_groups(self, tree: Tree, groups: np.ndarray) -> np.ndarray:
        return tree_build.node_groups(groups, len(tree.least_ids) // 2)

    def offer_edges(self, lists: NeighbourLists, forest: Forest) -> None:
        """A component goes to the thread with its first row, which its number tells."""
        labels = forest.labels
        firsts = {}
        count = 0
        peaks = spread(lambda _, a, b: (a, int(labels[a:b].max())), len(labels), _ROW_WORK)
        for start, peak in peaks:
            firsts[start] = count
            count = max(count, peak + 1)

        def task(_worker: int, start: int, stop: int) -> np.ndarray:
            rows = np.arange(start, stop, dtype=np.int32)
            return boruvka.offer(lists, forest, rows, firsts[start])

        boruvka.offer(lists, forest, np.concatenate(spread(task, len(labels), _ROW_WORK)), 0)

    def rows_to_search(self, lists: NeighbourLists, forest: Forest, rows: np.ndarray) -> np.ndarray:
        parts = spread(
            lambda _, a, b: boruvka.rows_to_search(lists, forest, rows[a:b]), len(rows), _TEST_WORK
        )
        return np.concatenate([rows[:0], *parts])

    def refill_lists(
        self,
        lists: NeighbourLists,
        forest: Forest,
        rows: np.ndarray,
        found: tuple[np.ndarray, np.ndarray],
        limits: np.ndarray,
    ) -> None:
        boruvka.refill(lists, rows, *found, np.nextafter(limits, np.inf))
        boruvka.offer(lists, forest, rows, 0)

    def merge_components(self, lists: NeighbourLists, forest: Forest, taken: Edges) -> np.ndarray:
        return forest.sizes[: boruvka.merge(forest, taken)]

    def sort_edges(self, edges: Edges, n_rows: int) -> Edges:
        order, tied = _rough_order(edges.rdists)
        pairs, rdists = _ordered_pairs(edges.pairs, order), edges.rdists.take(order)
        codes = pairs[tied, 0] * n_rows + pairs[tied, 1]
        among_tied = np.lexsort((codes, rdists[tied]))
        pairs[tied], rdists[tied] = pairs[tied[among_tied]], rdists[tied[among_tied]]
        if len(repeats := tied[1:][np.diff(codes[among_tied]) == 0]):
            return Edges(np.delete(pairs, repeats, axis=0), np.delete(rdists, repeats))
        return Edges(pairs, rdists)

    def class_components(self, pairs: np.ndarray, codes: np.ndarray) -> Components:
        return _class_components(pairs, codes)
