import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.data import KIND_NAMES, encode
from gpuclust.files.dataset import Selection, read_features
from gpuclust.files.table import Dialect

SIZES = {"size": ["small", "medium", "large"]}


def cells(data):
    return data.encoding.decode(data.values[:]).tolist()


def kinds(data):
    return [KIND_NAMES[kind] for kind in data.encoding.kinds]


@pytest.mark.filterwarnings("error")
def test_na_is_a_region_and_a_gap_among_numbers(read):
    data = read("region,mass\nNA,NA\n,2.5\n EU ,?\nEU,4\n", mixed=True)
    assert cells(data) == [["NA", None], [None, 2.5], ["EU", None], ["EU", 4]]


def test_a_long_run_of_na_does_not_make_a_column_numeric(read, small_blocks):
    data = read("region,x\n" + "NA,1.5\n" * 100, "region,x\nEU,2\n", mixed=True)
    assert data.encoding.categories[0].tolist() == ["NA", "EU"]


@pytest.mark.parametrize("n_plain", [1, 200])
def test_codes_with_leading_zeros_stay_apart(read, small_blocks, n_plain):
    text = "code,x\n" + "7,1\n" * n_plain + "007,2\n"
    with pytest.warns(UserWarning, match="leading zeros make categories of 'code'"):
        assert read(text, mixed=True).encoding.categories[0].tolist() == ["7", "007"]
    assert set(read(text, mixed=True, numeric=["code"]).values[:, 0]) == {7}


def test_a_numeric_method_says_that_it_drops_leading_zeros(read):
    with pytest.warns(UserWarning, match="007 equals 7"):
        assert read("code\n007\n7\n").X.tolist() == [[7], [7]]


@pytest.mark.parametrize("n_clean", [0, 200])
def test_one_spoilt_cell_does_not_make_categories(read, small_blocks, n_clean):
    text = "mass,kind\n" + "10,a\n" * n_clean + "12 kg,b\n11,a\n"
    with pytest.raises(ValueError, match=f"line {n_clean + 2}, column 'mass': '12 kg'.*--nominal"):
        read(text, mixed=True)
    assert kinds(read(text, mixed=True, nominal=["mass"])) == ["nominal"] * 2


def test_a_column_of_quantities_is_refused(read):
    with pytest.raises(ValueError, match=r"'mass' .* is text, such as '0 kg'.*--nominal"):
        read("mass\n" + "".join(f"{i} kg\n" for i in range(60)), mixed=True)


def test_categories_that_differ_in_case_alone_are_pointed_out(read):
    with pytest.warns(UserWarning, match="both 'male' and 'MALE'"):
        assert read("sex\nmale\nMALE\n", mixed=True).values.tolist() == [[0], [1]]


def test_declared_kinds(read):
    text = "size,zip,x\nlarge,10,1\n,20,2\nsmall,10,3\n"
    data = read(text, mixed=True, ordinal=SIZES, nominal=["zip"])
    assert kinds(data) == ["ordinal", "nominal", "numeric"]
    np.testing.assert_array_equal(data.values, [[2, 0, 1], [np.nan, 1, 2], [0, 0, 3]])
    data = read(text, mixed=True, nominal=["all"], numeric=["x"])
    assert kinds(data) == ["nominal", "nominal", "numeric"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mixed": True, "ordinal": SIZES}, "line 3, column 'size': 'huge' is not one of"),
        ({"mixed": True, "ordinal": SIZES, "nominal": ["size"]}, "both --nominal and --ordinal"),
        ({"mixed": True, "nominal": ["sise"]}, "which --nominal names. Did you mean 'size'"),
        ({"nominal": ["size"]}, "not for a numeric method"),
        ({}, "text where numbers are needed, in 'size' .*--metric mixed"),
    ],
)
def test_mistakes(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("size,x\nsmall,1\nhuge,2\n", **options)


def test_further_spellings_of_a_gap(read):
    data = read("kind,x\n?,-999\na,-\nb,2.5\nb,3\n", mixed=True, na_values=("?", "-999", "-"))
    assert cells(data) == [[None, None], ["a", None], ["b", 2.5], ["b", 3]]


def test_parquet_in_blocks_is_encoded_as_the_library_does_it(read, small_blocks, tmp_path):
    rng = np.random.default_rng(0)
    ranks = pa.array(rng.integers(3, size=200), pa.int8())
    table = pa.table(
        {
            "word": pa.array(rng.choice(list("abcdefghijklmnop"), 200), mask=rng.random(200) < 0.2),
            "flag": rng.random(200) < 0.5,
            "size": pa.DictionaryArray.from_arrays(ranks, SIZES["size"], ordered=True),
            "x": pa.array(rng.normal(size=200), mask=rng.random(200) < 0.2),
        }
    )
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=50)
    data, due = read(tmp_path / "t.parquet", mixed=True), encode(table)
    np.testing.assert_array_equal(data.values, due.values, strict=True)
    assert kinds(data) == ["nominal", "nominal", "ordinal", "numeric"]


def test_new_rows_match_a_models_categories_in_any_format(read, tmp_path):
    table = pa.table({"zip": [10, 20], "flag": [True, False], "x": [0.5, 1.5]})
    pq.write_table(table, tmp_path / "t.parquet")
    encoding = read(tmp_path / "t.parquet", mixed=True, nominal=["zip"]).encoding
    (tmp_path / "new.csv").write_text("x,flag,zip\nNA,TRUE,20\n2,,30\n")
    paths = [tmp_path / "new.csv", tmp_path / "t.parquet"]
    found = read_features(paths, Dialect(), Selection(), table.column_names, 3, encoding).values
    due = [[1, 0, np.nan], [-1, np.nan, 2], [0, 0, 0.5], [1, 1, 1.5]]
    np.testing.assert_array_equal(found, due)
