"""Launches the kernels of `families.density`."""

from gpuclust.backends.cuda.base import CudaBase


class CudaDensity(CudaBase):
    pass
