"""Exact, repeatable clustering of labelled and unlabelled tables, on CUDA and on any CPU."""

from gpuclust import metrics
from gpuclust._version import __version__
from gpuclust.backends import BackendError
from gpuclust.distances import nearest, pairwise_distances
from gpuclust.partition import KMeans
from gpuclust.persistence import load, save
from gpuclust.supervised import CLEVER, ClusterClassifier, Fitness

__all__ = [
    "CLEVER",
    "BackendError",
    "ClusterClassifier",
    "Fitness",
    "KMeans",
    "__version__",
    "load",
    "metrics",
    "nearest",
    "pairwise_distances",
    "save",
]
