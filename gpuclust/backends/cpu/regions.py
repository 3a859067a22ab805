"""The pairs whose region holds no third point: Gabriel and relative-neighbourhood edges.

For a point i, the later points j come leaf by leaf, nearest leaves first, and meet the points
that blocked i's earlier pairs. For a j that survives those, the tree is searched for the
blocker nearest to i. If there is none, i–j is an edge; otherwise that one is remembered.
"""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.keys import advance, tile_keys
from gpuclust.backends.cpu.simd import (
    ALL_LANES,
    at,
    bits,
    load,
    lowest_bit,
    maximum,
    power,
    splat,
    store,
    where,
)
from gpuclust.backends.cpu.tiles import aligned
from gpuclust.backends.cpu.tree_walk import Stack, box_key, new_stack, push_children, real_lanes
from gpuclust.backends.jit import compiled, inlined, subroutine
from gpuclust.backends.metric import KEY_FLOOR, SHADOW_SLACK, Metric
from gpuclust.backends.protocol import MAX_BLOCKERS, NONE, TILE, Rule, Tree


class Scene(NamedTuple):
    tree: Tree
    metric: Metric
    rule: Rule


class _Star(NamedTuple):
    """Working memory for the pairs of one point i."""

    blockers: np.ndarray  # (MAX_BLOCKERS,): positions
    blocker_keys: np.ndarray  # from i
    shaders: np.ndarray  # (d, TILE): the first blockers, as a tile
    remembered: np.ndarray  # the keys from i to all points, if the tree has no boxes
    partners: np.ndarray  # the edges found: positions
    partner_keys: np.ndarray
    outer: Stack
    inner: Stack
    spans: np.ndarray  # (TILE,): from i to the leaf being visited
    spare: np.ndarray


@inlined
def _square(rule: Rule, key: Any) -> Any:
    x = key * rule.unit
    if rule.exponent == 1.0:
        return x
    return x * x if rule.exponent == 2.0 else power(x, rule.exponent)


@inlined
def _blocks(rule: Rule, a: Any, b: Any, c: Any) -> Any:
    if rule.exponent == 0.0:
        return maximum(a, b) < c * rule.shrink
    return _square(rule, a) + _square(rule, b) < _square(rule, c) * rule.shrink


@inlined
def _leaf_keys(scene: Scene, leaf: int, position: int, star: _Star) -> Any:
    return tile_keys(scene.metric, scene.tree.tiles, leaf, scene.tree.points, position, star.spare)


@inlined
def _own_keys(scene: Scene, leaf: int, i: int, star: _Star) -> Any:
    return load(star.remembered, leaf) if len(star.remembered) else _leaf_keys(scene, leaf, i, star)


@inlined
def _shaded(scene: Scene, i: int, node: int, least: float, star: _Star) -> int:
    """Return the first blockers that block all of a box at key `least` from i, as lane bits.

    A blocker's lead over i is a sum of terms, each monotonic in one feature of the far point,
    so it is least at one corner.
    """
    (tree, metric, rule), d = scene, scene.tree.points.shape[1]
    from_i = from_blocker = zero = splat(0.0)
    farthest = 0.0
    for j in range(d):
        x, y, w = (
            np.float64(at(tree.points, i * d + j)),
            load(star.shaders, j),
            at(metric.weights, j),
        )
        low = np.float64(at(tree.boxes, 2 * node * d + j))
        high = np.float64(at(tree.boxes, (2 * node + 1) * d + j))
        corner, far = where(y > x, splat(low), high), low if x - low > high - x else high
        from_i = advance(metric.step, metric.p, from_i, zero, corner, x, w)[0]
        from_blocker = advance(metric.step, metric.p, from_blocker, zero, corner, y, w)[0]
        farthest = advance(metric.step, metric.p, farthest, 0.0, x, far, w)[0]
    own = load(star.blocker_keys, 0)
    room = (own if rule.exponent else zero) + (farthest * SHADOW_SLACK + KEY_FLOOR)
    return bits(own < least) & bits(from_i - from_blocker > room)


@subroutine
def _nearest_blocker(scene: Scene, i: int, j: int, span: float, star: _Star) -> tuple[int, float]:
    """Return the position of the blocker of i–j that is nearest to i, or NONE, and its key."""
    (tree, metric, rule), stack = scene, star.inner
    found, least, n_leaves = NONE, span, len(tree.least_ids) // 2
    stack.nodes[0], stack.keys[0], depth = 1, 0.0, 1
    while depth:
        depth -= 1
        node, key = at(stack.nodes, depth), at(stack.keys, depth)
        if len(tree.boxes):
            if not (
                key < least
                and _blocks(rule, key, box_key(metric, tree.points, j, tree, node), span)
            ):
                continue
            if node < n_leaves:
                depth = push_children(metric, tree.points, i, tree, node, stack, depth)
                continue
        first = node - n_leaves if len(tree.boxes) else 0
        for leaf in range(first, first + 1 if len(tree.boxes) else len(tree.tiles)):
            keys = _own_keys(scene, leaf, i, star)
            hits = bits(keys < least)
            if hits:
                hits &= real_lanes(tree, leaf) & bits(
                    _blocks(rule, keys, _leaf_keys(scene, leaf, j, star), span)
                )
                store(star.spare, 0, keys)
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                position = leaf * TILE + lane
                if at(star.spare, lane) < least and position != i and position != j:
                    found, least = position, at(star.spare, lane)
    return found, least


@inlined
def _spared(scene: Scene, leaf: int, blocker: int, key: float, star: _Star) -> int:
    """Return the lanes of a leaf whose pair with i is not blocked by this point."""
    keys = _leaf_keys(scene, leaf, blocker, star)
    itself = 1 << (blocker & TILE - 1) if blocker // TILE == leaf else 0
    return ~bits(_blocks(scene.rule, key, keys, load(star.spans, 0))) | itself


@inlined
def _remember(scene: Scene, blocker: int, key: float, slot: int, star: _Star) -> None:
    star.blockers[slot], star.blocker_keys[slot] = blocker, key
    for j in range(scene.tree.points.shape[1] if slot < TILE and scene.rule.casts_shadows else 0):
        star.shaders[j * TILE + slot] = scene.tree.points[blocker, j]


@inlined
def _ends_by(node: int, n_leaves: int, position: int) -> bool:
    """Return whether all of a node's points are at or before a position."""
    end = node + 1
    while node < n_leaves:
        node, end = 2 * node, 2 * end
    return (end - n_leaves) * TILE <= position + 1


@subroutine
def _find_partners(scene: Scene, i: int, star: _Star) -> int:
    (tree, metric, rule), stack = scene, star.outer
    n_leaves, n_blockers, n_partners = len(tree.least_ids) // 2, 0, 0
    for leaf in range(len(star.remembered) // TILE):
        store(star.remembered, leaf, _leaf_keys(scene, leaf, i, star))
    store(star.blocker_keys, 0, splat(np.inf))
    stack.nodes[0], stack.keys[0], depth = 1, 0.0, 1
    while depth:
        depth -= 1
        node, key = at(stack.nodes, depth), at(stack.keys, depth)
        if _ends_by(node, n_leaves, i):
            continue
        if rule.casts_shadows and key > 0.0 and _shaded(scene, i, node, key, star):
            continue
        if node < n_leaves:
            depth = push_children(metric, tree.points, i, tree, node, stack, depth)
            continue
        leaf = node - n_leaves
        store(star.spans, 0, _own_keys(scene, leaf, i, star))
        alive, tried = real_lanes(tree, leaf) & ALL_LANES << max(0, i + 1 - leaf * TILE), 0
        while alive:
            if tried < n_blockers:
                alive &= _spared(
                    scene, leaf, at(star.blockers, tried), at(star.blocker_keys, tried), star
                )
                tried += 1
                continue
            lane, rest = lowest_bit(alive), alive & alive - 1
            while rest:  # the nearest survivor has the nearest blocker, which will block most
                lane = (
                    lowest_bit(rest)
                    if at(star.spans, lowest_bit(rest)) < at(star.spans, lane)
                    else lane
                )
                rest &= rest - 1
            alive &= ~(1 << lane)
            j, span = leaf * TILE + lane, at(star.spans, lane)
            blocker, key = _nearest_blocker(scene, i, j, span, star)
            if blocker == NONE:
                star.partners[n_partners], star.partner_keys[n_partners] = j, span
                n_partners += 1
            elif n_blockers < MAX_BLOCKERS:
                _remember(scene, blocker, key, n_blockers, star)
                n_blockers += 1
    return n_partners


@compiled
def find_edges(scene: Scene, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    tree, (n, d) = scene.tree, scene.tree.points.shape
    star = _Star(
        np.empty(MAX_BLOCKERS, np.int64),
        np.empty(MAX_BLOCKERS),
        np.zeros(d * TILE),
        aligned(0 if len(tree.boxes) else len(tree.tiles) * TILE, np.float64),
        np.empty(n, np.int32),
        np.empty(n),
        new_stack(),
        new_stack(),
        np.empty(TILE),
        np.empty(TILE),
    )
    pairs, keys, size = np.empty((0, 2), np.int32), np.empty(0), 0
    for i in range(start, stop):
        count = _find_partners(scene, i, star)
        if size + count > len(keys):
            old_pairs, old_keys = pairs, keys
            pairs, keys = np.empty((2 * (size + count), 2), np.int32), np.empty(2 * (size + count))
            for e in range(size):
                pairs[e, 0], pairs[e, 1], keys[e] = old_pairs[e, 0], old_pairs[e, 1], old_keys[e]
        for e in range(count):
            pairs[size, 0], pairs[size, 1], keys[size] = i, star.partners[e], star.partner_keys[e]
            size += 1
    return pairs[:size], keys[:size]
