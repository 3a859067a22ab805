"""CUDA kernels, one per ``.cu`` file, with their loader and their checked launcher."""
