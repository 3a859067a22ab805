"""The folder that `gpuclust fit` writes."""

import json
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from gpuclust.cli.clusters import Findings
from gpuclust.cli.tree_files import TREE_FILES, has_tree, write_tree
from gpuclust.files.dataset import PARQUET_SUFFIXES
from gpuclust.files.output import check_destination, whole_folder
from gpuclust.files.writers import write_csv, write_json, write_labels
from gpuclust.persistence import save, steps_of


class Format(StrEnum):
    csv = "csv"
    parquet = "parquet"

    @classmethod
    def of(cls, path: Path) -> "Format":
        return cls.parquet if path.suffix.lower() in PARQUET_SUFFIXES else cls.csv


MODEL, _CLUSTERS, _SUMMARY = "model.npz", "clusters.csv", "summary.json"
_LABELS = {file_format: f"labels.{file_format}" for file_format in Format}


def file_names(file_format: Format, estimator: Any) -> list[str]:
    return [_LABELS[file_format], _CLUSTERS, _SUMMARY, MODEL, *TREE_FILES * has_tree(estimator)]


def _outdated(folder: Path, files: list[str]) -> list[Path]:
    """Results other than these `files`, if the folder's summary says that its run wrote them."""
    try:
        written = set(json.loads((folder / _SUMMARY).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [folder / name for name in {*_LABELS.values(), *TREE_FILES} - set(files) & written]


def check_folder(folder: Path, files: list[str], inputs: Sequence[Path], force: bool) -> None:
    for path in [folder / name for name in files] + _outdated(folder, files):
        check_destination(path, inputs, force)


def write_folder(
    folder: Path,
    file_format: Format,
    model: Any,
    findings: Findings,
    summary: dict[str, Any],
    classes: Any,
) -> None:
    outdated, estimator = _outdated(folder, summary["files"]), steps_of(model)[-1]
    with whole_folder(folder) as staging:
        write_labels(staging / _LABELS[file_format], findings.labels, file_format)
        write_csv(staging / _CLUSTERS, findings.clusters)
        write_json(staging / _SUMMARY, summary)
        save(model, staging / MODEL)
        if has_tree(estimator):
            write_tree(staging, estimator.taxonomy_, classes, findings.labels)
    for path in outdated:
        path.unlink(missing_ok=True)
