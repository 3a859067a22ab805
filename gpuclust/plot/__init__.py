"""Pictures of results. Each is a matplotlib `Figure`, made without pyplot."""

from gpuclust.plot.dendrograms import dendrogram

__all__ = ["dendrogram"]
