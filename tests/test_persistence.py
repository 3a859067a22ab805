import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from gpuclust import CLEVER, ClusterClassifier, Fitness, KMeans, KPrototypes, load, save
from gpuclust.data.records import RECORDS
from tests import emulator

CODES = np.arange(60) % 3
X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 100] + CODES[:, None] * [8, 0]
FRAME = pd.DataFrame(X, columns=["height", "mass"])
NAMES = np.array(["ash", "007", "7"], dtype=object)[CODES]


def clever(**params):
    return CLEVER(effort=0.02, random_state=0, **params)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def reloaded(path):
    def reloaded(model):
        save(model, path)
        assert list(path.parent.iterdir()) == [path]
        return load(path)

    return reloaded


def assert_same(found, expected):
    assert type(found) is type(expected)
    if hasattr(expected, "get_params"):
        assert_same(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        assert_same([found[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(3, init=X[:3], metric_params={"w": np.array([2.0, 0.0])}, tol=np.float32(0.5)),
        clever(metric="minkowski", metric_params={"p": np.inf, "w": (1, 2)}),
        ClusterClassifier(clever()),
        make_pipeline(StandardScaler(with_mean=False), KMeans(3, random_state=1)),
        make_pipeline(MinMaxScaler((-1, 1), clip=True), ClusterClassifier(clever())),
    ],
    ids=["kmeans", "clever", "classifier", "standard", "minmax"],
)
def test_a_model_comes_back_as_it_was(reloaded, model):
    model = clone(model).fit(FRAME, NAMES)
    loaded = reloaded(model)
    assert_same(loaded, model)
    assert_same(loaded.predict(FRAME + 0.5), model.predict(FRAME + 0.5))


@pytest.mark.parametrize(
    "y",
    [NAMES.astype(str), CODES.astype(np.uint8), CODES > 0, np.array([1, "1", True], object)[CODES]],
)
def test_classes_keep_their_types(reloaded, y):
    model = clever().fit(X, y)
    assert repr(reloaded(model).classes_) == repr(model.classes_)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_goes_on_where_it_was(reloaded, make):
    model = KMeans(3, random_state=make(5)).fit(X)
    assert reloaded(model).random_state.random(3).tolist() == model.random_state.random(3).tolist()


def test_a_model_from_a_gpu_predicts_without_one(path, monkeypatch):
    with emulator.installed():
        save(KMeans(2, init=[[0], [9]], backend="cuda").fit([[1], [8]]), path)
        assert load(path).backend == "cuda"
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.warns(UserWarning, match="backend is now 'auto'"):
        assert load(path).predict([[7], [2]]).tolist() == [1, 0]


def test_a_users_fitness_is_left_behind(reloaded):
    def squares(counts):
        return counts.max(axis=-1) ** 2.0

    model = clever(fitness=squares).fit(X, NAMES)
    loaded = reloaded(reloaded(model))
    assert loaded.predict(X).tolist() == model.labels_.tolist()
    with pytest.raises(ValueError, match=r"fitness function squares.*set_params"):
        loaded.fit(X, NAMES)


def test_a_fitness_object_is_left_behind(reloaded):
    model = clever(fitness=Fitness(lambda table: table[:, 1] ** 2, lambda y: y[:, None]))
    loaded = reloaded(model.fit(X, X[:, 0]))
    assert loaded.predict(X).tolist() == model.labels_.tolist()
    with pytest.raises(ValueError, match="set_params"):
        loaded.fit(X, X[:, 0])


def test_what_cannot_be_saved_leaves_the_old_file(path):
    path.write_text("old")
    fitted = KMeans(2, random_state=0).fit(X)
    for model, error, message in [
        (KMeans(), ValueError, "KMeans is not fitted"),
        (make_pipeline(StandardScaler(), fitted), ValueError, "StandardScaler is not fitted"),
        (make_pipeline(PCA().fit(X), fitted), TypeError, "the PCA"),
        (StandardScaler().fit(X), TypeError, "must be a gpuclust estimator"),
        (clever().fit(X, NAMES).set_params(metric=max), TypeError, "metric is a function"),
    ]:
        with pytest.raises(error, match=message):
            save(model, path)
    assert path.read_text() == "old"


@pytest.fixture
def saved(path):
    save(KMeans(2, random_state=0).fit(X), path)
    return path


def write_arrays(path, **arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda document: document.update(format_version=2), "format 2, from a newer gpuclust"),
        (lambda document: document.update(format="other"), "not a gpuclust model"),
        (lambda document: document["content"].update({"class": "Popen"}), "no estimator 'Popen'"),
        (lambda document: document["content"].update(state={}), "not fitted"),
        (lambda document: document["content"]["state"].update(fit=1), "not a fitted attribute"),
        (lambda document: document["content"]["params"].update(novel=1), "novel"),
    ],
)
def test_other_documents_are_refused_by_name(saved, edit, message):
    with np.load(saved) as archive:
        arrays = dict(archive)
    document = json.loads(arrays.pop("document").tobytes())
    edit(document)
    write_arrays(saved, document=np.frombuffer(json.dumps(document).encode(), np.uint8), **arrays)
    with pytest.raises(ValueError, match=message) as refusal:
        load(saved)
    assert str(saved) in str(refusal.value)


@pytest.mark.parametrize("kept", [0, 10, 1000, -1])
def test_a_truncated_file(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(ValueError, match="truncated"):
        load(saved)


@pytest.mark.parametrize("arrays", [{"x": X}, {"document": np.array([{}])}, {"document": X}])
def test_a_foreign_archive(path, arrays):
    write_arrays(path, **arrays)
    with pytest.raises(ValueError, match="model is not a gpuclust model"):
        load(path)


def test_format_version_1_stays_readable():
    """The file is CLEVER after standard scaling, on trees of (1, 200) and (11, 600). Keep it."""
    model = load(Path(__file__).parent / "files" / "model_v1.npz")
    clusters = model.predict(pd.DataFrame({"height": [1, 12], "mass": [150, 350]}))
    assert model[-1].cluster_classes_[clusters].tolist() == ["ash", "oak"]


def test_a_file_can_name_only_marked_records(path, monkeypatch):
    save(KPrototypes(2, n_init=1).fit([[1, "a"], [True, "b"], ["1", None]]), path)
    assert list(map(repr, load(path).encoding_.categories[0])) == ["1", "True", "'1'"]
    monkeypatch.delitem(RECORDS, "Encoding")
    with pytest.raises(ValueError, match="has no record 'Encoding'"):
        load(path)
