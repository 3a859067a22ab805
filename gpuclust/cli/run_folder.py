"""The folder that `gpuclust fit` writes."""

import json
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from gpuclust.cli.clusters import Findings
from gpuclust.files.output import check_destination, whole_folder
from gpuclust.files.writers import write_csv, write_json, write_labels
from gpuclust.persistence import save


class Format(StrEnum):
    csv = "csv"
    parquet = "parquet"


MODEL, _CLUSTERS, _SUMMARY = "model.npz", "clusters.csv", "summary.json"
_LABELS = {file_format: f"labels.{file_format}" for file_format in Format}


def file_names(file_format: Format) -> list[str]:
    return [_LABELS[file_format], _CLUSTERS, _SUMMARY, MODEL]


def _outdated(folder: Path, file_format: Format) -> list[Path]:
    """Labels in another format, if the folder's summary says that the earlier run wrote them."""
    try:
        written = set(json.loads((folder / _SUMMARY).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [folder / name for name in set(_LABELS.values()) - {_LABELS[file_format]} & written]


def check_folder(folder: Path, file_format: Format, inputs: Sequence[Path], force: bool) -> None:
    for path in [folder / name for name in file_names(file_format)] + _outdated(
        folder, file_format
    ):
        check_destination(path, inputs, force)


def write_folder(
    folder: Path, file_format: Format, model: Any, findings: Findings, summary: dict[str, Any]
) -> None:
    outdated = _outdated(folder, file_format)
    with whole_folder(folder) as staging:
        write_labels(staging / _LABELS[file_format], findings.labels, file_format)
        write_csv(staging / _CLUSTERS, findings.clusters)
        write_json(staging / _SUMMARY, summary)
        save(model, staging / MODEL)
    for path in outdated:
        path.unlink(missing_ok=True)
