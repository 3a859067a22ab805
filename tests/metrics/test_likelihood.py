import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import load_iris
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from gpuclust.metrics import log_likelihood
from tests import reference
from tests.samples import mixed_frame


@pytest.mark.parametrize(("k", "options"), [(3, {}), (35, {"alpha": 0.3, "acuity": 0.2})])
def test_the_formula_on_a_mixed_table(backend, k, options):
    frame, labels = mixed_frame(40, 0.2)[0], np.arange(40) % k
    expected = logsumexp(reference.joint_logs(frame, labels, frame, **options), axis=1).sum()
    found = log_likelihood(frame, [f"c{label}" for label in labels], backend=backend, **options)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("model", "nominal"), [(GaussianNB(var_smoothing=0), None), (CategoricalNB(), "all")]
)
def test_it_is_that_of_naive_bayes(model, nominal):
    X, y = load_iris(return_X_y=True)
    X = (np.median(X, axis=0) < X).astype(int) if nominal else X
    expected = logsumexp(model.fit(X, y).predict_joint_log_proba(X), axis=1).sum()
    assert log_likelihood(X, y, nominal=nominal) == pytest.approx(expected, rel=1e-12)


def test_constant_and_empty_columns_add_nothing():
    frame, groups = mixed_frame(40)
    padded = frame.assign(one=7.0, word="a", none=np.nan)
    assert log_likelihood(padded, groups) == pytest.approx(log_likelihood(frame, groups))


def test_labels_must_match_the_rows():
    with pytest.raises(ValueError, match="labels has 1 entries for 2 rows"):
        log_likelihood([["a"], ["b"]], [0])
