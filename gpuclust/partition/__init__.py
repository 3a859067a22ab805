"""Centre-based clustering."""

from gpuclust.partition.kmeans import KMeans

__all__ = ["KMeans"]
