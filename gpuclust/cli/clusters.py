"""What a fit found: a table with a row for each cluster, and scores for the whole."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuclust import metrics
from gpuclust.data import to_host
from gpuclust.files.dataset import Dataset

CENTER_PREFIX = "center_"
_SILHOUETTE_ROWS = 2000
# Fitted attributes that are reported whenever an estimator has them.
_PER_CLUSTER = {"reward": "cluster_rewards_", "representative_row": "representative_indices_"}
_SCORES = {"fitness": "fitness_", "inertia": "inertia_", "iterations": "n_iter_"}


@dataclass(frozen=True)
class Findings:
    labels: np.ndarray
    clusters: dict[str, np.ndarray]
    scores: dict[str, float]


def _present(estimator: Any, attributes: dict[str, str]) -> dict[str, Any]:
    values = {title: getattr(estimator, name, None) for title, name in attributes.items()}
    return {title: value for title, value in values.items() if value is not None}


def _target_means(data: Dataset, members: np.ndarray) -> dict[str, np.ndarray]:
    targets = np.asarray(data.y).reshape(len(members), -1).T
    return {
        f"mean_{name}": np.bincount(members, target) / np.bincount(members)
        for name, target in zip(data.labels, targets, strict=True)
    }


def _doubt_many_classes(n_classes: int, n_rows: int) -> None:
    """Labels from a CSV file are text, so the estimator cannot tell that they are measurements."""
    if n_classes > max(30, n_rows // 10):
        warnings.warn(
            f"--label has {n_classes:,} distinct values in {n_rows:,} rows, and each was taken "
            "as a class. A measurement needs a numeric --fitness, such as hotspot.",
            stacklevel=2,
        )


def _centers(estimator: Any, scaler: Any, data: Dataset) -> np.ndarray | None:
    """The centres in the input's own units; a representative is quoted, not scaled back."""
    if getattr(estimator, "metric", None) == "precomputed":
        return None
    if hasattr(estimator, "representative_indices_"):
        return data.X[to_host(estimator.representative_indices_)]
    if not hasattr(estimator, "cluster_centers_"):
        return None
    centers = to_host(estimator.cluster_centers_)
    return scaler.inverse_transform(centers) if scaler else centers


def silhouette_score(estimator: Any, X: np.ndarray, seed: int) -> dict[str, float]:
    """The silhouette of a sample of the rows, or nothing where it is not defined."""
    shared = estimator.get_params().keys() & {"metric", "metric_params", "backend"}
    options = {name: getattr(estimator, name) for name in shared}
    try:
        value = metrics.silhouette(
            X, estimator.labels_, sample_size=_SILHOUETTE_ROWS, random_state=seed, **options
        )
    except ValueError:
        return {}
    return {"silhouette" if len(X) <= _SILHOUETTE_ROWS else "sampled_silhouette": value}


def describe(estimator: Any, scaler: Any, data: Dataset, numeric_targets: bool) -> Findings:
    labels = to_host(estimator.labels_)
    numbers, sizes = np.unique(labels, return_counts=True)
    clusters = {"cluster": numbers, "size": sizes}
    scores = _present(estimator, _SCORES)
    if numeric_targets:
        clusters |= _target_means(data, np.searchsorted(numbers, labels))
    elif data.y is not None:
        classes, _, counts = metrics.class_counts(data.y, labels)
        _doubt_many_classes(len(classes), len(labels))
        clusters["majority_class"] = classes[counts.argmax(axis=1)]
        clusters["purity"] = counts.max(axis=1) / sizes
        scores = {"training_purity": counts.max(axis=1).sum() / len(labels)} | scores
    for title, values in _present(estimator, _PER_CLUSTER).items():
        clusters[title] = to_host(values)[numbers]
    centers = _centers(estimator, scaler, data)
    if centers is not None:
        names = (CENTER_PREFIX + name for name in data.features)
        clusters |= dict(zip(names, centers[numbers].T, strict=True))
    return Findings(labels, clusters, scores)
