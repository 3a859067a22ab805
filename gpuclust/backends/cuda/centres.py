"""Launches the kernels of `families.centres`."""

from gpuclust.backends.cuda.base import CudaBase


class CudaCentres(CudaBase):
    pass
