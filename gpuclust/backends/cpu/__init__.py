"""The `numpy` backend: NumPy arrays, and Numba functions on a thread pool."""
