"""How a delimited text file is laid out: its delimiter, its header and its lines."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gpuclust.files.numerals import NUMBER_LIKE
from gpuclust.files.table import Dialect, numbered
from gpuclust.files.text import open_text

# The comma is last, so it loses ties: it also occurs in numbers and names.
_DELIMITERS = "\t;|,"
_SNIFFED_RECORDS = 100


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    lines_before_data: int


def records(path: Path, encoding: str, delimiter: str, strict: bool = False) -> Iterator[Record]:
    """The records that hold anything, trimmed. Slow: for a file's head, and to explain errors."""
    line = 0
    try:
        with open_text(path, encoding) as text:
            lines = (piece.removeprefix("\ufeff") for piece in text)
            reader = csv.reader(lines, delimiter=delimiter, strict=strict)
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                if any(cells):
                    yield Record(line + 1, reader.line_num, cells)
                line = reader.line_num
    except csv.Error as error:
        raise ValueError(f"{path}, line {line + 1}: a quote is not closed ({error}).") from error


def _usual_width(head: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it."""
    return Counter(len(record.cells) for record in head).most_common(1)[0]


def _sniff_delimiter(path: Path, encoding: str) -> str:
    """The delimiter that splits the most records alike."""
    agreeing = {}
    for delimiter in _DELIMITERS:
        try:
            head = list(islice(records(path, encoding, delimiter), _SNIFFED_RECORDS))
        except ValueError:
            # Quotes need not balance under a wrong delimiter; a real fault recurs on reading.
            continue
        width, count = _usual_width(head) if head else (0, 0)
        if width > 1:
            agreeing[delimiter] = count
    return max(agreeing, key=agreeing.__getitem__, default=",")


def _find_header(path: Path, head: list[Record]) -> Record:
    """The first record as wide as the table and mostly filled, which a title is not."""
    width, _ = _usual_width(head)
    full = [record for record in head if len(record.cells) == width]
    # The first cell counts either way: an index column often has no name.
    filled = [1 + sum(map(bool, record.cells[1:])) for record in full]
    header = next(r for r, count in zip(full, filled, strict=True) if 2 * count > max(filled))
    cells = [cell for cell in header.cells if cell]
    if 2 * sum(bool(re.match(NUMBER_LIKE, cell, re.I)) for cell in cells) < len(cells):
        if header is not head[0]:
            warnings.warn(
                f"{path}: the column names were taken from line {header.first_line}, and the "
                "text above it was skipped (--header LINE chooses another).",
                stacklevel=2,
            )
        return header
    if header is not head[0] and len(head[0].cells) != width:
        raise ValueError(
            f"{path}: line {head[0].first_line} has {len(head[0].cells)} cells and line "
            f"{header.first_line} has {width}. Give every column a name, or check --delimiter."
        )
    raise ValueError(
        f"{path}, line {header.first_line}: numbers stand where column names belong. Pass "
        f"--header 0 if the file has no names, or --header {header.first_line} if it has these."
    )


def find_layout(path: Path, dialect: Dialect) -> Layout:
    delimiter = dialect.delimiter or _sniff_delimiter(path, dialect.encoding)
    every = records(path, dialect.encoding, delimiter)
    wanted = (record for record in every if record.first_line >= (dialect.header or 0))
    head = list(islice(wanted, _SNIFFED_RECORDS))
    if not head:
        below = f" from line {dialect.header} on" if dialect.header else ""
        raise ValueError(f"{path} is empty{below}.")
    if dialect.header == 0:
        return Layout(delimiter, numbered(len(head[0].cells)), 0)
    header = head[0] if dialect.header else _find_header(path, head)
    names = [cell or f"Unnamed: {index}" for index, cell in enumerate(header.cells)]
    return Layout(delimiter, names, header.last_line)
