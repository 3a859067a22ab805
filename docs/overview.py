"""Draw the README's picture: python docs/overview.py"""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.datasets import make_moons

import gpuclust as gc
from gpuclust.plot.style import PALETTE

GRID = 700


def labelled_rows() -> tuple[np.ndarray, np.ndarray]:
    """Return two interlocking arcs and three blobs, in three classes."""
    rng = np.random.default_rng(0)
    arcs, sides = make_moons(1300, noise=0.085, random_state=0)
    blobs = [
        rng.normal(centre, 0.13, (170, 2)) for centre in [(1.75, 1.05), (-0.75, -0.5), (1.3, 1.3)]
    ]
    return np.vstack([arcs, *blobs]), np.r_[sides, np.repeat([2, 2, 1], 170)]


def draw_cells(ax: Axes, model: Any, X: np.ndarray, y: np.ndarray, title: str) -> None:
    """Outline each cluster's territory, and tint it by its majority class."""
    low, high = X.min(axis=0) - 0.1, X.max(axis=0) + 0.1
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T), axis=-1)
    cells = model.predict(grid.reshape(-1, 2)).reshape(GRID, GRID)
    majorities = gc.metrics.class_counts(y, model.labels_)[2].argmax(axis=1)
    image = 1 - 0.16 * (1 - PALETTE[majorities[cells]])
    image[1:, 1:][(cells[1:, 1:] != cells[:-1, 1:]) | (cells[1:, 1:] != cells[1:, :-1])] = 0.25
    ax.imshow(image, origin="lower", extent=(low[0], high[0], low[1], high[1]), aspect="auto")
    ax.scatter(*X.T, color=PALETTE[y], s=6, linewidths=0)
    ax.scatter(*model.cluster_centers_.T, s=45, color="white", edgecolors="black")
    purity = gc.metrics.purity(y, model.labels_)
    ax.set_title(f"{title}\n{len(majorities)} clusters, {purity:.1%} pure", loc="left")
    ax.set(xticks=[], yticks=[])


def main() -> None:
    X, y = labelled_rows()
    clever = gc.CLEVER(max_clusters=10, random_state=0).fit(X, y)
    kmeans = gc.KMeans(clever.n_clusters_, n_init=10, random_state=0).fit(X)
    figure = Figure((11, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_cells(left, kmeans, X, y, "KMeans sees only the rows")
    draw_cells(right, clever, X, y, "CLEVER also sees their classes")
    keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in PALETTE[:3]]
    keys.append(Line2D([], [], marker="o", linestyle="", color="black", markerfacecolor="white"))
    names = ["class A", "class B", "class C", "centre of a cluster"]
    figure.legend(keys, names, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=120)


if __name__ == "__main__":
    main()
