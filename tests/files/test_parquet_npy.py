import os
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.files.formats import open_table
from gpuclust.files.table import Dialect
from gpuclust.files.typed import ParquetTable

X = np.random.default_rng(0).normal(size=(30, 3))
CLASSES = np.arange(30) % 3


@pytest.fixture
def parquet(tmp_path):
    def write(**columns):
        pq.write_table(pa.table(columns), tmp_path / "table.parquet", row_group_size=7)
        return tmp_path / "table.parquet"

    return write


@pytest.fixture
def npy(tmp_path):
    def write(array, name="table.npy"):
        np.save(tmp_path / name, array)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("other", "dtype"),
    [
        ("float32", "float32"),
        ("uint8", "float32"),
        ("bool", "float32"),
        ("int32", "float64"),
        ("float64", "float64"),
    ],
)
def test_parquet_is_as_narrow_as_is_exact(read, parquet, other, dtype):
    a, b = X[:, 0].astype("float32"), np.abs(X[:, 1] * 9).astype(other)
    data = read(parquet(a=a, b=b), columns=["b,a"])
    assert data.X.dtype == dtype
    assert data.X.tolist() == np.column_stack([b, a]).tolist()


def test_parquet_decimals_are_numbers(read, parquet):
    assert read(parquet(a=[Decimal("1.25"), Decimal("2.50")])).X.tolist() == [[1.25], [2.5]]


@pytest.mark.parametrize("classes", [[3, 1], [True, False], ["007", "7"], [0.5, 1.5]])
def test_parquet_labels_keep_their_type(read, parquet, classes):
    y = read(parquet(a=[0.5, 1.5], c=classes), label=["c"]).y.tolist()
    assert list(map(repr, y)) == list(map(repr, classes))


def test_parquet_categories_are_labels(read, parquet):
    path = parquet(a=[0.5, 1.5], c=pa.array(["oak", "ash"]).dictionary_encode())
    assert read(path, label=["c"]).y.tolist() == ["oak", "ash"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, None], "c": [1, 2]}, r"row 1 .*column 'a': the value is missing"),
        ({"a": [1, 5], "c": [1, None]}, r"row 1 .*column 'c': the label is missing"),
        ({"a": ["1", "2"], "c": [1, 2]}, "text where numbers are needed, in 'a'"),
        ({"a": [[1.0], [2.0, 3.0]], "c": [1, 2]}, r"row 1 .*'a': a list of 2 numbers"),
        ({"a": [["x"], ["y"]], "c": [1, 2]}, "where numbers are needed, in 'a'"),
        ({"a": [1, 5], "c": [["x"], ["y"]]}, "cannot be classes"),
    ],
)
def test_parquet_faults(read, parquet, columns, message):
    with pytest.raises(ValueError, match=message):
        read(parquet(**columns), label=["c"])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_whole_npy_file(read, npy, dtype):
    data = read(npy(X.astype(dtype)))
    assert data.by_position
    np.testing.assert_array_equal(data.X, X.astype(dtype), strict=True)


def test_npy_labels_by_column_number(read, npy):
    data = read(npy(np.asfortranarray(np.column_stack([CLASSES, X]))), label=["0"])
    assert data.features == ["1", "2", "3"]
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.y, CLASSES, strict=True)


def test_labels_from_a_file_of_their_own(read, npy, tmp_path):
    names = np.array(["07", "7", "x"])[CLASSES]
    (tmp_path / "y.csv").write_text("\n".join(["class", *names]))
    for path in (npy(names, "y.npy"), tmp_path / "y.csv"):
        assert read(npy(X), label_file=path).y.tolist() == names.tolist()
    with pytest.raises(ValueError, match="29 labels for 30 rows"):
        read(npy(X), label_file=npy(CLASSES[1:], "y.npy"))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, {}]), "not a whole NPY file"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.zeros((2, 2), complex), "complex128"),
        (np.zeros((0, 2)), "no rows"),
        (np.array([[1, 2], [3, np.nan]]), r"row 1 .*column '1': the value is missing"),
    ],
)
def test_npy_faults(read, npy, array, message):
    with pytest.raises(ValueError, match=message):
        read(npy(array))


@pytest.mark.parametrize("kept", [0, 0.5])
def test_truncated_files_are_named(read, npy, parquet, kept):
    for path in (npy(X), parquet(a=X[:, 0])):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(ValueError, match=path.name):
            read(path)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.longdouble, ">f8"])
def test_npy_in_other_types_and_orders(read, small_blocks, npy, dtype, order):
    np.testing.assert_array_equal(read(npy(X.astype(dtype, order))).X, X, strict=True)


@pytest.mark.parametrize("new", [X[:2], X + 1])
def test_an_npy_file_that_is_rewritten_during_a_job(read, npy, monkeypatch, new):
    path = npy(X)
    os.utime(path, (0, 0))
    in_memory, table = read(path).X, open_table(path, Dialect())
    monkeypatch.setattr("gpuclust.files.reading.most_rows", lambda *_: 0)
    on_disk = read(path).X
    npy(new)
    np.testing.assert_array_equal(in_memory, X)
    for use in (lambda: on_disk.part(5, 9)[:], on_disk.__array__, lambda: next(table.row_blocks())):
        with pytest.raises(ValueError, match=r"table\.npy was changed"):
            use()


def test_the_length_of_vectors_is_found_from_a_few_rows(tmp_path, monkeypatch):
    vectors = pa.FixedSizeListArray.from_arrays(np.ones(3000 * 8, np.float32), 8)
    pq.write_table(pa.table({"v": vectors}), tmp_path / "t.parquet")
    sizes, batches = [], ParquetTable._batches
    monkeypatch.setattr(ParquetTable, "_batches", lambda *a: sizes.append(a[2]) or batches(*a))
    assert len(ParquetTable(tmp_path / "t.parquet", Dialect(), {}).vectors["v"]) == 8
    assert sizes == [256]
