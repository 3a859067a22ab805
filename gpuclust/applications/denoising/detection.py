"""Which black or white pixels are noise.

Noise strikes a pixel whatever is around it. So among the pixels with given surroundings, the
share of one colour is the noise's density plus what the picture itself adds, and counting pixels
by their surroundings gives both.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

_SIMULATED_SIDES = 64, 512
_MARGIN = 100  # chance gets so many times the pixels, lest every other image keep a speck
_COUNTED_PIXELS = 2**22  # larger images are counted on evenly spaced lines
_N_CONTEXTS = 9 * 6 * 4 * 4


class Colour(NamedTuple):
    """Where black, or white, is."""

    mask: np.ndarray
    density: float  # the share of all pixels that noise gave this colour


def _window_counts(mask: np.ndarray, side: int) -> np.ndarray:
    """Count (uint8) the marked pixels in the window around each, itself left out."""
    (h, w), ones = mask.shape, mask.view(np.uint8)
    padded = np.pad(ones, side // 2)
    columns = padded[:h].copy()
    for y in range(1, side):
        columns += padded[y : y + h]
    counts = columns[:, :w] - ones
    for x in range(1, side):
        counts += columns[:, x : x + w]
    return counts


def _tally(kinds: np.ndarray, mask: np.ndarray, n_kinds: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how many pixels there are of each kind, and how many of those are marked."""
    lines = slice(None, None, (mask.size // _COUNTED_PIXELS) | 1)
    table = np.bincount((2 * kinds[lines] + mask[lines]).ravel(), minlength=2 * n_kinds)
    return table[::2] + table[1::2], table[1::2]


def _lone_share(mask: np.ndarray) -> float:
    """Return the colour's share among the pixels that have least of it around them.

    The limit on neighbours is that of the lowest share, after a margin for sampling error.
    """
    pixels, marked = np.cumsum(_tally(_window_counts(mask, 5), mask, 25), axis=1)
    best = np.argmin((marked + 6 * np.sqrt(marked) + 9) / np.maximum(pixels, 1e-9))
    return float(marked[best] / pixels[best])


def estimate_densities(black: np.ndarray, white: np.ndarray) -> tuple[float, float]:
    """Return the densities of pepper and of salt."""
    pepper, salt = _lone_share(black), _lone_share(white)
    if max(pepper, salt) > 0.5:  # a background that is everywhere hides noise of its own colour
        return min(pepper, salt), min(pepper, salt)
    return pepper, salt


def chance_size(density: float, n_pixels: int) -> int:
    """Return the largest cluster that noise makes: simulated, and growing as log(n_pixels)."""
    if density == 0:
        return 0
    side = int(np.clip(4 * math.isqrt(n_pixels), *_SIMULATED_SIDES))
    labels, _ = ndimage.label(np.random.default_rng(0).random((side, side)) < density)
    largest = np.bincount(labels.ravel())[1:].max(initial=1)
    return max(round(largest * math.log(_MARGIN * n_pixels) / math.log(side * side)), 1)


def in_small_clusters(mask: np.ndarray, max_size: int) -> np.ndarray:
    """The pure clusters of STAXAC on the graph of adjacent pixels are connected components."""
    labels, count = ndimage.label(mask)
    is_small = np.bincount(labels.ravel(), minlength=count + 1) <= max_size
    is_small[0] = False
    return is_small[labels]


def _contexts(mask: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Class each pixel by three rings of its colour, and by neighbours of neither colour."""
    inner, middle, outer = (_window_counts(mask, side) for side in (3, 5, 7))
    rings = (6 * inner + (middle - inner) // 3) * 4 + (outer - middle) // 7
    return 4 * rings.astype(np.uint16) + np.minimum(_window_counts(~(mask | other), 3), 3)


def clinging(colour: Colour, other: Colour) -> np.ndarray:
    """Mark the pixels of a colour that, going by their surroundings, are more likely noise.

    With densities b of this colour and a of the other, and a share q of pixels that truly have
    this colour, it is seen in b + (1 − a − b) q of them. It is noise in (1 − q) b, and true in
    q (1 − a), which is less while the share seen is under 2b (1 − a) ÷ (1 − a + b).
    """
    mask, b, a = colour.mask, colour.density, other.density
    contexts = _contexts(mask, other.mask)
    pixels, marked = _tally(contexts, mask, _N_CONTEXTS)
    seen = (marked + b) / (pixels + 1)
    is_noise = (pixels > 0) & (seen * (1 - a + b) < 2 * b * (1 - a))
    return mask & is_noise[contexts]
