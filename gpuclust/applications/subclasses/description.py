"""What to show of a subclass: a typical row, and the features that set it apart."""

import numpy as np

from gpuclust.applications.subclasses.ruler import Ruler
from gpuclust.applications.subclasses.votes import members_of
from gpuclust.data import Rows, to_host

_EXEMPLAR_ROWS = 1000
_NAMED_FEATURES = 3
_LEAST_EFFECT = 0.2


def exemplars(ruler: Ruler, members: np.ndarray, n_subclasses: int) -> np.ndarray:
    """Return the medoid of each subclass, or of a sample of it. `members` is −1 for other rows."""
    rng, parts = np.random.default_rng(0), members_of(members, np.arange(n_subclasses))
    samples = (np.sort(rng.permutation(rows)[:_EXEMPLAR_ROWS]) for rows in parts)
    return np.array([ruler.medoid(rows) for rows in samples], np.int64)


def _effects_in(
    column: np.ndarray, members: np.ndarray, pools: np.ndarray, own_pools: np.ndarray
) -> np.ndarray:
    """Compare each subclass with the rest of its pool, in the pool's standard deviations."""
    origins = np.zeros(pools.max() + 1)
    origins[pools] = column  # a value from the pool, so that a constant leaves exactly zero
    values = column - origins[pools]
    values /= abs(values).max() or 1.0
    pool_sizes = np.maximum(np.bincount(pools), 1)
    values -= (np.bincount(pools, values) / pool_sizes)[pools]
    spreads = np.sqrt(np.bincount(pools, values**2) / pool_sizes)[own_pools]
    sums, sizes = (np.bincount(members + 1, weights)[1:] for weights in (values, None))
    # The pool sums to zero, so the rest sums to −sums.
    gaps = sums / sizes + sums / np.maximum(pool_sizes[own_pools] - sizes, 1)
    is_defined = (spreads > 0) & (sizes < pool_sizes[own_pools])
    return np.divide(gaps, spreads, out=np.zeros(len(gaps)), where=is_defined)


def effects(
    rows: Rows, members: np.ndarray, codes: np.ndarray, own_codes: np.ndarray, is_alone: np.ndarray
) -> np.ndarray:
    """Return how far each subclass's mean (n_subclasses, n_features) is from its class's rest.

    One that `is_alone` in its class is compared with all other rows instead.
    """
    result = np.zeros((len(own_codes), rows.shape[1]))
    pools = [(~is_alone, codes, own_codes), (is_alone, codes * 0, own_codes * 0)]
    for j in range(rows.shape[1]):
        column = to_host(rows.values[:, j]).astype(np.float64)
        for chosen, *pool in pools:
            if chosen.any():
                result[chosen, j] = _effects_in(column, members, *pool)[chosen]
    return result


def name_features(effects: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return text such as "width +1.8, mass -0.9" for each subclass."""
    strongest = np.argsort(-abs(effects), axis=1, kind="stable")[:, :_NAMED_FEATURES]
    texts = [
        ", ".join(f"{names[j]} {line[j]:+.1f}" for j in columns if abs(line[j]) >= _LEAST_EFFECT)
        for line, columns in zip(effects, strongest, strict=True)
    ]
    return np.array(texts, object)
