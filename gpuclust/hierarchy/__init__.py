"""Hierarchies of unlabelled rows."""

from gpuclust.hierarchy.agglomerative import AgglomerativeClustering

__all__ = ["AgglomerativeClustering"]
