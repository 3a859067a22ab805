import numpy as np
import pytest
from sklearn.neighbors import KernelDensity
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpuclust as gc
from tests import reference
from tests.samples import blobs, column, metric_params, mixed_frame


def bells(distances, bandwidth):
    return np.exp(-(distances**2) / (2 * bandwidth**2))


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_density_equals_brute_force(backend, n_classes):
    (X, y), (points, _) = blobs(150, n_classes=n_classes), blobs(133, seed=1)
    model = gc.SupervisedDensity(1.5, backend=backend).fit(X, y)
    sums = bells(reference.distances(points, X), 1.5) @ np.eye(n_classes)[y]
    expected = {1: sums[:, 0], 2: sums[:, -1] - sums[:, 0], 3: sums}[n_classes]
    np.testing.assert_allclose(model.density(points), expected, rtol=1e-11)
    np.testing.assert_array_equal(model.predict(points), sums.argmax(axis=1))


@pytest.mark.parametrize(
    "metric", ["sqeuclidean", "manhattan", "minkowski", "chebyshev", "cosine", "hamming"]
)
def test_a_numeric_target_under_each_metric(metric):
    X, params = blobs(70)[0], metric_params(metric, 3)
    z = np.random.default_rng(0).random(70)
    model = gc.SupervisedDensity(2.0, metric=metric, metric_params=params).fit(X, z)
    weights = bells(reference.distances(X[:40], X, metric, **params), 2.0)
    np.testing.assert_allclose(model.density(X[:40]), weights @ z, rtol=1e-11)
    np.testing.assert_allclose(model.predict(X[:40]), weights @ z / weights.sum(axis=1))


def test_one_class_is_a_kernel_density_estimate_without_its_constant():
    X = blobs(100, d=2)[0]
    theirs = np.exp(KernelDensity(bandwidth=0.7).fit(X).score_samples(X))
    ours = gc.SupervisedDensity(0.7).fit(X, np.zeros(100)).density(X)
    np.testing.assert_allclose(ours / (100 * 2 * np.pi * 0.7**2), theirs)


def test_bells_are_accurate_down_to_underflow():
    x = np.sqrt(np.linspace(0, 1600, 5001))
    found = gc.SupervisedDensity(1.0).fit([[0.0]], ["a"]).density(x[:, None])
    np.testing.assert_allclose(found, np.exp(-0.5 * (x * x)), rtol=7e-16, atol=4e-308)


def test_predictions_hold_where_the_density_underflows(backend):
    X, far = column([0, 1, 10, 11]) + 1.7e9, column([-1e4, 1e4]) + 1.7e9
    model = gc.SupervisedDensity(0.1, backend=backend).fit(X, list("bbaa"))
    assert model.density(far).tolist() == [0, 0]
    assert model.predict(far).tolist() == ["b", "a"]
    assert model.fit(X, [0.5, 1, 2, 3]).predict(far).tolist() == [0.5, 3]


def test_results_do_not_depend_on_the_other_rows_and_stay_on_the_device(cupy):
    X, y = blobs(140)
    model = gc.SupervisedDensity(backend="cuda").fit(cupy.asarray(X), cupy.asarray(y))
    assert model.bandwidth_ == gc.SupervisedDensity().fit(X, y).bandwidth_
    found = model.density(cupy.asarray(X)).get()
    np.testing.assert_array_equal(found[131:], model.density(X[131:]))
    np.testing.assert_array_equal(model.predict(cupy.asarray(X)).get(), found.argmax(axis=1))


def test_mixed_tables_and_matrices_agree_after_saving(tmp_path):
    frame, y = mixed_frame(60, gaps=0.1)
    matrix = gc.pairwise_distances(frame, metric="mixed")
    of_matrix = gc.SupervisedDensity(metric="precomputed").fit(matrix, y)
    gc.save(gc.SupervisedDensity(metric="mixed").fit(frame, y), tmp_path / "density.npz")
    found = gc.load(tmp_path / "density.npz").density(frame[:7])
    np.testing.assert_allclose(found, of_matrix.density(matrix[:7]))


def test_the_default_bandwidth_follows_the_units_and_survives_ties():
    X, y = blobs(200)
    widths = [gc.SupervisedDensity().fit(X * unit, y).bandwidth_ for unit in (1, 1000)]
    assert widths[1] == pytest.approx(1000 * widths[0])
    assert 0 < gc.SupervisedDensity().fit(y[:, None] / 100, y).bandwidth_ < 0.01
    assert gc.SupervisedDensity().fit(0 * X, y).bandwidth_ == 1


def test_whole_numbers_are_classes_unless_told_otherwise():
    X, y = column([0, 9]), [3, 5]
    assert gc.SupervisedDensity(0.1).fit(X, y).density(X).tolist() == [-1, 1]
    assert gc.SupervisedDensity(0.1, target="numeric").fit(X, y).density(X).tolist() == y


@pytest.mark.parametrize("wrong", [{"bandwidth": 0}, {"target": "x"}, {"metric": "dot"}])
def test_a_bad_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))}"):
        gc.SupervisedDensity(**wrong).fit(*blobs(20))


@parametrize_with_checks([gc.SupervisedDensity()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
