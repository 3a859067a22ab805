"""`gpuclust predict`: the clusters of new rows under a saved model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpuclust.cli.options import Inputs, TableOptions, command_of
from gpuclust.cli.parameters import speaking_in_flags
from gpuclust.cli.run_folder import MODEL, Format
from gpuclust.cli.summary import counted
from gpuclust.cli.terminal import console, printable
from gpuclust.data import to_host
from gpuclust.files.dataset import Selection, read_features
from gpuclust.files.output import check_destination, whole_file
from gpuclust.files.writers import write_labels
from gpuclust.persistence import load, steps_of


@dataclass(kw_only=True)
class PredictOptions(TableOptions):
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A model.npz, or the folder that fit wrote.")
    ]
    inputs: Inputs
    out: Annotated[
        Path, Option(metavar="FILE", help="The labels: Parquet if it ends in .parquet, else CSV.")
    ]


def predict(options: PredictOptions) -> None:
    path = options.model / MODEL if options.model.is_dir() else options.model
    check_destination(options.out, [path, *options.inputs], options.force)
    *scalers, estimator = steps_of(load(path))
    # A classifier's clusters are those of the clusterer inside it.
    clusterer = getattr(estimator, "clusterer_", estimator)
    if not hasattr(clusterer, "predict"):
        raise ValueError(
            f"{path} holds {type(clusterer).__name__}, which has no rule for new rows. "
            "Fit again, on the old and the new rows together."
        )
    first = [*scalers, estimator][0]
    X = read_features(
        options.inputs,
        options.dialect(),
        Selection(columns=options.columns or (), ignore=options.ignore or ()),
        list(getattr(first, "feature_names_in_", ())),
        first.n_features_in_,
    )
    for step in [*scalers, clusterer]:
        # The reader has matched the names, and the steps would miss them on a bare array.
        vars(step).pop("feature_names_in_", None)
    for scaler in scalers:
        X = scaler.transform(X)
    with speaking_in_flags(clusterer.get_params()):
        labels = to_host(clusterer.set_params(backend=options.backend.value).predict(X))
    with whole_file(options.out) as temporary:
        write_labels(temporary, labels, Format.of(options.out))
    console().print(printable(f"Wrote the clusters of {counted(len(X), 'row')} to {options.out}"))


def predict_command() -> Callable[..., None]:
    return command_of(PredictOptions, predict)
