"""The algorithms of `gpuclust fit`. A line in ALGORITHMS adds one, with all of its options."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpuclust.base import Estimator
from gpuclust.hierarchy import AgglomerativeClustering
from gpuclust.partition import KMeans
from gpuclust.supervised import CLEVER
from gpuclust.supervised.fitness import TARGET_COLUMNS


@dataclass(frozen=True)
class Algorithm:
    """`n_targets` says how many numeric columns an estimator's labels are; 0 means classes."""

    estimator: type[Estimator]
    supervised: bool = False
    n_targets: Callable[[Any], int] = lambda estimator: 0

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.estimator) or "").split("\n\n")[0]


ALGORITHMS = {
    "agglomerative": Algorithm(AgglomerativeClustering),
    "clever": Algorithm(
        CLEVER, supervised=True, n_targets=lambda clever: TARGET_COLUMNS.get(clever.fitness, 0)
    ),
    "kmeans": Algorithm(KMeans),
}
# TEMPORARY: each becomes a line of ALGORITHMS once its estimator exists.
for _name in "STAXAC Cobweb KPrototypes BayesianClustering KMedoids Leader FuzzyCMeans XMeans BisectingKMeans ISODATA".split():  # noqa
    try:
        _estimator = getattr(__import__("gpuclust"), _name)
    except (ImportError, AttributeError):
        continue
    ALGORITHMS[_name.lower().removesuffix("clustering")] = Algorithm(_estimator, _name == "STAXAC")
