"""Primitives: centres."""

from typing import Protocol


class Centres(Protocol):
    pass
