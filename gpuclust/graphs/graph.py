"""The Graph type, and the order of its edges."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpuclust.backends import select
from gpuclust.data import record
from gpuclust.scheduler import check_memory

_EDGE_BYTES = 64  # the result, and the copies made while it is sorted


class Edges(NamedTuple):
    """Pairs of row numbers, in any order and direction, and their keys; on the host."""

    pairs: np.ndarray
    keys: np.ndarray


@record
@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph over rows. Edges are sorted by length, and then by their rows.

    Attributes
    ----------
    n_rows : int
    edges : int64 array (n_edges, 2), with the lower row first
    lengths : float64 array (n_edges,)
    backend : str
        What built it.
    """

    n_rows: int
    edges: np.ndarray
    lengths: np.ndarray
    backend: str

    def to_scipy(self) -> csr_array:
        """Return the symmetric matrix of lengths. An edge of length 0 is a stored zero."""
        fits = 2 * len(self.edges) < 2**31 and self.n_rows < 2**31  # csgraph wants int32
        i, j = self.edges.astype(np.int32 if fits else np.int64).T
        entries = np.tile(self.lengths, 2), (np.concatenate([i, j]), np.concatenate([j, i]))
        return csr_array(entries, shape=(self.n_rows, self.n_rows))


def check_edges(count: float, what: str, alternative: str) -> None:
    check_memory(
        select("numpy"), int(count) * _EDGE_BYTES, f"{what} ({count:,.0f} edges)", alternative
    )


def in_order(edges: Edges, n_rows: int) -> Edges:
    """Return each edge once, lower row first, sorted by (key, i, j)."""
    a, b = edges.pairs.T
    order = np.argsort(edges.keys)
    codes = (np.minimum(a, b).astype(np.int64) * n_rows + np.maximum(a, b))[order]
    keys = edges.keys[order]
    level = np.zeros(len(keys) + 1, bool)  # whether a key equals the one before it
    level[1:-1] = keys[1:] == keys[:-1]
    tied = np.flatnonzero(level[:-1] | level[1:])
    codes[tied] = codes[tied][np.lexsort((codes[tied], keys[tied]))]
    first = np.diff(codes, prepend=-1) != 0
    return Edges(np.column_stack(np.divmod(codes[first], n_rows)), keys[first])
