"""Probes of the kernels that walk a k-d tree."""

from collections.abc import Iterator

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.metric import SQUARES
from gpuclust.backends.protocol import Apart, Rule
from gpuclust.distances.index import plant
from gpuclust.distances.tree import node_groups
from gpuclust.selfcheck.probe import Probe, spaces

_SHAPES = ((75, 75, 3),)  # three leaves of four, of which the last is not full
_DENSE = (75, 75, 9)  # more Gabriel edges than the first launch has room for


def _nearest_in_tree(backend: str) -> Iterator[Array]:
    for space in spaces(backend, _SHAPES):
        tree, search, put = plant(space, True), space.backend.nearest_in_tree, space.backend.put
        groups = np.arange(len(tree.ids), dtype=np.int32) // 40
        nodes, limits = node_groups(groups, len(tree.least_ids) // 2), np.full(len(groups), 2.0)
        apart = Apart(*map(put, (groups, groups, nodes, limits)))
        yield from search(space.rows, tree, space.metric, len(groups), None)
        yield from search(tree.points, tree, space.metric, 7, 0)
        yield from search(tree.points, tree, space.metric, 1, None, apart)


def _empty_regions(backend: str) -> Iterator[Array]:
    for space in spaces(backend, (*_SHAPES, _DENSE)):
        gabriel = 2.0 / space.metric.root
        for boxed, exponent in (True, gabriel), (True, 0.0), (False, gabriel):
            rule = Rule(exponent, 1.0, 1.0, boxed and space.metric.step == SQUARES)
            tree = plant(space, boxed)
            near = space.backend.nearest(tree.points, tree.points, space.metric, 4, 0)
            for start, stop in (0, 2), (30, 40), (70, 75):
                pairs, keys = space.backend.empty_regions(
                    tree, space.metric, rule, near, start, stop
                )
                order = np.lexsort(pairs.T)
                yield from (pairs[order], keys[order])


PROBES = [Probe(("nearest_in_tree",), _nearest_in_tree), Probe(("empty_regions",), _empty_regions)]
