"""The folder that `gpuclust fit` or `gpuclust subclasses` writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
SUBCLASSES, HISTOGRAM = "subclasses.csv", "histogram.png"
_LABELS = {file_format: f"labels.{file_format}" for file_format in Format}
_RESULTS = {*_LABELS.values(), *TREE_FILES, MODEL, _CLUSTERS, SUBCLASSES, HISTOGRAM}


def file_names(file_format: Format, estimator: Any) -> list[str]:
    return [_LABELS[file_format], _CLUSTERS, _SUMMARY, MODEL, *TREE_FILES * has_tree(estimator)]


def subclass_file_names(file_format: Format) -> list[str]:
    return [_LABELS[file_format], SUBCLASSES, _SUMMARY, HISTOGRAM]


def _outdated(folder: Path, files: list[str]) -> list[Path]:
    """Results other than these `files`, if the folder's summary says that its run wrote them."""
    try:
        written = set(json.loads((folder / _SUMMARY).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [folder / name for name in _RESULTS - set(files) & written]


def check_folder(folder: Path, files: list[str], inputs: Sequence[Path], force: bool) -> None:
    for path in [folder / name for name in files] + _outdated(folder, files):
        check_destination(path, inputs, force)


@contextmanager
def staged(
    folder: Path, file_format: Format, labels: Any, summary: dict[str, Any]
) -> Iterator[Path]:
    """A temporary folder with the labels and the summary, for a run to add its other files to."""
    outdated = _outdated(folder, summary["files"])
    with whole_folder(folder) as staging:
        write_labels(staging / _LABELS[file_format], labels, file_format)
        write_json(staging / _SUMMARY, summary)
        yield staging
    for path in outdated:
        path.unlink(missing_ok=True)


def write_folder(
    folder: Path,
    file_format: Format,
    model: Any,
    findings: Findings,
    summary: dict[str, Any],
    classes: Any,
) -> None:
    estimator = steps_of(model)[-1]
    with staged(folder, file_format, findings.labels, summary) as staging:
        write_csv(staging / _CLUSTERS, findings.clusters)
        save(model, staging / MODEL)
        if has_tree(estimator):
            write_tree(staging, estimator.taxonomy_, classes, findings.labels)
