import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet

import gpuclust as gc
from tests.samples import blobs

pytestmark = pytest.mark.filterwarnings("error")
ODD_NAMES = np.array([r"$\frac$", "_hidden", "<b>"])


def legend_of(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_contours_show_classes_and_columns_as_they_are_written(n_classes):
    X, y = blobs(90, d=2, n_classes=n_classes)
    model = gc.SupervisedDensity().fit(pd.DataFrame(X, columns=ODD_NAMES[:2]), ODD_NAMES[y])
    ax = gc.plot.density_contours(model, resolution=30).axes[0]
    assert legend_of(ax) == sorted(ODD_NAMES[:n_classes])
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(ODD_NAMES[:2])


def test_the_black_line_is_where_the_density_changes_sign():
    model = gc.SupervisedDensity(1.0).fit([[0, 0], [4, 0], [0, 9], [4, 9]], [-0.5, 0.5] * 2)
    drawn = gc.plot.density_contours(model, resolution=40).axes[0].collections
    (line,) = [each for each in drawn if isinstance(each, ContourSet) and not each.filled]
    np.testing.assert_allclose(line.get_paths()[0].vertices[:, 0], 2)


def test_contours_need_two_columns():
    with pytest.raises(ValueError, match="two numeric columns"):
        gc.plot.density_contours(gc.SupervisedDensity().fit(*blobs(20)))


@pytest.mark.parametrize("n_iter", [0, 8])
def test_the_weight_plot_ends_at_the_result(n_iter):
    X, y = blobs(90)
    learner = gc.FeatureWeightLearner("random", n_iter=n_iter, random_state=0)
    learner.fit(pd.DataFrame(X, columns=ODD_NAMES), y)
    scores, weights = gc.plot.weight_history(learner, max_features=2).axes
    assert scores.lines[1].get_ydata()[-1] == learner.score_
    assert sorted(line.get_ydata()[-1] for line in weights.lines) == sorted(learner.weights_)
    heaviest = ODD_NAMES[np.argsort(-learner.weights_, kind="stable")[:2]]
    assert [text.split(":")[0] for text in legend_of(weights)] == list(heaviest)
