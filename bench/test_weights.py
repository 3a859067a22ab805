"""Learned weights: 1-NN accuracy (%) in 5-fold cross-validation, with noise columns added.

There are as many columns of Gaussian noise as real ones, and all are standardised.
"""

import numpy as np

import gpuclust as gc
from bench import datasets
from bench.folds import NUMERIC_TABLES, accuracy, folds, table

SEARCHES = ("inside_outside", "hill_climbing", "random")


def _measure(name):
    (real, y), results = datasets.labelled_table(name), []
    noise, d = np.random.default_rng(1).standard_normal(real.shape), real.shape[1]
    for fold in folds(np.hstack([real, noise]), y):
        learners = (gc.FeatureWeightLearner(search, random_state=0) for search in SEARCHES)
        weights = [np.arange(2 * d) < d, None, *(each.fit(*fold[:2]).weights_ for each in learners)]
        results.append([accuracy(*fold, w) for w in weights])
    return np.mean(results, axis=0)


def test_noise_columns(report):
    results = {name: _measure(name) for name in NUMERIC_TABLES}
    results["mean"] = clean, noisy, *learned = np.mean(list(results.values()), axis=0)
    shares = (np.array(learned) - noisy) / (clean - noisy)
    lines = [[name, *(f"{score:.1f}" for score in scores)] for name, scores in results.items()]
    lines.append(["won back (target 75%, but for random)", "", "", *(f"{s:.0%}" for s in shares)])
    report(table(["Data", "Real columns", "With noise", *SEARCHES], lines))
    assert min(shares[:2]) >= 0.75
