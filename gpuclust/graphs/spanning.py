"""The minimum spanning tree, by Borůvka's method over lists of nearest neighbours.

In each round every component takes its lightest outgoing edge. A row's lightest is the first
entry of its list that leads out. A row whose list has none left is searched again, but only if
its list's last key does not already show that it cannot beat its component's best.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.jit import compiled, inlined
from gpuclust.backends.protocol import NONE
from gpuclust.data import to_host
from gpuclust.distances.index import Index
from gpuclust.graphs.graph import Edges
from gpuclust.scheduler import progress
from gpuclust.taxonomy.disjoint_set import find, unite

_TREE_LIST, _TILE_LIST = 4, 16  # a search through tiles costs the same for one as for many
_SCOUTS = 64  # one row in this many searches first, to give the others a limit


class _Lists(NamedTuple):
    """All by position in the index."""

    ids: np.ndarray
    keys: np.ndarray  # (n, length)
    targets: np.ndarray  # (n, length)
    cursors: np.ndarray  # entries before it lead to the row's own component
    floors: np.ndarray  # no outgoing edge that is not in the list has a lower key


class _Round(NamedTuple):
    components: np.ndarray  # each row's, numbered from 0
    keys: np.ndarray  # each component's lightest known outgoing edge
    ends: np.ndarray  # (n_components, 2): its positions


@inlined
def _rank(ids: np.ndarray, a: int, b: int) -> int:
    return int(min(ids[a], ids[b])) << 32 | max(ids[a], ids[b])


@compiled
def _offer(lists: _Lists, state: _Round, rows: np.ndarray) -> np.ndarray:
    """Offer each row's first outgoing entry to its component; return the rows that have none."""
    length, spent, n_spent = lists.keys.shape[1], np.empty(len(rows), np.int32), 0
    for i in rows:
        own, entry = state.components[i], lists.cursors[i]
        while entry < length and lists.keys[i, entry] < np.inf:
            if state.components[lists.targets[i, entry]] != own:
                break
            entry += 1
        else:
            lists.cursors[i], spent[n_spent] = length, i
            n_spent += 1
            continue
        lists.cursors[i], key, j = entry, lists.keys[i, entry], lists.targets[i, entry]
        if key < state.keys[own] or (
            key == state.keys[own]
            and _rank(lists.ids, i, j) < _rank(lists.ids, state.ends[own, 0], state.ends[own, 1])
        ):
            state.keys[own], state.ends[own, 0], state.ends[own, 1] = key, i, j
    return spent[:n_spent]


@compiled
def _hopeful(lists: _Lists, state: _Round, rows: np.ndarray, idle: int) -> np.ndarray:
    """Return the rows that a new search could give their component's lightest edge."""
    kept, size = np.empty(len(rows), np.int32), 0
    for i in rows:
        own, kept[size] = state.components[i], i
        size += (own != idle) & (lists.floors[i] <= state.keys[own])
    return kept[:size]


@compiled
def _merge(state: _Round, idle: int) -> tuple[np.ndarray, np.ndarray]:
    """Join the components; return those whose edge was taken, and each one's new number."""
    count = len(state.keys)
    sets, numbers = np.full(count, -1), np.full(count, NONE, np.int32)
    taken, size = np.zeros(count, np.bool_), 0
    for own in range(count):
        if own != idle:
            a, b = find(sets, own), find(sets, np.int64(state.components[state.ends[own, 1]]))
            if a != b:
                unite(sets, a, b)
                taken[own] = True
    for own in range(count):
        root = find(sets, own)
        if numbers[root] == NONE:
            numbers[root], size = size, size + 1
        numbers[own] = numbers[root]
    return taken, numbers


def _search_again(index: Index, lists: _Lists, state: _Round, rows: np.ndarray, idle: int) -> None:
    """Refill the lists of those rows that could matter, with points of other components."""
    rows = _hopeful(lists, state, rows, idle)
    if not len(rows):
        return
    put, length, apart = (
        index.space.backend.put,
        lists.keys.shape[1],
        index.grouped(state.components),
    )
    count = 1 if index.tree else length
    for part in (rows[::_SCOUTS], np.delete(rows, np.s_[::_SCOUTS])) if index.tree else (rows,):
        part = _hopeful(lists, state, part, idle)
        own = state.components[part]
        limits = state.keys[own]
        if len(part):
            wanted = apart._replace(rows=put(own), limits=put(limits))
            keys, targets = map(to_host, index.search(index.points[put(part)], count, None, wanted))
            lists.keys[part, -count:], lists.targets[part, -count:] = keys, targets
            lists.cursors[part] = length - count
            floors = np.minimum(keys[:, -1], np.nextafter(limits, np.inf))
            lists.floors[part] = floors if index.tree else keys[:, -1]
            _offer(lists, state, part)


def spanning_tree(index: Index, verbose: bool) -> Edges:
    """Return the one spanning tree that is lightest with edges ordered by (key, i, j)."""
    n = len(index.points)
    rows, found = np.arange(n, dtype=np.int32), []
    with progress("Spanning tree", n - 1, verbose) as advance:
        length = min(_TREE_LIST if index.tree else _TILE_LIST, n - 1)
        keys, targets = map(to_host, index.search(index.points, length, 0))
        ids = to_host(index.ids).astype(np.int32, copy=False)
        lists = _Lists(ids, keys, targets, np.zeros(n, np.int8), keys[:, -1].copy())
        components, sizes = rows, np.ones(n)
        while len(sizes) > 1:
            state = _Round(
                components, np.full(len(sizes), np.inf), np.empty((len(sizes), 2), np.int32)
            )
            idle = int(sizes.argmax())  # the costliest to search from; the others will reach it
            _search_again(index, lists, state, _offer(lists, state, rows), idle)
            taken, numbers = _merge(state, idle)
            found.append(Edges(ids[state.ends[taken]], state.keys[taken]))
            components, sizes = numbers[components], np.bincount(numbers, sizes)
            advance(len(found[-1].keys))
    return Edges(*map(np.concatenate, zip(*found, strict=True)))
