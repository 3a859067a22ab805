"""From the files and folders that a user names to tables."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from gpuclust.data import listing
from gpuclust.files.binary import NpyTable, ParquetTable
from gpuclust.files.delimited import CsvTable
from gpuclust.files.table import Dialect, Table
from gpuclust.files.text import COMPRESSED

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
# A folder is read as the first of these kinds that it has.
_KINDS = (PARQUET_SUFFIXES, (".csv", ".tsv"), (".npy",))
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def _natural(path: Path) -> list[tuple[str, int]]:
    """Sorts part-2 before part-10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]


def files_in(folder: Path) -> list[Path]:
    """The tables at any depth. Names that begin with . or _ are their writer's own business."""
    if (folder / "_delta_log").exists():
        raise ValueError(
            f"{folder} is a Delta table, whose folder keeps deleted rows. Export it as Parquet."
        )
    found = [
        path
        for path in sorted(folder.rglob("*"), key=str)
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    kinds = [
        [path for path in found if _suffix(path) in kind and path.is_file()] for kind in _KINDS
    ]
    chosen, *others = [kind for kind in kinds if kind] or [[]]
    if not chosen:
        raise ValueError(f"The folder {folder} has no Parquet, CSV or NPY file.")
    if skipped := [path.name for kind in others for path in kind]:
        message = f"only the {_suffix(chosen[0])} files are read, and not {listing(skipped, 3)}."
        warnings.warn(f"In {folder}, {message}", stacklevel=2)
    if (in_order := sorted(chosen, key=_natural)) != chosen:
        warnings.warn(
            f"The files of {folder} are read in the order of their numbers (2 before 10), which "
            "not every program does. Match results to rows with --id.",
            stacklevel=2,
        )
    return in_order


def _partition(path: Path, folder: Path) -> dict[str, str]:
    """The columns that folders such as year=2024 stand for."""
    pairs = (name.partition("=") for name in path.relative_to(folder).parent.parts)
    return {unquote(k): unquote(v).replace(_HIVE_NULL, "") for k, equals, v in pairs if equals}


def open_table(path: Path, dialect: Dialect, folder: Path | None = None) -> Table:
    if not path.is_file():
        fault = "is not an ordinary file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {fault}.")
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return ParquetTable(path, dialect, _partition(path, folder) if folder else {})
    return NpyTable(path, dialect) if path.suffix.lower() == ".npy" else CsvTable(path, dialect)


def open_tables(paths: Sequence[Path], dialect: Dialect) -> list[Table]:
    """The tables that have rows, in order."""
    tables = []
    for path in paths:
        if path.is_dir():
            tables += [open_table(file, dialect, path) for file in files_in(path)]
        else:
            tables.append(open_table(path, dialect))
    if not (tables := [table for table in tables if table.n_rows != 0]):
        raise ValueError(f"There are no rows of data in {', '.join(map(str, paths))}.")
    return tables


def spellings(tables: Sequence[Table], names: list[str]) -> list[list[str]]:
    """The first table's columns `names`, as each table spells them."""
    return [table.resolve(names, str(tables[0].path)) for table in tables]


def require_same_columns(tables: Sequence[Table]) -> None:
    for table, names in zip(tables, spellings(tables, tables[0].names), strict=True):
        if extra := sorted(set(table.names) - set(names)):
            raise ValueError(f"{table.path} has {listing(extra)}, which {tables[0].path} lacks.")
