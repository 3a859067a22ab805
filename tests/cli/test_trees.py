import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage

from gpuclust import plot
from tests.cli.conftest import TREES, read_csv
from tests.process import run_python

FIT = "fit agglomerative trees.csv --out run"
ROWS = np.loadtxt(TREES.splitlines(), delimiter=",", skiprows=1, usecols=(0, 1))


def labels():
    return [int(row["cluster"]) for row in read_csv("run/labels.csv")]


def test_the_folder_holds_the_tree_and_its_picture(run):
    outcome = run(f"{FIT} --label class --linkage average --metric manhattan")
    assert (labels(), outcome.err) == ([0, 0, 0, 1, 1, 1, 1], [])
    assert_allclose(np.load("run/linkage.npy")[:, 2], linkage(ROWS, "average", "cityblock")[:, 2])
    assert imread("run/dendrogram.png").std() > 0
    listed = json.loads(Path("run/summary.json").read_text())["files"]
    assert sorted(listed) == sorted(path.name for path in Path("run").iterdir())


@pytest.mark.parametrize(
    ("option", "due"), [("--label", ["ash", "oak", "mixed"]), ("--ignore", ["0", "1", "mixed"])]
)
def test_the_picture_shows_classes_or_else_clusters(run, monkeypatch, option, due):
    figures, draw = [], plot.dendrogram

    def record(*arguments, **options):
        figures.append(draw(*arguments, **options))
        return figures[0]

    monkeypatch.setattr(plot, "dendrogram", record)
    run(f"{FIT} {option} class")
    assert [text.get_text() for text in figures[0].axes[0].get_legend().get_texts()] == due


def test_a_threshold_replaces_the_default_count_but_not_a_given_one(run):
    line = f"{FIT} --ignore class --distance-threshold 1 --force"
    run(line)
    assert labels() == [0, 1, 2, 3, 4, 5, 4]
    assert "--n-clusters and --distance-threshold" in run(f"{line} -k 3", status=1).err[0]


def test_a_tree_replaces_nothing_unasked_and_does_not_outlive_its_run(run):
    Path("run").mkdir()
    Path("run/dendrogram.png").write_text("mine")
    assert "dendrogram.png already exists" in run(f"{FIT} --label class", status=1).err[0]
    run(f"{FIT} --label class --force")
    run("fit kmeans trees.csv --label class -k 2 --out run --force")
    assert {path.suffix for path in Path("run").iterdir()} == {".csv", ".html", ".json", ".npz"}


def test_predict_says_why_it_cannot(run):
    run(f"{FIT} --label class --scale standard")
    (message,) = run("predict run trees.csv --out new.csv", status=1).err
    assert "AgglomerativeClustering, which has no rule for new rows" in message
    assert not Path("new.csv").exists()


def test_a_fit_without_a_tree_does_not_load_matplotlib(tmp_path):
    (tmp_path / "trees.csv").write_text(TREES)
    script = """
        import sys
        from gpuclust.cli import main
        status = main("fit kmeans trees.csv --label class -k 2 --no-report --out run".split())
        print(status, "matplotlib" in sys.modules)
    """
    assert run_python(script, tmp_path).endswith("0 False")
