"""Whole commands, each in a new process, report included."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_iris

from bench import datasets
from bench.races import OURS
from gpuclust.cli.algorithms import ALGORITHMS
from gpuclust.files.dataset import Selection, read_dataset
from gpuclust.files.table import Dialect

CAP = 800_000_000
_GROUP = 250_000
_LIBRARY = """
import sys, numpy as np, pandas as pd, gpuclust as gc
frame = pd.read_parquet(sys.argv[1])
y = frame.pop("class")
np.save(sys.argv[2], gc.{call}.labels_)
"""


def seconds_of(*words, **environment):
    start = time.perf_counter()
    line, environment = [sys.executable, *map(str, words)], os.environ | environment
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, done.stderr


def fit(*words, out, **environment):
    options = "--label", "class", "--backend", "numpy", "--out", out, "--force"
    seconds, errors = seconds_of("-m", "gpuclust", "fit", *words, *options, **environment)
    summary = json.loads((out / "summary.json").read_text())
    assert "report.html" in summary["files"], errors
    return seconds, summary, errors


@pytest.fixture
def iris(tmp_path):
    X, y = load_iris(return_X_y=True)
    np.savetxt(tmp_path / "iris.csv", np.c_[X, y], "%g", ",", header="a,b,c,d,class", comments="")
    return tmp_path / "iris.csv"


@pytest.fixture
def blobs(request):
    """Return `make(n_rows, n_features)`: a cached Parquet file of 60 blobs in 5 classes."""

    def make(n_rows, n_features):
        path = request.config.cache.mkdir("tables") / f"blobs-{n_rows}-{n_features}.parquet"
        if path.exists():
            return path
        rng = np.random.default_rng(0)
        centres = rng.uniform(-10, 10, (n_features, 60)).astype(np.float32)
        schema = pa.schema([*((f"x{j}", "float32") for j in range(n_features)), ("class", "int8")])
        with pq.ParquetWriter(path.with_suffix(".tmp"), schema, use_dictionary=False) as writer:
            for _ in range(n_rows // _GROUP):
                blob = rng.integers(60, size=_GROUP, dtype=np.int8)
                columns = centres[:, blob] + rng.standard_normal((n_features, _GROUP), np.float32)
                writer.write_table(pa.table([*columns, blob % 5], schema=schema))
        return path.with_suffix(".tmp").rename(path)

    return make


@pytest.mark.parametrize("name", ["kmeans", "clever", "staxac", "cobweb"])
def test_start_up(note_time, iris, tmp_path, name):
    work, ours, theirs = f"`gpuclust fit {name}` on iris as CSV", [], []
    for _ in range(3):
        ours.append(fit(name, iris, out=tmp_path / "run")[0])
        theirs.append(seconds_of("-c", "import sklearn.cluster, pandas, matplotlib.pyplot")[0])
    note_time(work, OURS, min(ours), "all results written", "start-up")
    note_time(work, "imports", min(theirs), "scikit-learn, pandas and matplotlib")


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_first_run(report, iris, tmp_path, name):
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "MPLCONFIGDIR": str(tmp_path / "fonts")}
    seconds, _, errors = fit(name, iris, out=tmp_path / "run", **cold)
    report(f"The first `gpuclust fit {name}` takes {seconds:.0f} s, with compiling (limit: 60 s).")
    assert "Compiling" in errors
    assert seconds < 60


@pytest.mark.parametrize(
    ("n_rows", "n_features", "words", "call"),
    [
        (1_000_000, 16, "kmeans -k 100", "KMeans(100, {}).fit(frame)"),
        (4_000_000, 32, "kmeans -k 100", "KMeans(100, {}).fit(frame)"),
        (1_000_000, 16, "clever", "CLEVER({}).fit(frame, y)"),
    ],
    ids=["kmeans-1M", "kmeans-4M", "clever-1M"],
)
def test_from_parquet(note_time, blobs, tmp_path, n_rows, n_features, words, call):
    table, script = blobs(n_rows, n_features), _LIBRARY.format(call=call)
    script = script.format("random_state=0, backend='numpy'")
    ours, theirs = [], []
    for _ in range(2):
        ours.append(fit(*words.split(), table, out=tmp_path / "run")[0])
        theirs.append(seconds_of("-c", script, table, tmp_path / "labels.npy")[0])
    labels = np.loadtxt(tmp_path / "run" / "labels.csv", np.int32, skiprows=1)
    assert np.array_equal(labels, np.load(tmp_path / "labels.npy"))
    work = f"`gpuclust fit {words}` on {n_rows // 10**6}M × {n_features} as Parquet"
    note_time(work, OURS, min(ours), "the same labels", 1 / 1.5)
    note_time(work, "pandas and the library", min(theirs))


@pytest.mark.filterwarnings("ignore:Column 't' looks like")
@pytest.mark.parametrize("tool", [OURS, "with --ignore"])
def test_a_row_counter(race, tmp_path, tool):
    """The column's name says nothing, so all of it must be seen to count the rows."""
    path, X = tmp_path / "rows.csv", datasets.noise(400_000, 8)
    header = ",".join(["t", *(f"x{j}" for j in range(8))])
    formats = ["%d"] + ["%.5f"] * 8
    np.savetxt(path, np.c_[np.arange(len(X)), X], formats, ",", header=header, comments="")
    selection = Selection(ignore=[] if tool == OURS else ["t"])

    def judge(dataset):
        assert list(dataset.left_out) == ["t"]
        return "the counter is left out"

    read = lambda _: lambda: read_dataset([path], Dialect(), selection)  # noqa: E731
    race("Reading a CSV of 400k × 8 and a row counter", tool, "gpuclust", read, judge, target=0.9)


@pytest.mark.parametrize("words", ["kmeans -k 8 --max-iter 3", "clever -k 8 --effort 0.1"])
def test_a_file_four_times_the_memory_limit(report, blobs, tmp_path, words):
    table = blobs(6_250_000, 128)
    line = *words.split(), table, "--format", "parquet"
    capped = fit(*line, "--memory-limit", f"{CAP // 10**6}MB", out=tmp_path / "capped")[1]
    free = fit(*line, out=tmp_path / "free")[1]
    peaks = [each["memory"]["peak_host_bytes"] for each in (capped, free)]
    report(
        f"`gpuclust fit {words}` on 6.25M × 128 ({table.stat().st_size / 1e6:,.0f} MB of Parquet) "
        f"peaks at {peaks[0] / 1e6:.0f} MB under `--memory-limit {CAP // 10**6}MB`, and at "
        f"{peaks[1] / 1e6:,.0f} MB without. The labels and clusters are the same."
    )
    assert peaks[0] <= CAP <= table.stat().st_size / 4
    assert not free["memory"]["streamed"]
    for name in ("labels.parquet", "clusters.csv"):
        assert (tmp_path / "capped" / name).read_bytes() == (tmp_path / "free" / name).read_bytes()
