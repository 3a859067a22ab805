"""A model of each clusterer, as format 1 stored it. Later versions must open each, unchanged.

Never write these files again. `python -m tests.test_stored_models` adds those of new estimators.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpuclust as gc

FOLDER = Path(__file__).parent / "files" / "format_1"
STEPS = np.arange(36)
Y = np.array(["ash", "elm", "oak"])[STEPS % 3]
X = np.column_stack([STEPS % 3 * 10 + STEPS % 5 / 4, STEPS % 7 / 2])
TABLE = pd.DataFrame({"size": np.where(STEPS % 9, X[:, 0], np.nan), "kind": Y})
MODELS = {
    "AgglomerativeClustering": (X, {"n_clusters": 3}),
    "BayesianClustering": (TABLE, {"n_clusters": 3}),
    "BisectingKMeans": (X, {"n_clusters": 3}),
    "CLEVER": (TABLE, {"metric": "mixed", "effort": 0.05}),
    "Cobweb": (TABLE, {}),
    "FuzzyCMeans": (X, {"n_clusters": 3}),
    "ISODATA": (X, {}),
    "KMedoids": (X, {"n_clusters": 3}),
    "KPrototypes": (TABLE, {"n_clusters": 3}),
    "Leader": (X, {"threshold": 4.0}),
    "STAXAC": (X, {}),
    "SupervisedDensity": (X, {}),
    "XMeans": (X, {"max_clusters": 3}),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_opens_and_predicts(name):
    model, rows = gc.load(FOLDER / f"{name}.npz"), MODELS[name][0]
    assert type(model) is getattr(gc, name)
    if name == "AgglomerativeClustering":
        assert_array_equal(model.taxonomy_.cut(n_clusters=3), model.labels_)
    else:
        assert_array_equal(model.predict(rows), getattr(model, "labels_", Y))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, (rows, params) in MODELS.items():
        if not (path := FOLDER / f"{name}.npz").exists():
            gc.save(getattr(gc, name)(**params).fit(rows, Y), path)
