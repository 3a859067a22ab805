"""From input files and a choice of columns to features and labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpuclust.files.arrays import Part, read_classes, read_matrix
from gpuclust.files.binary import NpyTable, ParquetTable
from gpuclust.files.bookkeeping import find_bookkeeping
from gpuclust.files.delimited import CsvTable
from gpuclust.files.layout import Dialect
from gpuclust.files.table import Table, is_numeric, listing

PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True)
class Selection:
    """The user's choice of columns. Each entry is a name, or several joined by commas."""

    label: Sequence[str] = ()
    label_file: Path | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()


@dataclass(frozen=True)
class Dataset:
    """`X` has a column for each of `features`; `left_out` says why each other column is not one.

    `by_position` means that the features are all the columns of a file that has no names.
    """

    X: np.ndarray
    y: np.ndarray | None
    features: list[str]
    labels: list[str]
    left_out: dict[str, str]
    by_position: bool


def open_table(path: Path, dialect: Dialect, verbatim: Sequence[str] | None = ()) -> Table:
    """Open a file by its extension. Text keeps the `verbatim` columns (None: all) as written."""
    if not path.is_file():
        fault = "is a folder or a pipe; name files" if path.exists() else "does not exist"
        raise ValueError(f"{path} {fault}.")
    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        return ParquetTable(path)
    return NpyTable(path) if suffix == ".npy" else CsvTable(path, dialect, verbatim)


def _open_tables(paths: Sequence[Path], dialect: Dialect, verbatim: Sequence[str]) -> list[Table]:
    tables = [open_table(path, dialect, verbatim) for path in paths]
    tables = [table for table in tables if table.n_rows]
    if not tables:
        raise ValueError(f"There are no rows of data in {', '.join(map(str, paths))}.")
    return tables


def _named(table: Table, entries: Sequence[str], flag: str) -> list[str]:
    split = ([entry] if table.find(entry) else entry.split(",") for entry in entries)
    return list(dict.fromkeys(table.resolve([name for names in split for name in names], flag)))


def _parts(tables: list[Table], names: list[str]) -> list[Part]:
    return [(table, table.resolve(names, str(tables[0].path))) for table in tables]


def _require_same_columns(tables: list[Table]) -> None:
    for table, names in _parts(tables, tables[0].names):
        extra = sorted(set(table.names) - set(names))
        if extra:
            raise ValueError(f"{table.path} has {listing(extra)}, which {tables[0].path} lacks.")


def _choose(table: Table, selection: Selection) -> tuple[list[str], dict[str, str]]:
    """The columns that --columns and --ignore leave, and why the others go."""
    chosen = _named(table, selection.columns, "--columns") or table.names
    ignored = _named(table, selection.ignore, "--ignore")
    left_out = dict.fromkeys(set(table.names) - set(chosen), "not in --columns")
    left_out |= dict.fromkeys(ignored, "--ignore")
    in_order = {name: left_out[name] for name in table.names if name in left_out}
    return [name for name in chosen if name not in left_out], in_order


def _choose_features(
    table: Table, selection: Selection, labels: list[str]
) -> tuple[list[str], dict[str, str]]:
    names, left_out = _choose(table, selection)
    names = [name for name in names if name not in labels]
    left_out = {name: reason for name, reason in left_out.items() if name not in labels}
    kept = _named(table, selection.keep, "--keep")
    suspects = [] if selection.columns else [name for name in names if name not in kept]
    for name, reason in find_bookkeeping(table, suspects).items():
        left_out[name] = f"looks like {reason}"
        warnings.warn(
            f"Column {name!r} looks like {reason} and is left out. "
            "Name it in --keep to use it, or in --ignore to confirm.",
            stacklevel=2,
        )
    features = [name for name in names if name not in left_out]
    if not features:
        raise ValueError(f"No column of {table.path} is left to cluster on.")
    return features, left_out


def _label_file_part(path: Path, dialect: Dialect, label: Sequence[str], n_rows: int) -> Part:
    table = open_table(path, dialect, verbatim=None)
    if table.n_rows != n_rows:
        raise ValueError(
            f"{path} has {table.n_rows:,} labels for {n_rows:,} rows of input. "
            "In a CSV file, the first line holds the column's name."
        )
    return table, _named(table, label, "--label") or table.names


def _read_labels(parts: list[Part], n_targets: int) -> np.ndarray:
    names = parts[0][1]
    if len(names) != max(n_targets, 1):
        raise ValueError(
            f"--label must name {max(n_targets, 1)} column{'s' * (n_targets > 1)} for this fit, "
            f"not {listing(names)}."
        )
    if not n_targets:
        return read_classes(parts)
    for table, columns in parts:
        if not all(map(is_numeric, table.schema(columns).types)):
            raise ValueError(f"This fit needs numbers in --label, but {listing(names)} has text.")
    targets = read_matrix(parts)
    return targets[:, 0] if n_targets == 1 else targets


def read_dataset(
    paths: Sequence[Path], dialect: Dialect, selection: Selection, n_targets: int = 0
) -> Dataset:
    """Read rows to fit on. The labels are classes, or else `n_targets` columns of numbers."""
    verbatim = [name for entry in selection.label for name in (entry, *entry.split(","))]
    tables = _open_tables(paths, dialect, verbatim)
    _require_same_columns(tables)
    if selection.label_file:
        own_labels = []
        n_rows = sum(table.n_rows for table in tables)
        label_parts = [_label_file_part(selection.label_file, dialect, selection.label, n_rows)]
    else:
        own_labels = _named(tables[0], selection.label, "--label")
        label_parts = _parts(tables, own_labels)
    features, left_out = _choose_features(tables[0], selection, own_labels)
    labels = label_parts[0][1]
    y = _read_labels(label_parts, n_targets) if labels else None
    by_position = not tables[0].has_names and features == tables[0].names
    X = read_matrix(_parts(tables, features))
    return Dataset(X, y, features, labels, left_out, by_position)


def _model_columns(
    table: Table, selection: Selection, features: Sequence[str], n_features: int
) -> list[str]:
    names, _ = _choose(table, selection)
    if features and not selection.columns and (table.has_names or set(features) <= set(names)):
        return table.resolve(features, "the model")
    if len(names) != n_features:
        raise ValueError(
            f"The model takes {n_features} columns, and {table.path} gives {len(names)}. "
            "Choose them, in the model's order, with --columns or --ignore."
        )
    return names


def read_features(
    paths: Sequence[Path],
    dialect: Dialect,
    selection: Selection,
    features: Sequence[str],
    n_features: int,
) -> np.ndarray:
    """Read a model's columns: by name, or in order where the model or the file has no names."""
    tables = _open_tables(paths, dialect, ())
    return read_matrix([(t, _model_columns(t, selection, features, n_features)) for t in tables])
