"""Decides where new rows are measured directly, without the checks and screens of a `Space`.

Those cost a pass over the rows and some hundreds of microseconds, which few centres cannot repay.
"""

from typing import Any

import numpy as np

from gpuclust.backends import select
from gpuclust.backends.cpu.direct import Measured, measure

# A screen's costs, in steps of a reference distance: to set it up, for a row, and for a cell.
_SETUP_STEPS, _ROW_STEPS, _CELL_STEPS = 5_000_000, 64, 5
_MOST_RESULTS = 2**24  # more are worth asking whether they fit in memory


def _is_plain(array: Any, kinds: str) -> bool:
    return (
        type(array) is np.ndarray
        and array.ndim == 2
        and array.dtype.char in kinds
        and array.dtype.isnative
        and array.flags.c_contiguous
        and array.flags.aligned
    )


def measure_directly(X: Any, centres: Any, backend: str, keeps_distances: bool) -> Measured | None:
    """Return the Euclidean results that a `Space` would give, or None where one is needed."""
    if not (_is_plain(X, "fd") and _is_plain(centres, "d") and X.size and centres.size):
        return None
    (n, d), k = X.shape, len(centres)
    is_cheaper = keeps_distances or n * (d * (k - _CELL_STEPS) - _ROW_STEPS) <= _SETUP_STEPS
    is_small = n * (k if keeps_distances else 1) <= _MOST_RESULTS
    if not (d == centres.shape[1] and is_cheaper and is_small):
        return None
    is_on_cpu = select(backend, X, n * d * k).name == "numpy"
    return measure(X, centres, keeps_distances) if is_on_cpu else None
