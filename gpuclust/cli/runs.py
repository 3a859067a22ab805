"""What the commands that write a folder of results share: their options, and their record."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numba.core import event
from typer import Option

from gpuclust.cli.descriptions import Describe
from gpuclust.cli.features import FeatureOptions
from gpuclust.cli.options import Ids, Inputs
from gpuclust.cli.run_folder import Format, RunFolder
from gpuclust.cli.versions import versions
from gpuclust.cli.work_folder import work_folder
from gpuclust.data import KIND_NAMES
from gpuclust.files.dataset import Dataset, Selection
from gpuclust.kernels.launch import COMPILING
from gpuclust.runtime.memory import release_memory


@dataclass(kw_only=True)
class RunOptions(FeatureOptions):
    inputs: Inputs
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
    label: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column of classes or targets; never a feature."),
    ] = None
    label_file: Annotated[
        Path | None, Option(metavar="FILE", help="Take the labels from this file instead.")
    ] = None
    id: Ids = None
    format: Annotated[Format, Option(help="The format of the labels file.")] = Format.csv

    def selection(self) -> Selection:
        chosen = replace(super().selection(), ids=self.id or ())
        return replace(chosen, label=self.label or (), label_file=self.label_file)

    def require_labels(self, name: str) -> None:
        if not (self.label or self.label_file):
            raise ValueError(
                f"{name} needs labels. Name their column with --label, or a --label-file."
            )

    @property
    def input_paths(self) -> list[Path]:
        return [*self.inputs, *filter(None, [self.label_file])]

    @contextmanager
    def open_folder(self, files: Sequence[str]) -> Iterator[RunFolder]:
        """Yield the folder of results, having checked that these files may be written to it."""
        with work_folder(self.out) as work:
            folder = RunFolder(self.out, work)
            folder.check(files, self.input_paths, self.force)
            yield folder

    def record(self, data: Dataset, backend: str, files: list[str]) -> dict[str, Any]:
        """Return what it takes to repeat the run, beside the method's own parameters."""
        columns = {"features": data.features, "label": data.labels, "left_out": data.left_out}
        if data.texts:
            columns["describe"] = data.texts.name
        if data.encoding:
            kinds = np.array(KIND_NAMES)[data.encoding.kinds]
            columns |= {
                kind: np.array(data.features)[kinds == kind].tolist() for kind in KIND_NAMES
            }
        return {
            "scale": self.scale,
            "missing": self.missing,
            "backend": backend,
            "versions": versions(),
            "inputs": list(map(str, self.inputs)),
            "rows_by_file": [[str(path), count] for path, count in data.sources],
            "label_file": self.label_file and str(self.label_file),
            "n_rows": data.n_rows,
            "n_skipped": data.n_input_rows - data.n_rows,
            "columns": columns,
            "files": files,
        }


@dataclass(kw_only=True)
class ClusterOptions(RunOptions):
    """For the commands that find clusters."""

    describe: Describe = None

    def selection(self) -> Selection:
        return replace(super().selection(), describe=self.describe)


@contextmanager
def timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    """Time a stage, and leave the next one the memory that it freed.

    The time that Numba and NVRTC take is not the stage's, and is added to the entry "compile".
    """
    start = time.perf_counter()
    timer = event.TimingListener()
    with event.install_listener("numba:compile", timer), event.install_listener(COMPILING, timer):
        yield
    release_memory()
    compiling = timer.duration if timer.done else 0.0
    seconds[stage] = round(time.perf_counter() - start - compiling, 3)
    seconds["compile"] = round(seconds.pop("compile", 0.0) + compiling, 3)
