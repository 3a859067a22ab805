"""Results as CSV, Parquet and JSON."""

import csv
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

# What a spreadsheet would evaluate. A class written -1 or + is harmless, and stays as it is.
_FORMULA = re.compile(r"(?![+-][\d.]*\Z)[=+\-@\t\r]")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: Path, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> None:
    """Write a small table. An apostrophe keeps text such as =1+1 from becoming a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_inert, columns))
        writer.writerows(map(_inert, row) for row in zip(*columns.values(), strict=True))


def write_numbers(path: Path, columns: Mapping[str, np.ndarray], file_format: str) -> None:
    """Write long numeric columns with plain names, as "csv" or "parquet"."""
    table = pa.table(dict(columns))
    if file_format == "parquet":
        pq.write_table(table, path)
        return
    with path.open("wb") as file:
        # Arrow would put the names in quotes.
        file.write(",".join(columns).encode() + b"\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def write_labels(path: Path, labels: np.ndarray, file_format: str) -> None:
    write_numbers(path, {"cluster": labels}, file_format)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write strict JSON, in which a number that is not finite is a string such as "inf"."""
    text = json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    # A file name that is not valid Unicode comes out as a JSON escape.
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
