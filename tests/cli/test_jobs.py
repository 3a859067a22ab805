import json
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.backends.cards import Card
from gpuclust.cli import usage
from gpuclust.cli.jobs import parse_bytes
from gpuclust.cli.work_folder import work_folder
from gpuclust.scheduler.journal import Journal
from tests.cli.conftest import read_csv

NUMBERS = "parts --label class --id key --ignore kind --no-report"
MIXED = "parts --label class --id key --no-report"
FITS = {
    "kmeans": f"fit kmeans {NUMBERS} -k 6 --tol 0 --scale standard",
    "clever": f"fit clever {NUMBERS} --effort 0.05",
    "fuzzycmeans": f"fit fuzzycmeans {NUMBERS} -k 3",
    "leader": f"fit leader {NUMBERS} --threshold 2",
    "kprototypes": f"fit kprototypes {MIXED} -k 3",
    "cobweb": f"fit cobweb {MIXED}",
}


@pytest.fixture(autouse=True)
def parts(run):
    rng = np.random.default_rng(0)
    columns = dict(zip("abc", rng.normal(size=(3, 900)), strict=True))
    columns |= {"kind": rng.choice(["u", "v"], 900), "key": [f"k{i}" for i in range(900)]}
    table = pa.table(columns | {"class": np.where(columns["a"] > 0, "oak", "ash")})
    Path("parts").mkdir()
    for number, (start, count) in enumerate([(0, 500), (500, 0), (500, 400)]):
        pq.write_table(table.slice(start, count), f"parts/{number}.parquet", row_group_size=170)


def results(folder):
    return [Path(folder, name).read_bytes() for name in ("labels.csv", "clusters.csv")]


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def listed():
    return {path.name for path in Path().iterdir()} - {"parts", "trees.csv"}


@pytest.mark.parametrize("name", FITS)
def test_rows_on_disk_give_what_rows_in_memory_do(run, monkeypatch, name):
    run(f"{FITS[name]} --out memory")
    run("predict memory parts --id key --out memory.csv")
    monkeypatch.setattr("gpuclust.files.store.most_rows", lambda *_: 0)
    monkeypatch.setattr("gpuclust.files.table._BLOCK_CELLS", 777)
    assert run(f"{FITS[name]} --memory-limit 1TB --out disk").err == []
    run("predict disk parts --id key --out disk.csv")
    assert results("disk") == results("memory")
    assert Path("disk.csv").read_bytes() == Path("memory.csv").read_bytes()
    assert [row["key"] for row in read_csv("disk.csv")] == [f"k{i}" for i in range(900)]
    assert [summary(each)["memory"]["streamed"] for each in ("memory", "disk")] == [False, True]
    assert listed() == {"memory", "memory.csv", "disk", "disk.csv"}


_STOPPING = """
import os, sys
from gpuclust.cli import main
from gpuclust.scheduler.journal import Journal

note = Journal.note

def note_and_stop(journal, taken, state):
    note(journal, taken, state)
    if taken == 3:
        os.kill(os.getpid(), int(sys.argv[1]))

Journal.note = note_and_stop
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "stop"), [("kmeans", "SIGKILL"), ("clever", "SIGTERM")])
def test_a_stopped_fit_resumes_to_the_same_result(run, monkeypatch, name, stop):
    run(f"{FITS[name]} --out whole")
    line, number = f"{FITS[name]} --checkpoint-every 0 --out run", getattr(signal, stop)
    command = [sys.executable, "-c", _STOPPING, str(int(number)), *line.split()]
    stopped = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert stopped.returncode == (-number if stop == "SIGKILL" else 128 + number)
    assert ("add --resume" in stopped.stderr) == (stop == "SIGTERM")
    assert listed() == {"whole", "run.unfinished"}
    assert "Continue it with --resume" in run(line, status=1).err[0]
    (refusal,) = run(f"{line} --resume --seed 1", status=1).err
    assert "checkpoint.npz is for other parameters" in refusal
    assert "for other data" in run(f"{line} --resume --ignore c", status=1).err[0]
    steps, note = [], Journal.note
    monkeypatch.setattr(Journal, "note", lambda *given: (steps.append(given[1]), note(*given)))
    run(f"{line} --resume")
    assert (steps[0], summary("run")["resumed"]) == (4, True)
    assert results("run") == results("whole")
    assert listed() == {"whole", "run"}


def test_a_damaged_checkpoint_is_named_and_force_discards_it(run):
    Path("run.unfinished").mkdir()
    Path("run.unfinished/checkpoint.npz").write_bytes(b"PK")
    line = f"{FITS['kmeans']} --out run"
    assert "checkpoint.npz is not" in run(f"{line} --resume", status=1).err[0]
    run(f"{line} --force")
    assert listed() == {"run"}


@pytest.mark.skipif(sys.platform == "win32", reason="has no lock")
def test_two_commands_cannot_share_a_folder(run):
    with work_folder(Path("run")):
        assert "Another command" in run(f"{FITS['kmeans']} --out run", status=1).err[0]


@pytest.mark.parametrize(
    ("error", "status"), [(RuntimeError("no font"), 0), (KeyboardInterrupt, 130)]
)
def test_a_failure_in_the_report_keeps_the_fit(run, monkeypatch, error, status):
    def fail(path, *_):
        path.write_text("<html")
        raise error

    line = f"{FITS['kmeans']} --report --force --out run"
    run(line)
    assert "held_out_purity" in summary("run")["scores"]
    first = results("run")
    monkeypatch.setattr("gpuclust.report.write_report", fail)
    assert "fit is" in run(line, status).err[0]
    assert results("run") == first
    names = sorted(path.name for path in Path("run").iterdir())
    assert (
        names
        == sorted(summary("run")["files"])
        == [
            "clusters.csv",
            "labels.csv",
            "model.npz",
            "summary.json",
        ]
    )


def test_workers_give_the_same_result(run):
    run(f"{FITS['kmeans']} --out alone")
    run(f"{FITS['kmeans']} --workers 2 --out run")
    assert results("run") == results("alone")
    assert listed() == {"alone", "run"}


@pytest.mark.parametrize("name", ["clever", "kprototypes"])
def test_a_given_scheduler_fits_and_predicts(run, name):
    from distributed import LocalCluster

    run(f"{FITS[name]} --out alone")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **local) as cluster:
        run(f"{FITS[name]} --scheduler {cluster.scheduler_address} --out run")
        run(f"predict run parts --id key --scheduler {cluster.scheduler_address} --out again.csv")
        assert cluster.scheduler.n_tasks > 0
    assert results("run") == results("alone")
    assert Path("again.csv").read_bytes() == results("alone")[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FITS['leader']} --workers 2", "leader needs one machine"),
        (f"{FITS['kmeans']} --memory-limit 800", "a size such as 800MB"),
        (f"{FITS['kmeans']} --memory-limit 80MB", "too low: the program needs"),
        (f"{FITS['kmeans']} --memory-limit 1GB --workers 4", "its 4 workers need"),
    ],
)
def test_mistakes(run, line, message):
    assert message in run(f"{line} --out run", status=1).err[0]
    assert listed() == set()


def test_sizes():
    sizes = ["800MB", "1.5 gb", "2G", "2GiB"]
    assert list(map(parse_bytes, sizes)) == [8 * 10**8, 15 * 10**8, 2**31, 2**31]


def test_the_summary_has_the_peak_memory_of_host_and_cards(run, monkeypatch):
    frees = iter([30])
    nvml = SimpleNamespace(
        NVMLError=OSError,
        nvmlInit=list,
        nvmlShutdown=list,
        nvmlDeviceGetHandleByIndex=int,
        nvmlDeviceGetMemoryInfo=lambda _: SimpleNamespace(total=80, free=next(frees, 70)),
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    card = Card(0, "H100", "GPU-1", "0:0:0.0", 80, 75, None, (9, 0), "580.1")
    monkeypatch.setattr(usage, "list_cards", lambda: [card])
    run(f"{FITS['kmeans']} --out run")
    memory = summary("run")["memory"]
    assert memory["cards"] == [{"index": 0, "name": "H100", "bytes_before": 5, "peak_bytes": 50}]
    assert 10**8 < memory["peak_host_bytes"] <= usage.peak_host_bytes()
