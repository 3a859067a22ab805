"""The algorithms of `gpuclust fit`. A line in ALGORITHMS adds one, with all of its options."""

from typing import Any, NamedTuple

import gpuclust


class Algorithm(NamedTuple):
    """Only the chosen algorithm's module is loaded, so the estimator stands here by name."""

    name: str
    summary: str

    @property
    def distributed(self) -> bool:
        return self.name in ("CLEVER", "KMeans", "FuzzyCMeans", "KPrototypes", "BayesianClustering")

    @property
    def estimator(self) -> Any:
        return getattr(gpuclust, self.name)


ALGORITHMS = {
    "clever": Algorithm("CLEVER", "Regions of one class, around representative rows."),
    "staxac": Algorithm("STAXAC", "A tree of ever less pure groups of neighbouring rows."),
    "kmeans": Algorithm("KMeans", "A given number of clusters around means or medians."),
    "kmedoids": Algorithm("KMedoids", "Clusters around rows of the table, under any metric."),
    "fuzzycmeans": Algorithm("FuzzyCMeans", "Clusters that share rows by degrees of membership."),
    "xmeans": Algorithm("XMeans", "k-means that finds the number of clusters by BIC."),
    "bisectingkmeans": Algorithm("BisectingKMeans", "A tree of clusters, split in two by k-means."),
    "isodata": Algorithm("ISODATA", "k-means that splits wide clusters and merges close ones."),
    "leader": Algorithm("Leader", "Clusters of a given radius, in one pass over the rows."),
    "agglomerative": Algorithm(
        "AgglomerativeClustering", "A tree, by merging the closest clusters."
    ),
    "cobweb": Algorithm("Cobweb", "A hierarchy of concepts, for tables with text and gaps."),
    "kprototypes": Algorithm("KPrototypes", "Means and modes, for tables with text and gaps."),
    "bayesian": Algorithm(
        "BayesianClustering", "Probable clusters, for tables with text and gaps."
    ),
}
