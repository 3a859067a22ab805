"""Each column's least and greatest value, whether any is missing, and the first bad cell."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust.backends import Array, Backend, using
from gpuclust.backends.arrays import on_device, to_host
from gpuclust.backends.choice import reader_of
from gpuclust.data.sources import scan

_STRIPE_CELLS = 2**22  # of columns with missing values, copied at once


class Fault(NamedTuple):
    column: int
    row: int
    is_missing: bool


class Magnitudes(NamedTuple):
    """The sizes that each column's values lie between, zeros apart."""

    smallest: np.ndarray  # infinite for a column of zeros
    largest: np.ndarray
    digits: int  # binary ones, of a value

    @classmethod
    def of(cls, column_range: np.ndarray, dtype: np.dtype) -> "Magnitudes":
        """Read the result of a backend's `column_range`."""
        least, greatest, smallest = column_range
        return cls(smallest, np.maximum(-least, greatest), np.finfo(dtype).nmant + 1)

    def exponents(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the exponent of a power of two above each column, and how many its values span."""
        smallest = np.maximum(self.smallest, np.finfo(np.float64).smallest_subnormal)
        tops = np.frexp(self.largest)[1]
        return tops, tops - np.frexp(np.minimum(smallest, self.largest))[1]


class Ranges(NamedTuple):
    least: np.ndarray
    greatest: np.ndarray
    smallest: np.ndarray  # the least absolute value above zero; infinite if there is none
    has_missing: np.ndarray
    fault: Fault | None


def _range_of_present(backend: Backend, values: Array, columns: np.ndarray) -> list[np.ndarray]:
    """Return the least and greatest values that are not NaN; (inf, −inf) if there are none."""
    least, greatest = np.full(len(columns), np.inf), np.full(len(columns), -np.inf)
    step = max(_STRIPE_CELLS // len(columns), 1)
    for start in range(0, len(values), step):
        part = backend.put(values[start : start + step][:, columns])
        if not on_device(part):
            extremes = np.fmin.reduce(part), np.fmax.reduce(part)
        else:
            filled = (backend.xp.where(part == part, part, end) for end in (np.inf, -np.inf))
            extremes = backend.column_range(next(filled))[0], backend.column_range(next(filled))[1]
        least, greatest = np.fmin(least, extremes[0]), np.fmax(greatest, extremes[1])
    return [least, greatest]


def _of_run(allow_missing: bool, first_row: int, values: Array) -> Ranges:
    with using(reader_of(values), values, 0) as backend:
        least, greatest, smallest = extremes = backend.column_range(
            to_host(values) if backend.name == "numpy" else values
        )
        missing = np.isnan(least)
        fault = None
        if allow_missing and missing.any():
            extremes[:2, missing] = _range_of_present(backend, values, np.flatnonzero(missing))
    for j in np.flatnonzero(~((least > -np.inf) & (greatest < np.inf)))[:1].tolist():
        column = to_host(values[:, j])
        i = int(np.argmax(np.isinf(column) if allow_missing else ~np.isfinite(column)))
        fault = Fault(j, first_row + i, bool(np.isnan(column[i])))
    return Ranges(least, greatest, smallest, missing, fault)


def measure(values: Array, allow_missing: bool) -> Ranges:
    """Return the columns' ranges without NaN. A column of NaN alone runs from 0 to 0."""
    whole, *others = scan(values, partial(_of_run, allow_missing))
    for part in others:
        whole = Ranges(
            np.minimum(whole.least, part.least),
            np.maximum(whole.greatest, part.greatest),
            np.minimum(whole.smallest, part.smallest),
            whole.has_missing | part.has_missing,
            min(filter(None, (whole.fault, part.fault)), default=None),
        )
    least, greatest = np.where(whole.least <= whole.greatest, whole[:2], 0.0)
    return whole._replace(least=least, greatest=greatest)
