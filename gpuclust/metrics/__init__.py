"""Scores of a clustering."""

from gpuclust.metrics.classes import class_counts, cluster_rewards, purity, reward
from gpuclust.metrics.likelihood import log_likelihood
from gpuclust.metrics.silhouettes import silhouette, silhouette_samples
from gpuclust.metrics.utility import category_utility

__all__ = [
    "category_utility",
    "class_counts",
    "cluster_rewards",
    "log_likelihood",
    "purity",
    "reward",
    "silhouette",
    "silhouette_samples",
]
