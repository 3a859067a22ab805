"""The report's pictures, each as the address of an SVG image.

An image runs no script, whatever names it holds, and the browser draws its text, in any alphabet.
Margins are fixed, because finding them takes matplotlib three times as long as drawing.
"""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from gpuclust import plot
from gpuclust.data import to_host
from gpuclust.metrics.significance import passing
from gpuclust.plot import style
from gpuclust.plot.contrasts import Contrasts
from gpuclust.plot.heatmaps import draw_contrasts, strongest_traits
from gpuclust.plot.makeup import ROW_INCHES, draw_class_counts, draw_ranges
from gpuclust.plot.planes import Plane, by_neighbours, flatten, is_flat
from gpuclust.plot.projections import (
    cluster_colours,
    draw_classes,
    draw_clusters,
    draw_regions,
    draw_target,
    subset,
)
from gpuclust.plot.reachability import draw_core_distances
from gpuclust.report.run import Run

MOST_DRAWN = 30  # clusters, in the pictures that list them
_MOST_POINTS = 5000
_MOST_TSNE_POINTS = 2000
_MOST_TRAITS = 20
_MOST_TIPS = 32
_WIDE, _NARROW = 11.0, 5.5  # inches
_LETTER = 0.07  # inches, at 8 points
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gpuclust",  # one run gives one file
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
}


class Picture(NamedTuple):
    address: str
    description: str
    is_wide: bool


@contextmanager
def settings() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser has its own fonts
        yield


def _axes(width: float, height: float, top: float = 0.1) -> Axes:
    """Return axes of that height, in a figure of that width."""
    bottom = 0.55
    whole = bottom + height + top
    return Figure((width, whole)).add_axes((0, bottom / whole, 1, height / whole))


def _longest(texts: list[Text]) -> float:
    return _LETTER * max((len(text.get_text()) for text in texts), default=0)


def _legend_room(ax: Axes) -> float:
    legend = ax.get_legend()
    return 0.8 + _longest(legend.get_texts()) if legend else 0.15


def _picture(ax: Axes, description: str, left: float = 0.45, right: float = 0.0) -> Picture:
    """Render a figure, with margins of `left` inches beyond the tick names and of `right`."""
    figure = style.figure_of(ax)
    file = io.BytesIO()
    box = ax.get_position(original=True)
    left = left + _longest(ax.get_yticklabels())
    right = max(right, _legend_room(ax))
    width = figure.get_figwidth()
    ax.set_position((left / width, box.y0, 1 - (left + right) / width, box.height))
    figure.savefig(file, format="svg", dpi=144, metadata={"Date": None, "Creator": None})
    address = "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
    return Picture(address, description, width == _WIDE)


def _plane(run: Run, chosen: np.ndarray) -> Plane:
    if run.metric != "precomputed" and is_flat(run.rows):
        points = to_host(run.raw_rows.values)[chosen].astype(np.float64)
        is_map = run.metric == "haversine" or run.features[0].lower() in ("lat", "latitude")
        if is_map:  # north is up
            return Plane(points[:, ::-1], (run.features[1], run.features[0]), True)
        return Plane(points, (run.features[0], run.features[1]), True)
    params = getattr(run.estimator, "metric_params", None)
    lay_out = by_neighbours if run.is_embedding else flatten
    return lay_out(subset(run.rows, chosen, run.metric), run.metric, params)


def points_drawn(run: Run) -> np.ndarray:
    """Return positions in the sample, shuffled so that no cluster lies on top of the others."""
    most = _MOST_TSNE_POINTS if run.is_embedding else _MOST_POINTS
    return run.generator().permutation(len(run.codes))[:most]


def views(run: Run) -> list[Picture]:
    """Draw the same points by cluster and by label, in axes of one size."""
    chosen = points_drawn(run)
    has_labels = run.sample.y is not None
    plane = _plane(run, chosen)
    size = (_NARROW, 3.6) if has_labels else (_WIDE, 5)
    classes, _, counts = run.class_counts or (None, None, None)
    ax = _axes(*size)
    passes = passing(run.clusters)
    if passes.any() and not passes.all():
        draw_regions(ax, plane, run.clusters["cluster"], run.codes[chosen], passes)
    else:
        draw_clusters(ax, plane, run.clusters["cluster"], run.codes[chosen], counts)
    drawn = [(ax, "cluster")]
    if classes is not None and counts is not None:
        draw_classes(ax := _axes(*size), plane, classes, run.class_codes[chosen], counts.sum(0))
        drawn.append((ax, "class"))
    for name, values in run.targets.items():
        draw_target(ax := _axes(*size), plane, values[chosen], name)
        drawn.append((ax, name))
    right = max(1.1 * bool(run.targets), *(_legend_room(ax) for ax, _ in drawn))
    return [_picture(ax, f"The rows in a plane, by {name}", right=right) for ax, name in drawn]


def makeup(run: Run) -> list[Picture]:
    drawn = np.sort(run.described[:MOST_DRAWN])
    pictures = []
    if run.class_counts is not None:
        n_entries = min(len(run.class_counts[0]), len(style.PALETTE) + 1)
        ax = _axes(_WIDE, ROW_INCHES * max(len(drawn), n_entries + 1, 6))
        draw_class_counts(run.class_counts, MOST_DRAWN, ax)
        pictures.append(_picture(ax, "A bar for each cluster, divided by class"))
    for name, values in run.targets.items():
        ax = _axes(_WIDE, ROW_INCHES * max(len(drawn), 6))
        groups = [values[run.codes == code] for code in drawn]
        draw_ranges(groups, run.clusters["cluster"][drawn], len(run.sizes), name, ax)
        pictures.append(_picture(ax, f"The range of {name} in each cluster"))
    return pictures


def profiles(run: Run, contrasts: Contrasts) -> Picture:
    lines = np.argsort(run.described[:MOST_DRAWN])
    contrasts = Contrasts(contrasts.traits, *(array[lines] for array in contrasts[1:]))
    traits = strongest_traits(contrasts, _MOST_TRAITS)
    ax = _axes(_WIDE, max(0.22 * len(traits), 1))
    clusters = run.clusters["cluster"][run.described[lines]]
    draw_contrasts(contrasts, traits, clusters, len(run.sizes), ax)
    spare = max(6 - 0.8 * len(lines), 0)  # a few clusters would make bands rather than cells
    return _picture(ax, "How far each cluster lies from the other rows", 0.3, 1.3 + spare)


def curve(run: Run) -> Picture | None:
    if len(getattr(run.estimator, "history_", ())) == 0:
        return None
    plot.convergence(run.estimator, ax=(ax := _axes(_WIDE, 2.4, top=0.25)))
    return _picture(ax, f"{ax.get_ylabel()} after each step")


def selection(run: Run) -> Picture | None:
    """How the number of clusters was chosen, if it was."""
    if not (found := run.summary.get("selection")):
        return None
    scores = np.array(found["scores"], np.float64)
    plot.selection(SimpleNamespace(**found | {"scores": scores}), ax=(ax := _axes(_WIDE, 2.4, 0.3)))
    return _picture(ax, "The score of each number of clusters")


def radii(run: Run) -> Picture | None:
    """The curve from which to choose DBSCAN's `eps`."""
    if run.sample.core_distances is None:
        return None
    draw_core_distances(ax := _axes(_WIDE, 3), run.sample.core_distances, run.estimator.eps)
    return _picture(ax, "The sorted distances to each row's neighbours")


def tree(run: Run) -> Picture | None:
    if hasattr(run.estimator, "condensed_tree_"):
        counts = None if run.class_counts is None else run.class_counts[2]
        palette = cluster_colours(run.clusters["cluster"], counts)
        plot.condensed_tree(run.estimator, colours=palette, ax=(ax := _axes(_WIDE, 4.5)))
        return _picture(ax, "The condensed tree, with the selected clusters in colour")
    if run.estimator.tags.tree == "concepts":
        plot.concept_tree(run.estimator, levels=2, ax=(ax := _axes(_WIDE, 5.5)))
        return _picture(ax, "The top of the tree of concepts", left=0.05)
    if run.estimator.tags.tree != "taxonomy":
        return None
    taxonomy = run.estimator.taxonomy_
    ax = _axes(_WIDE, max(0.17 * min(_MOST_TIPS, taxonomy.n_leaves), 3), top=0.3)
    colours: dict[str, Any] = {}
    if taxonomy.classes is None and taxonomy.n_leaves == run.sizes.sum():
        colours = {"classes": run.estimator.labels_, "legend_title": "Cluster"}
        if run.class_counts is not None and len(run.codes) == taxonomy.n_leaves:
            colours = {"classes": run.sample.y}
    plot.dendrogram(taxonomy, max_tips=_MOST_TIPS, ax=ax, **colours)
    return _picture(ax, "The tree of clusters", left=0.2)
