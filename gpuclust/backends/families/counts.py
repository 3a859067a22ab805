"""Primitives: counts."""

from typing import Protocol


class Counts(Protocol):
    pass
