"""The one tree type, which every hierarchical method returns."""

from gpuclust.taxonomy.tree import Taxonomy

__all__ = ["Taxonomy"]
