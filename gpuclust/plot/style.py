"""What the pictures share: their axes, colours and legends, and the user's text as it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

# Keywords for any text that holds the user's words, in which $ and \ must mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
OTHER = to_rgb("#404040")
# No greys and no pale colours: those stand for impurity.
PALETTE = np.vstack(
    [colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9]), colormaps["tab20b"]([0, 4, 8, 12, 16])]
)[:, :3]
OUTLIER = -1  # the label of a row that is in no cluster
_LONGEST_NAME = 24


def short_name(name: Any, longest: int = _LONGEST_NAME) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def is_outlier(cluster: Any) -> bool:
    return isinstance(cluster, int | np.integer) and cluster == OUTLIER


def cluster_name(cluster: Any) -> str:
    return "outliers" if is_outlier(cluster) else short_name(cluster)


def percent(share: float, digits: int = 0) -> str:
    """Format a share as a percentage, never rounded to 100% or to 0%."""
    step = 0.01 / 10**digits
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"<{step:.{digits}%}" if 0 < share <= step / 2 else f"{share:.{digits}%}"


def largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the largest sizes, in ascending order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def largest_classes(sizes: np.ndarray) -> np.ndarray:
    """Return the classes that get a colour of their own, in ascending order."""
    return largest(sizes, len(PALETTE))


def class_colours(sizes: np.ndarray) -> np.ndarray:
    """Return a colour (n_classes, 3) for classes of these sizes."""
    colours = np.tile(OTHER, (len(sizes), 1))
    named = largest_classes(sizes)
    colours[named] = PALETTE[: len(named)]
    return colours


def axes_for(ax: Axes | None, width: float, height: float) -> Axes:
    """Return `ax`, or else the axes of a new figure of so many inches."""
    return Figure((width, height), layout="constrained").add_subplot() if ax is None else ax


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def add_legend(ax: Axes, entries: Sequence[tuple[str, Any]], title: str) -> None:
    """Put names and their colours to the right of the axes."""
    handles = [Patch(color=colour) for _, colour in entries]
    options: dict[str, Any] = {"loc": "upper left", "frameon": False, "fontsize": 8}
    legend = ax.legend(handles, ["-"] * len(handles), bbox_to_anchor=(1, 1), **options)
    legend.set(title=short_name(title), alignment="left")
    legend.get_title().set(**LITERAL)
    # Given to legend(), a name that begins with an underscore would be left out.
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, **LITERAL)


def class_entries(classes: np.ndarray, sizes: np.ndarray) -> list[tuple[str, Any]]:
    """Return the legend of `class_colours`."""
    named = [(short_name(classes[c]), PALETTE[i]) for i, c in enumerate(largest_classes(sizes))]
    return named + [("others", OTHER)] * (len(named) < len(classes))


def name_clusters(axis: Axis, clusters: np.ndarray, n_clusters: int) -> None:
    """Make an axis a list of these clusters, which are the leading ones of `n_clusters`."""
    axis.set_ticks(range(len(clusters)), list(map(cluster_name, clusters)), fontsize=8, **LITERAL)
    part = f" ({len(clusters)} of {n_clusters:,})" * (len(clusters) < n_clusters)
    axis.set_label_text(f"Cluster{part}")
    axis.set_tick_params(length=0)
