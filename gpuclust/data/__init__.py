"""Checks and encodes input once, at the door."""

from gpuclust.backends.arrays import to_host
from gpuclust.data.encoder import encode
from gpuclust.data.encoding import (
    KIND_NAMES,
    NOMINAL,
    NUMERIC,
    ORDINAL,
    UNSEEN,
    Encoded,
    Encoding,
)
from gpuclust.data.parameters import listing
from gpuclust.data.records import record
from gpuclust.data.rows import Rows, read_rows, read_table
from gpuclust.data.sources import StoredRows
from gpuclust.data.targets import CodedClasses, encode_classes, read_numbers, read_weights

__all__ = [
    "KIND_NAMES",
    "NOMINAL",
    "NUMERIC",
    "ORDINAL",
    "UNSEEN",
    "CodedClasses",
    "Encoded",
    "Encoding",
    "Rows",
    "StoredRows",
    "encode",
    "encode_classes",
    "listing",
    "read_numbers",
    "read_rows",
    "read_table",
    "read_weights",
    "record",
    "to_host",
]
