"""Conceptual clustering: COBWEB, and the descriptions of its concepts."""

from gpuclust.conceptual.cobweb import Cobweb
from gpuclust.conceptual.tree import ConceptTree

__all__ = ["Cobweb", "ConceptTree"]
