from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from gpuclust import ClusterClassifier, KMeans, save
from tests.cli.conftest import read_csv

FIT = "fit kmeans trees.csv --label class -k 2 --scale standard --out run"


@pytest.mark.parametrize("fit", [FIT, "fit clever trees.csv --label class --effort 0.05 --out run"])
@pytest.mark.parametrize("model", ["run", "run/model.npz"])
def test_the_training_rows_get_their_labels_again(run, fit, model):
    run(fit)
    assert run(f"predict {model} trees.csv --out again.csv").err == []
    assert Path("again.csv").read_bytes() == Path("run/labels.csv").read_bytes()


def test_new_rows_are_matched_by_name_and_scaled_as_in_the_fit(run):
    run(FIT)
    ash, *_, oak = (int(row["cluster"]) for row in read_csv("run/labels.csv"))
    # Unscaled, the mass of the last row would put it with the ashes.
    Path("new.csv").write_text("note;Mass;height\nsmall;150,5;1\n;350;12\n")
    run("predict run new.csv new.csv --out new.parquet")
    assert pq.read_table("new.parquet").to_pydict() == {"cluster": [ash, oak] * 2}


def test_npy_with_and_without_its_label_column(run):
    table = np.array([[7, 0.0, 1], [7, 1, 0], [8, 10, 9], [8, 9, 10]])
    np.save("labelled.npy", table)
    np.save("bare.npy", table[:, 1:])
    run("fit kmeans labelled.npy --label 0 -k 2 --out run")
    run("predict run labelled.npy bare.npy --out both.csv")
    assert read_csv("both.csv") == 2 * read_csv("run/labels.csv")


def test_a_classifier_saved_from_python_gives_its_clusters(run):
    clusterer = KMeans(2, init=[[1], [11]])
    save(ClusterClassifier(clusterer).fit([[0], [12]], ["ash", "oak"]), "model.npz")
    run("predict model.npz trees.csv --columns height --out labels.csv")
    assert Path("labels.csv").read_text().split() == ["cluster", *"0001111"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run run/labels.csv --out new.csv", "no column 'height', which the model names"),
        ("trees.csv trees.csv --out new.csv", "trees.csv is not a gpuclust model"),
        (". trees.csv --out new.csv", "model.npz: No such file"),
        ("run trees.csv --out run/labels.csv", "--force"),
        ("run trees.csv --out trees.csv --force", "also an input"),
        ("run trees.csv --out run/model.npz --force", "also an input"),
    ],
)
def test_mistakes(run, line, message):
    run(FIT)
    (error,) = run(f"predict {line}", status=1).err
    assert message in error
    assert not Path("new.csv").exists()
