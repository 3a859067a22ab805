"""A fit, as the parts of the report see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpuclust.data import Rows, read_rows, read_table, to_host
from gpuclust.data.frames import are_coordinates
from gpuclust.metrics.significance import leading
from gpuclust.report.descriptions import Description
from gpuclust.report.sampling import MOST_CLUSTERS, Sample, chances, common_chance

ClassCounts = tuple[np.ndarray, np.ndarray, np.ndarray]  # classes, clusters and their table
_MOST_LISTED = 20_000


@dataclass(frozen=True)
class Run:
    """A fit's estimator, tables and sample. A cluster's code is its line in `clusters`."""

    estimator: Any
    summary: dict[str, Any]
    clusters: dict[str, np.ndarray]
    sample: Sample
    class_counts: ClassCounts | None
    descriptions: Mapping[int, Description] | None = None  # by cluster number

    @property
    def features(self) -> list[str]:
        return self.summary["columns"]["features"]

    @property
    def sizes(self) -> np.ndarray:
        return self.clusters["size"]

    @property
    def metric(self) -> Any:
        """The distance that the estimator used, or else the one most like its own measure."""
        usual = "euclidean" if self._encoding is None else "mixed"
        return getattr(self.estimator, "metric", usual)

    @cached_property
    def is_embedding(self) -> bool:
        """Whether the columns mean nothing one by one, so that only distances are worth showing."""
        return self.metric != "precomputed" and are_coordinates(self.features)

    @property
    def is_map(self) -> bool:
        """Whether clusters are regions, whose places say all that their features would."""
        is_plane = "representative_row" in self.clusters and len(self.features) <= 2
        return self.metric == "haversine" or (is_plane and self._encoding is None)

    @property
    def _encoding(self) -> Any:
        return getattr(self.estimator, "encoding_", None)

    def generator(self) -> np.random.Generator:
        """Return a seeded generator whose stream differs from the one that drew the sample."""
        return np.random.default_rng([self.summary.get("seed") or 0, 1])

    @cached_property
    def listed(self) -> np.ndarray:
        """The codes of the clusters in the table: any that pass a test, then the largest."""
        return leading(self.clusters)[:_MOST_LISTED]

    @cached_property
    def described(self) -> np.ndarray:
        """The codes of the clusters whose features are described, in the table's order."""
        return self.listed[:MOST_CLUSTERS]

    @cached_property
    def codes(self) -> np.ndarray:
        """The cluster code of each row of the sample."""
        return np.searchsorted(self.clusters["cluster"], to_host(self.sample.labels))

    @cached_property
    def weights(self) -> np.ndarray:
        """How many rows each row of the sample stands for."""
        if len(self.codes) == self.sizes.sum():
            return np.ones(len(self.codes))
        return 1 / chances(self.sizes, len(self.features))[self.codes]

    @cached_property
    def uniform(self) -> np.ndarray:
        """Positions in the sample, shuffled, at which every row of the input is equally likely."""
        rng = self.generator()
        is_whole = len(self.codes) == self.sizes.sum()
        kept = 1 if is_whole else self.weights * common_chance(self.sizes.sum(), len(self.features))
        return rng.permutation(np.flatnonzero(rng.random(len(self.codes)) < kept))

    def _read(self, X: Any) -> Rows:
        return read_rows(X) if self._encoding is None else read_table(X, encoding=self._encoding)

    @cached_property
    def rows(self) -> Rows:
        """The sample as it was fitted; of a distance matrix, the distances within the sample."""
        if self.metric == "precomputed":
            return read_rows(to_host(self.sample.X)[:, self.sample.rows])
        return self._read(self.sample.X)

    @cached_property
    def raw_rows(self) -> Rows:
        return self.rows if self.sample.raw is self.sample.X else self._read(self.sample.raw)

    @cached_property
    def class_codes(self) -> np.ndarray:
        """The class of each row of the sample, as a column of the class counts."""
        assert self.class_counts is not None
        # The type is part of the key because 1 and True are two classes.
        places = {(type(c), c): j for j, c in enumerate(self.class_counts[0].tolist())}
        return np.array([places[type(c), c] for c in np.asarray(self.sample.y).tolist()])

    @cached_property
    def targets(self) -> dict[str, np.ndarray]:
        """The sample's numeric targets, by name."""
        if self.class_counts is not None or self.sample.y is None:
            return {}
        columns = to_host(self.sample.y).astype(np.float64).reshape(len(self.codes), -1).T
        names = self.summary["columns"].get("label") or [f"target {j}" for j in range(len(columns))]
        return dict(zip(names, columns, strict=True))
