import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from gpuclust import ColumnScaler, StoredRows

X = np.random.default_rng(0).normal(1e6, [1, 100, 0], size=(100_000, 3))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks():
    check_estimator(ColumnScaler())


@pytest.mark.parametrize(
    ("method", "peer"), [("standard", StandardScaler), ("minmax", MinMaxScaler)]
)
def test_it_agrees_with_scikit_learn_from_memory_and_from_a_file(tmp_path, method, peer):
    scaler = ColumnScaler(method).fit(X)
    scaled = scaler.transform(X)
    np.testing.assert_allclose(scaled, peer().fit_transform(X), atol=1e-7)
    np.testing.assert_allclose(scaler.inverse_transform(scaled), X, rtol=1e-15)
    X.tofile(tmp_path / "rows")
    stored = StoredRows(tmp_path / "rows", X.shape, X.dtype)
    np.testing.assert_array_equal(ColumnScaler(method).fit_transform(stored), scaled)


def test_gaps_get_the_fitted_means_and_columns_go_by_name():
    scaler = ColumnScaler(None, fill_gaps=True)
    scaler.fit(pd.DataFrame({"a": pd.array([1, None, 3], "Int64"), "b": [10.0, 20, 60]}))
    new = pd.DataFrame({"note": ["x", "y"], "b": [None, 5], "a": [7, None]})
    assert scaler.transform(new).tolist() == [[7, 30], [2, 5]]


@pytest.mark.parametrize(("value", "message"), [(np.nan, "has no values"), (np.inf, "infinity")])
def test_a_column_that_cannot_be_scaled_is_named(value, message):
    with pytest.raises(ValueError, match=f"Column 'b' .*{message}"):
        ColumnScaler().fit(pd.DataFrame({"a": [1.0], "b": [value]}))
