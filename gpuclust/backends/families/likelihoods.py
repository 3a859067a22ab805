"""Primitives: likelihoods."""

from typing import Protocol


class Likelihoods(Protocol):
    pass
