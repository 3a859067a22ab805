"""The folder that `gpuclust fit` or `gpuclust subclasses` writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from gpuclust.cli import auto_k
from gpuclust.cli.clusters import Findings
from gpuclust.cli.concept_files import CONCEPT_FILES
from gpuclust.cli.tree_files import TREE_FILES
from gpuclust.files.dataset import Dataset
from gpuclust.files.inputs import PARQUET_SUFFIXES
from gpuclust.files.output import check_destination, whole_folder
from gpuclust.files.writers import write_csv, write_json, write_labels
from gpuclust.persistence import save


class Format(StrEnum):
    csv = "csv"
    parquet = "parquet"

    @classmethod
    def of(cls, path: Path) -> "Format":
        return cls.parquet if path.suffix.lower() in PARQUET_SUFFIXES else cls.csv


MODEL, REPORT, _CLUSTERS, _SUMMARY = "model.npz", "report.html", "clusters.csv", "summary.json"
SUBCLASSES, HISTOGRAM = "subclasses.csv", "histogram.png"
_LABELS = {file_format: f"labels.{file_format}" for file_format in Format}
_EXTRAS = {*TREE_FILES, *CONCEPT_FILES, auto_k.PICTURE, REPORT}
_RESULTS = {*_LABELS.values(), *_EXTRAS, MODEL, _CLUSTERS, SUBCLASSES, HISTOGRAM}


def fit_file_names(file_format: Format) -> list[str]:
    return [_LABELS[file_format], _CLUSTERS, _SUMMARY, MODEL]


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
    folder: Path,
    file_format: Format,
    labels: Any,
    summary: dict[str, Any],
    data: Dataset | None = None,
) -> Iterator[Path]:
    """A temporary folder with the labels and the summary, for a run to add its other files to.

    An earlier summary goes first and the new one comes last, so a folder with one is complete.
    """
    outdated = [_SUMMARY, *(path.name for path in _outdated(folder, summary["files"]))]
    with whole_folder(folder, remove=outdated, last=_SUMMARY) as staging:
        labels, ids = (data.for_input(labels), data.ids) if data else (labels, None)
        write_labels(staging / _LABELS[file_format], labels, file_format, ids)
        yield staging
        write_json(staging / _SUMMARY, summary)


@contextmanager
def amended(folder: Path, summary: dict[str, Any]) -> Iterator[Path]:
    """A temporary folder, whose files join a run's folder and its summary if the block succeeds."""
    with whole_folder(folder, last=_SUMMARY) as staging:
        yield staging
        files = summary["files"] + sorted(path.name for path in staging.iterdir())
        write_json(staging / _SUMMARY, summary | {"files": files})
    summary["files"] = files


def write_fit(staging: Path, model: Any, findings: Findings) -> None:
    write_csv(staging / _CLUSTERS, findings.clusters)
    save(model, staging / MODEL)
