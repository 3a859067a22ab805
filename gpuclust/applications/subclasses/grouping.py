"""Groups the rows of every class, and places those that lie within another class."""

import math

import numpy as np

from gpuclust.applications.subclasses.row_distances import RowDistances
from gpuclust.applications.subclasses.separation import intrinsic_dimension, separate_class
from gpuclust.applications.subclasses.votes import members_of
from gpuclust.applications.subclasses.whitening import Whitening, learn_whitening
from gpuclust.backends.protocol import NONE
from gpuclust.scheduler import progress

_NEIGHBOURS = 15
_LEAST_NEIGHBOURS = 5
_TESTED_ROWS = 150  # larger classes are sampled, so that `min_size` comes to this many rows
_PREVAILING = 0.8  # the share of a place's rows at which it belongs to their class
_LONE = 0.15  # a row with no more of its neighbours in its own class may be mislabelled
_STRAY_PASSES = 2  # in the second, the strays found no longer vouch for their neighbours
_CHUNK_CELLS = 1 << 22
_REACH = 1.5  # a row lies by another if it is within so many times that one's neighbourhood


def _neighbour_count(min_size: int) -> int:
    """Return fewer neighbours for very small subclasses, which would otherwise have no inside."""
    return min(max(3 * min_size // 2, _LEAST_NEIGHBOURS), _NEIGHBOURS)


def _neighbours(distances: RowDistances, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances to each row's nearest rows of any class, and their numbers."""
    # Shuffled, or ties would go to the class that the table lists first.
    order = np.random.default_rng(0).permutation(distances.n_rows)
    try:
        lengths, found = distances.among(order).neighbours(count)
    except ValueError:
        distances.neighbours(count)  # refuses again, with the row's number in the table
        raise
    places = np.argsort(order)
    return lengths[places], order[found[places]]


def _find_strays(neighbours: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows lie nearly alone within another class, and that class's share by each."""
    corrected = codes
    for _ in range(_STRAY_PASSES):
        votes = np.sort(corrected[neighbours], axis=1)
        median = votes[:, votes.shape[1] // 2]  # a majority's class, if there is one
        rival_share = (votes == median[:, None]).mean(axis=1) * (median != codes)
        own_share = (votes == codes[:, None]).mean(axis=1)
        corrected = np.where((rival_share >= _PREVAILING) & (own_share <= _LONE), median, codes)
    return corrected != codes, rival_share


def _closest(
    distances: RowDistances, rows: np.ndarray, targets: np.ndarray, whitening: Whitening | None
) -> np.ndarray:
    """Return the place in `targets` of each row's nearest, after any whitening."""
    if whitening is None:
        return distances.closest(rows, targets)
    both = np.concatenate([targets, rows])
    parts = np.array_split(both, 1 + len(both) * len(whitening.centre) // _CHUNK_CELLS)
    points = np.vstack([whitening.apply(distances.among(part).coordinates()) for part in parts])
    own = np.arange(len(both))
    return distances.of_points(points).closest(own[len(targets) :], own[: len(targets)])


def _group_class(
    distances: RowDistances, rows: np.ndarray, min_size: int, resolution: float, whiten: bool
) -> np.ndarray:
    """Return the group, named by one of the rows, of each of these rows of one class."""
    tested_size = min(min_size, _TESTED_ROWS)
    rng = np.random.default_rng(0)
    order = rng.permutation(len(rows))
    tested, rest = np.split(order, [math.ceil(len(rows) * tested_size / min_size)])
    if len(tested) < 2 * tested_size:  # too few for two groups
        return np.full(len(rows), rows[0])
    sample = distances.smoothed(rows[tested], rng)
    dimension = intrinsic_dimension(sample)
    whitening = learn_whitening(sample, rng) if whiten and sample.has_coordinates else None
    if whitening is not None:
        sample = sample.of_points(whitening.apply(sample.coordinates()))
    limits = _neighbour_count(min_size), tested_size, resolution
    found = separate_class(sample, dimension, *limits, rng)
    groups = np.full(len(rows), found[0])
    groups[tested] = found
    if len(rest) and found.min() < found.max():
        groups[rest] = found[_closest(distances, rows[rest], rows[tested], whitening)]
    return rows[groups]


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each row the mean of the values in its group, which may be NONE."""
    return np.bincount(groups + 1, values)[groups + 1] / np.bincount(groups + 1)[groups + 1]


def _admit_strays(
    groups: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    nearest: np.ndarray,
    min_purity: float,
) -> np.ndarray:
    """Put each row that has no group into the one that it lies in, if that stays pure enough."""
    strays = np.flatnonzero(groups == NONE)
    neighbours = nearest[strays]
    is_host = groups[neighbours] != NONE
    is_host &= lengths[strays] <= _REACH * lengths[neighbours, -1]
    hosts = np.arange(len(groups))
    hosts[strays] = neighbours[np.arange(len(strays)), is_host.argmax(axis=1)]
    outside = strays[~is_host.any(axis=1)]
    hosts[outside] = outside
    is_own = codes[hosts] == codes
    joined = groups[hosts]
    return np.where(is_own | (_means(joined, is_own) >= min_purity), joined, NONE)


def group_classes(
    distances: RowDistances,
    codes: np.ndarray,
    min_sizes: np.ndarray,
    min_purity: float,
    resolution: float,
    whiten: bool,
    verbose: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's group or NONE, and the share of its neighbours that are of other classes.

    `min_sizes` has an entry for each class.
    """
    n = len(codes)
    if n == 1:
        return np.zeros(1, np.int64), np.zeros(1)
    lengths, nearest = _neighbours(distances, min(_neighbour_count(int(min_sizes.min())), n - 1))
    is_stray, rival_share = _find_strays(nearest, codes)
    kept = np.where(is_stray, NONE, codes)
    present = np.flatnonzero(np.bincount(kept + 1, minlength=len(min_sizes) + 1)[1:] >= min_sizes)
    groups = np.full(n, NONE)
    with progress("Separating classes", len(present), verbose) as advance:
        for code, rows in zip(present, members_of(kept, present), strict=True):
            groups[rows] = _group_class(distances, rows, int(min_sizes[code]), resolution, whiten)
            advance(1)
    # Wrong labels that are many enough form a group of their own, inside the true one.
    is_inside_other = _means(groups, rival_share) >= _PREVAILING
    groups[is_inside_other | (np.bincount(groups + 1)[groups + 1] < min_sizes[codes])] = NONE
    overlaps = (codes[nearest] != codes[:, None]).mean(axis=1)
    return _admit_strays(groups, codes, lengths, nearest, min_purity), overlaps
