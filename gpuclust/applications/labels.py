"""The classes that an application is given."""

from typing import Any

import numpy as np

from gpuclust.data import encode_classes


def require_target(estimator: Any, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def is_continuous(classes: np.ndarray) -> bool:
    return classes.dtype.kind == "f" and bool((classes != np.rint(classes)).any())


def read_classes(estimator: Any, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them."""
    require_target(estimator, y)
    classes, codes = encode_classes(y, n_rows)
    if is_continuous(classes):
        raise ValueError(f"y is continuous, and {type(estimator).__name__} needs classes.")
    return classes, codes
