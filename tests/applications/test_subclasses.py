import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import gpuclust as gc
from gpuclust.applications.subclasses import discover_subclasses, grouping, separation
from gpuclust.applications.subclasses.row_distances import RowDistances
from gpuclust.data import read_rows
from tests.samples import mixed_frame


def gaussians(sizes, d=2, distance=10, seed=0):
    """Return unit blobs in a row, and each row's blob."""
    blob = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(blob), d))
    X[:, 0] += distance * blob
    return X, blob


@pytest.mark.parametrize("coarse", [lambda digit: digit % 2, lambda digit: digit < 5])
def test_coarse_labels_give_back_the_digits(coarse):
    X, digit = load_digits(return_X_y=True)
    assert adjusted_rand_score(digit, discover_subclasses(X, coarse(digit)).labels) >= 0.85


@pytest.mark.parametrize("d", [2, 5, 30])
@pytest.mark.parametrize("size", [25, 400])
def test_one_blob_is_one_subclass_and_three_are_three(size, d):
    X, blob = gaussians([size] * 4, d, 12, seed=d)
    found = discover_subclasses(X, np.where(blob == 1, "one", "three"))
    assert found.modality == {"one": 1, "three": 3}
    assert adjusted_rand_score(blob, found.labels) == 1


@pytest.mark.parametrize("change", [np.round, np.sinh, lambda X: X * [1, 0.02]])
def test_a_rounded_heavy_tailed_or_thin_blob_is_one_subclass(change):
    X = change(1.5 * gaussians([1000])[0])
    assert discover_subclasses(X, np.zeros(1000, int)).modality == {0: 1}


def test_long_shapes_stay_whole_among_columns_of_noise():
    X = gaussians([600], 8)[0]
    assert discover_subclasses(X * [15, *[1] * 7], np.zeros(600, int)).modality == {0: 1}
    moons, moon = make_moons(600, noise=0.05, random_state=0)
    found = discover_subclasses(np.hstack([moons, 0.05 * X]), 0 * moon)
    assert adjusted_rand_score(moon, found.labels) == 1


def test_blobs_that_touch_are_split_only_by_the_separation_step():
    X, blob = gaussians([300, 300, 300], 5, 6)
    found = discover_subclasses(X, blob == 2)
    assert found.modality == {False: 2, True: 1}
    assert adjusted_rand_score(blob, found.labels) > 0.95
    assert discover_subclasses(X, blob == 2, separate=False).modality == {False: 1, True: 1}


def test_rings_of_one_class_stay_whole():
    X, ring = make_circles(800, noise=0.04, factor=0.4, random_state=0)
    assert adjusted_rand_score(ring, discover_subclasses(X, 0 * ring).labels) == 1


def test_moons_and_blobs_of_very_unequal_size():
    for X, group in make_moons(600, noise=0.07, random_state=0), gaussians([1000, 150, 30], 2, 8):
        assert adjusted_rand_score(group, discover_subclasses(X, 0 * group).labels) > 0.95


def test_groups_that_blend_in_many_dimensions_are_found():
    group = np.arange(800) % 4
    X = np.random.default_rng(0).normal(size=(800, 40)) + 3.5 * np.eye(40)[group]
    assert adjusted_rand_score(group, discover_subclasses(X, 0 * group).labels) > 0.8


def long_parallel_groups(n):
    """Return three groups that are all long in four columns, and lie apart in three others."""
    group = np.arange(n) % 3
    X = np.random.default_rng(0).normal(size=(n, 12)) * np.repeat([8, 1], [4, 8])
    return X + 6 * np.eye(12)[-3:][group], group


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_whitening_finds_groups_that_differ_in_a_short_direction(metric):
    X, group = long_parallel_groups(900)
    X = np.column_stack([X, np.full(900, 500)])  # far from the origin, where angles are distances
    with_it, without = (
        discover_subclasses(X, 0 * group, metric=metric, whiten=whiten).labels
        for whiten in (True, False)
    )
    assert adjusted_rand_score(group, with_it) > 0.9
    assert adjusted_rand_score(group, without) < 0.5


def test_rows_outside_the_sample_are_placed_after_whitening(monkeypatch):
    monkeypatch.setattr(grouping, "_TESTED_ROWS", 30)
    monkeypatch.setattr(grouping, "_CHUNK_CELLS", 5000)
    X, group = long_parallel_groups(3000)
    assert adjusted_rand_score(group, discover_subclasses(X, 0 * group, 0.03).labels) > 0.9


def test_given_weights_are_not_whitened_away():
    X, group = long_parallel_groups(900)
    options = {"metric_params": {"w": np.ones(12)}}
    due = discover_subclasses(X, 0 * group, whiten=False).labels
    assert_array_equal(discover_subclasses(X, 0 * group, **options).labels, due)


def test_far_values_do_not_hide_groups():
    X, digit = load_digits(return_X_y=True)
    X[::40, 20] = np.geomspace(1e6, 1e30, len(X[::40]))
    assert adjusted_rand_score(digit, discover_subclasses(X, digit % 2).labels) >= 0.8


@pytest.mark.parametrize("n_groups", [1, 8])
def test_only_a_mixture_is_clearer_than_a_gaussian(n_groups):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8)) * np.linspace(0.5, 1.5, 8)
    X += 4 * np.eye(8)[np.arange(200) % n_groups]
    options = {"metric": "euclidean", "metric_params": None, "backend": "numpy"}
    distances = RowDistances(read_rows(X), options)
    neighbours = distances.neighbours(12)[1]
    assert separation._is_clearer_than_gaussian(distances, neighbours, rng) == (n_groups > 1)


def test_resolution_gives_finer_or_coarser_subclasses():
    X, digit = load_digits(return_X_y=True)
    counts = [len(discover_subclasses(X, digit % 2, resolution=r).effects) for r in (0.02, 1, 8)]
    assert counts[0] < counts[1] < counts[2]


def test_the_unit_does_not_matter():
    X, blob = gaussians([80, 60, 40], distance=7)
    due = discover_subclasses(X, blob == 2).labels
    for scale in (2.0**-500, 2.0**500):
        assert_array_equal(discover_subclasses(X * scale, blob == 2).labels, due)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_rounded_columns_are_smoothed_in_any_unit(scale):
    X, digit = (each[:500] for each in load_digits(return_X_y=True))
    due = discover_subclasses(X, digit % 2).labels
    assert_array_equal(discover_subclasses(X * scale, digit % 2).labels, due)


def test_a_refused_row_is_named_by_its_place_in_the_table():
    X, blob = gaussians([30, 30])
    X[7] = 0
    with pytest.raises(ValueError, match="Row 7 of X is zero"):
        discover_subclasses(X, blob, metric="cosine")


def test_a_saved_model_keeps_its_table_and_predicts_by_the_nearest_row(tmp_path):
    X, blob = gaussians([60, 40, 30, 3])
    found = discover_subclasses(X, np.array(["a", "b", "a", "c"])[blob])
    gc.save(found.model, tmp_path / "model.npz")
    model = gc.load(tmp_path / "model.npz")
    due = found.labels[cdist(X + 4, X).argmin(axis=1)]
    assert set(due) == {-1, 0, 1, 2}
    assert_array_equal(model.predict(X + 4), due)
    assert_array_equal(found.predict(X), found.labels)
    assert model.modality_ == {"a": 2, "b": 1, "c": 0}
    assert_array_equal(model.table_["features"], found.table["features"])
    assert found.taxonomy.cut(min_purity=1).max() == 3


def test_overlap_is_the_share_of_neighbours_of_other_classes():
    X, blob = gaussians([200, 150], distance=1.5)
    found = discover_subclasses(X, blob, min_purity=1)
    foreign = blob[np.argsort(cdist(X, X))[:, 1:16]] != blob[:, None]
    assert found.modality == {0: 1, 1: 1}
    assert_allclose(found.table["overlap"], [foreign[found.labels == s].mean() for s in (0, 1)])


def test_wrong_labels_neither_split_a_blob_nor_make_a_subclass():
    X, blob = gaussians([400] * 4)
    found = discover_subclasses(X, (blob == 2) ^ (np.random.default_rng(1).random(1600) < 0.1))
    assert found.modality == {False: 3, True: 1}
    assert adjusted_rand_score(blob, found.labels) > 0.95


def test_a_common_class_does_not_swallow_a_rare_one_and_a_scattered_class_is_zero_modal():
    X, y = gaussians([900, 40])
    y[:900:30] = 2
    assert discover_subclasses(X, y).modality == {0: 1, 1: 1, 2: 0}


def test_a_class_may_have_thirty_subclasses():
    X, blob = gaussians([30] * 30, distance=15)
    assert discover_subclasses(X, 0 * blob).modality == {0: 30}


def test_equal_rows_stay_together_at_any_resolution():
    blob = np.repeat([0, 1], [300, 200])
    assert_array_equal(discover_subclasses(blob[:, None], 0 * blob, resolution=50).labels, blob)


def test_a_large_class_is_tested_on_a_sample(monkeypatch):
    monkeypatch.setattr(grouping, "_TESTED_ROWS", 20)
    X, blob = gaussians([1500, 900, 600], distance=12)
    assert_array_equal(discover_subclasses(X, 0 * blob, 0.1).labels, blob)


@pytest.mark.parametrize("min_size", [30, 0.1])
def test_without_separation_subclasses_are_the_large_clusters_of_the_cut(min_size):
    X, blob = gaussians([60, 100, 20, 90, 30], distance=4)
    cut = gc.STAXAC(min_purity=0.9).fit_predict(X, blob % 2)
    large = [c for c in np.argsort(-np.bincount(cut), kind="stable") if (cut == c).sum() >= 30]
    due = [large.index(c) if c in large else -1 for c in cut]
    assert discover_subclasses(X, blob % 2, min_size, 0.9, separate=False).labels.tolist() == due


def test_the_table_describes_each_subclass():
    X, blob = gaussians([80, 60, 40], 3)
    X[:, 1] += 6 * (blob == 2)
    X[:, 2], y = 5.0, np.array(["a", "b", "a"])[blob]
    y[0] = "b"
    found = discover_subclasses(pd.DataFrame(X, columns=["length", "width", "fixed"]), y)
    table, own = found.table, [np.arange(1, 80), np.arange(80, 140), np.arange(140, 180)]
    assert_array_equal(found.labels, blob)
    assert table["majority_class"].tolist() == ["a", "b", "a"]
    assert (table["size"].tolist(), table["purity"].tolist()) == ([80, 60, 40], [79 / 80, 1, 1])
    assert table["compared_with"].tolist() == ["rest of class", "all other rows", "rest of class"]
    for s, rows in enumerate(own):
        assert table["exemplar_row"][s] == rows[cdist(X[rows], X[rows]).sum(axis=1).argmin()]
        pool = np.arange(180) if s == 1 else np.flatnonzero(y == "a")
        gaps = X[rows].mean(axis=0) - X[np.setdiff1d(pool, rows)].mean(axis=0)
        assert_allclose(found.effects[s], [*(gaps[:2] / X[pool, :2].std(axis=0)), 0])
    assert table["features"][2] == "length +2.1, width +2.0"


def test_a_mixed_table_with_gaps(backend):
    frame, group = mixed_frame(150 if backend == "cuda" else 400, gaps=0.02)
    frame["tree"] = np.array(["oak", "ash", "elm"])[group]
    frame["blank"] = np.nan
    found = discover_subclasses(frame, group == 1, 0.15, metric="mixed", backend=backend)
    assert found.modality == {False: 2, True: 1}
    assert adjusted_rand_score(group, found.labels) > 0.9
    for row, text in zip(found.table["exemplar_row"], found.table["features"], strict=True):
        assert f"tree={frame['tree'][row]} +" in text
    assert np.isfinite(found.effects).all()


@pytest.mark.parametrize("metric", ["precomputed", lambda a, b: abs(a - b).max(), "cosine"])
def test_other_distances(metric):
    X, blob = gaussians([40, 30, 20], 3)
    X[:, 1] += 20
    given = cdist(X, X) if metric == "precomputed" else X
    assert_array_equal(discover_subclasses(given, blob == 1, metric=metric).labels, blob)


def test_a_device_gives_the_same_and_keeps_the_labels(cupy):
    X, blob = gaussians([60, 40, 30], distance=6)
    found = discover_subclasses(cupy.asarray(X), blob == 2, backend="cuda")
    due = discover_subclasses(X, blob == 2, backend="numpy")
    assert_array_equal(found.labels.get(), due.labels)
    assert_array_equal(found.effects, due.effects)
    assert found.backend == "cuda"


@pytest.mark.parametrize(
    ("X", "y", "options", "modality"),
    [
        ([[1.0]], ["a"], {}, {"a": 0}),
        ([[1.0]], ["a"], {"min_size": 1}, {"a": 1}),
        (np.ones((50, 2)), [0] * 50, {}, {0: 1}),
        (np.ones((50, 2)), [0, 1] * 25, {}, {0: 1, 1: 1}),
        (np.eye(3), [0, 1, 2], {"min_size": 1, "min_purity": 1}, {0: 1, 1: 1, 2: 1}),
        (np.eye(3), [0, 0, 0], {"min_size": 10**30}, {0: 0}),
    ],
)
def test_degenerate_input(X, y, options, modality):
    found = discover_subclasses(X, y, **options)
    assert found.modality == modality
    assert found.table["size"].sum() == (found.labels >= 0).sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_size": 0}, "min_size must"),
        ({"min_size": 2.5}, "min_size must"),
        ({"min_size": True}, "min_size must"),
        ({"min_purity": 80}, "min_purity must"),
        ({"resolution": 0}, "resolution must"),
        ({"resolution": 2, "separate": False}, "resolution has no meaning"),
        ({"metric": "dot"}, "needs a distance"),
        ({"separate": "no"}, "separate must"),
        ({"whiten": "no"}, "whiten must"),
        ({"feature_names": ["a"]}, "1 entries for 3 columns"),
        ({"y": None}, "requires y"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        discover_subclasses(np.eye(3), **{"y": [0, 0, 1]} | options)


def test_the_histogram_has_a_bar_for_each_subclass_and_shows_names_as_text():
    X, blob = gaussians([50, 40, 30])
    found = discover_subclasses(X, np.array(["$\\bad{$", "b"])[blob % 2])
    figure = gc.plot.subclass_histogram(found, max_bars=2)
    figure.draw_without_rendering()
    (ax,) = figure.axes
    assert [bar.get_height() for bar in ax.containers[0]] == [50, 40]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["$\\bad{$ #0", "b #1"]
    assert "the 2 largest are drawn" in ax.get_title("left")
    empty = gc.plot.subclass_histogram(discover_subclasses(X, blob, 100))
    assert empty.axes[0].get_title("left").startswith("0 subclasses")
