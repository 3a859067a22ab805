"""Launches the kernels of `families.likelihoods`."""

from gpuclust.backends.cuda.base import CudaBase


class CudaLikelihoods(CudaBase):
    pass
