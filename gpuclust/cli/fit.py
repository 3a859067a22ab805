"""`gpuclust fit`: read, scale, fit, write, and say what was found."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from sklearn.utils import get_tags
from typer import Option

from gpuclust.cli import auto_k
from gpuclust.cli.algorithms import ALGORITHMS, estimator_class
from gpuclust.cli.clusters import Findings, describe
from gpuclust.cli.comparison import show_shares
from gpuclust.cli.concept_files import concept_text
from gpuclust.cli.descriptions import DESCRIPTIONS, words_column
from gpuclust.cli.distances import distance_chunks, has_centres, summarise
from gpuclust.cli.extras import Run, add_extras, chosen_extras
from gpuclust.cli.features import Scale
from gpuclust.cli.jobs import JobOptions
from gpuclust.cli.options import command_of
from gpuclust.cli.parameters import (
    given_parameters,
    metric_parameters,
    parameter_options,
    speaking_in_flags,
)
from gpuclust.cli.requeue import finished_run, job_digests
from gpuclust.cli.run_folder import MODEL, SUMMARY, Format, RunFolder, model_path, write_labels_file
from gpuclust.cli.runs import ClusterOptions, timed
from gpuclust.cli.start_from import EarlierModel
from gpuclust.cli.summary import show_summary
from gpuclust.cli.terminal import console, notify, printable
from gpuclust.cli.usage import peak_host_bytes, watching_cards
from gpuclust.cli.work_folder import CHECKPOINT
from gpuclust.data import to_host
from gpuclust.files.dataset import Dataset, Selection
from gpuclust.files.store import Scratch, transformed
from gpuclust.files.table import Dialect
from gpuclust.files.writers import write_csv
from gpuclust.persistence import load, save, steps_of
from gpuclust.resuming import fit_resumable

Texts = dict[str, str | None]
_CLUSTERS = "clusters.csv"


class Missing(StrEnum):
    mean = "mean"
    skip = "skip"


@dataclass(kw_only=True)
class FitOptions(ClusterOptions, JobOptions):
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="One seed gives one result.")
    ] = 0
    missing: Annotated[
        Missing | None,
        Option(help="Fill missing values with column means, or skip their rows (cluster -1)."),
    ] = None  # type: ignore[assignment]
    start_from: Annotated[
        Path | None,
        Option(metavar="RUN", help="Start at this run's centres, with its scaling and numbers."),
    ] = None
    report: Annotated[bool, Option(help="Write report.html.")] = True
    resume: Annotated[
        bool, Option("--resume", help="Continue a stopped run, if any. A finished one stays.")
    ] = False
    checkpoint_every: Annotated[
        float, Option(metavar="SECONDS", min=0, help="How often a long fit saves its progress.")
    ] = 30

    @property
    def files(self) -> list[str]:
        """The files that every fit writes."""
        return [self.format.labels_file, _CLUSTERS, SUMMARY, MODEL]

    @property
    def input_paths(self) -> list[Path]:
        return super().input_paths + ([model_path(self.start_from)] if self.start_from else [])

    @cached_property
    def earlier(self) -> EarlierModel | None:
        """The model of --start-from, which decides how the input is read and scaled."""
        return EarlierModel.open(model_path(self.start_from)) if self.start_from else None

    def adopt_scaling(self, scaler: Any) -> None:
        """Take --scale and --missing from an earlier model's scaler, or its lack of one."""
        method = scaler and scaler.method
        fills = bool(scaler and scaler.fill_gaps)
        if self.scale not in (None, method) or (self.missing == "mean" and not fills):
            raise ValueError(
                f"--start-from scales and fills as {self.start_from} did. "
                "Leave out --scale and --missing mean."
            )
        self.scale = Scale(method) if method else None
        self.missing = self.missing or (Missing.mean if fills else None)

    def dialect(self) -> Dialect:
        remembered = getattr(self.earlier and self.earlier.first_step, "input_options_", {})
        return super().dialect().with_defaults(remembered)

    def selection(self) -> Selection:
        return self.earlier.selection(super().selection()) if self.earlier else super().selection()

    def scaled(self, X: Any, names: Any = None, scratch: Scratch | None = None) -> tuple[Any, Any]:
        if self.earlier and (scaler := self.earlier.scaler):
            return scaler, transformed(X, scaler.transform, scratch)
        return super().scaled(X, names, scratch)


def _build_estimator(name: str, options: FitOptions, texts: Texts) -> Any:
    algorithm = estimator_class(name)
    if options.on_cluster and not algorithm.tags.distributed:
        able = ", ".join(each for each in ALGORITHMS if estimator_class(each).tags.distributed)
        raise ValueError(f"{name} needs one machine. --workers and --scheduler are for {able}.")
    options.check_scaling(texts.get("metric"))
    given = given_parameters(texts)
    if "distance_threshold" in given:  # which replaces the default number of clusters
        given = {"n_clusters": None} | given
    if options.earlier:
        options.adopt_scaling(options.earlier.scaler)
        given = options.earlier.parameters(name, given)
    estimator = algorithm(**given)
    if options.earlier:
        options.earlier.check_kind(get_tags(estimator).input_tags.allow_nan)
    if estimator.tags.needs_y:
        options.require_labels(name)
    shared = {
        "random_state": options.seed,
        "backend": options.backend.value,
        "verbose": sys.stderr.isatty(),
    }
    return estimator.set_params(
        **{key: shared[key] for key in estimator.get_params() & shared.keys()}
    )


def _n_targets(estimator: Any) -> int:
    """Return the number of numeric target columns, or 0 if the labels are classes."""
    if not hasattr(estimator, "fitness"):
        return 0
    from gpuclust.cluster.clever.fitness import TARGET_COLUMNS

    return TARGET_COLUMNS.get(estimator.fitness, 0)


@contextmanager
def _checkpoint(folder: Path, options: FitOptions) -> Iterator[Path]:
    """Yield the checkpoint's path, and delete the file if the block succeeds."""
    path = folder / CHECKPOINT
    if path.exists() and not options.resume:
        if not options.force:
            raise ValueError(
                f"{path} is left from a run that did not finish. Continue it with --resume, or "
                "start again with --force."
            )
        path.unlink()
    try:
        yield path
    except KeyboardInterrupt:
        if path.exists():
            notify(f"Progress is saved in {folder}. To continue, add --resume to the command.")
        raise
    path.unlink(missing_ok=True)


def _fit(estimator: Any, data: Dataset, X: Any, options: FitOptions, checkpoint: Path) -> Any:
    """Fit the estimator. Return the `Selection` of k, if -k asked for one."""
    y = data.truth if estimator.tags.needs_y else None
    with speaking_in_flags(estimator.get_params()):
        estimator.set_params(backend=options.own_backend)
        selection = auto_k.choose(estimator, data.like(X)) if auto_k.is_wanted(estimator) else None
        if options.earlier:
            options.earlier.start(estimator, data, X)
        estimator.set_params(backend=options.backend.value)
        with options.placed(X) as rows:
            every = options.checkpoint_every
            fit_resumable(estimator, data.like(rows), y, checkpoint=checkpoint, every=every)
            estimator.labels_ = to_host(estimator.labels_)
    estimator.set_params(backend=options.own_backend)
    if "verbose" in estimator.get_params():
        estimator.set_params(verbose=False)
    if options.earlier:
        options.earlier.keep_numbers(estimator, data, X)
    return selection


def _read(
    estimator: Any, options: FitOptions, scratch: Scratch, seconds: dict[str, float]
) -> tuple[Dataset, Any, Any]:
    """Return the data, its fitted scaler if any, and the rows to cluster."""
    with timed(seconds, "read"):
        mixed = get_tags(estimator).input_tags.allow_nan
        data = options.read(mixed, _n_targets(estimator), scratch)
    with timed(seconds, "scale"):
        return data, *options.scaled(data.values, data.features, scratch)


def _findings(estimator: Any, scaler: Any, data: Dataset, options: FitOptions) -> Findings:
    found = describe(estimator, scaler, data)
    if options.earlier is None:
        return found
    return replace(found, clusters=options.earlier.with_sizes(found.clusters))


def _run(
    name: str, estimator: Any, options: FitOptions, texts: Texts, scratch: Scratch, checkpoint: Path
) -> Run:
    seconds: dict[str, float] = {}
    resumed = checkpoint.exists()
    data, scaler, X = _read(estimator, options, scratch, seconds)
    estimator.set_params(**metric_parameters(texts, data.features))
    with timed(seconds, "fit"), watching_cards(options.backend != "numpy") as cards:
        selection = _fit(estimator, data, X, options, checkpoint)
    if has_centres(estimator):
        with timed(seconds, "distances"):
            chunks = distance_chunks(estimator, data, X, estimator.labels_)
            estimator.training_distances_ = summarise(chunks, data.n_rows)
    findings = _findings(estimator, scaler, data, options)
    memory = {"limit_bytes": options.limit, "streamed": not isinstance(X, np.ndarray)}
    summary = {
        "algorithm": name,
        "parameters": estimator.get_params(),
        "seed": options.seed,
        **options.record(data, estimator.backend_, options.files),
        "workers": options.workers,
        "scheduler": options.scheduler,
        "resumed": resumed,
        "converged": getattr(estimator, "converged_", None),
        "n_clusters": int((findings.clusters["cluster"] >= 0).sum()),
        "scores": findings.scores,
        "seconds": seconds,
        "memory": memory | {"cards": cards},
    }
    if options.earlier:
        summary["parameters"]["init"] = summary["start_from"] = str(options.earlier.path)
        summary["n_earlier_rows"] = len(options.earlier.clusterer.labels_)
    if hasattr(estimator, "max_clusters_"):
        summary["reached_max_clusters"] = estimator.n_clusters_ == estimator.max_clusters_
    if selection:
        summary["selection"] = auto_k.summarise(selection)
    return Run(estimator, data, X, scaler, findings, summary)


def _reopen(estimator: Any, options: FitOptions, scratch: Scratch, summary: dict[str, Any]) -> Run:
    """Rebuild a finished run from its saved model, without fitting."""
    data, scaler, X = _read(estimator, options, scratch, {})
    fitted = steps_of(load(options.out / MODEL))[-1].set_params(backend=options.own_backend)
    return Run(fitted, data, X, scaler, _findings(fitted, scaler, data, options), summary)


def _write(run: Run, folder: RunFolder, file_format: Format) -> None:
    with folder.writing(run.summary) as staging:
        write_labels_file(staging, file_format, run.findings.labels, run.data)
        write_csv(staging / _CLUSTERS, run.findings.clusters)
        save(run.model, staging / MODEL)
        run.summary["memory"]["peak_host_bytes"] = peak_host_bytes()


def fit(name: str, options: FitOptions, **texts: str | None) -> None:
    """Run the algorithm of that name; `texts` are its own options, as typed."""
    job = job_digests({"algorithm": name, **vars(options), **texts}, options.input_paths)
    estimator = _build_estimator(name, options, texts)
    extras = chosen_extras(estimator, options.report, bool(options.describe))
    with options.working(options.out) as scratch:
        folder = RunFolder(options.out, scratch.folder)
        if options.resume and (summary := finished_run(folder, job, options.force)):
            # The job may have been stopped after its fit, while it drew pictures or the report.
            if not (extras := [each for each in extras if each.name not in summary["seconds"]]):
                console().print(
                    printable(f"This job has finished; its results are in {options.out}")
                )
                return
            run = _reopen(estimator, options, scratch, summary)
        else:
            files = options.files + [file for extra in extras for file in extra.files]
            folder.check(files, options.input_paths, options.force)
            with _checkpoint(scratch.folder, options) as checkpoint:
                run = _run(name, estimator, options, texts, scratch, checkpoint)
                run.summary["job"] = job
                _write(run, folder, options.format)
        try:
            add_extras(folder, run, extras)
        except KeyboardInterrupt:
            notify(f"The fit is complete in {options.out}; --resume adds its pictures and report.")
            raise
    if options.limit and (peak := peak_host_bytes()) > options.limit:
        notify(f"Warning: the run took {peak / 1e6:,.0f}MB at its peak, more than --memory-limit.")
    account = concept_text(run.estimator) if estimator.tags.tree == "concepts" else ""
    clusters = run.findings.clusters
    if DESCRIPTIONS in run.summary["files"]:
        clusters = clusters | {"words": words_column(run.descriptions, clusters["cluster"])}
    show_summary(run.summary, clusters, options.out, account)
    if options.earlier:
        console().line()
        show_shares(options.earlier.clusterer.labels_, run.findings.labels, ("earlier", "now"))


def fit_command(name: str) -> Callable[..., None]:
    return command_of(FitOptions, partial(fit, name), parameter_options(estimator_class(name)))
