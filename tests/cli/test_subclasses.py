import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gpuclust import discover_subclasses
from tests.cli.conftest import read_csv

BLOB = np.repeat([0, 1, 2, 3], [40, 30, 20, 3])
ROWS = np.random.default_rng(0).normal(size=(len(BLOB), 2)).round(3) + np.outer(BLOB, [12, 0])
CLASSES = np.array(["=ash", "oak", "=ash", "elm"])[BLOB]
SUBCLASSES = "subclasses wood.csv --label class --ignore bark --id tag --out run"


@pytest.fixture(autouse=True)
def _wood(run):
    barks = np.array(["grey", "red", "white", "grey"])[BLOB]
    lines = map("t{},{},{},{},{}\n".format, range(len(BLOB)), *ROWS.T, barks, CLASSES)
    Path("wood.csv").write_text("tag,height,mass,bark,class\n" + "".join(lines))


def test_the_folder_holds_the_librarys_result(run):
    out, due = run(SUBCLASSES).out, discover_subclasses(ROWS, CLASSES)
    assert read_csv("run/labels.csv") == [
        {"tag": f"t{i}", "cluster": str(label)} for i, label in enumerate(due.labels)
    ]
    table = read_csv("run/subclasses.csv")
    assert [row["majority_class"] for row in table] == ["'=ash", "oak", "'=ash"]
    assert [int(row["exemplar_row"]) for row in table] == due.table["exemplar_row"].tolist()
    assert table[0]["features"].startswith("height -2.")
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["modality"] == {"=ash": 2, "elm": 0, "oak": 1}
    assert sorted(summary["files"]) == sorted(path.name for path in Path("run").iterdir())
    page = Path("run/report.html").read_text("utf-8")
    assert "3 subclasses of 3 classes in 93 rows" in page
    assert page.count("Within its class: <b>height") == 2
    assert "=ash&nbsp;<b>2</b>, oak&nbsp;<b>1</b>, elm&nbsp;<b>0</b>" in page
    with Image.open("run/histogram.png") as picture:
        assert picture.width > 500
    for text in ("Multimodal: '=ash' (2)", "Unimodal: 'oak'", "(no subclass): 'elm'"):
        assert text in out


def test_the_model_predicts_from_raw_rows(run):
    run(f"{SUBCLASSES} --scale standard --resolution 0.5 --whiten false --no-report")
    assert json.loads(Path("run/summary.json").read_text())["parameters"]["whiten"] is False
    run("predict run wood.csv --id tag --out again.csv")
    assert read_csv("again.csv") == read_csv("run/labels.csv")
    assert not Path("run/report.html").exists()


def test_subclasses_are_described_in_the_tables_own_words(run):
    out = run(
        "subclasses wood.csv --label class --describe bark --id tag --no-report --out run"
    ).out
    assert "white" in out
    assert Path("run/descriptions.csv").exists()


def test_a_mixed_table_and_its_graph(run):
    run("subclasses wood.csv --label class --ignore tag --metric mixed --out run")
    assert "bark=white" in read_csv("run/subclasses.csv")[2]["features"]
    run("graph wood.csv --label class --ignore tag --metric mixed --kind mst --out edges.csv")
    assert len(read_csv("edges.csv")) == len(BLOB) - 1


def test_finding_nothing_comes_with_advice(run):
    result = run(f"{SUBCLASSES} --min-size 0.9 --no-separate")
    assert "a lower --min-size" in result.out
    assert result.err == []
    assert read_csv("run/subclasses.csv") == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("subclasses wood.csv --out run", "needs labels"),
        (f"{SUBCLASSES} --min-purity 80", "--min-purity must"),
        (f"{SUBCLASSES} --min-size big", "--min-size must"),
        (f"{SUBCLASSES} --graph tree", "--graph must be one of"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, line, message):
    (error,) = run(line, status=1).err
    assert message in error
    assert not Path("run").exists()
