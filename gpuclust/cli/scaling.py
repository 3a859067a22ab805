"""--scale: the scaler that goes in front of the estimator."""

from enum import StrEnum
from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from gpuclust.files.table import block_rows


class Scale(StrEnum):
    standard = "standard"
    minmax = "minmax"


def fit_scaler(scale: Scale, X: np.ndarray) -> Any:
    """Fit in blocks of rows, since one call on them all would copy the data twice."""
    scaler = StandardScaler() if scale is Scale.standard else MinMaxScaler()
    step = block_rows(X.shape[1])
    for start in range(0, len(X), step):
        scaler.partial_fit(X[start : start + step])
    return scaler
