"""Splits the rows of one class into groups: Leiden proposes many, and weak splits are undone.

Modularity alone cuts one blob or ring into pieces. So two neighbouring communities are joined
unless the cut between them is well below that through a single group of their size and intrinsic
dimension; and if they lie in a line, unless there is a neck or a valley between them too.
The constants were chosen on the tables that docs/subclasses.md names.
"""

import numpy as np
from scipy import sparse

from gpuclust.applications.subclasses.dips import are_one_shape, link_neighbours
from gpuclust.applications.subclasses.row_distances import RowDistances
from gpuclust.graphs.communities import adjacency_of, contracted, find_communities, modularity
from gpuclust.runtime.jit import compiled

# A cut through n rows of dimension d crosses a share of their edges that falls as (k / n)^(1 / d)
# for k neighbours. The least of many such cuts falls faster.
_CUT_FACTOR = 0.3
_CUT_POWER = 2
# A small class's cuts are hard to tell from chance one by one. They are trusted further if its
# communities as a whole are far clearer than a Gaussian's, and it is no curve or sheet.
_TRUSTED_CUT_FACTOR = 0.45
_SMALL_CLASS = 1000
_CLEARER = 0.8  # one less its modularity, over the same for the Gaussian
_SHEET = 2.5  # dimensions
# Groups are no finer than modularity makes them at a resolution that grows with the dimension,
# and falls with the class's size, since a large graph is cheaper to cut.
_RESOLUTION_PER_DIMENSION = 0.03
_RESOLUTION_OF_ONE_ROW = 60.0
_RESOLUTION_RANGE = 0.2, 1.0
_DIMENSION_ROWS = 3000
_DIMENSION_NEIGHBOURS = 15
_MOST_CONDUCTANCE = 0.45  # a group with more of its weight on edges that leave it is none
_FAR = 10  # times a group's median distance to the last neighbour
_ITERATIONS = 2
_FEWEST_NEIGHBOURS = 12
_NEIGHBOURS_PER_ROOT = 0.8  # times the root of a class's size: small classes have small groups


@compiled
def _shared_counts(neighbours: np.ndarray) -> np.ndarray:
    """Count the neighbours that each row shares with each of its own; a row is its own too."""
    n, k = neighbours.shape
    counts = np.ones((n, k))
    marks = np.full(n, -1)
    for i in range(n):
        marks[i] = i
        for j in neighbours[i]:
            marks[j] = i
        for rank in range(k):
            for j in neighbours[neighbours[i, rank]]:
                counts[i, rank] += marks[j] == i
    return counts


def _inverse_dimensions(lengths: np.ndarray) -> np.ndarray:
    """Estimate 1 / dimension at each row, from how its neighbours' distances grow.

    From Levina and Bickel, "Maximum likelihood estimation of intrinsic dimension", 2004.
    """
    inner = lengths[:, :-1]
    ratios = np.divide(lengths[:, -1:], inner, out=np.ones(inner.shape), where=inner > 0)
    return np.log(ratios).sum(axis=1) / np.maximum((inner > 0).sum(axis=1), 1)


def _dimension(inverses: np.ndarray) -> float:
    return len(inverses) / max(float(inverses.sum()), 1.0)


def intrinsic_dimension(distances: RowDistances) -> float:
    """Estimate the dimension of two or more shuffled rows."""
    sample = distances.first(_DIMENSION_ROWS)
    lengths, _ = sample.neighbours(min(_DIMENSION_NEIGHBOURS, sample.n_rows - 1))
    return _dimension(_inverse_dimensions(lengths))


def _shared_neighbour_graph(neighbours: np.ndarray) -> sparse.csr_array:
    """Join rows to their neighbours, more strongly to near ones and to those that share many."""
    n, k = neighbours.shape
    edges = np.column_stack([np.arange(n).repeat(k), neighbours.ravel()])
    weights = np.sqrt(_shared_counts(neighbours) / np.arange(1, k + 1))
    return adjacency_of(edges, n, weights.ravel())


def _is_clearer_than_gaussian(
    distances: RowDistances, neighbours: np.ndarray, rng: np.random.Generator
) -> bool:
    """Compare the rows' modularity with that of as many drawn from a Gaussian of their covariance.

    The null model is from Liu, Hayes, Nobel and Marron, "Statistical significance of clustering for
    high-dimension, low-sample size data", 2008.
    """
    points = distances.coordinates()
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    drawn = distances.of_points(spreads * rng.standard_normal((len(points), len(spreads))))
    graphs = map(_shared_neighbour_graph, (neighbours, drawn.neighbours(neighbours.shape[1])[1]))
    own, null = (modularity(g, find_communities(g, 1, _ITERATIONS, rng), 1) for g in graphs)
    return 1 - own < _CLEARER * (1 - null)


class _Communities:
    """The groups of one class's rows, as they are joined."""

    def __init__(
        self,
        distances: RowDistances,
        dimension: float,
        n_neighbors: int,
        min_size: int,
        resolution: float,
        rng: np.random.Generator,
    ) -> None:
        n = distances.n_rows
        own = np.arange(n)
        lengths, neighbours = distances.neighbours(n_neighbors)
        graph = _shared_neighbour_graph(neighbours)
        first_equal = np.where(lengths[:, 0] == 0, np.minimum(own, neighbours[:, 0]), own)
        nodes = np.unique(first_equal, return_inverse=True)[1]
        found = find_communities(contracted(graph, nodes), max(resolution, 1), _ITERATIONS, rng)
        self.groups = found[nodes]
        self._graph = contracted(graph, self.groups)
        self._distances = distances
        self._reaches = lengths[:, -1]
        self._links = link_neighbours(lengths, neighbours)
        self._inverse_dimensions = _inverse_dimensions(lengths)
        self._n_neighbors = n_neighbors
        self._min_size = min_size
        self._resolution = resolution
        is_trusted = (
            n <= _SMALL_CLASS
            and distances.has_coordinates
            and _dimension(self._inverse_dimensions) > _SHEET
            and _is_clearer_than_gaussian(distances, neighbours, rng)
        )
        self._cut_factor = _TRUSTED_CUT_FACTOR if is_trusted else _CUT_FACTOR
        suited = max(_RESOLUTION_PER_DIMENSION * dimension, _RESOLUTION_OF_ONE_ROW / n)
        self._finest = resolution * np.clip(suited, *_RESOLUTION_RANGE)
        self._apart: set[tuple[int, ...]] = set()  # pairs, with their sizes, found to be two shapes

    def join(self, first: int, second: int) -> None:
        renamed = np.arange(self._graph.shape[0])
        renamed[second] = first
        self.groups = renamed[self.groups]
        self._graph = contracted(self._graph, renamed)

    def next_pair(self) -> np.ndarray | None:
        """Return the two least distinct groups, or None if every split is to stay."""
        cuts = sparse.triu(self._graph, 1)
        pairs = np.column_stack(cuts.coords)
        volumes = self._graph.sum(axis=1)[pairs]
        sizes = np.bincount(self.groups)[pairs]
        normalised_cuts = cuts.data * (1 / volumes).sum(axis=1)
        conductances = 1 - self._graph.diagonal()[pairs] / volumes
        is_no_group = conductances > _MOST_CONDUCTANCE * max(self._resolution, 1)
        if (is_forced := (is_no_group | (sizes < self._min_size)).any(axis=1)).any():
            return pairs[np.where(is_forced, normalised_cuts, 0).argmax()]

        n_rows = sizes.sum(axis=1)
        power = np.bincount(self.groups, self._inverse_dimensions)[pairs].sum(axis=1) / n_rows
        limits = self._cut_factor * np.minimum(self._n_neighbors / n_rows, 1) ** (
            _CUT_POWER * power
        )
        over_chance = cuts.data * self._graph.sum() / volumes.prod(axis=1)
        with np.errstate(divide="ignore", over="ignore"):
            weakness = normalised_cuts / (self._resolution * limits)
            weakness = np.maximum(weakness, over_chance / self._finest)
        for best in np.argsort(-weakness, kind="stable"):
            if weakness[best] > 1 or self._are_one_shape(pairs[best], sizes[best]):
                return pairs[best]
        return None

    def _members(self, group: int) -> np.ndarray:
        """Return a group's rows but for far outliers, which would make any two groups a line."""
        rows = np.flatnonzero(self.groups == group)
        reaches = self._reaches[rows]
        return rows[reaches <= _FAR * np.median(reaches)]

    def _are_one_shape(self, pair: np.ndarray, sizes: np.ndarray) -> bool:
        if (key := (*pair.tolist(), *sizes.tolist())) in self._apart:
            return False
        self._apart.add(key)
        few, many = sorted(map(self._members, pair), key=len)
        return are_one_shape(self._distances, self._links, few, many)


def separate_class(
    distances: RowDistances,
    dimension: float,
    n_neighbors: int,
    min_size: int,
    resolution: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a group, numbered below their count, for each of two or more shuffled rows.

    `dimension` is their intrinsic dimension before any whitening.
    """
    suited = max(int(_NEIGHBOURS_PER_ROOT * distances.n_rows**0.5), _FEWEST_NEIGHBOURS)
    count = min(n_neighbors, suited, distances.n_rows - 1)
    communities = _Communities(distances, dimension, count, min_size, resolution, rng)
    while (pair := communities.next_pair()) is not None:
        communities.join(*pair)
    return communities.groups
