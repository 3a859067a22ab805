"""`gpuclust fit`: read, scale, fit, write, and say what was found."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from sklearn.pipeline import Pipeline
from typer import Option

from gpuclust.cli import run_folder
from gpuclust.cli.algorithms import ALGORITHMS
from gpuclust.cli.clusters import describe, silhouette_score
from gpuclust.cli.options import command_of
from gpuclust.cli.parameters import (
    given_parameters,
    metric_parameters,
    parameter_options,
    speaking_in_flags,
)
from gpuclust.cli.runs import RunOptions, timed
from gpuclust.cli.summary import show_summary
from gpuclust.files.dataset import Dataset, read_dataset


@dataclass(kw_only=True)
class FitOptions(RunOptions):
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="One seed gives one result.")
    ] = 0


def _build_estimator(name: str, options: FitOptions, texts: dict[str, str | None]) -> Any:
    algorithm = ALGORITHMS[name]
    if algorithm.supervised:
        options.require_labels(name)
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


def _n_targets(estimator: Any) -> int:
    """How many numeric columns the labels are; 0 means classes."""
    if not hasattr(estimator, "fitness"):
        return 0
    from gpuclust.supervised.fitness import TARGET_COLUMNS

    return TARGET_COLUMNS.get(estimator.fitness, 0)


def _model(estimator: Any, scaler: Any, data: Dataset) -> Any:
    """What gets saved: it takes raw rows, and knows their columns by name."""
    if "verbose" in estimator.get_params():
        estimator.set_params(verbose=False)
    if not data.by_position:
        (scaler or estimator).feature_names_in_ = np.array(data.features, dtype=object)
    return Pipeline([("scale", scaler), ("cluster", estimator)]) if scaler else estimator


def fit(name: str, options: FitOptions, **texts: str | None) -> None:
    """Run the algorithm of that name; `texts` are its own options, as typed."""
    algorithm = ALGORITHMS[name]
    estimator = _build_estimator(name, options, texts)
    files = run_folder.file_names(options.format, estimator)
    options.check_folder(files)
    n_targets = _n_targets(estimator)
    seconds: dict[str, float] = {}
    with timed(seconds, "read"):
        data = read_dataset(options.inputs, options.dialect(), options.selection(), n_targets)
    estimator.set_params(**metric_parameters(texts, data.features))
    with timed(seconds, "scale"):
        scaler, X = options.scaled(data.X)
    with timed(seconds, "fit"), speaking_in_flags(estimator.get_params()):
        estimator.fit(X, data.y if algorithm.supervised else None)
    findings = describe(estimator, scaler, data, numeric_targets=n_targets > 0)
    if not algorithm.supervised:
        findings.scores.update(silhouette_score(estimator, X, options.seed))
    model = _model(estimator, scaler, data)
    summary = {
        "algorithm": name,
        "parameters": estimator.get_params(),
        "seed": options.seed,
        **options.record(data, estimator.backend_, files),
        "n_clusters": len(findings.clusters["cluster"]),
        "scores": findings.scores,
        "seconds": seconds,
    }
    classes = None if n_targets else data.y
    run_folder.write_folder(options.out, options.format, model, findings, summary, classes)
    show_summary(summary, findings.clusters, options.out)


def fit_command(name: str) -> Callable[..., None]:
    return command_of(FitOptions, partial(fit, name), parameter_options(ALGORITHMS[name].estimator))
