"""`gpuclust demo`: a first run, on data that comes with scikit-learn."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from sklearn.datasets import load_digits

from gpuclust.cli.fit import FitOptions, fit
from gpuclust.cli.terminal import console
from gpuclust.files.writers import write_csv


def _program() -> list[str]:
    """Words that start this same installation from the user's shell."""
    found = shutil.which("gpuclust")
    # `uv run` puts the environment on the PATH of this process alone.
    if found and Path(found).parent == Path(sys.executable).parent and "UV" not in os.environ:
        return ["gpuclust"]
    return [sys.executable, "-m", "gpuclust"]


def _write_digits(path: Path) -> None:
    digits = load_digits()
    pixels = dict(zip(digits.feature_names, digits.data.astype(int).T, strict=True))
    write_csv(path, pixels | {"digit": digits.target})


def demo() -> None:
    folder = Path(tempfile.mkdtemp(prefix="gpuclust-demo-"))
    table = folder / "digits.csv"
    _write_digits(table)
    out = console()
    out.print("CLEVER looks for regions of one class among 8 x 8 images of handwritten digits.")
    out.print("A digit that gets several clusters is written in several ways.\n")
    fit("clever", FitOptions(inputs=[table], label=["digit"], out=folder / "run"))
    words = ["fit", "clever", str(table), "--label", "digit", "--beta", "1.01"]
    out.print("\nNext, try a lower --beta, which favours smaller and purer clusters:\n")
    out.print("  " + shlex.join([*_program(), *words, "--out", str(folder / "finer")]))


def demo_command() -> Callable[..., None]:
    return demo
