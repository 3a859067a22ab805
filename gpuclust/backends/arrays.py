"""Where an array lives, and moving it between the host and a CUDA device."""

from typing import Any

import numpy as np

from gpuclust.kernels.loader import import_cupy

_DLPACK_CUDA = (2, 13)  # kDLCUDA, kDLCUDAManaged


def on_device(array: Any) -> bool:
    if isinstance(array, np.ndarray):
        return False
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in _DLPACK_CUDA
    return hasattr(array, "__cuda_array_interface__")


def to_device(array: Any) -> Any:
    """Return a CuPy array; one that is on a device already is shared, not copied."""
    cupy = import_cupy()
    if on_device(array) and not hasattr(array, "__cuda_array_interface__"):
        return cupy.from_dlpack(array)
    return cupy.asarray(array)


def to_host(array: Any) -> np.ndarray:
    return to_device(array).get() if on_device(array) else np.asarray(array)
