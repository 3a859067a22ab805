"""The next batch of rows: distances, the comparison with training, and --start-from."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpuclust import load
from tests.cli.conftest import read_csv

FIT = "fit kmeans trees.csv --label class -k 2 --no-report --out run"


def column(path, name):
    return [row[name] for row in read_csv(path)]


def customers(path, sizes, shift=0.0, seed=0):
    """Write three segments, and return each row's. A second month has its columns reversed."""
    rng = np.random.default_rng(seed)
    segments = rng.permutation(np.repeat(range(3), sizes))
    noise = rng.normal(size=(2, len(segments)))
    table = pd.DataFrame(
        {
            "spend": 1000 * segments + 50 * noise[0] + shift,
            "visits": np.array([5, 25, 15])[segments] + noise[1],
            "channel": np.array(["app", "shop", "web"])[segments],
        }
    )
    table.iloc[:, :: -1 if seed else 1].to_csv(path, index=False)
    return segments


def test_distances_and_the_comparison(run):
    run(FIT)  # whose centres are (1, 200) and (11, 600), and whose farthest row is 100.005 away
    Path("new.csv").write_text("key,height,mass\na,4,204\nb,,1\nc,11,600\nd,11,900\ne,11,700\n")
    out = run("predict run new.csv --id key --missing skip --distances --out new-labels.csv").out
    assert list(read_csv("new-labels.csv")[0]) == ["key", "cluster", "distance"]
    assert column("new-labels.csv", "distance") == ["5", "", "0", "300", "100"]
    words = " ".join(out.split())
    assert "42.9% 25.0% -17.9" in words
    assert "greatest 100 300" in words
    assert "Farther than any training row: 1 row (25.0%)" in words
    assert "training row: 0 rows" in run("predict run trees.csv --out again.csv").out


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        ("leader --threshold 250", [5, 400]),  # the second is an outlier
        ("staxac", [5, 200]),
    ],
)
def test_distances_to_rows(run, fit, expected):
    run(f"fit {fit} trees.csv --label class --no-report --out run")
    Path("new.csv").write_text(f"height,mass\n3,104\n{10 if 'leader' in fit else 12},900\n")
    out = run("predict run new.csv --distances --out labels.csv").out
    assert list(map(float, column("labels.csv", "distance"))) == expected
    assert "Farther than any training row: 1 row" in out


def test_the_distance_of_prototypes_is_not_squared(run):
    run("fit kprototypes trees.csv -k 2 --no-report --out run")
    run("predict run trees.csv --distances --out labels.csv")
    squares = np.array(column("labels.csv", "distance"), float) ** 2
    assert squares.sum() == pytest.approx(load("run/model.npz").inertia_)
    assert sorted(map(float, column("run/clusters.csv", "share_class"))) == [0.75, 1]


@pytest.mark.parametrize(
    "fit",
    [
        "kmeans --scale standard --ignore channel",
        "isodata --scale minmax --ignore channel",
        "kmedoids --metric mixed",
        "kprototypes --gamma 2",
    ],
)
def test_a_refreshed_fit_keeps_numbers_and_scaling(run, fit):
    name = fit.split()[0]
    before = customers("old.csv", [30, 20, 10])
    now = customers("new.csv", [10, 15, 35], shift=100, seed=1)
    run(f"fit {fit} old.csv -k 3 --no-report --out old")
    out = run(f"fit {name} new.csv --start-from old --seed 5 --no-report --out new").out
    numbers = dict(zip(before, column("old/labels.csv", "cluster"), strict=True))
    assert column("new/labels.csv", "cluster") == [numbers[segment] for segment in now]
    assert "16.7% 58.3% +41.7" in " ".join(out.split())
    assert column("new/clusters.csv", "earlier_size") == column("old/clusters.csv", "size")
    spend = float(column("new/clusters.csv", "center_spend")[int(numbers[2])])
    assert spend == pytest.approx(2100, abs=50)
    old, new = load("old/model.npz"), load("new/model.npz")
    if name == "kprototypes":
        assert (new.gamma, new.scale_.tolist()) == (2, old.scale_.tolist())
    elif "--scale" in fit:
        assert new[0].scale_.tolist() == old[0].scale_.tolist()
        assert json.loads(Path("new/summary.json").read_text())["scale"] == old[0].method


def test_a_refreshed_report_gives_the_earlier_shares(run):
    customers("old.csv", [30, 20, 10])
    customers("new.csv", [20, 30, 70], seed=1)
    run("fit kprototypes old.csv -k 3 --no-report --out old")
    run("fit kprototypes new.csv --start-from old --out new")
    page = Path("new/report.html").read_text("utf-8")
    assert "Started from the clusters of old" in page
    assert "58.3% <small>was&nbsp;16.7%" in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kmeans trees.csv -k 3 --out new", "Leave out -k"),
        ("kmeans trees.csv --scale minmax --out new", "Leave out --scale"),
        ("kmeans trees.csv --out run --force", "input"),
        ("bisectingkmeans trees.csv --out new", "cannot start from given centres"),
        ("kprototypes trees.csv --out new", "a model of numbers only"),
        ("kmeans other.csv --out new", "no column 'mass', which the model names"),
    ],
)
def test_starts_that_are_refused(run, line, message):
    run(FIT)
    Path("other.csv").write_text("height,girth\n1,2\n3,4\n")
    assert message in run(f"fit {line} --start-from run", status=1).err[-1]


def test_a_model_without_distances_refuses_them(run):
    run("fit bayesian trees.csv -k 2 --no-report --out run")
    (error,) = run("predict run trees.csv --distances --out labels.csv", status=1).err
    assert "this BayesianClustering does not" in error
