"""Chooses the backend, and the card."""

import contextlib
import copyreg
import os
import warnings
from collections.abc import Iterator
from typing import Any

from gpuclust.backends import cards
from gpuclust.backends.arrays import on_device, to_device
from gpuclust.backends.cpu.backend import CpuBackend
from gpuclust.backends.cuda.backend import CudaBackend
from gpuclust.backends.protocol import Backend, BackendError
from gpuclust.kernels.loader import import_cupy

NAMES = ("auto", "cuda", "numpy")
# In multiply-adds: about what a CPU does while a CUDA context starts and the rows are copied.
_WORTH_A_GPU = 2e10

_cuda_owner: int | None = None  # the process that first used CUDA; a fork inherits the number


def _open_cuda(data: Any) -> CudaBackend:
    global _cuda_owner
    if _cuda_owner not in (None, os.getpid()):
        raise BackendError(
            "CUDA cannot be used in a process forked from one that has used it. "
            'Start workers with the "spawn" method, or use backend="numpy".'
        )
    try:
        cupy = import_cupy()
    except ImportError as error:
        raise BackendError(
            f"The cuda backend needs CuPy, which cannot be imported ({error}). "
            "Install the cuda12 or cuda13 extra."
        ) from error
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise BackendError(f"The cuda backend found no usable GPU ({error}).") from error
    if count == 0:
        raise BackendError("The cuda backend found no GPU.")
    _cuda_owner = os.getpid()
    if on_device(data):
        return CudaBackend(cupy, to_device(data).device.id)
    current = cupy.cuda.runtime.getDevice()
    if count == 1 or current != 0:  # any but the default device is the caller's own choice
        return CudaBackend(cupy, current)
    return CudaBackend(cupy, cards.freest([cupy.cuda.Device(i).pci_bus_id for i in range(count)]))


def _on_current_card() -> CudaBackend:
    """dask-cuda gives each worker a card of its own by making that card the current one."""
    return _open_cuda(import_cupy().empty(0))


copyreg.pickle(CudaBackend, lambda _: (_on_current_card, ()))


def select(name: str, data: Any = None, work: float = float("inf")) -> Backend:
    """Return the named backend, for a job of about `work` multiply-adds on `data`."""
    setting = "backend"
    if name == "auto":
        name, setting = os.environ.get("GPUCLUST_BACKEND") or "auto", "GPUCLUST_BACKEND"
    if name not in NAMES:
        raise ValueError(f"{setting} must be one of {', '.join(NAMES)}; got {name!r}.")
    if name == "cuda":
        return _open_cuda(data)
    if name == "auto" and (on_device(data) or work >= _WORTH_A_GPU):
        with contextlib.suppress(BackendError):
            return _open_cuda(data)
    return CpuBackend()


@contextlib.contextmanager
def using(name: str, data: Any, work: float) -> Iterator[Backend]:
    """Select a backend, and meanwhile make its card, or else that of `data`, the current one."""
    backend = select(name, data, work)
    holder = to_device(data) if on_device(data) else backend
    with getattr(holder, "device", contextlib.nullcontext()):
        yield backend


def cuda_if_usable() -> str:
    """A model that was told to use a GPU must still predict on a machine without one."""
    try:
        select("cuda")
    except BackendError as error:
        warnings.warn(f"The model's backend is now 'auto', not 'cuda'. {error}", stacklevel=3)
        return "auto"
    return "cuda"
