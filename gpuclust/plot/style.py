"""What the pictures share: colours for classes, and the user's text shown as it is."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

# Keywords for any text that holds the user's words, in which $ and \ must mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
OTHER = to_rgb("#404040")
# No greys and no pale colours: those stand for impurity.
PALETTE = np.vstack(
    [colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9]), colormaps["tab20b"]([0, 4, 8, 12, 16])]
)[:, :3]
_LONGEST_NAME = 24


def short_name(name: Any) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def largest_classes(sizes: np.ndarray) -> np.ndarray:
    """Return the classes that get a colour of their own, in ascending order."""
    return np.sort(np.argsort(-sizes, kind="stable")[: len(PALETTE)])


def class_colours(sizes: np.ndarray) -> np.ndarray:
    """Return a colour (n_classes, 3) for classes of these sizes."""
    colours, largest = np.tile(OTHER, (len(sizes), 1)), largest_classes(sizes)
    colours[largest] = PALETTE[: len(largest)]
    return colours
