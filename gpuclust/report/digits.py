"""How many significant digits a column of the cluster table is shown with."""

import numpy as np

USUAL_DIGITS = 4
_MOST_DIGITS = 10
_DIGITS_OF_RANGE = 3


def digits_for(column: np.ndarray) -> int:
    """Return the usual number, or more for values that begin alike, as the places in a town do."""
    values = column[np.isfinite(column)] if column.dtype.kind == "f" else np.empty(0)
    if not len(values) or values.min() == values.max():
        return USUAL_DIGITS
    shared = np.log10(np.ptp(values / abs(values).max()))
    return int(np.clip(np.ceil(-shared) + _DIGITS_OF_RANGE, USUAL_DIGITS, _MOST_DIGITS))
