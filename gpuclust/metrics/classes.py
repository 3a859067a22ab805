"""Scores that compare clusters with known classes."""

import math
from typing import Any

import numpy as np

from gpuclust.backends import select
from gpuclust.data import encode_classes
from gpuclust.data.parameters import check_number
from gpuclust.scheduler import check_memory

DEFAULT_BETA = 1.05


def class_counts(y: Any, labels: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sorted classes, the sorted clusters, and the counts (n_clusters, n_classes)."""
    classes, class_codes = encode_classes(y)
    clusters, cluster_codes = encode_classes(labels, len(class_codes), "labels")
    shape = len(clusters), len(classes)
    what = f"A table of {shape[0]:,} clusters by {shape[1]:,} classes"
    check_memory(select("numpy"), 8 * math.prod(shape), what, "Is y really a class label?")
    cells = cluster_codes.astype(np.int64) * len(classes) + class_codes
    return classes, clusters, np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def cluster_rewards(counts: np.ndarray, beta: float = DEFAULT_BETA) -> np.ndarray:
    """Return purity · size^β for each line of class counts."""
    return counts.max(axis=1) * counts.sum(axis=1) ** (beta - 1.0)


def purity(y: Any, labels: Any) -> float:
    """Return the share of rows that are of their cluster's majority class."""
    counts = class_counts(y, labels)[2]
    return float(counts.max(axis=1).sum() / counts.sum())


def reward(y: Any, labels: Any, beta: float = DEFAULT_BETA) -> float:
    """Return Σ purity(C) · |C|^β over the clusters, which CLEVER maximises by default."""
    return math.fsum(cluster_rewards(class_counts(y, labels)[2], check_number("beta", beta, 1)))
