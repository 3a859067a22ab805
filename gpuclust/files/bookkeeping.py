"""Finds the columns that name, count or date the rows and do not describe them.

A column is judged by the file's metadata, its type, its name, or because all of it counts the
rows; never by the range of its numbers.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.files.counters import CounterCheck, integers
from gpuclust.files.inputs import spellings
from gpuclust.files.numerals import NUMBER_LIKE, matches, with_nulls
from gpuclust.files.table import Table, decoded, is_numeric, is_text

# Each pattern is matched against the whole of a name's words, in lower case.
_INDEX_NAME = r"unnamed 0( \d+)?|index level \d+|null dask index"
_DATE_NAME = r"(date|datetime|timestamp)( .*)?|.* (date|datetime|timestamp)|([a-z]+ed|seen) at"
_ID_NAME = r"(id|uuid|guid)( .*)?|.* (id|uuid|guid)"
# These also name measurements, so they count only if the values all differ.
_KEY_NAME = r"index|idx|level 0|row ?(names?|n[a-z]*)?|no|nr|unnamed \d+|.*(?<!pa|ac)id"

_FRACTION = r"^[+-]?\d*[.,]\d*[1-9]0*(e-\d+)?$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)",
    r"(19|20)\d\d-(0[1-9]|1[0-2])",
    rf"([a-z]+, )?(\d\d?[-. ]+{_MONTH}|{_MONTH}( \d\d?)?)[-, ]+(\d{{4}}|\d\d)",
    r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?",
)
_DATE = rf"^({'|'.join(_DATE_FORMS)})(,?[ T]\d\d?:.*)?$"
# With fewer rows than these, consecutive numbers or distinct texts are too easily a coincidence.
_SHORTEST_COUNTER = 8
_SHORTEST_NAMES = 50
_COMPARED_ROWS = 100_000  # the most that are held, to see whether a column repeats a value
ROW_COUNTER, PRESUMED_COUNTER = "a row counter", "a row counter, by its first cells"


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _text(table: Table, cells: pa.Array) -> pa.Array:
    return with_nulls(decoded(cells).cast(pa.string()), table.dialect.na_values)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+([.,]\d+)?", text))


def _column(tables: Sequence[Table], name: str) -> Iterator[pa.Array]:
    for table, own in zip(tables, spellings(tables, [name]), strict=True):
        yield from (block[0] for block in table.blocks(own))


def _is_distinct(tables: Sequence[Table], name: str, head: pa.Array) -> bool:
    if len(head.unique()) < len(head):
        return False
    seen: set[int] = set()
    count = 0
    for cells in _column(tables, name):
        values = cells[: _COMPARED_ROWS - count].to_pylist()
        seen.update(hash(str(value)) for value in values)
        count += len(values)
        if len(seen) < count or count == _COMPARED_ROWS:
            break
    return len(seen) == count


def _counts_rows(tables: Sequence[Table], name: str, head: np.ndarray) -> bool:
    if len(head) < _SHORTEST_COUNTER or len(np.unique(head)) < len(head):
        return False
    check = CounterCheck(tables)
    for file, (own,) in enumerate(spellings(tables, [name])):
        if not all(check.add(file, block[0]) for block in tables[file].blocks([own])):
            return False
    return check.counts_rows


def _holds_dates(tables: Sequence[Table], name: str, head: pa.Array) -> bool:
    def are_dates(cells: pa.Array, min_count: int = 0) -> bool:
        found = matches(_text(tables[0], decoded(cells).unique()), _DATE)
        return bool(pc.all(found, min_count=min_count).as_py())

    return are_dates(head, min_count=1) and all(map(are_dates, _column(tables, name)))


def _by_cells(tables: Sequence[Table], name: str, head: pa.Array, presumes: bool) -> str | None:
    """Judge a column of text or numbers, of which `head` has the first cells."""
    words = _words(name)
    if re.fullmatch(_FRACTION, str(head[0].as_py())):
        return None
    is_id, is_key = re.fullmatch(_ID_NAME, words), re.fullmatch(_KEY_NAME, words)
    if is_id or is_key:
        has_fractions = pc.any(matches(_text(tables[0], head), _FRACTION))
        if not has_fractions.as_py() and (is_id or _is_distinct(tables, name, head)):
            return "an id"
    if (values := integers(head)) is not None:
        counts_up = len(values) >= _SHORTEST_COUNTER and (np.diff(values) == 1).all()
        if presumes and counts_up:
            return PRESUMED_COUNTER
        if _counts_rows(tables, name, values):
            return ROW_COUNTER
    if not is_text(head.type) or _is_number(head[0].as_py() or ""):
        return None
    if _holds_dates(tables, name, head):
        return "a date"
    # Numbers with a spoilt cell or with units get an error of their own.
    quantities = pc.mean(matches(_text(tables[0], head), rf"{NUMBER_LIKE}|^[+-]?\d[\d.,]*\W"))
    is_words = len(head) >= _SHORTEST_NAMES and (quantities.as_py() or 0) < 0.5
    return "an id" if is_words and _is_distinct(tables, name, head) else None


def _reason(tables: Sequence[Table], name: str, presumes: bool) -> str | None:
    table, words = tables[0], _words(name)
    kind = table.types[name]
    if name in table.bookkeeping:
        return table.bookkeeping[name]
    if re.fullmatch(_INDEX_NAME, words):
        return "a saved index"
    if re.fullmatch(_DATE_NAME, words) or (
        pa.types.is_temporal(kind) and not pa.types.is_duration(kind)
    ):
        return "a date"
    if is_text(kind) or is_numeric(kind):
        return _by_cells(tables, name, decoded(table.head[name]), presumes and not table.typed)
    return "an id" if re.fullmatch(_ID_NAME, words) else None


def find_bookkeeping(tables: Sequence[Table], names: list[str], presumes: bool) -> dict[str, str]:
    """Return those of these columns that are an index, an id or a date, each with which.

    To read one column of a text file is to parse all of it. So with `presumes`, a column that
    starts as a counter is a PRESUMED_COUNTER, for the caller to check while it reads the rows.
    """
    reasons = {name: _reason(tables, name, presumes) for name in names}
    return {name: reason for name, reason in reasons.items() if reason}
