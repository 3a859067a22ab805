"""Rows in files, rows that outgrow a card, and blocks that cannot keep their state."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import gpuclust as gc
from gpuclust.backends import select
from gpuclust.scheduler import Blocks, blocks
from gpuclust.scheduler.budget import Budget
from tests.process import run_python
from tests.scheduler.jobs import PREDICTORS, WEIGHTS, X, Y, assert_same_fit, fresh


def store(path, values):
    path.write_bytes(b"head" + values.tobytes())
    return gc.StoredRows(path, values.shape, values.dtype, offset=4)


@pytest.fixture
def scarce(monkeypatch):
    """Small blocks, none of which keeps its rows or its state."""
    monkeypatch.setattr(blocks, "allot", lambda *_: Budget(1700, False, reserve=2**62))


def test_a_file_with_nothing_kept_gives_the_result_in_memory(name, tmp_path, request):
    due = fresh(name).fit(X, Y)
    request.getfixturevalue("scarce")
    stored = store(tmp_path / "rows", X)
    model = fresh(name).fit(stored, Y)
    assert_same_fit(model, due)
    assert_array_equal(model.predict(stored), due.predict(X))


@pytest.mark.parametrize("model", PREDICTORS, ids=lambda model: type(model).__name__)
def test_every_predict_streams(model, tmp_path, monkeypatch, request):
    due = (model := clone(model).fit(X[:300], Y[:300])).predict(X)
    request.getfixturevalue("scarce")
    monkeypatch.setattr(gc.StoredRows, "__array__", None)
    assert_array_equal(model.predict(store(tmp_path / "rows", X)), due)


def test_weights_stream_beside_their_rows(backend, tmp_path, request):
    due = fresh("kmeans", max_iter=3).fit(X, sample_weight=WEIGHTS)
    request.getfixturevalue("scarce")
    model = fresh("kmeans", max_iter=3, backend=backend)
    assert_same_fit(model.fit(store(tmp_path / "rows", X), sample_weight=WEIGHTS), due)


@pytest.mark.parametrize("convert", [np.asfortranarray, lambda X: (100 * X).astype(np.int16)])
def test_a_memory_map_in_another_form_is_converted_block_by_block(convert, tmp_path):
    np.save(tmp_path / "rows.npy", convert(X))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert not isinstance(gc.data.read_rows(mapped, streamed=True).values, np.ndarray)
    assert_same_fit(fresh("kmeans").fit(mapped), fresh("kmeans").fit(convert(X)))


def test_methods_that_need_all_rows_map_the_file(tmp_path):
    assert_array_equal(gc.nearest(store(tmp_path / "rows", X[:99]))[1], gc.nearest(X[:99])[1])


def test_faults_in_a_file_are_found_by_row(tmp_path, monkeypatch):
    monkeypatch.setattr("gpuclust.data.sources._SCAN_BYTES", 1000)
    broken = X.copy()
    broken[4321] = 0
    with pytest.raises(ValueError, match="Row 4321 of X is zero"):
        gc.KMeans(metric="cosine").fit(store(tmp_path / "rows", broken))
    broken[5000, 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN .* at row 5000, column 1"):
        gc.KMeans().fit(store(tmp_path / "rows", broken))
    with pytest.raises(ValueError, match="rows ends before row"):
        gc.KMeans().fit(gc.StoredRows(tmp_path / "rows", (7000, 3), np.float32, 4))


def test_rows_larger_than_the_card_pass_through_it(machine):
    wide = np.tile(X, (1, 10))
    machine.free_bytes = wide.nbytes // 2
    settings = {"init": wide[:7], "max_iter": 2}
    model = fresh("kmeans", backend="cuda", **settings).fit(wide)
    assert_same_fit(model, fresh("kmeans", **settings).fit(wide))


def test_a_card_that_runs_out_gets_smaller_blocks(machine):
    card = select("cuda")
    rows = Blocks(card, X, card.put, row_bytes=8, resident=True)
    machine.free_bytes = 10**6

    def greedy(block):
        card.xp.empty((len(block), 100))  # far more than the pass declared
        return block.span, block.rows.get()

    spans, parts = zip(*rows.map(greedy), strict=True)
    assert len(spans) == 8
    assert_array_equal(np.concatenate(parts), X)
    with pytest.raises(MemoryError):
        rows.map(lambda block: card.xp.empty(10**6))


def test_a_memory_limit_holds_without_changing_the_result(tmp_path):
    """The file is four times the room that the limit leaves, and writing past that would fail."""
    script = """
        import resource, numpy as np, psutil, gpuclust as gc
        def chunk(i):
            rng = np.random.default_rng(i)
            return rng.random((2**15, 64), np.float32) + np.float32(i % 3)
        with open("rows", "wb") as file:
            for i in range(48):
                file.write(chunk(i).tobytes())
        rows = gc.StoredRows("rows", (48 * 2**15, 64), np.float32)
        model = gc.KMeans(3, max_iter=2, random_state=0)
        due = model.fit(np.asarray(rows)).inertia_
        cap = psutil.Process().memory_info().data + rows.nbytes // 4
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        print(model.fit(rows).inertia_ == due)
    """
    assert run_python(script, cwd=tmp_path) == "True"


def test_the_chosen_limit_bounds_free_memory():
    with gc.memory_limit(1):
        assert select("numpy").free_bytes() == 0
        with pytest.raises(MemoryError, match="needs"):
            gc.pairwise_distances(X)
    assert select("numpy").free_bytes() > 0
