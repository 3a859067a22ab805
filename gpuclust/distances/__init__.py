"""Metrics by name, and the public functions that measure and rank rows."""

from gpuclust.distances.queries import nearest, nearest_centres, pairwise_distances
from gpuclust.distances.space import Space, open_space

__all__ = ["Space", "nearest", "nearest_centres", "open_space", "pairwise_distances"]
