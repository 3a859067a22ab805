"""The tree of commands."""

from typing import Annotated

import typer

from gpuclust._version import __version__
from gpuclust.cli.algorithms import ALGORITHMS
from gpuclust.cli.demo import demo
from gpuclust.cli.doctor import doctor
from gpuclust.cli.fit import fit_command
from gpuclust.cli.predict import predict_command


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"gpuclust {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Cluster labelled and unlabelled tables, on a GPU or the CPU. Start with: gpuclust demo"""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        # Plain help wraps in any width, and leaves brackets in the estimators' docs alone.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    fit = typer.Typer(no_args_is_help=True, subcommand_metavar="ALGORITHM INPUT... --out DIR")
    for name, algorithm in ALGORITHMS.items():
        fit.command(name, help=algorithm.summary, no_args_is_help=True)(fit_command(name))
    app.command()(demo)
    app.add_typer(fit, name="fit", help="Cluster a table, and write the results to a folder.")
    app.command("predict", help="Assign new rows to a model's clusters.")(predict_command())
    # TEMPORARY: each becomes a plain line once its module works.
    for name in ("subclasses", "edit", "graph", "denoise"):
        try:
            module = __import__(f"gpuclust.cli.{name}", fromlist=["_"])
        except ImportError:
            continue
        app.command(name, help=module.HELP)(getattr(module, f"{name}_command")())
    app.command()(doctor)
    return app
