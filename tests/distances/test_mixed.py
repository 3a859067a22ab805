import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import silhouette_score

import gpuclust as gc
from tests import reference
from tests.samples import SIZES, mixed_columns, mixed_frame

NOMINAL = [False, True, False, True, False]


def _expected(n, gaps, w=None):
    columns = mixed_columns(n, gaps)[0]
    columns["size"] = [size and SIZES.index(size) for size in columns["size"]]
    known = [[cell for cell in column if cell is not None] for column in columns.values()]
    ranges = [
        0 if flag else max(each) - min(each) for flag, each in zip(NOMINAL, known, strict=True)
    ]
    rows = list(zip(*columns.values(), strict=True))
    return reference.mixed_distances(rows, rows, NOMINAL, ranges, w)


@pytest.mark.parametrize("gaps", [0.0, 0.6])
@pytest.mark.parametrize("w", [None, [0.7, 0.0, 3e5, 1e-3, 1.0]])
def test_distances_and_neighbours_follow_the_definition(backend, gaps, w):
    frame, options = mixed_frame(70, gaps)[0], {"metric": "mixed", "backend": backend, "w": w}
    found = gc.pairwise_distances(frame, **options)
    assert_allclose(found, _expected(70, gaps, w), rtol=1e-14)
    assert_array_equal(found, gc.pairwise_distances(frame, metric="mixed", w=w))
    assert not found.diagonal().any()
    distances, indices = gc.nearest(frame, n_neighbors=4, **options)
    assert_array_equal(indices, reference.neighbours(found, 4, 0))
    assert_array_equal(distances, np.take_along_axis(found, indices, axis=1))


def test_two_tables_share_their_codes_and_ranges():
    frame = mixed_frame(40, 0.3)[0]
    whole = gc.pairwise_distances(frame, metric="mixed")
    shuffled = frame[15:][frame.columns[::-1]]
    assert_array_equal(gc.pairwise_distances(frame[:15], shuffled, "mixed"), whole[:15, 15:])
    one = pd.DataFrame([dict.fromkeys(frame, np.nan) | {"legs": 3}])
    joined = pd.concat([one.astype(frame.dtypes), frame])
    expected = gc.pairwise_distances(joined, metric="mixed")[:1, 1:]
    assert_array_equal(gc.pairwise_distances(one, frame, "mixed"), expected)
    assert_array_equal(gc.pairwise_distances(frame, one, "mixed"), expected.T)


def test_rows_with_nothing_in_common_and_constant_columns(backend):
    X = [[None, None, 5], [1, None, None], [None, "a", None], [None] * 3, [None] * 3, [2, "a", 5]]
    found = gc.pairwise_distances(X, metric="mixed", backend=backend)
    assert found[0].tolist() == [0, 1, 1, 1, 1, 0]
    assert found[3].tolist() == [1, 1, 1, 0, 0, 1]


def test_units_and_offsets_change_nothing():
    frame = mixed_frame(50)[0]
    moved = frame.assign(mass=frame.mass * 1024, legs=frame.legs + 1.7e9)
    assert_array_equal(*(gc.pairwise_distances(X, metric="mixed") for X in (frame, moved)))


def test_numbers_named_as_nominal():
    found = gc.pairwise_distances([[0, 0], [1, 1], [4, 4]], metric="mixed", nominal=[0])
    assert found[0].tolist() == [0, 0.625, 1]


@pytest.mark.parametrize(("scale", "message"), [(1e-310, "Scale the data up"), (1e308, "overflow")])
def test_extreme_ranges_are_refused(scale, message):
    with pytest.raises(ValueError, match=message):
        gc.pairwise_distances([[-scale], [scale]], metric="mixed")


def test_silhouette(backend):
    frame, groups = mixed_frame(70)
    matrix = _expected(70, 0.1)
    found = gc.metrics.silhouette(frame, groups, metric="mixed", backend=backend)
    assert found == pytest.approx(silhouette_score(matrix, groups, metric="precomputed"))
    sample = {"sample_size": 30, "random_state": 0}
    assert gc.metrics.silhouette(frame, groups, metric="mixed", **sample) == pytest.approx(
        gc.metrics.silhouette(matrix, groups, metric="precomputed", **sample)
    )


@pytest.mark.parametrize("gaps", [0.0, 0.3])
def test_clever_predicts_by_its_fitted_ranges(backend, gaps, tmp_path):
    frame, groups = mixed_frame(90, gaps)
    options = {"effort": 0.01, "max_clusters": 6, "random_state": 0}
    model = gc.CLEVER(metric="mixed", backend=backend, **options).fit(frame, groups)
    to_representatives = gc.pairwise_distances(frame, metric="mixed")[
        :, model.representative_indices_
    ]
    assert_array_equal(model.labels_, to_representatives.argmin(axis=1))
    assert gc.metrics.purity(groups, model.labels_) > 0.9
    gc.save(model, tmp_path / "model.npz")
    loaded = gc.load(tmp_path / "model.npz")
    assert [loaded.predict(frame[i : i + 1])[0] for i in range(9)] == model.labels_[:9].tolist()
