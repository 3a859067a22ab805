"""How good CLEVER's default search is, on three UCI data sets that it was also tuned on."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import gpuclust as gc
from bench import datasets

SEEDS = range(5)
SETTINGS = [(1.05, "auto"), (1.0, 10), (1.0, 25), (1.0, 50)]
# What one run of a plain annealer, taking about half a million single moves, reached.
PLAIN_ANNEALER = {
    "vehicle": [0.661, 0.694, 0.787, 0.858],
    "pima": [0.754, 0.819, 0.857, 0.900],
    "segment": [0.840, 0.907, 0.961, 0.986],
}


def _purity_of_kmeans_per_class(X, y, k):
    classes = np.unique(y)
    shares = [len(part) for part in np.array_split(range(k), len(classes))]
    fits = [KMeans(s, random_state=0).fit(X[y == c]) for c, s in zip(classes, shares, strict=True)]
    centres = np.vstack([fit.cluster_centers_ for fit in fits])
    return gc.metrics.purity(y, gc.nearest(X, centres)[1][:, 0])


@pytest.mark.parametrize("setting", range(len(SETTINGS)))
@pytest.mark.parametrize("name", PLAIN_ANNEALER)
def test_quality(report, name, setting):
    (X, y), (beta, most) = datasets.labelled_table(name), SETTINGS[setting]
    X, plain = scale(X), PLAIN_ANNEALER[name][setting]
    fits = [gc.CLEVER(beta=beta, max_clusters=most, random_state=s).fit(X, y) for s in SEEDS]
    mean = np.mean([fit.fitness_ for fit in fits]) / len(X) ** beta
    rival = "" if beta > 1 else f", k-means per class {_purity_of_kmeans_per_class(X, y, most):.3f}"
    report(
        f"{name}, β={beta}, max_clusters={most}: reward ÷ n^β is {mean:.4f} over five seeds; "
        f"a plain annealer {plain:.3f}{rival}."
    )
    assert mean >= plain - 0.005
