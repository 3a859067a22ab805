"""Scores of a clustering."""

from gpuclust.metrics.classes import class_counts, cluster_rewards, purity, reward
from gpuclust.metrics.silhouettes import silhouette, silhouette_samples

__all__ = [
    "class_counts",
    "cluster_rewards",
    "purity",
    "reward",
    "silhouette",
    "silhouette_samples",
]
