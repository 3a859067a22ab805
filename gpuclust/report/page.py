"""Fills the page's template."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from gpuclust._version import __version__
from gpuclust.metrics.significance import passing, verdict
from gpuclust.plot import style
from gpuclust.plot.contrasts import Contrasts, contrast
from gpuclust.report import pictures, table
from gpuclust.report.holdout import HeldOut
from gpuclust.report.run import Run

_FOLDER = Path(__file__).parent
_SCORE_TITLES = {"sampled_silhouette": "Silhouette of a sample", "bic": "BIC"}


def _contrasts(run: Run) -> Contrasts | None:
    """Compare each cluster with the other rows; None where single columns say nothing."""
    if run.metric == "precomputed" or run.is_map or run.is_embedding or len(run.sizes) == 1:
        return None
    return contrast(run.raw_rows, run.features, run.codes, run.described, run.weights)


def _scores(run: Run) -> dict[str, Any]:
    """Return the summary's scores by title, but for purities, which are shown apart."""
    return {
        _SCORE_TITLES.get(name, name.replace("_", " ").capitalize()): value
        for name, value in run.summary.get("scores", {}).items()
        if not name.endswith("purity")
    }


def _purities(run: Run) -> dict[str, float]:
    if run.class_counts is None:
        return {}
    counts = run.class_counts[2]
    return {
        "training_purity": counts.max(axis=1).sum() / counts.sum(),
        "commonest_share": counts.sum(axis=0).max() / counts.sum(),
    }


def _pictures(run: Run, contrasts: Contrasts | None) -> dict[str, Any]:
    with pictures.settings():
        return {
            "views": pictures.views(run),
            "makeup": pictures.makeup(run),
            "profiles": contrasts and pictures.profiles(run, contrasts),
            "curve": pictures.curve(run),
            "selection": pictures.selection(run),
            "radii": pictures.radii(run),
            "tree": pictures.tree(run),
        }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, lstrip_blocks=True)
    environment.filters |= {"shown": table.shown, "percent": style.percent, "cut": style.short_name}
    return environment.from_string((_FOLDER / "page.html").read_text("utf-8"))


def render(run: Run, held_out: HeldOut) -> str:
    """Return the page, whose policy lets it load nothing and run only its own script."""
    contrasts = _contrasts(run)
    script = (_FOLDER / "page.js").read_text("utf-8")
    is_outlier = run.clusters["cluster"] == style.OUTLIER
    page = _template().render(
        name=type(run.estimator).__name__,
        version=__version__,
        summary=run.summary,
        n_rows=run.sizes.sum(),
        n_clusters=(~is_outlier).sum(),
        n_outliers=run.sizes[is_outlier].sum(),
        n_sampled=len(run.codes),
        n_points=len(pictures.points_drawn(run)),
        colours_repeat=(~is_outlier).sum() > len(style.PALETTE),
        is_cut=len(run.listed) < len(run.sizes),
        n_described=len(run.described),
        is_embedding=run.is_embedding,
        has_descriptions=bool(run.descriptions),
        means=contrasts and table.means_and_modes(run, contrasts),
        is_precomputed=run.metric == "precomputed",
        is_mixed=run.rows.encoding is not None,
        scores=_scores(run),
        held_out=held_out,
        verdict=verdict(run.clusters, run.summary),
        n_passing=passing(run.clusters).sum(),
        largest_size=run.sizes.max(),
        lines=table.lines(run, contrasts),
        other_columns=table.other_columns(run),
        css=Markup((_FOLDER / "page.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_purities(run),
        **_pictures(run, contrasts),
    )
    return page.lstrip()
