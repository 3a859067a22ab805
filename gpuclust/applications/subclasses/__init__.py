"""Finds the groups inside known classes."""

from gpuclust.applications.subclasses.discovery import Subclasses, discover_subclasses

__all__ = ["Subclasses", "discover_subclasses"]
