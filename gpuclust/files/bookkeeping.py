"""Recognising columns that name or date a row and do not describe it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.files.numerals import matches
from gpuclust.files.table import Table, is_numeric

# These count only as a whole name: a "refractive index" is a measurement.
_INDEX_NAME = r"unnamed \d+|index level \d+|level 0|index|idx|row ?(id|names?|n[a-z]*)?|no|nr"
_ID_WORDS = {"id", "uuid", "guid"}
_DATE_WORDS = {"date", "datetime", "timestamp"}
_DATE = (
    r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    r"|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]))([ T]\d\d?:.*)?\s*$"
)
# Fewer consecutive numbers than this are too easily a coincidence.
_SHORTEST_COUNTER = 8


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _as_floats(cells: pa.ChunkedArray) -> np.ndarray | None:
    try:
        if not is_numeric(cells.type):
            cells = pc.utf8_trim_whitespace(cells)
        return cells.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        return None


def _holds_dates(cells: pa.ChunkedArray) -> bool:
    try:
        text = cells.cast(pa.string())
    except pa.ArrowException:
        return False
    return bool(pc.all(matches(text.filter(pc.not_equal(text, "")), _DATE)).as_py())


def _distinct_within(values: np.ndarray, span: int) -> bool:
    return bool(np.ptp(values) < span and len(np.unique(values)) == len(values))


def _counts_rows(table: Table, name: str, head: np.ndarray) -> bool:
    """Whether the column holds consecutive numbers, each once, in any order."""
    if table.n_rows < _SHORTEST_COUNTER or not _distinct_within(head, table.n_rows):
        return False
    values = _as_floats(table.cells(name))
    return values is not None and _distinct_within(values, table.n_rows)


def _reason(table: Table, name: str, head: pa.ChunkedArray) -> str | None:
    words = _words(name)
    ends = set(words[:1] + words[-1:])
    if pa.types.is_temporal(head.type) and not pa.types.is_duration(head.type):
        return "a date"
    if ends & _DATE_WORDS:
        return "a date"
    values = _as_floats(head)
    if values is not None and (values != np.round(values))[~np.isnan(values)].any():
        return None
    if _holds_dates(head):
        return "a date"
    if ends & _ID_WORDS:
        return "an id"
    if re.fullmatch(_INDEX_NAME, " ".join(words)) and len(head.unique()) == len(head):
        return "an index"
    if values is not None and np.isfinite(values).all() and _counts_rows(table, name, values):
        return "a row counter"
    return None


def find_bookkeeping(table: Table, names: list[str]) -> dict[str, str]:
    """Those of these columns that look like an index, an id or a date, each with which."""
    head = table.head()
    return {name: reason for name in names if (reason := _reason(table, name, head[name]))}
