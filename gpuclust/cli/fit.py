"""`gpuclust fit`: read, scale, fit, write, and say what was found."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from sklearn.pipeline import Pipeline
from typer import Option

from gpuclust.cli import run_folder
from gpuclust.cli.algorithms import ALGORITHMS
from gpuclust.cli.clusters import describe, silhouette_score
from gpuclust.cli.features import FeatureOptions
from gpuclust.cli.options import Inputs, command_of
from gpuclust.cli.parameters import (
    given_parameters,
    metric_parameters,
    parameter_options,
    speaking_in_flags,
)
from gpuclust.cli.run_folder import Format
from gpuclust.cli.summary import show_summary
from gpuclust.cli.versions import versions
from gpuclust.files.dataset import Dataset, Selection, read_dataset


@dataclass(kw_only=True)
class FitOptions(FeatureOptions):
    inputs: Inputs
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
    label: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column of classes or targets; never a feature."),
    ] = None
    label_file: Annotated[
        Path | None, Option(metavar="FILE", help="Take the labels from this file instead.")
    ] = None
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="One seed gives one result.")
    ] = 0
    format: Annotated[Format, Option(help="The format of the labels file.")] = Format.csv

    def selection(self) -> Selection:
        return replace(super().selection(), label=self.label or (), label_file=self.label_file)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - start, 3)


def _build_estimator(name: str, options: FitOptions, texts: dict[str, str | None]) -> Any:
    algorithm = ALGORITHMS[name]
    if algorithm.supervised and not (options.label or options.label_file):
        raise ValueError(f"{name} needs labels. Name their column with --label, or a --label-file.")
    options.check_scaling(texts.get("metric"))
    given = given_parameters(texts)
    if "distance_threshold" in given:  # which replaces the default number of clusters
        given = {"n_clusters": None} | given
    estimator = algorithm.estimator(**given)
    shared = {
        "random_state": options.seed,
        "backend": options.backend.value,
        "verbose": sys.stderr.isatty(),
    }
    return estimator.set_params(
        **{key: shared[key] for key in estimator.get_params() & shared.keys()}
    )


def _model(estimator: Any, scaler: Any, data: Dataset) -> Any:
    """What gets saved: it takes raw rows, and knows their columns by name."""
    if "verbose" in estimator.get_params():
        estimator.set_params(verbose=False)
    if not data.by_position:
        (scaler or estimator).feature_names_in_ = np.array(data.features, dtype=object)
    return Pipeline([("scale", scaler), ("cluster", estimator)]) if scaler else estimator


def _record(name: str, options: FitOptions, estimator: Any, data: Dataset) -> dict[str, Any]:
    """What it takes to repeat the run."""
    return {
        "algorithm": name,
        "parameters": estimator.get_params(),
        "seed": options.seed,
        "scale": options.scale,
        "backend": estimator.backend_,
        "versions": versions(),
        "inputs": list(map(str, options.inputs)),
        "label_file": options.label_file and str(options.label_file),
        "n_rows": len(data.X),
        "columns": {"features": data.features, "label": data.labels, "left_out": data.left_out},
        "files": run_folder.file_names(options.format, estimator),
    }


def fit(name: str, options: FitOptions, **texts: str | None) -> None:
    """Run the algorithm of that name; `texts` are its own options, as typed."""
    algorithm = ALGORITHMS[name]
    estimator = _build_estimator(name, options, texts)
    sources = [*options.inputs, *filter(None, [options.label_file])]
    files = run_folder.file_names(options.format, estimator)
    run_folder.check_folder(options.out, files, sources, options.force)
    n_targets = algorithm.n_targets(estimator)
    seconds: dict[str, float] = {}
    with _timed(seconds, "read"):
        data = read_dataset(options.inputs, options.dialect(), options.selection(), n_targets)
    estimator.set_params(**metric_parameters(texts, data.features))
    with _timed(seconds, "scale"):
        scaler, X = options.scaled(data.X)
    with _timed(seconds, "fit"), speaking_in_flags(estimator.get_params()):
        estimator.fit(X, data.y if algorithm.supervised else None)
    findings = describe(estimator, scaler, data, numeric_targets=n_targets > 0)
    if not algorithm.supervised:
        findings.scores.update(silhouette_score(estimator, X, options.seed))
    model = _model(estimator, scaler, data)
    summary = _record(name, options, estimator, data) | {
        "n_clusters": len(findings.clusters["cluster"]),
        "scores": findings.scores,
        "seconds": seconds,
    }
    classes = None if n_targets else data.y
    run_folder.write_folder(options.out, options.format, model, findings, summary, classes)
    show_summary(summary, findings.clusters, options.out)


def fit_command(name: str) -> Callable[..., None]:
    return command_of(FitOptions, partial(fit, name), parameter_options(ALGORITHMS[name].estimator))
