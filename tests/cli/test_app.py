import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numba

from gpuclust import __version__, backends, selfcheck
from gpuclust.backends.cards import Card
from gpuclust.cli import doctor, terminal
from tests import emulator
from tests.cli.conftest import read_csv


def test_the_module_is_the_command():
    line = [sys.executable, "-m", "gpuclust", "--version"]
    assert subprocess.check_output(line, text=True) == f"gpuclust {__version__}\n"


def test_an_unknown_algorithm_is_a_usage_error(run):
    assert "'kmean'" in run("fit kmean trees.csv --out run", status=2).err[-1]


def test_the_demo_ends_with_a_command_that_works(run, tmp_path, monkeypatch):
    (tmp_path / "with space").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "with space"))
    out = run("demo").out
    assert "majority" in out
    words = shlex.split(out.splitlines()[-1])
    start = words.index("fit")
    assert words[:start] in (["gpuclust"], [sys.executable, "-m", "gpuclust"])
    run(shlex.join([*words[start:], "--effort", "0.02"]))
    assert {row["majority_class"] for row in read_csv(f"{words[-1]}/clusters.csv")} == set(
        "0123456789"
    )


def test_compiling_is_announced_once_from_any_thread(capsys):
    with terminal.notices(), ThreadPoolExecutor(1) as pool:
        identity = numba.njit(lambda x: x)
        assert list(pool.map(identity, [1, 2.5])) == [1, 2.5]
    assert capsys.readouterr().err.count("Compiling") == 1


def test_doctor_without_a_usable_gpu_succeeds_and_says_why(run, monkeypatch):
    def refuse(name):
        raise backends.BackendError("The driver is too old.")

    card = Card(0, "H100", "GPU-1", "0:0:0.0", 80 << 30, 3 << 29, None, (9, 0), "535.1")
    monkeypatch.setattr(backends, "select", refuse)
    monkeypatch.setattr(doctor, "list_cards", lambda: [card])
    out = run("doctor").out
    assert "H100, 1.5 of 80.0 GiB free, compute capability 9.0, driver 535.1" in out
    assert "The driver is too old." in out


def test_doctor_checks_the_kernels(run, monkeypatch):
    first = list(selfcheck.all_probes())[:1]
    monkeypatch.setattr(selfcheck, "all_probes", lambda: first)
    with emulator.installed():
        assert "equals the CPU backend" in run("doctor").out
        monkeypatch.setattr(selfcheck, "compare", lambda _: [("assign", False), ("nearest", True)])
        assert "assign: DIFFERS" in run("doctor", status=1).out
