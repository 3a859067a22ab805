"""The view of the rows in two dimensions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpuclust.data import Rows, encode_classes, read_numbers, read_rows, to_host
from gpuclust.data.parameters import check_choice, check_count
from gpuclust.distances import read_points
from gpuclust.plot import style
from gpuclust.plot.planes import Plane, flatten, spaced

_OUTLIER_GREY = (0.6, 0.6, 0.6)
_PALE_GREY = (0.85, 0.85, 0.85)
_MOST_NUMBERED = 30
_NUMBER_SPACING = 0.05  # of the axes
_NUMBER_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}


def _scatter(ax: Axes, plane: Plane, **colours: Any) -> Any:
    """Draw the points, rasterised so that a vector file stays small."""
    x, y = plane.points.T
    area = np.clip(12_000 / len(plane.points), 4, 24)
    dots = ax.scatter(x, y, s=area, linewidths=0, alpha=0.8, rasterized=True, **colours)
    for axis, name in zip((ax.xaxis, ax.yaxis), plane.axis_names, strict=True):
        axis.set_label_text(style.short_name(name, 48), **style.LITERAL)
    if not plane.is_exact:
        ax.set(xticks=[], yticks=[])
    ax.spines[["top", "right"]].set_visible(False)
    return dots


def _number(ax: Axes, points: np.ndarray, clusters: np.ndarray, codes: np.ndarray) -> None:
    """Write the largest clusters' names on their middles, where there is room."""
    sizes = np.bincount(codes)
    extent = np.ptp(points, axis=0)
    taken = np.empty((0, 2))
    for code in np.argsort(-sizes, kind="stable")[:_MOST_NUMBERED]:
        own = points[codes == code]
        if not len(own) or style.is_outlier(clusters[code]):
            continue
        middle = own[abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        if (abs(taken - middle) > _NUMBER_SPACING * extent).any(axis=1).all():
            taken = np.vstack([taken, middle])
            name = style.cluster_name(clusters[code])
            options: dict[str, Any] = {"ha": "center", "va": "center", "bbox": _NUMBER_BOX}
            ax.text(middle[0], middle[1], name, fontsize=8, **options, **style.LITERAL)


def cluster_colours(clusters: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """Return the colours of the clusters, outliers apart.

    With their class counts, a class's colour goes to the largest cluster that it leads.
    """
    n_outliers = int(style.is_outlier(clusters[0]))
    n_clusters = len(clusters) - n_outliers
    places = np.arange(n_clusters) % len(style.PALETTE)
    if counts is not None and n_clusters <= len(style.PALETTE):
        counts = counts[n_outliers:]
        leads = counts.argmax(axis=1)
        places = np.full(n_clusters, -1)
        for place, code in enumerate(style.largest_classes(counts.sum(axis=0))):
            if (leads == code).any():
                places[(counts[:, code] * (leads == code)).argmax()] = place
        spare = np.setdiff1d(np.arange(len(style.PALETTE)), places)
        places[places < 0] = spare[: np.count_nonzero(places < 0)]
    return style.PALETTE[places]


def draw_clusters(
    ax: Axes, plane: Plane, clusters: np.ndarray, codes: np.ndarray, counts: Any = None
) -> None:
    """Draw the points by cluster. If colours must repeat, there is no legend."""
    n_outliers = int(style.is_outlier(clusters[0]))
    colours = np.vstack([*[_OUTLIER_GREY] * n_outliers, cluster_colours(clusters, counts)])
    _scatter(ax, plane, color=colours[codes])
    _number(ax, plane.points, clusters, codes)
    n_named = len(clusters) if len(clusters) - n_outliers <= len(style.PALETTE) else n_outliers
    if n_named:
        entries = [(style.cluster_name(clusters[c]), colours[c]) for c in range(n_named)]
        style.add_legend(ax, entries, "Cluster")


def draw_regions(
    ax: Axes, plane: Plane, clusters: np.ndarray, codes: np.ndarray, is_marked: np.ndarray
) -> None:
    """Draw the marked clusters in colour, over the others in pale grey."""
    colours = style.PALETTE[(np.cumsum(is_marked) - 1) % len(style.PALETTE)]
    colours[~is_marked] = _PALE_GREY
    order = np.argsort(is_marked[codes], kind="stable")
    _scatter(ax, plane._replace(points=plane.points[order]), color=colours[codes[order]])
    if (is_shown := is_marked[codes]).any():
        _number(ax, plane.points[is_shown], clusters, codes[is_shown])


def draw_classes(
    ax: Axes, plane: Plane, classes: np.ndarray, codes: np.ndarray, sizes: np.ndarray
) -> None:
    _scatter(ax, plane, color=style.class_colours(sizes)[codes])
    style.add_legend(ax, style.class_entries(classes, sizes), "Class")


def draw_target(ax: Axes, plane: Plane, values: np.ndarray, name: str) -> None:
    """Draw the points by value. A few extreme ones do not use up the range of colours."""
    low, high = np.quantile(values, [0.02, 0.98])
    limits = {"vmin": low, "vmax": high} if low < high else {}
    dots = _scatter(ax, plane, c=values, cmap="viridis", **limits)
    beside = ax.inset_axes((1.03, 0, 0.03, 1))
    bar = style.figure_of(ax).colorbar(dots, beside, extend="both" if limits else "neither")
    bar.set_label(style.short_name(name), **style.LITERAL)


def subset(rows: Rows, chosen: np.ndarray, metric: Any) -> Rows:
    """Take rows, and of a distance matrix the same columns."""
    if metric != "precomputed":
        return rows.take(chosen)
    if rows.shape[0] != rows.shape[1]:
        raise ValueError(f"A precomputed X must be square; got shape {rows.shape}.")
    return read_rows(rows.values[chosen[:, None], chosen])


def projection(
    X: Any,
    labels: Any,
    *,
    kind: str = "clusters",
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    max_points: int = 5000,
    ax: Axes | None = None,
) -> Figure:
    """Draw the rows in the plane that best keeps their distances, and return the figure.

    Two numeric columns are drawn as they are.

    Parameters
    ----------
    X : array or frame (n_samples, n_features)
    labels : array (n_samples,)
        What to colour by.
    kind : "clusters", "classes" or "target"
        What the labels are. The cluster −1 holds outliers, and a target is a number.
    metric, metric_params
        The distance; "mixed" for a table with text or missing values, or "precomputed".
    max_points : int
        Of more rows, a random sample is drawn.
    ax : Axes or None
        Where to draw; by default in a new figure.
    """
    check_choice("kind", kind, ("clusters", "classes", "target"))
    rows = read_points(X, metric, metric_params)
    n_rows = rows.shape[0]
    ax = style.axes_for(ax, 7, 5)
    chosen = spaced(n_rows, check_count("max_points", max_points))
    plane = flatten(subset(rows, chosen, metric), metric, metric_params)
    if kind == "target":
        draw_target(ax, plane, read_numbers(to_host(labels), n_rows, "labels")[chosen], "Target")
        return style.figure_of(ax)
    names, codes = encode_classes(labels, n_rows, "labels")
    if kind == "classes":
        draw_classes(ax, plane, names, codes[chosen], np.bincount(codes))
    else:
        draw_clusters(ax, plane, names, codes[chosen])
    return style.figure_of(ax)
