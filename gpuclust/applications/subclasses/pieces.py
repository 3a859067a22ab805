"""The separation step: from STAXAC's taxonomy to groups that each have one peak of density."""

import numpy as np

from gpuclust.applications.subclasses.ruler import Ruler
from gpuclust.applications.subclasses.separation import rejoin
from gpuclust.scheduler import progress
from gpuclust.taxonomy import Taxonomy
from gpuclust.taxonomy.disjoint_set import merge_along

NONE = -1
_CLUMP = 4  # so many neighbours of one class are no longer taken for wrong labels
_TESTED_ROWS = 150  # larger classes are sampled, so that `min_size` comes to this many rows


def _territories(tree: Taxonomy, min_sizes: np.ndarray, min_purity: float) -> np.ndarray:
    """Return the class of the smallest node above each row that is large and pure enough.

    The cut takes the largest, in which a common class can swallow a rare one.
    """
    is_worthy = (tree.sizes >= min_sizes[tree.majority_codes]) & (tree.purities >= min_purity)
    nodes = tree.inherited(is_worthy)[: tree.n_leaves]
    return np.where(nodes == NONE, NONE, tree.majority_codes[nodes])


def _cores(edges: np.ndarray, territories: np.ndarray, min_sizes: np.ndarray) -> np.ndarray:
    """Split each territory at its long edges, wherever both sides are large enough.

    Return each row's side, or NONE if it is shed on the way down. Within a pure cluster this
    descends STAXAC's own tree. In an impure one, that tree's order says nothing about gaps.
    """
    n, ends = len(territories), territories[edges]
    inside = (ends[:, 0] == ends[:, 1]) & (ends[:, 0] != NONE)
    tree = Taxonomy(merge_along(edges[inside], n)[0], n_leaves=n)
    classes = territories[tree.leaf_order][tree.starts]
    is_large = (classes != NONE) & (tree.sizes >= min_sizes[classes])
    is_split = np.pad(is_large[tree.children].all(axis=1), (n, 0))
    is_side = is_large & np.append(is_split, True)[tree.parents]
    return tree.labels_of(np.flatnonzero(is_side & (tree.totals(is_split) == 0)))


def _join_nearest(ruler: Ruler, rows: np.ndarray, labels: np.ndarray, wanted: np.ndarray) -> None:
    """Give the wanted rows that have no label that of the nearest row that has one."""
    is_known = labels != NONE
    if (is_open := wanted & ~is_known).any():
        known = labels[is_known]
        is_plain = known.min() == known.max()
        labels[is_open] = known[0 if is_plain else ruler.closest(rows[is_open], rows[is_known])]


def _group_class(
    ruler: Ruler, rows: np.ndarray, is_own: np.ndarray, cores: np.ndarray, min_size: int
) -> np.ndarray:
    """Return the group, named by one of its cores, of each of the rows around one class."""
    # A fixed seed: an even stride could fall in step with the order of the rows.
    is_drawn = np.random.default_rng(0).random(len(rows)) < _TESTED_ROWS / min_size
    labels, tested, is_shed = cores.astype(np.int64), is_own & is_drawn, cores == NONE
    _join_nearest(ruler, rows, labels, tested)
    if len(np.unique(labels[tested])) > 1:
        labels[tested] = rejoin(ruler, rows[tested], labels[tested], is_shed[tested], min_size)
        # Rows of a core never change piece, so those that were tested speak for the others.
        renamed, witnesses = np.arange(cores.max() + 1), tested & ~is_shed
        renamed[cores[witnesses]] = labels[witnesses]
        labels[~is_shed] = renamed[cores[~is_shed]]
    _join_nearest(ruler, rows, labels, is_shed)
    return labels


def separate_clusters(
    tree: Taxonomy,
    edges: np.ndarray,
    ruler: Ruler,
    min_sizes: np.ndarray,
    min_purity: float,
    verbose: bool,
) -> np.ndarray:
    """Return each row's group, or NONE. `min_sizes` has an entry for each class."""
    territories = _territories(tree, min_sizes, min_purity)
    cores, labels = _cores(edges, territories, min_sizes), np.full(tree.n_leaves, NONE)
    # Rows in no territory join no subclass, but still show where their class is dense.
    around = np.where(territories == NONE, tree.codes, territories)
    order, present = np.argsort(around, kind="stable"), np.unique(territories[cores != NONE])
    bounds = np.searchsorted(around[order], [present, present + 1])
    with progress("Separating classes", len(present), verbose) as advance:
        for code, start, stop in zip(present, *bounds, strict=True):
            rows = order[start:stop]
            is_own = tree.codes[rows] == code
            labels[rows] = _group_class(ruler, rows, is_own, cores[rows], int(min_sizes[code]))
            advance(1)
    clumps = tree.inherited((tree.purities == 1) & (tree.sizes >= _CLUMP))[: tree.n_leaves]
    is_foreign = (clumps != NONE) & (tree.codes != territories)
    return np.where((territories == NONE) | is_foreign, NONE, labels)
