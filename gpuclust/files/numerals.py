"""Numbers as they are written in text files."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

_GAPS = ["", "na", "n/a", "#n/a", "?", "nan", "null", "none"]
# Anything a person would take for a number, whichever marks it uses.
NUMBER_LIKE = r"^[+-]?([.,]?\d[\d.,]*(e[+-]?\d+)?|inf|infinity)$"


def matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, pattern, ignore_case=True)


def with_gaps(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed cells, null where a numeric column would have a missing value."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(_GAPS)), None, cells)


def mostly_numbers(cells: pa.ChunkedArray) -> bool:
    """Whether a column from `with_gaps` is numeric, even if a few cells are spoilt."""
    present = cells.drop_null()
    return 2 * (pc.sum(matches(present, NUMBER_LIKE)).as_py() or 0) >= len(present)


def evident_decimal(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The one decimal mark that these cells prove: 1,25 and 0,125 prove a comma, 1,250 nothing."""
    cells = pa.chunked_array([part for column in columns for part in column.chunks], pa.string())
    proven = []
    for mark in ".,":
        fraction = matches(cells, rf"^[+-]?\d*[{mark}]\d+(e[+-]?\d+)?$")
        grouped = matches(cells, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
        if pc.any(pc.and_not(fraction, grouped)).as_py():
            proven.append(mark)
    return proven[0] if len(proven) == 1 else None


def without_grouping(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Cells with the other mark taken out wherever it groups thousands."""
    group = "," if decimal == "." else "."
    grouped = matches(cells, rf"^[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{decimal}]\d*)?$")
    return pc.if_else(grouped, pc.replace_substring(cells, group, ""), cells)


def first_spoilt(cells: pa.ChunkedArray, decimal: str | None) -> int | None:
    """The first row that is no number with this mark. Without a mark, none may have one."""
    digits = rf"(\d+[{decimal}]?\d*|[{decimal}]\d+)" if decimal else r"\d+"
    row = pc.index(matches(cells, rf"^[+-]?({digits}(e[+-]?\d+)?|inf|infinity)$"), False).as_py()
    return row if row >= 0 else None


def to_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values of cells among which `first_spoilt` finds none."""
    return pc.replace_substring(cells, ",", ".").cast(pa.float64())
