"""Means from fixed-point sums. As array expressions, they take some thirty launches."""

import numpy as np

from gpuclust.backends.cuda.base import THREADS, grid
from gpuclust.backends.metric import Array
from gpuclust.kernels.launch import launch


def means_on_device(sums: Array, scales: Array, bits: int) -> Array:
    """Return the bits that `FixedPoint.means` gives on the host."""
    import cupy

    k, d = len(sums), sums.shape[2] - 1
    sums, out = cupy.ascontiguousarray(sums), cupy.empty((k, d), np.float64)
    launch(
        "means", grid(k * d), THREADS, {}, sums=sums, k=k, d=d, scales=scales, bits=bits, out=out
    )
    return out
