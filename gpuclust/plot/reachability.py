"""The pictures that help to choose the parameters of DBSCAN and HDBSCAN."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpuclust.data import to_host
from gpuclust.data.parameters import check_count
from gpuclust.distances import nearest, read_points
from gpuclust.distances.catalogue import standard_name
from gpuclust.plot import style
from gpuclust.plot.planes import spaced

_MOST_ROWS = 2000
_MOST_NODES = 200  # the largest are drawn
_MOST_STEPS = 60  # in the outline of one node
_MOST_NUMBERED = 30
_GAP = 0.15  # between branches, of their mean width
_UNSELECTED = (0.75, 0.75, 0.75)


def core_distances(
    X: Any, min_samples: int, metric: Any, metric_params: Mapping[str, Any] | None
) -> np.ndarray:
    """Return, for a sample of rows and in order, the least `eps` that would make each one core."""
    rows = read_points(X, metric, metric_params)
    n_rows = rows.shape[0]
    count = min(check_count("min_samples", min_samples), n_rows)
    sample = rows.take(spaced(n_rows, _MOST_ROWS))
    if metric == "precomputed":
        return np.sort(np.sort(to_host(sample.values), axis=1)[:, count - 1])
    distances = nearest(sample, rows, count, standard_name(metric), metric_params=metric_params)[0]
    return np.sort(to_host(distances)[:, -1])


def _logarithmic(ax: Axes) -> None:
    ax.set_yscale("log")
    low, high = sorted(ax.get_ylim())
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}" if high < 20 * low else "")
    ax.spines[["top", "right"]].set_visible(False)


def draw_core_distances(ax: Axes, distances: np.ndarray, eps: float | None) -> None:
    shares = np.arange(1, len(distances) + 1) / len(distances)
    ax.plot(shares, np.where(distances > 0, distances, np.nan), color=style.PALETTE[0])
    if eps is not None:
        ax.axhline(eps, color=style.PALETTE[1], linestyle="--")
        text = f"eps = {eps:g}: {style.percent(np.mean(distances <= eps))} of rows are core"
        ax.annotate(text, (0, eps), (6, 4), textcoords="offset points")
    ax.set(xlim=(0, 1), xlabel="Share of rows", ylabel="Least eps that makes a row core")
    ax.xaxis.set_major_formatter("{x:.0%}")
    _logarithmic(ax)


def neighbor_distances(model: Any, X: Any, *, ax: Axes | None = None) -> Figure:
    """Draw the sorted distances from rows to their `min_samples`-th nearest; return the figure.

    A good `eps` lies where the curve turns sharply upwards.

    Parameters
    ----------
    model : DBSCAN
        Gives the metric, `min_samples` and the `eps` to mark. It need not be fitted.
    X : array or frame (n_samples, n_features)
    ax : Axes or None
        Where to draw; by default in a new figure.
    """
    ax = style.axes_for(ax, 7, 3.5)
    distances = core_distances(X, model.min_samples, model.metric, model.effective_metric_params())
    draw_core_distances(ax, distances, model.eps)
    return style.figure_of(ax)


def _middles(parents: np.ndarray, sizes: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Place the drawn nodes so that no two branches overlap."""
    gap = _GAP * sizes[0] / np.count_nonzero(~np.isin(drawn, parents[drawn]))
    below, widths = np.zeros(len(sizes)), np.zeros(len(sizes))
    for node in drawn[::-1]:
        widths[node] = max(sizes[node] + gap, below[node])
        below[parents[node]] += widths[node] * (node > 0)
    middles, cursors = np.zeros(len(sizes)), np.zeros(len(sizes))
    for node in drawn:
        if node:
            middles[node] = cursors[parents[node]] + widths[node] / 2
            cursors[parents[node]] += widths[node]
        cursors[node] = middles[node] - below[node] / 2
    return middles


def condensed_tree(model: Any, *, colours: Any = None, ax: Axes | None = None) -> Figure:
    """Draw a fitted HDBSCAN's condensed tree, and return the figure.

    A branch is as wide as the rows that it still holds at each distance. The selected clusters
    have colours and numbers.

    Parameters
    ----------
    model : HDBSCAN
    colours : sequence of colours, or None
        The clusters' colours in order, repeated if they are too few; by default `projection`'s.
    ax : Axes or None
        Where to draw; by default in a new figure.
    """
    if not hasattr(model, "condensed_tree_"):
        raise ValueError(f"This {type(model).__name__} is not a fitted HDBSCAN.")
    tree, ax = model.condensed_tree_, style.axes_for(ax, 8, 4.5)
    drawn = style.largest(tree.sizes, _MOST_NODES)
    middles = _middles(tree.parents, tree.sizes, drawn)
    positive = tree.row_heights[tree.row_heights > 0]
    bottom = 0.8 * positive.min() if len(positive) else 1.0  # stands for a distance of zero
    top = 1.3 * max(tree.row_heights.max(), tree.births[1:].max(initial=bottom))
    own = {node: label for label, node in enumerate(model.cluster_nodes_.tolist())}
    numbered = set(sorted(own, key=lambda node: -tree.sizes[node])[:_MOST_NUMBERED])
    palette = style.PALETTE if colours is None else colours
    fills: dict[int, Any] = {}
    for node in drawn.tolist():
        parent, middle = tree.parents[node], middles[node]
        fills[node] = fills.get(parent, _UNSELECTED)
        if node in own:
            fills[node] = palette[own[node] % len(palette)]
        birth, death = min(tree.births[node], top), max(tree.deaths[node], bottom)
        levels = np.geomspace(birth, death, _MOST_STEPS)
        exits = np.sort(tree.row_heights[tree.row_nodes == node])
        half = (tree.sizes[node] - len(exits) + np.searchsorted(exits, levels, "right")) / 2
        ax.fill_betweenx(levels, middle - half, middle + half, color=fills[node], linewidth=0.5)
        if node:
            ax.plot([middles[parent], middle], [birth, birth], color=style.OTHER, linewidth=0.6)
        if node in numbered:
            ax.text(middle, birth, str(own[node]), ha="center", va="bottom", fontsize=8)
    part = f" (the {len(drawn)} largest of {len(tree.sizes):,})" * (len(drawn) < len(tree.sizes))
    ax.set(xticks=[], xlabel=f"Branches{part}, as wide as their rows")
    ax.set_ylabel("Mutual reachability distance")
    _logarithmic(ax)
    return style.figure_of(ax)
