"""Sends rows down a finished tree, on either backend."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.cluster.cobweb.codebook import decode_items
from gpuclust.cluster.cobweb.node_scores import count_in
from gpuclust.cluster.cobweb.outline import Outline, Walk, build, list_counts, outline_of, walk
from gpuclust.cluster.cobweb.primitives import (
    CHILD,
    FILLED,
    SIBLING,
    SIZE,
    TABLE,
    Concepts,
    Counts,
    Reading,
    RoutingTables,
)
from gpuclust.cluster.cobweb.storage import check_room
from gpuclust.data import Rows
from gpuclust.runtime.jit import compiled
from gpuclust.scheduler import Block, cut


class Profile(NamedTuple):
    """Statistics of each nominal column in each node, as arrays (n_nominal, n_nodes)."""

    missing_terms: np.ndarray  # as in `RoutingTables`
    present: np.ndarray  # the rows that have a value
    modes: np.ndarray  # the commonest code, and of those the lowest


@compiled
def _profile(
    c: Concepts,
    parents: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
    out: Profile,
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in a `Profile`.

    Parents come first, and leave Σ p² in the `missing_terms` of their children.
    """
    for node in range(len(parents)):
        most = sums[0]
        squares = sums[1]
        products = sums[2]
        for j in range(len(most)):
            most[j] = squares[j] = products[j] = 0
        above = c.nodes[max(parents[node], 0), TABLE]
        for i in range(list_counts(c, node, cells)):
            item = np.uint32(cells[i, 0])
            count = cells[i, 1]
            j = columns[item]
            out.present[j, node] += count
            squares[j] += count * count
            products[j] += count * count_in(c, above, item)
            if count > most[j] or (count == most[j] and codes[item] < out.modes[j, node]):
                most[j] = count
                out.modes[j, node] = codes[item]
        for j in range(len(most) if node else 0):
            out.missing_terms[j, node] += 2 * products[j] / max(out.present[j, parents[node]], 1)
        child = c.nodes[node, CHILD]
        while child:
            for j in range(len(most)):
                out.missing_terms[j, child] = (
                    squares[j] / max(float(out.present[j, node]), 1.0) ** 2
                )
            child = c.nodes[child, SIBLING]


class Router:
    """A tree that no longer changes, with its nodes numbered as in its outline."""

    def __init__(self, outline: Outline, reading: Reading, n_pooled: int = 0) -> None:
        self.concepts = build(outline, n_pooled)
        self.reading = reading
        self.parents = outline.parents
        sizes = self.concepts.nodes[:, SIZE]
        self._visits = float(sizes[self.parents[1:]].sum() / max(sizes[0], 1))
        self._profile: Profile | None = None

    def unlink(self, leaves: np.ndarray) -> None:
        """Take leaves out of their parents' lists of children, so that no row reaches them."""
        nodes = self.concepts.nodes
        for leaf in leaves:
            last, link = self.parents[leaf], CHILD
            while nodes[last, link] != leaf:
                last, link = nodes[last, link], SIBLING
            nodes[last, link] = nodes[leaf, SIBLING]

    @property
    def profile(self) -> Profile:
        if self._profile is None:
            c = self.concepts
            shape = (len(self.reading.nominal), len(self.parents))
            check_room(16 * shape[0] * shape[1])
            out = Profile(np.zeros(shape), np.zeros(shape, np.int32), np.zeros(shape, np.int32))
            most = c.counts.shape[1] + c.heads[:, FILLED].max() + shape[0]
            scratch = np.empty((most, 2), np.int64), np.empty((3, shape[0]), np.int64)
            if shape[0]:
                _profile(c, self.parents, *decode_items(self.reading), out, *scratch)
            self._profile = out
        return self._profile

    def tables(self, missing: np.ndarray | None) -> RoutingTables:
        """Return the tree's routing tables.

        `missing` says which columns have missing values. None skips them, as training does.
        """
        fractional = missing is not None and bool(missing[self.reading.nominal].any())
        missing_terms = self.profile.missing_terms if fractional else np.zeros((1, 1))
        return RoutingTables(self.concepts, self.reading, missing_terms, fractional, self._visits)


def to_backend(backend: Backend, record: Any) -> Any:
    """Return a tuple of arrays, numbers and such tuples, with the arrays on the backend."""
    if isinstance(record, tuple):
        return record._make(to_backend(backend, field) for field in record)  # type: ignore[attr-defined]
    return backend.put(record) if isinstance(record, np.ndarray) else record


def route(
    backend: Backend,
    values: Array,
    routing: RoutingTables,
    names: np.ndarray,
    verbose: object = False,
) -> Array:
    """Return `names[leaf]` for the leaf that each row reaches."""
    routing = to_backend(backend, routing)
    names = backend.put(names)
    blocks = cut(backend, values, backend.put, 16)
    return blocks.collect(
        lambda block: names[Counts.on(backend).descend(block.rows, routing)], "Route", verbose
    )


def utilities(backend: Backend, rows: Rows, c: Concepts, reading: Reading, node: int) -> Array:
    """Return the category utility of a node's children, with each row in each of them."""
    family = walk(c, node, depth=1)
    if (k := len(family.nodes) - 1) == 0:
        raise ValueError("This concept is a leaf: it has no children to score.")
    itself = Walk(np.array([node, node]), np.array([-1, 0]), np.arange(2))  # as its only child
    below, above = (
        to_backend(backend, Router(outline_of(c, each), reading).tables(rows.has_missing))
        for each in (family, itself)
    )
    excess = float(c.scores[family.nodes[1:]].sum() - c.scores[node])
    divisor = float((c.nodes[node, SIZE] + 1) * k)

    def score(block: Block) -> Array:
        gains = Counts.on(backend).score_children(block.rows, below, k)
        return (gains - Counts.on(backend).score_children(block.rows, above, 1) + excess) / divisor

    return cut(backend, rows.values, backend.put, 32 * k).collect(score)
