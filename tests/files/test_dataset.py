import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.files.dataset import Selection, read_features
from gpuclust.files.delimited import CsvTable
from gpuclust.files.table import Dialect

SHUFFLED = [4, 9, 1, 7, 3, 10, 6, 2, 8, 5]
SPREAD = [7 * value**2 for value in SHUFFLED]


def with_column(name, values):
    return f"{name},x\n" + "".join(f"{value},{row}.5\n" for row, value in enumerate(values))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("", [0.5, 0.5, 9], "a saved index"),
        ("Unnamed: 0", [0, 1, 0], "a saved index"),
        ("__null_dask_index__", [0, 1, 0], "a saved index"),
        ("index", SPREAD, "an id"),
        ("CUSTOMERID", SPREAD, "an id"),
        ("userid", ["ann", "bo"], "an id"),
        ("ID", SPREAD, "an id"),
        ("customerId", [5, 5, 9], "an id"),
        ("id_number", ["12", "13", "A7"], "an id"),
        ("sample", SHUFFLED, "a row counter"),
        ("when", ["2024-01-31", "2024-02-01 10:30"], "a date"),
        ("when", ["31.01.2024", "1/2/24"], "a date"),
        ("order date", [20240131, 20240215], "a date"),
        ("visit", ["1 Mar 2024", "March 12 2024 10:30"], "a date"),
        ("createdAt", [45321, 45322.5], "a date"),
        ("seen_at", [1_700_000_000, 1_700_000_050], "a date"),
        ("name", [f"tree {7 * i}" for i in range(60)], "an id"),
        ("timestamp", [1.7e9 + 0.5, 1.8e9], "a date"),
    ],
)
def test_bookkeeping_columns_are_left_out_and_reported(read, name, values, reason):
    with pytest.warns(UserWarning, match=f"looks like {reason} .*--keep"):
        data = read(with_column(name, values))
    assert data.features == ["x"]
    assert list(data.left_out.values()) == [f"looks like {reason}"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("acid", SPREAD),
        ("PAID", SPREAD),
        ("LIQUID", [3, 3, 8]),
        ("humid", [0.25, 1.5]),
        ("price", [45_000 + each for each in SPREAD]),
        ("start", [45_000 + each for each in SPREAD]),
        ("population", [20_100_101, 19_991_231]),
        ("raster x", [*range(1200), *range(1200)]),
        ("almost", [*range(1200), 5000]),
        ("refractive index", SPREAD),
        ("index", [3, 3, 8]),
        ("ID", [0.25, 1.5]),
        ("sorted", sorted(SPREAD)),
        ("few", [1, 2, 3]),
        ("year", [2007, 2007, 2009]),
    ],
)
def test_real_features_stay(read, name, values):
    assert read(with_column(name, values)).X[:, 0].tolist() == values


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_feather"])
@pytest.mark.parametrize("index", [[5, 5, 900], [0.5, 7, 2], [[1, 1, 2], [8, 70, 8]]])
def test_a_saved_index_is_no_feature(read, tmp_path, write, index):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": [4, 4, 6]}, index)
    if write != "to_csv":
        frame.index.names = ["store", "shelf"][: frame.index.nlevels]
    getattr(frame, write)(path := tmp_path / "table")
    assert read(path).features == ["x", "y"]
    assert model_columns(path, [], 2) == frame.to_numpy().tolist()


@pytest.mark.filterwarnings("ignore:Column")
def test_an_index_that_only_some_parts_have(read, tmp_path):
    frame, paths = pd.DataFrame({"x": [0.5, 1.5, 2.5]}), [tmp_path / "a", tmp_path / "b"]
    frame.to_parquet(paths[0])
    frame.set_axis([7, 3, 90]).to_parquet(paths[1])
    assert read(*paths).X.tolist() == read(*paths[::-1]).X.tolist() == [[0.5], [1.5], [2.5]] * 2


def test_text_is_judged_by_more_than_its_first_rows(read):
    for values in [f"w{i % 1200}" for i in range(1300)], ["2024-01-31"] * 1200 + ["soon"]:
        assert read(with_column("word", values), mixed=True).features == ["word", "x"]


def test_a_counter_that_starts_again_in_each_file(read):
    with pytest.warns(UserWarning, match="a row counter"):
        assert read(*[with_column("n", range(10))] * 2).features == ["x"]


def test_a_counter_shuffled_over_several_files(read, small_blocks):
    counter = np.random.default_rng(0).permutation(200)
    with pytest.warns(UserWarning, match="a row counter"):
        assert read(*(with_column("n", half) for half in np.split(counter, 2))).features == ["x"]
    assert read(with_column("n", counter[:100])).features == ["n", "x"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("last", ["3", "201", "7.5"])
@pytest.mark.parametrize("mixed", [False, True])
def test_a_column_that_stops_counting_in_its_last_row(read, small_blocks, last, mixed):
    cells = [*map(str, range(199)), last]
    lines = (f"{cell},{i / 7:.2f},{'ab'[i % 2]}\n" for i, cell in enumerate(cells))
    dataset = read("t,x,y\n" + "".join(lines), label=["y"], mixed=mixed)
    assert (dataset.features, dataset.left_out) == (["t", "x"], {})
    assert dataset.values[:, 0].tolist() == list(map(float, cells))
    assert dataset.truth.codes.tolist() == [0, 1] * 100
    assert read("t\n" + "\n".join(cells)).features == ["t"]


def test_a_counter_is_checked_in_the_pass_that_reads_the_rows(read, small_blocks, monkeypatch):
    passes = []
    blocks = CsvTable._blocks
    monkeypatch.setattr(CsvTable, "_blocks", lambda *args: passes.append(args) or blocks(*args))
    with pytest.warns(UserWarning, match="'t' looks like a row counter and"):
        dataset = read("t,x\n" + "".join(f"{i + 5},{i / 7:.2f}\n" for i in range(200)))
    assert (dataset.left_out, len(passes)) == ({"t": "looks like a row counter"}, 1)


@pytest.mark.filterwarnings("error")
def test_flags_settle_a_suspect_column(read):
    text = with_column("rank", SHUFFLED)
    assert read(text, keep=["rank"]).features == ["rank", "x"]
    assert read(text, columns=["rank"]).left_out == {"x": "not in --columns"}
    assert read(text, ignore=["Rank"]).left_out == {"rank": "--ignore"}


def test_a_typed_date_is_left_out(read, tmp_path):
    path = tmp_path / "table.parquet"
    pq.write_table(pa.table({"seen": [datetime.date(2024, 1, 1)], "x": [0.5]}), path)
    with pytest.warns(UserWarning, match="'seen' looks like a date"):
        assert read(path).X.tolist() == [[0.5]]


def test_an_ignored_column_may_hold_anything(read):
    assert read("a,b,c\n1,2,?\n3,4 kg,x\n5,6,\n", ignore=["b,c"]).X.tolist() == [[1], [3], [5]]


def test_a_name_may_contain_a_comma(read):
    assert read("mass, kg;b\n1;2\n", ignore=["mass, kg"]).features == ["b"]


def test_an_exact_name_wins_over_one_in_another_case(read):
    assert read("Max,max\n1,2\n", ignore=["max"]).features == ["Max"]
    with pytest.raises(ValueError, match="no column 'MAX', which --ignore names"):
        read("Max,max\n1,2\n", ignore=["MAX"])


def test_files_are_joined_by_column_name(read):
    data = read("a,b,c\n1,2,x\n", "a,b,c\n", "c;B;a\ny;4,5;3\n", label=["c"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4.5]], ["x", "y"])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("a\n1\n", r"table1.csv has no column 'b'"),
        ("a,b,c\n1,2,3\n", r"table1.csv has 'c', which .*table0.csv lacks"),
        ("a,b\n1,2\n3,\n", r"table1.csv, line 3, column 'b'"),
    ],
)
def test_a_fault_in_a_later_file(read, second, message):
    with pytest.raises(ValueError, match=message):
        read("a,b\n1,2\n", second)


def test_numeric_targets(read):
    text = "x;u;v;w\n1;0,5;2;a\n2;1,5;4;b\n"
    assert read(text, label=["u"], ignore=["w"], n_targets=1).y.tolist() == [0.5, 1.5]
    assert read(text, label=["v,u"], ignore=["w"], n_targets=2).y.tolist() == [[2, 0.5], [4, 1.5]]
    with pytest.raises(ValueError, match="must name 2 columns"):
        read(text, label=["u"], n_targets=2)
    with pytest.raises(ValueError, match="needs numbers in --label"):
        read(text, label=["w"], n_targets=1)


def test_no_features(read):
    with pytest.raises(ValueError, match="No column"):
        read("a\nx\n", label=["a"])


def model_columns(path, features, n_features, **selection):
    return read_features([path], Dialect(), Selection(**selection), features, n_features).X.tolist()


def test_a_models_columns_by_name(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("class,b,max,id\noak,2,1,9\n")
    assert model_columns(path, ["id", "B"], 2) == [[9, 2]]
    assert model_columns(path, ["u", "v"], 2, columns=["max,b"]) == [[1, 2]]
    with pytest.raises(ValueError, match="no column 'Max', which the model names"):
        model_columns(path, ["max", "Max"], 2)


def test_chosen_columns_are_matched_by_name_too(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("a,b,c\n1,2,3\n")
    assert model_columns(path, ["a", "b"], 2, columns=["b,a"]) == [[1, 2]]
    assert model_columns(path, ["old", "b"], 2, columns=["b,c"]) == [[3, 2]]
    pq.write_table(pa.table({"2": [3], "0": [1], "1": [2]}), path)
    assert model_columns(path, [], 3) == [[1, 2, 3]]


def test_a_models_columns_by_position(tmp_path):
    path = tmp_path / "new.npy"
    np.save(path, [[10, 11, 12]])
    assert model_columns(path, ["a", "b", "c"], 3) == [[10, 11, 12]]
    assert model_columns(path, ["1", "2", "3"], 3) == [[10, 11, 12]]
    assert model_columns(path, ["2", "0", "1"], 3) == [[12, 10, 11]]
    assert model_columns(path, [], 2, ignore=["1"]) == [[10, 12]]
    with pytest.raises(ValueError, match=r"takes 2 columns, and .* gives 3"):
        model_columns(path, [], 2)
