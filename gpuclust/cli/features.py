"""The options of commands that choose a table's features, and may scale them."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from typer import Option

from gpuclust.cli.options import TableOptions, names_option
from gpuclust.cli.scaling import Scale, fit_scaler
from gpuclust.files.dataset import Selection


@dataclass(kw_only=True)
class FeatureOptions(TableOptions):
    scale: Annotated[
        Scale | None, Option(help="Scale each column first. A saved model includes the scaling.")
    ] = None
    keep: Annotated[
        list[str] | None,
        names_option("--keep", "Use these columns although they look like an id or a date."),
    ] = None

    def selection(self) -> Selection:
        return Selection(columns=self.columns or (), ignore=self.ignore or (), keep=self.keep or ())

    def check_scaling(self, metric: str | None) -> None:
        if self.scale and metric == "precomputed":
            raise ValueError("--scale cannot be used with --metric precomputed.")

    def scaled(self, X: np.ndarray) -> tuple[Any, np.ndarray]:
        """Return the fitted scaler, if any, and the rows to work on."""
        scaler = fit_scaler(self.scale, X) if self.scale else None
        return scaler, scaler.transform(X) if scaler else X
