"""Primitives: density."""

from typing import Protocol


class Density(Protocol):
    pass
