"""What a case is, its inputs, and the ways to compare two tools' results."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from bench import datasets, embeddings

F32, F64 = "float32", "float64"
SKLEARN, SCIPY = "scikit-learn", "SciPy"
N_BLOBS, N_CLASSES = 20, 4


class Data(NamedTuple):
    kind: str  # "blobs", "noise", "bits" (noise of zeros and ones) or "glosses" (embeddings)
    n_rows: int
    n_features: int
    dtype: str

    def __str__(self):
        return f"{self.kind} {self.n_rows:,} × {self.n_features}, {self.dtype}"


@lru_cache(maxsize=2)
def load(data):
    """Return rows, and classes: unions of blobs with a tenth redrawn, or wholly random."""
    rng = np.random.default_rng(1)
    y = rng.integers(N_CLASSES, size=data.n_rows)
    if data.kind == "blobs":
        spread = 0.5 * data.n_features**0.5
        X, blob = datasets.blobs.__wrapped__(data.n_rows, data.n_features, N_BLOBS, spread)
        y = np.where(rng.random(len(y)) < 0.1, y, blob % N_CLASSES)
    elif data.kind == "glosses":
        X = rng.permutation(embeddings.load("glosses"))[: data.n_rows, : data.n_features]
    else:
        X = datasets.noise.__wrapped__(data.n_rows, data.n_features)
    return np.ascontiguousarray(X > 0.5 if data.kind == "bits" else X, data.dtype), y


class Case(NamedTuple):
    """`ours` and each of `peers` take the rows and their classes, and return the call to time.

    `compare` takes the rows, our result and the first peer's, asserts that ours is as good,
    and says how they relate.
    """

    name: str
    data: Data
    ours: Callable
    peers: dict[str, Callable]
    compare: Callable | None = None

    @property
    def work(self):
        return f"{self.name}: {self.data}"


def direct(function):
    """For a call of the rows and classes that needs no preparing."""
    return lambda X, y: lambda: function(X, y)


def function(name, data, call):
    """Return a case that has no peer."""
    return Case(name, data, direct(call), {})


def same_numbers(X, ours, theirs):
    error = np.max(abs(np.asarray(ours) - theirs)) / np.max(np.abs(theirs))
    assert error < 1e-3
    return f"equal within {error:.0e} of the largest value"


def same_labels(X, ours, theirs):
    share = np.mean(ours == theirs)
    assert share > 0.999
    return f"{share:.2%} of labels equal"


def same_partition(X, ours, theirs):
    index = adjusted_rand_score(ours, theirs)
    assert index > 0.999
    return f"adjusted Rand index {index:.3f}"
