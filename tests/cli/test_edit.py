import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cli.conftest import TREES, read_csv

EDIT = "edit trees.csv --label class -k 3 --out out"
KEPT = TREES.removesuffix("11,600,ash\n")


def test_the_mislabelled_row_is_removed_with_its_reason(run):
    assert "row 6 is of class ash, but class oak has 3 of its 3 nearest rows" in run(EDIT).out
    assert Path("out/kept.csv").read_text() == KEPT
    (row,) = read_csv("out/removed.csv")
    assert list(row.values())[:4] == ["6", "ash", "oak", "1"]
    assert (row["mass"], row["class"]) == ("600", "ash")
    assert json.loads(Path("out/summary.json").read_text())["n_kept"] == 6


@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "in.tsv"), ("cp1252", "in.tsv.gz")])
def test_kept_rows_keep_every_byte(run, encoding, name):
    head = "\ufeff" * (encoding == "utf-8") + 'Arbres\r\nid;x;"class";note\r\n'
    rows = [f'00{i}; {i // 4 * 9 + i},50 ;{"aé"[i // 4]};"a\r\n""b"""\r\n' for i in range(8)]
    wrong = '99;1,0;é;"=1+1\r\nmore"\r\n'
    kept = [head, *rows[:2], "\r\n;;;\r\n", *rows[2:]]
    content = "".join([*kept[:4], wrong, *kept[4:]]).rstrip().encode(encoding)
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    found = run(f"edit {name} --label class --columns x -k 3 --encoding {encoding} --out out")
    assert len(found.err) == len(set(found.err))
    assert Path("out/kept.tsv").read_bytes() == "".join(kept).rstrip().encode(encoding)
    (row,) = read_csv("out/removed.csv")
    assert (row["edit_row"], row["x"], row["note"]) == ("2", "1,0", "'=1+1\r\nmore")


def test_each_input_gets_its_own_copy_and_old_copies_go(run):
    more = {"class": ["oak", "oak"], "mass": [150, 650], "height": [1.5, 11.5]}
    pq.write_table(pa.table(more), "more.parquet")
    run("edit trees.csv more.parquet --label class -k 3 --out out")
    assert Path("out/kept-1.csv").read_text() == KEPT
    assert pq.read_table("out/kept-2.parquet") == pa.table(more)[1:]
    assert [row["mass"] for row in read_csv("out/removed.csv")] == ["600", "150"]
    assert "--force" in run(EDIT, status=1).err[0]
    assert "also an input" in run("edit out/kept-1.csv --label class --out out --force", 1).err[0]
    run(f"{EDIT} --force --format parquet")
    assert {path.name for path in Path("out").iterdir()} == {
        *("kept.csv", "removed.parquet", "summary.json")
    }


def test_a_partitioned_folder_keeps_its_columns_and_types(run):
    table = pa.table({"x": [0.5, 1, 2, 11.5, 10, 11, 12], "edit_row": [[1, 2]] * 7})
    pq.write_to_dataset(table.append_column("tree", [list("aaaabbb")]), "in", ["tree"])
    run("edit in --label tree --columns x -k 3 --format parquet --out out")
    assert pq.read_table("out/kept-1.parquet") == table[:3].append_column("tree", [list("aaa")])
    assert pq.read_table("out/removed.parquet")["x"].to_pylist() == [11.5]


def test_arrays_and_their_label_file_stay_in_step(run):
    X = np.asfortranarray([[0, 1], [1, 1], [2, 1], [11, 1], [10, 1], [11, 1], [12, 1]], ">i2")
    np.save("X.npy", X)
    np.save("y.npy", np.array(list("aaaabbb")))
    run("edit X.npy --label-file y.npy -k 3 --out out")
    np.testing.assert_array_equal(np.load("out/kept.npy"), np.delete(X, 3, 0), strict=True)
    assert "".join(np.load("out/kept-labels.npy")) == "aaabbb"


@pytest.mark.parametrize("method", ["multiedit", "representative --effort 0.05", "hcedit"])
def test_every_row_is_kept_or_removed_and_relabelled_ones_are_listed(run, method):
    rng = np.random.default_rng(0)
    lines = [f"{i},{rng.random()},{'uv'[i % 2]},{rng.choice(list('aab'))}" for i in range(300)]
    Path("in.csv").write_text("\n".join(["key,x,kind,class", *lines]))
    run(f"edit in.csv --label class --id key --metric mixed --method {method} --out out")
    kept, removed = read_csv("out/kept.csv"), read_csv("out/removed.csv")
    assert sorted(int(row["key"]) for row in kept + removed) == list(range(300))
    assert all(row["edit_row"] == row["key"] and row["edit_reason"] for row in removed)
    assert Path("out/relabelled.csv").exists() == method.startswith("representative")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--label"),
        ("--label class", "--n-neighbors 7 needs more rows"),
        ("--label class --beta 2", "--beta is not for --method wilson"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, flags, message):
    (line,) = run(f"edit trees.csv --out out {flags}", status=1).err
    assert message in line
    assert not Path("out").exists()
