"""The minimum spanning tree, by Borůvka's method over lists of nearest neighbours.

In each round every component takes its lightest outgoing edge. A row's lightest is the first
entry of its list that leads out. A row whose list has none left is searched again, but only if
its list's last key does not already show that it cannot beat its component's best.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.simd import at
from gpuclust.backends.cpu.threads import spread
from gpuclust.backends.jit import compiled, inlined
from gpuclust.backends.protocol import NONE
from gpuclust.data import to_host
from gpuclust.distances.index import Index
from gpuclust.graphs.graph import Edges
from gpuclust.scheduler import progress
from gpuclust.taxonomy.disjoint_set import find, unite

_TREE_LIST, _TILE_LIST = 6, 16  # a search through tiles costs the same for one as for many
_ROW_WORK = 200  # of a step on the host, in multiply-adds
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
    firsts: np.ndarray  # each component's first row, ascending
    keys: np.ndarray  # each component's lightest known outgoing edge
    ends: np.ndarray  # (n_components, 2): its positions


@inlined
def _rank(ids: np.ndarray, a: int, b: int) -> int:
    return int(min(ids[a], ids[b])) << 32 | max(ids[a], ids[b])


@compiled
def _offer(lists: _Lists, state: _Round, rows: np.ndarray, first: int) -> np.ndarray:
    """Offer each row's first outgoing entry to its component.

    Components before `first` belong to another thread: their rows are returned instead.
    """
    length, deferred, n_deferred = lists.keys.shape[1], np.empty(len(rows), np.int32), 0
    for i in rows:
        own, entry = at(state.components, i), np.int64(at(lists.cursors, i))
        if entry == length:
            continue
        key, j = np.inf, 0
        while entry < length:
            key, j = at(lists.keys, i * length + entry), at(lists.targets, i * length + entry)
            if key < np.inf and at(state.components, j) != own:
                break
            entry += 1
        lists.cursors[i] = entry
        if entry == length:
            continue
        if own < first:
            deferred[n_deferred] = i
            n_deferred += 1
        elif key < state.keys[own] or (
            key == state.keys[own]
            and _rank(lists.ids, i, j) < _rank(lists.ids, state.ends[own, 0], state.ends[own, 1])
        ):
            state.keys[own], state.ends[own, 0], state.ends[own, 1] = key, i, j
    return deferred[:n_deferred]


def _offer_all(lists: _Lists, state: _Round, rows: np.ndarray) -> None:
    """A component goes to the thread with its first row, which its number tells."""

    def task(_worker: int, start: int, stop: int) -> np.ndarray:
        return _offer(lists, state, rows[start:stop], np.searchsorted(state.firsts, start))

    _offer(lists, state, np.concatenate(spread(task, len(rows), _ROW_WORK)), 0)


@compiled
def _hopeful(lists: _Lists, state: _Round, rows: np.ndarray, idle: int) -> np.ndarray:
    """Return the rows with spent lists that a search could give their component's lightest edge."""
    kept, size = np.empty(len(rows), np.int32), 0
    for i in rows:
        own, kept[np.uint64(size)] = at(state.components, i), i
        is_spent = at(lists.cursors, i) == lists.keys.shape[1]
        size += is_spent & (own != idle) & (at(lists.floors, i) <= at(state.keys, own))
    return kept[:size]


@compiled
def _merge(state: _Round, idle: int, sizes: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> int:
    """Join the components, list the edges taken, and renumber all in place; return their count."""
    count, n_taken, size = len(state.keys), 0, 0
    sets, numbers = np.full(count, -1, np.int32), np.full(count, NONE, np.int32)
    for own in range(count):
        if own != idle:
            a, b = find(sets, own), find(sets, np.int64(state.components[state.ends[own, 1]]))
            if a != b:
                unite(sets, a, b)
                ends[n_taken, 0], ends[n_taken, 1] = state.ends[own, 0], state.ends[own, 1]
                keys[n_taken] = state.keys[own]
                n_taken += 1
    for own in range(count):
        root, weight = find(sets, own), sizes[own]
        if numbers[root] == NONE:
            numbers[root], state.firsts[size], sizes[size] = size, state.firsts[own], 0
            size += 1
        numbers[own] = numbers[root]
        sizes[numbers[own]] += weight
    for i in range(len(state.components)):
        state.components[i] = at(numbers, at(state.components, i))
    return size


@compiled
def _refill(
    lists: _Lists, rows: np.ndarray, keys: np.ndarray, targets: np.ndarray, beyond: np.ndarray
) -> None:
    """End the rows' lists with a search's results, which left out nothing below `beyond`."""
    count = keys.shape[1]
    cursor = lists.keys.shape[1] - count
    for r, i in enumerate(rows):
        for entry in range(count):
            lists.keys[i, cursor + entry] = keys[r, entry]
            lists.targets[i, cursor + entry] = targets[r, entry]
        lists.cursors[i], lists.floors[i] = cursor, min(keys[r, count - 1], beyond[r])


def _search_again(index: Index, lists: _Lists, state: _Round, rows: np.ndarray, idle: int) -> None:
    """Refill the lists of those rows that could matter, with points of other components."""
    rows, put = _hopeful(lists, state, rows, idle), index.space.backend.put
    if not len(rows):
        return
    apart, count = index.grouped(state.components), 1 if index.tree else lists.keys.shape[1]
    for part in (rows[::_SCOUTS].copy(), rows) if index.tree else (rows,):
        if len(part := _hopeful(lists, state, part, idle)):
            own, points = state.components.take(part), index.points.take(put(part), axis=0)
            limits = state.keys.take(own) if index.tree else np.full(len(part), np.inf)
            wanted = apart._replace(rows=put(own), limits=put(limits))
            keys, targets = map(to_host, index.search(points, count, None, wanted))
            _refill(lists, part, keys, targets, np.nextafter(limits, np.inf))
            _offer(lists, state, part, 0)


def spanning_tree(index: Index, verbose: bool) -> Edges:
    """Return the one spanning tree that is lightest with edges ordered by (key, i, j)."""
    n = count = len(index.points)
    rows, ends, weights = (
        np.arange(n, dtype=np.int32),
        np.empty((n - 1, 2), np.int32),
        np.empty(n - 1),
    )
    with progress("Spanning tree", n - 1, verbose) as advance:
        length = min(_TREE_LIST if index.tree else _TILE_LIST, n - 1)
        keys, targets = map(to_host, index.search(index.points, length, 0))
        lists = _Lists(to_host(index.ids), keys, targets, np.zeros(n, np.int8), keys[:, -1].copy())
        components, firsts, sizes = rows.copy(), np.arange(n), np.ones(n, np.int32)
        while count > 1:
            lightest = np.full(count, np.inf), np.empty((count, 2), np.int32)
            state, before = _Round(components, firsts[:count], *lightest), count
            idle = int(sizes[:count].argmax())  # the costliest to search from; others will reach it
            _offer_all(lists, state, rows)
            _search_again(index, lists, state, rows, idle)
            count = _merge(state, idle, sizes, ends[n - count :], weights[n - count :])
            advance(before - count)
    return Edges(lists.ids.take(ends), weights)
