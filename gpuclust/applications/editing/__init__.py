"""Editors: they remove mislabelled or redundant rows from a labelled table."""

from gpuclust.applications.editing.editor import Editor
from gpuclust.applications.editing.hierarchical import HCEdit
from gpuclust.applications.editing.multi import MultiEdit
from gpuclust.applications.editing.representative import RepresentativeEditing
from gpuclust.applications.editing.wilson import WilsonEditing

__all__ = ["Editor", "HCEdit", "MultiEdit", "RepresentativeEditing", "WilsonEditing"]
