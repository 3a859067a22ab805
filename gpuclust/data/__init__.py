"""Checks and encodes input once, at the door."""

from gpuclust.backends.arrays import to_host
from gpuclust.data.rows import Rows, read_rows
from gpuclust.data.targets import encode_classes, read_numbers, read_weights

__all__ = ["Rows", "encode_classes", "read_numbers", "read_rows", "read_weights", "to_host"]
