"""Cross-validated 1-NN accuracy on the numeric tables, and tables of results."""

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

import gpuclust as gc

NUMERIC_TABLES = ("iris", "pima", "vehicle", "segment", "breast_cancer", "complex9", "letter")


def folds(X, y):
    """Yield standardised training rows, their classes, and the same held out, for five folds."""
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        scaler = StandardScaler().fit(X[train])
        yield scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def accuracy(X, y, new, truth, w=None):
    """Return the percentage of the new rows that their nearest row classifies rightly."""
    return 100 * np.mean(y[gc.nearest(new, X, w=w)[1][:, 0]] == truth) if len(X) else 0.0


def table(header, lines):
    lines = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
