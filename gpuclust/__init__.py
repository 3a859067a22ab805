"""Exact, repeatable clustering of labelled and unlabelled tables, on CUDA and on any CPU."""

import importlib
from typing import TYPE_CHECKING, Any

from gpuclust._version import __version__ as __version__

if TYPE_CHECKING:
    from gpuclust import metrics as metrics
    from gpuclust import plot as plot
    from gpuclust.backends import BackendError as BackendError
    from gpuclust.distances import mean_center as mean_center
    from gpuclust.distances import median_center as median_center
    from gpuclust.distances import medoid as medoid
    from gpuclust.distances import nearest as nearest
    from gpuclust.distances import pairwise_distances as pairwise_distances
    from gpuclust.distances import point_to_set as point_to_set
    from gpuclust.distances import set_to_set as set_to_set
    from gpuclust.graphs import Graph as Graph
    from gpuclust.graphs import proximity_graph as proximity_graph
    from gpuclust.hierarchy import AgglomerativeClustering as AgglomerativeClustering
    from gpuclust.partition import KMeans as KMeans
    from gpuclust.persistence import load as load
    from gpuclust.persistence import save as save
    from gpuclust.supervised import CLEVER as CLEVER
    from gpuclust.supervised import ClusterClassifier as ClusterClassifier
    from gpuclust.supervised import Fitness as Fitness
    from gpuclust.taxonomy import Taxonomy as Taxonomy

# Names load on first use: scikit-learn takes a second, in which a command must see Ctrl-C.
_HOMES = {
    "AgglomerativeClustering": "hierarchy",
    "BackendError": "backends",
    "CLEVER": "supervised",
    "ColumnScaler": "applications.scaling",
    "ClusterClassifier": "supervised",
    "Fitness": "supervised",
    "Graph": "graphs",
    "KMeans": "partition",
    "Taxonomy": "taxonomy",
    "StoredRows": "data",
    "fit_resumable": "resuming",
    "memory_limit": "backends.cpu.memory",
    "load": "persistence",
    "mean_center": "distances",
    "median_center": "distances",
    "medoid": "distances",
    "metrics": "metrics",
    "nearest": "distances",
    "pairwise_distances": "distances",
    "plot": "plot",
    "point_to_set": "distances",
    "proximity_graph": "graphs",
    "save": "persistence",
    "set_to_set": "distances",
    "STAXAC": "supervised.staxac",
    "discover_subclasses": "applications.subclasses",
    "Cobweb": "conceptual",
    "KPrototypes": "partition.kprototypes",
    "BayesianClustering": "partition.bayesian",
    "KMedoids": "partition",
    "Leader": "partition",
    "FuzzyCMeans": "partition",
    "XMeans": "partition",
    "BisectingKMeans": "partition",
    "ISODATA": "partition",
    "select_k": "partition",
    "WilsonEditing": "applications.editing",
    "MultiEdit": "applications.editing",
    "RepresentativeEditing": "applications.editing",
    "HCEdit": "applications.editing",
    "FeatureWeightLearner": "applications.weights",
    "SupervisedDensity": "applications.density",
    "remove_salt_and_pepper": "applications.denoising",
}
__all__ = [name for name in _HOMES if name != "plot"]  # which alone brings in matplotlib


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuclust' has no attribute {name!r}")
    home = importlib.import_module(f"gpuclust.{_HOMES[name]}")
    return home if name == _HOMES[name] else getattr(home, name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
