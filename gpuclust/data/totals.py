"""Sums of floats that come out the same however the terms are cut up, with no first pass."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.arrays import on_device
from gpuclust.backends.cpu.limbs import largest_size, limbs_of_total
from gpuclust.backends.cuda.sums import limbs_on_device
from gpuclust.runtime.jit import frozen

_BITS, _LIMBS = 32, 3
_LOWEST = -30  # the level whose scale is still a float64
_OVERFLOW = "A sum overflows float64. Scale the data or the weights down."


@dataclass(frozen=True)
class Total:
    """A sum of floats, which can be added to others in any order and read with `float`.

    Its integer limbs are on a grid that all share: limb i counts units of 2^(32 (level − 1 − i)).
    The level is the lowest that holds every term. Terms of a lower level have zeros above their
    own limbs, so adding totals gives the limbs of all their terms taken at once. Each term is
    rounded at least 64 bits below the largest.
    """

    level: int
    limbs: tuple[int, ...]

    @classmethod
    def of(cls, xp: Any, terms: Array) -> "Total":
        """Add up fewer than 2³¹ float64 values."""
        return cls.with_counts(terms)[0]

    @classmethod
    def with_counts(cls, terms: Array, *counts: Any) -> tuple["Total", list[int]]:
        """Also return some counts as ints. From a card, all of it comes in one transfer."""
        if not on_device(terms):
            return cls._on_host(terms), [int(count) for count in counts]
        level, limbs, numbers = limbs_on_device(terms, _LOWEST, counts)
        if level is None:
            raise ValueError(_OVERFLOW)
        return cls(level, limbs), numbers

    @classmethod
    def _on_host(cls, terms: np.ndarray) -> "Total":
        terms = frozen(np.ascontiguousarray(terms, np.float64).ravel())
        if not math.isfinite(largest := largest_size(terms)):
            raise ValueError(_OVERFLOW)
        level = max(math.frexp(largest)[1] // _BITS + 1, _LOWEST) if largest else _LOWEST
        return cls(level, limbs_of_total(terms, 2.0 ** (_BITS * -level), 2.0**_BITS))

    def __add__(self, other: "Total") -> "Total":
        level = max(self.level, other.level)
        ours, theirs = ((0,) * (level - each.level) + each.limbs for each in (self, other))
        return Total(level, tuple(ours[i] + theirs[i] for i in range(_LIMBS)))

    def __float__(self) -> float:
        units = sum(limb << _BITS * place for place, limb in enumerate(reversed(self.limbs)))
        try:
            return math.ldexp(units, _BITS * (self.level - _LIMBS))
        except OverflowError:
            raise ValueError(_OVERFLOW) from None
