import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import gpuclust as gc
from gpuclust.report.holdout import held_out_purity
from tests.report.runs import Given, run_of


def noise(n_rows):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, 3)), rng.integers(2, size=n_rows)


@pytest.mark.parametrize(
    "model",
    [
        gc.STAXAC(),
        gc.CLEVER(effort=0.1, max_clusters=200, beta=1, random_state=0),
        gc.KMeans(300, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_random_classes_cannot_be_learnt(model):
    X, y = noise(600)
    held_out = held_out_purity(run_of(model.fit(X, y), X, y))
    assert gc.metrics.purity(y, model.labels_) > 0.72
    assert held_out.purity == pytest.approx(0.5, abs=0.07)
    assert held_out.n_rows == 600
    assert held_out.margin == pytest.approx(0.04, abs=0.001)


def test_it_agrees_with_cross_validation_and_leaves_the_model_alone():
    X, y = (part[:600] for part in load_digits(return_X_y=True))
    X, model = X[:, 20:28], gc.STAXAC()  # whose pure clusters classify as one neighbour does
    due = cross_val_score(KNeighborsClassifier(1), X, y, cv=KFold(4, shuffle=True, random_state=0))
    labels = model.fit(X, y).labels_
    assert held_out_purity(run_of(model, X, y)).purity == pytest.approx(due.mean(), abs=0.04)
    assert model.labels_ is labels


def test_distances_give_what_their_rows_give():
    X, y = noise(200)
    y = y ^ (X[:, 0] > 1)
    matrix = cdist(X, X)
    of_matrix = held_out_purity(run_of(gc.STAXAC(metric="precomputed").fit(matrix, y), matrix, y))
    assert of_matrix == held_out_purity(run_of(gc.STAXAC().fit(X, y), X, y))


def test_a_large_table_costs_one_fit_of_a_sample(monkeypatch):
    X, y = noise(40_000)
    run, fit, sizes = run_of(gc.STAXAC().fit(X, y), X, y), gc.STAXAC.fit, []
    monkeypatch.setattr(gc.STAXAC, "fit", lambda m, X, y: sizes.append(len(y)) or fit(m, X, y))
    held_out = held_out_purity(run)
    assert sizes == [pytest.approx(7500, rel=0.05)]
    assert held_out.purity == pytest.approx(0.5, abs=0.04)
    assert "a sample of" in held_out.method


def test_pure_clusters_stay_pure_and_lone_rows_tell_nothing():
    y = np.repeat([0, 1], [70, 30])
    assert held_out_purity(run_of(Given(y), y[:, None], y)).purity == 1
    assert held_out_purity(run_of(Given(np.arange(100)), y[:, None], y)).purity == 0.7


def test_it_says_why_there_is_none():
    X, y = noise(40)
    own_graph = gc.STAXAC(np.column_stack([range(39), range(1, 40)])).fit(X, y)
    for run, reason in [
        (run_of(own_graph, X, y), "cannot be fitted on a part"),
        (run_of(Given(y[:5]), X[:5], y[:5]), "too few rows"),
    ]:
        purity, method, _ = held_out_purity(run)
        assert purity is None
        assert reason in method
