"""Launches the kernels of `families.counts`."""

from gpuclust.backends.cuda.base import CudaBase


class CudaCounts(CudaBase):
    pass
