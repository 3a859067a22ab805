"""Joins the pieces of a class again, unless something really lies between them.

Any large blob falls into pieces where its spanning tree happens to have long edges. Two groups of
pieces stay apart only if no near neighbours link them, or they meet in a valley, or at a neck.
Both tests order rows along the axis from one group to the other, by
mean d²(row, first) − mean d²(row, second), which for Euclidean distance is a projection.
"""

import numpy as np
from scipy import sparse

from gpuclust.applications.subclasses.ruler import Ruler, thinned
from gpuclust.applications.subclasses.votes import commonest

_NEIGHBOURS = 15
_REACH = 1.5**2  # a link's square, at most, over that of its target's furthest neighbour
_VOTES = 10
_ANCHORS = 128  # the rows of each group that fix the axis
_VALLEY_ROWS = 3000
_WINDOW = 0.25  # of the way between the groups' medians
_VALLEY, _VALLEY_ERRORS = 0.4, 3.0  # the highest share of the peaks, and the least significance
_NECK, _NECK_ERRORS = 0.7, 8.0  # one row has many links, so their counts vary more than Poisson's


def _links(ruler: Ruler, rows: np.ndarray, count: int) -> sparse.csr_array:
    """Link rows to their neighbours, though not a lone row to the dense place nearest to it."""
    squares, places = ruler.neighbours(rows, count)
    sources, ranks = np.nonzero(squares <= _REACH * squares[places, -1])
    ends = sources, places[sources, ranks]
    links = sparse.csr_array((np.ones(len(sources), np.int8), ends), (len(rows), len(rows)))
    return links + links.T


def _settle(links: sparse.csr_array, pieces: np.ndarray, is_shed: np.ndarray) -> np.ndarray:
    """Move shed rows to the piece that most of their links lead to, so that borders find gaps."""
    pieces, entries = pieces.copy(), links.tocoo()
    for _ in range(_VOTES):
        on_border = np.zeros(len(pieces), bool)
        on_border[entries.row[pieces[entries.row] != pieces[entries.col]]] = True
        voters = np.flatnonzero((on_border & is_shed)[entries.row])
        rows, winners, _ = commonest(
            entries.row[voters], pieces[entries.col[voters]], entries.data[voters]
        )
        pieces[rows] = winners
    return pieces


def _positions(ruler: Ruler, rows: np.ndarray, anchors: list[np.ndarray]) -> np.ndarray:
    """Place rows on the axis. An anchor leaves itself out, or it would look like a peak."""
    first, second = (
        ruler.squares(rows, side).sum(axis=1) / np.maximum(len(side) - np.isin(rows, side), 1)
        for side in anchors
    )
    return first - second


def _has_valley(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether some window between the medians has far fewer rows than one on each side of it."""
    low, high = np.median(first), np.median(second)
    if high <= low:
        return False
    places, centres = np.sort(np.r_[first, second] - low) / (high - low), np.linspace(0, 1, 13)
    ends = np.searchsorted(places, [centres - _WINDOW / 2, centres + _WINDOW / 2])
    counts = ends[1] - ends[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    is_significant = peaks - counts > _VALLEY_ERRORS * np.sqrt(peaks + counts)
    return bool((is_significant & (counts < _VALLEY * peaks)).any())


class _Groups:
    """Groups of pieces, each named by one of them. Members are places in `rows`."""

    def __init__(
        self, ruler: Ruler, rows: np.ndarray, links: sparse.csr_array, pieces: np.ndarray
    ) -> None:
        self.ruler, self.rows, self.links, self.group_of = ruler, rows, links, pieces.copy()
        self.members: dict[int, list[int]] = {}
        for place, piece in enumerate(pieces.tolist()):
            self.members.setdefault(piece, []).append(place)

    def contacts(self) -> np.ndarray:
        """Return a link (2,) for each pair of linked pieces, the most strongly linked first."""
        links, sizes = self.links.tocoo(), np.bincount(self.group_of)
        a, b = self.group_of[links.row], self.group_of[links.col]
        across = np.flatnonzero(a < b)
        pairs = a[across] * len(sizes) + b[across]
        _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        chosen, weights = across[firsts], np.bincount(inverse, links.data[across])
        order = np.argsort(-weights / np.minimum(sizes[a[chosen]], sizes[b[chosen]]), kind="stable")
        return np.column_stack([links.row, links.col])[chosen[order]]

    def are_separate(self, small: int, large: int) -> bool:
        few, many = np.array(self.members[small]), self.members[large]
        anchors = [self.rows[thinned(side, _ANCHORS)] for side in (few, many)]
        positions = _positions(self.ruler, self.rows[few], anchors)
        if self._has_neck(few, positions > np.median(positions), large):
            return True
        step = -(-len(many) // _VALLEY_ROWS)  # the same for both, which keeps densities comparable
        others = _positions(self.ruler, self.rows[many[::step]], anchors)
        return _has_valley(positions[::step], others)

    def _has_neck(self, members: np.ndarray, is_nearer: np.ndarray, other: int) -> bool:
        """Whether far fewer links lead to the other group than join this one's two halves."""
        links = self.links[members]
        outward = links.data[self.group_of[links.indices] == other].sum()
        inner = self.links[members[is_nearer]]
        inward = inner.data[np.isin(inner.indices, members[~is_nearer])].sum()
        return outward < _NECK * inward - _NECK_ERRORS * np.sqrt(inward)

    def join(self, small: int, large: int) -> None:
        self.group_of[self.members[small]] = large
        self.members[large] += self.members.pop(small)


def rejoin(
    ruler: Ruler, rows: np.ndarray, pieces: np.ndarray, is_shed: np.ndarray, min_size: int
) -> np.ndarray:
    """Return each row's group, named by one of its pieces."""
    links = _links(ruler, rows, min(_NEIGHBOURS, min_size, len(rows) - 1))
    groups = _Groups(ruler, rows, links, _settle(links, pieces, is_shed))
    apart = set()
    for link in groups.contacts():
        pair = sorted((len(groups.members[group]), group) for group in groups.group_of[link])
        (_, small), (_, large) = pair
        if small == large or tuple(pair) in apart:
            continue
        if groups.are_separate(small, large):
            apart.add(tuple(pair))
        else:
            groups.join(small, large)
    return groups.group_of
