"""Clustering that is guided by classes or by a numeric target."""

from gpuclust.supervised.classifier import ClusterClassifier
from gpuclust.supervised.clever import CLEVER
from gpuclust.supervised.fitness import Fitness

__all__ = ["CLEVER", "ClusterClassifier", "Fitness"]
