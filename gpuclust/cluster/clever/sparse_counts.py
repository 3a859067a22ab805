"""Class counts as sparse tables, for when a cluster holds only a few of very many classes.

The backends list *entries*, in any order. An entry is one row that joins or leaves the cluster of
one line of a table, as the integer 2 · (line · n_classes + class) + (1 if it joins).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

type Table = Any  # int64 statistics, a line for each cluster: an array, or a SciPy CSR array

_LEAST_CLASSES = 64


def pays(n_rows: int, n_classes: int, max_clusters: int) -> bool:
    """Return whether a dense table would have far more cells than there are rows."""
    return n_classes >= _LEAST_CLASSES and n_classes * max_clusters > 2 * n_rows


def sum_entries(entries: np.ndarray, n_classes: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the ascending lines that the entries change, and a table of just those lines."""
    entries = np.sort(entries)
    cells = entries >> 1
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    counts = np.add.reduceat(2 * (entries & 1) - 1, firsts)
    cells = cells[firsts[counts != 0]]
    lines = cells // n_classes
    starts = np.flatnonzero(np.diff(lines, prepend=-1))
    arrays = counts[counts != 0], cells - lines * n_classes, np.append(starts, len(cells))
    return lines[starts], sparse.csr_array(arrays, shape=(len(starts), n_classes))


def table_of(entries: np.ndarray, n_lines: int, n_classes: int) -> sparse.csr_array:
    """Return the table that the entries add up to."""
    lines, table = sum_entries(entries, n_classes)
    starts = np.zeros(n_lines + 1, np.int64)
    starts[lines + 1] = np.diff(table.indptr)
    return sparse.csr_array((table.data, table.indices, starts.cumsum()), (n_lines, n_classes))


def lines_of(table: sparse.csr_array, slots: np.ndarray) -> sparse.csr_array:
    """Return `table[slots]`, with an empty line for each slot beyond the table."""
    n_lines, n_classes = table.shape
    arrays = table.data, table.indices, np.append(table.indptr, table.indptr[-1])
    return sparse.csr_array(arrays, (n_lines + 1, n_classes))[np.minimum(slots, n_lines)]


def packed(table: sparse.csr_array) -> np.ndarray:
    """Return a narrow dense table: each line's counts in the order of their classes, then zeros."""
    table.sort_indices()
    lengths = np.diff(table.indptr)
    lines = np.repeat(np.arange(len(lengths)), lengths)
    result = np.zeros((len(lengths), lengths.max(initial=1)), np.int64)
    result[lines, np.arange(len(lines)) - table.indptr[lines]] = table.data
    return result


def commonest_classes(table: sparse.csr_array) -> np.ndarray:
    """Return each line's commonest class; of tied ones the first, and 0 for an empty line."""
    places = table.indptr[:-1] + packed(table).argmax(axis=1)
    return np.where(np.diff(table.indptr), np.append(table.indices, 0)[places], 0)


def stacked(tables: Sequence[Table]) -> Table:
    """Return dense tables, or sparse ones, one below another."""
    return sparse.vstack(tables, "csr") if sparse.issparse(tables[0]) else np.concatenate(tables)
