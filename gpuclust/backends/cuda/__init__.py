"""The `cuda` backend: each primitive is a launch of a kernel in gpuclust/kernels."""
