"""The pictures of the report hold the numbers that they should."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

import gpuclust as gc
from gpuclust.data import read_rows
from gpuclust.plot.contrasts import contrast
from gpuclust.plot.style import percent

X, Y = load_iris(return_X_y=True)


def drawn(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return figure.axes[0]


def points(*arguments, **options):
    return np.array(gc.plot.projection(*arguments, **options).axes[0].collections[0].get_offsets())


def test_the_euclidean_view_is_the_principal_components():
    pca, ax = PCA(2).fit(X), drawn(gc.plot.projection(X + 1e9, Y))
    found, due = np.array(ax.collections[0].get_offsets()), pca.transform(X)
    assert abs(found / found[:, 0].std()) == pytest.approx(abs(due / due[:, 0].std()), abs=1e-5)
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()


def test_a_plane_is_found_again_from_its_distances():
    plane = np.random.default_rng(0).normal(size=(500, 2))
    ratios = pdist(points(cdist(plane, plane), [0] * 500, metric="precomputed")) / pdist(plane)
    assert ratios.std() < 1e-6 * ratios.mean()


def test_the_view_follows_the_metric():
    due = points(cdist(X, X, "cityblock"), Y, metric="precomputed")
    assert points(X, Y, metric="manhattan") == pytest.approx(due)


def test_two_columns_are_drawn_as_they_are_and_many_rows_are_sampled():
    assert np.array_equal(points(X[:, :2], Y, kind="classes"), X[:, :2])
    assert len(points(X, X[:, 0], kind="target", max_points=20)) == 20


def test_class_makeup_has_a_bar_for_each_count():
    y, labels = list("aabbbca"), [0, 0, 0, 5, 5, 5, 7]
    ax = drawn(gc.plot.class_makeup(y, labels, max_clusters=2))
    boxes = [path.get_extents() for path in ax.collections[0].get_paths()]
    spans = [(round(box.intervaly.mean()), *box.intervalx) for box in boxes]
    assert spans == [(0, 0, 2), (0, 2, 3), (1, 0, 2), (1, 2, 3)]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["0", "5"]
    assert "(2 of 3)" in ax.get_ylabel()


def test_target_ranges_mark_the_medians():
    ax = drawn(gc.plot.target_ranges(X[:, 2], Y, name="$"))
    assert ax.lines[0].get_xdata() == pytest.approx([np.median(X[c == Y, 2]) for c in range(3)])


def test_profiles_compare_a_cluster_with_the_other_rows():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(kind=np.where(Y == 0, "p", "q"), same=0.1)
    ax = drawn(gc.plot.profiles(frame, Y))
    cells = dict(
        zip(
            (t.get_text() for t in ax.get_yticklabels()), ax.collections[0].get_array(), strict=True
        )
    )
    due = [(X[c == Y, 2].mean() - X[c != Y, 2].mean()) / X[:, 2].std() for c in range(3)]
    assert cells["c"].tolist() == pytest.approx(due)
    assert cells["kind = p"].tolist() == [2, -1, -1]
    assert not cells["same"].any()


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_a_weight_counts_as_repeated_rows_at_any_scale(scale):
    weights, chosen = 1 + np.arange(150) % 3, np.array([2, 0])
    again = np.repeat(np.arange(150), weights)
    weighted = contrast(read_rows(X * scale), list("abcd"), Y, chosen, weights)
    repeated = contrast(read_rows(X[again]), list("abcd"), Y[again], chosen, np.ones(len(again)))
    assert weighted.effects == pytest.approx(repeated.effects)
    assert weighted.inside[1] / scale == pytest.approx(X[again][Y[again] == 0].mean(axis=0))


@pytest.mark.parametrize(
    ("history", "scale"),
    [([-9.0, -2, -1], "linear"), ([1e4, 3, 0.1], "log"), ([5000, 2, 0], "symlog"), ([0], "linear")],
)
def test_convergence(history, scale):
    ax = drawn(gc.plot.convergence(SimpleNamespace(history_=history, history_title="Cost")))
    assert ax.lines[0].get_ydata().tolist() == history
    assert (ax.get_yscale(), ax.get_ylabel()) == (scale, "Cost")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: gc.plot.convergence(gc.KMeans()), "no history_"),
        (lambda: gc.plot.projection(X, Y[:5]), "5 entries for 150 rows"),
        (lambda: gc.plot.projection(X, Y, metric="precomputed"), "square"),
        (lambda: gc.plot.profiles(X, Y, max_traits=0), "max_traits"),
        (lambda: gc.plot.target_ranges(X, Y), "one-dimensional"),
    ],
)
def test_bad_input(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def test_only_all_is_a_hundred_per_cent():
    shares = [0, 1e-9, 0.5, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "<1%", "50%", ">99%", "100%"]
