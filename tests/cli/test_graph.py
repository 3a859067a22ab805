from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.preprocessing import StandardScaler

from gpuclust import proximity_graph
from gpuclust.graphs import KINDS
from tests.cli.conftest import TREES, read_csv

GRAPH = "graph trees.csv --label class"
ROWS = np.loadtxt(TREES.splitlines(), delimiter=",", skiprows=1, usecols=(0, 1))


def as_rows(graph):
    return np.c_[graph.edges, graph.lengths].tolist()


def written(path="edges.csv"):
    return [[float(row[name]) for name in ("source", "target", "length")] for row in read_csv(path)]


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_holds_the_librarys_graph(run, kind):
    outcome = run(f"{GRAPH} --kind {kind} --scale standard --out edges.csv")
    due = proximity_graph(StandardScaler().fit_transform(ROWS), kind)
    assert (written(), outcome.err) == (as_rows(due), [])
    assert f"Wrote {len(due.edges)} edges" in outcome.out


def test_the_summary(run):
    out = run(f"{GRAPH} --kind nng --metric manhattan --out edges.csv").out
    assert "Mean degree 1.43, 2 connected components" in out
    assert "Lengths from 0 to 101, median 101" in out
    assert "Edges between classes: 1 (20.0%)" in out


def test_parquet_with_the_metrics_options(run):
    run(f"{GRAPH} --kind knn -k 2 --metric minkowski --p 3 --weights mass=0.5 --out e.parquet")
    table = pq.read_table("e.parquet")
    assert table.column_names == ["source", "target", "length"]
    due = proximity_graph(ROWS, "knn", "minkowski", n_neighbors=2, p=3, w=[1, 0.5])
    assert np.transpose(table.columns).tolist() == as_rows(due)


def test_one_row_has_no_edges(run):
    Path("one.csv").write_text("a,b,class\n1.5,2,x\n")
    run("graph one.csv --label class --kind mst --out edges.csv")
    assert Path("edges.csv").read_text() == "source,target,length\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kind tree --out e.csv", "--kind must be one of"),
        ("--kind mst -k 3 --out e.csv", "--n-neighbors is for --kind knn"),
        ("--kind knn -k 7 --out e.csv", "--n-neighbors 7 is more than"),
        ("--kind mst --metric precomputed --scale minmax --out e.csv", "--scale cannot"),
        ("--kind mst --p 3 --out e.csv", "--p"),
        ("--kind mst --out trees.csv --force", "also an input"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, options, message):
    (line,) = run(f"{GRAPH} {options}", status=1).err
    assert message in line
    assert [path.read_text() for path in Path().iterdir()] == [TREES]


def test_an_earlier_file_needs_force(run):
    Path("edges.csv").write_text("mine")
    assert "--force" in run(f"{GRAPH} --kind mst --out edges.csv", status=1).err[0]
    run(f"{GRAPH} --kind mst --out edges.csv --force")
    assert len(written()) == len(ROWS) - 1
