"""On a table with text and gaps, everything equals its result from that table's distances."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpuclust as gc
from tests.graphs.reference import graph
from tests.samples import mixed_frame


@pytest.fixture(params=[0, 0.15], ids=["whole", "gaps"])
def table(request):
    frame, group = mixed_frame(70, request.param)
    return frame, group, gc.pairwise_distances(frame, metric="mixed")


@pytest.mark.parametrize("kind", ["nng", "knn", "mst", "rng", "gabriel"])
def test_graphs(backend, table, kind):
    frame, _, matrix = table
    found = gc.proximity_graph(frame, kind, "mixed", backend=backend)
    assert list(map(tuple, found.edges.tolist())) == graph(matrix, kind, matrix**2)
    assert_array_equal(found.lengths, matrix[tuple(found.edges.T)])


@pytest.mark.parametrize("linkage", ["single", "complete", "average"])
def test_linkages(backend, table, linkage):
    found, due = (
        gc.AgglomerativeClustering(linkage=linkage, metric=metric, backend=backend).fit(X)
        for X, metric in zip(table[::2], ("mixed", "precomputed"), strict=True)
    )
    assert_array_equal(found.taxonomy_.to_linkage(), due.taxonomy_.to_linkage())


def test_staxac_predicts_by_name_and_value_after_saving(backend, table, tmp_path):
    frame, group, matrix = table
    own = gc.proximity_graph(frame, "rng", "mixed")
    gc.save(gc.STAXAC(own, metric="mixed", backend=backend).fit(frame, group), tmp_path / "m.npz")
    model, due = (
        gc.load(tmp_path / "m.npz"),
        gc.STAXAC(own, metric="precomputed").fit(matrix, group),
    )
    assert_array_equal(model.taxonomy_.children, due.taxonomy_.children)
    assert_array_equal(model.predict(frame.iloc[:9:-1, ::-1]), due.predict(matrix[:9:-1]))


def test_sets_and_representatives(table):
    frame, _, matrix = table
    left, right, middle = frame[:30], frame[30:], matrix[30:, 30:].sum(axis=1).argmin()
    assert gc.medoid(frame, "mixed") == matrix.sum(axis=1).argmin()
    assert_array_equal(gc.point_to_set(left, right, "max", "mixed"), matrix[:30, 30:].max(axis=1))
    assert_array_equal(gc.point_to_set(left, right, "medoid", "mixed"), matrix[:30, 30 + middle])
    assert gc.set_to_set(left, right, "average", "mixed") == pytest.approx(
        np.mean(matrix[:30, 30:])
    )


def test_what_needs_coordinates_is_refused(table):
    frame = table[0]
    with pytest.raises(ValueError, match="needs the euclidean metric"):
        gc.proximity_graph(frame, "delaunay", "mixed")
    with pytest.raises(ValueError, match="needs metric='euclidean'"):
        gc.AgglomerativeClustering(metric="mixed").fit(frame)
    with pytest.raises(ValueError, match="no mean"):
        gc.point_to_set(frame, frame, "mean_center", "mixed")
