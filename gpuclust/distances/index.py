"""Searches among a space's targets: through a k-d tree in few dimensions, else through tiles."""

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.metric import LARGEST
from gpuclust.backends.protocol import ExcludeOwnGroup, Tree
from gpuclust.distances.space import Space
from gpuclust.runtime.threads import spread

_POINTS_PER_ORTHANT = 200  # a tree beats the tile loop from this many times 2^d points
_LEAST_QUERIES = 1000  # fewer are answered before a tree is built
_MOST_POINTS = 2**31 - 1  # ids are int32
_SCATTER_WORK = 100  # of writing a row out of order, in multiply-adds


def has_boxes(space: Space) -> bool:
    """Return whether an rdist never falls as a feature's difference grows."""
    return space.metric.step <= LARGEST


def suits_tree(n_points: int, n_features: int, n_queries: int = _LEAST_QUERIES) -> bool:
    enough = _POINTS_PER_ORTHANT * 2 ** min(n_features, 31) <= n_points <= _MOST_POINTS
    return enough and n_queries >= _LEAST_QUERIES


def visits(n_points: int, n_features: int, n_queries: int) -> int:
    """Return about how many rdists one search costs."""
    if suits_tree(n_points, n_features, n_queries):
        return _POINTS_PER_ORTHANT * 2**n_features
    return n_points


def _scales(space: Space) -> Array:
    return space.metric.weights ** (1 / max(space.metric.triangle, 1.0))


def plant(space: Space, boxed: bool) -> Tree:
    """Return a tree of the space's targets, on its backend."""
    return space.backend.build_tree(space.embed(space.targets), _scales(space) if boxed else None)


def scatter(out: Array, where: Array | slice, values: Array) -> None:
    """Set `out[where] = values` for two C-contiguous matrices of one type."""
    if isinstance(where, np.ndarray):  # NumPy is three times faster with each row as one element
        row = np.dtype((np.void, out[0].nbytes))
        lines, given = out.view(row), values.view(row)
        spread(lambda _, a, b: np.put(lines, where[a:b], given[a:b]), len(where), _SCATTER_WORK)
    else:
        out[where] = values


class Index:
    """Holds embedded `points` in an order of its own; position t has the target `ids[t]`."""

    def __init__(self, space: Space, n_queries: int) -> None:
        self.space = space
        m, d = space.targets.shape
        self.tree = plant(space, True) if has_boxes(space) and suits_tree(m, d, n_queries) else None
        self.points = self.tree.points if self.tree else space.embed(space.targets)
        self.ids = self.tree.ids.astype(np.int64) if self.tree else space.backend.xp.arange(m)

    def search(
        self,
        rows: Array,
        count: int,
        first_self: int | None = None,
        apart: ExcludeOwnGroup | None = None,
    ) -> tuple[Array, Array]:
        """Return the rdists and positions of embedded rows' nearest points; ties go by id."""
        backend = self.space.backend
        metric = self.space.metric
        if self.tree:
            return backend.nearest_in_tree(rows, self.tree, metric, count, first_self, apart)
        return backend.nearest(rows, self.points, metric, count, first_self, apart)

    def search_from(
        self, positions: Array, count: int, exclusion: ExcludeOwnGroup
    ) -> tuple[Array, Array]:
        """Search from some of the index's own points, outside their groups."""
        return self.search(self.points.take(positions, axis=0), count, None, exclusion)

    def arrange(self, rows: Array) -> tuple[Array, Array | slice]:
        """Return embedded rows in an order in which their searches share the cache, and that."""
        if not self.tree or not len(self.tree.boxes):
            return rows, slice(None)
        return self.space.backend.spatial_order(rows, _scales(self.space))

    def grouped(self, groups: Array) -> ExcludeOwnGroup:
        """Return the points' half of an `ExcludeOwnGroup`, from their groups by position."""
        nodes = self.space.backend.node_groups(self.tree, groups) if self.tree else None
        return ExcludeOwnGroup(None, groups, nodes)
