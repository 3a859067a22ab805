"""Whole commands on Parquet files of embeddings, report included."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuclust as gc
from bench import embeddings, gpu_peers, kmeans_peers
from bench.races import OURS
from bench.test_command_line import seconds_of

MILLION, K, LIMIT = "million phrases", 10_000, 10**9
_WORK = f"KMeans on 1,000,000 × 384 embeddings of distinct phrases, k={K:,}"
_LIBRARY = """
import sys, numpy as np, pandas as pd, gpuclust as gc
X = np.stack(pd.read_parquet(sys.argv[1])["embedding"])
np.save(sys.argv[3], gc.KMeans(int(sys.argv[2]), random_state=0).fit(X).labels_)
"""


def parquet_of(name):
    if not (path := embeddings.path_of(name).with_suffix(".parquet")).exists():
        X = embeddings.load(name)
        column = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
        pq.write_table(pa.table({"embedding": column}), path, row_group_size=100_000)
    return path


def command(*words):
    return seconds_of("-m", "gpuclust", *words, "--force")[0]


def labels_in(path):
    return np.loadtxt(path, np.int32, skiprows=1)


@pytest.mark.parametrize("k", [10, 1000, 10_000])
def test_beside_the_library(note_time, tmp_path, k):
    table, run, due = parquet_of("glosses"), tmp_path / "run", tmp_path / "labels.npy"
    work = f"`gpuclust fit kmeans -k {k}` on the glosses"
    note_time(work, OURS, command("fit", "kmeans", table, "-k", k, "--out", run), "the same labels")
    note_time(work, "pandas and the library", seconds_of("-c", _LIBRARY, table, k, due)[0])
    seconds = command("predict", run, table, "--out", tmp_path / "again.csv")
    note_time(f"`gpuclust predict` with k={k:,} on the glosses", OURS, seconds, "the fit's labels")
    assert np.array_equal(labels_in(run / "labels.csv"), np.load(due))
    assert np.array_equal(labels_in(tmp_path / "again.csv"), np.load(due))


def test_a_million_under_a_memory_limit(note_time, tmp_path):
    run = tmp_path / "run"
    options = "-k", K, "--memory-limit", "1GB", "--out", run
    seconds = command("fit", "kmeans", parquet_of(MILLION), *options)
    peak = json.loads((run / "summary.json").read_text())["memory"]["peak_host_bytes"]
    model, X = gc.load(run / "model.npz"), embeddings.load(MILLION)
    quality = (
        f"the whole command under `--memory-limit 1GB`: peak {peak / 1e6:,.0f} MB, "
        f"cost {model.inertia_ / len(X):.4f} after {model.n_iter_}"
    )
    note_time(_WORK, OURS, seconds, quality)
    labels = labels_in(run / "labels.csv")[::500, None]
    assert gpu_peers.wrong_share(X[::500], model.cluster_centers_, labels) == 0
    assert peak <= LIMIT


@pytest.mark.parametrize(
    ("tool", "iterations"), [("SuperKMeans", 20), ("SuperKMeans' default", 0), ("faiss", 10)]
)
def test_a_million_by_a_peer(note_time, tool, iterations):
    """The peers' times leave out reading the rows, and labelling them."""
    if not (found := kmeans_peers.run(tool, embeddings.path_of(MILLION), K, iterations)):
        note_time(_WORK, tool, None, "absent")
        pytest.skip(f"{tool} is absent")
    cost = np.mean(gc.nearest(embeddings.load(MILLION), found.centres)[0] ** 2)
    after = f" after {iterations}" if iterations else ""
    quality = f"peak {found.peak_bytes / 1e6:,.0f} MB, cost {cost:.4f}{after}"
    note_time(_WORK, tool, found.seconds, quality)
