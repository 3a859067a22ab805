"""Centre-based clustering."""

from gpuclust.partition.bisecting import BisectingKMeans
from gpuclust.partition.fuzzy import FuzzyCMeans
from gpuclust.partition.isodata import ISODATA
from gpuclust.partition.kmeans import KMeans
from gpuclust.partition.kmedoids import KMedoids
from gpuclust.partition.leader import Leader
from gpuclust.partition.selection import Selection, select_k
from gpuclust.partition.xmeans import XMeans

__all__ = [
    "ISODATA",
    "BisectingKMeans",
    "FuzzyCMeans",
    "KMeans",
    "KMedoids",
    "Leader",
    "Selection",
    "XMeans",
    "select_k",
]
