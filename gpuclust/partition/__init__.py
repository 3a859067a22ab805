"""Centre-based clustering."""

from gpuclust.partition.kmeans import KMeans
from gpuclust.partition.kmedoids import KMedoids
from gpuclust.partition.leader import Leader

__all__ = ["KMeans", "KMedoids", "Leader"]
