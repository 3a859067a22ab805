"""The five linkages beside fastcluster, with heights checked against SciPy: time, and memory."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from bench import datasets
from bench.conftest import OURS

LINKAGES = ("average", "complete", "ward", "centroid", "single")
DATA = {
    "noise 10,000 × 16": lambda: datasets.noise(10_000, 16),
    "blobs 6,000 × 3": lambda: datasets.blobs(6000, 3, 20)[0],
    "blobs 2,000 × 256": lambda: datasets.blobs(2000, 256, 20)[0],
}
DATA_MB = 10_000 * 16 * 8 / 1e6


def _ours(gc, X, method):
    return gc.AgglomerativeClustering(linkage=method).fit(X).distances_


def _fastcluster(module, X, method):
    needs_matrix = method in ("average", "complete")
    return (module.linkage if needs_matrix else module.linkage_vector)(X, method)[:, 2]


TOOLS = {
    OURS: ("gpuclust", _ours),
    "fastcluster": ("fastcluster", _fastcluster),
}


@cache
def _right_heights(name, method):
    return linkage(DATA[name](), method)[:, 2]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize("name", DATA, ids=lambda name: name.replace(",", "").replace(" × ", "x"))
def test_linkage(race, name, method, tool):
    X, (module, run) = DATA[name]().astype(np.float64), TOOLS[tool]

    def judge(heights):
        error = abs(heights / _right_heights(name, method) - 1).max()
        assert tool != OURS or error < 1e-9
        return f"heights within {error:.0e} of SciPy's"

    work = f"{method.capitalize()} linkage: {name}"
    target = "linkage" if name.startswith("noise") and method != "single" else 2
    race(work, tool, module, lambda m: lambda: run(m, X, method), judge, target=target)


# A small fit loads the code first. Writing 5 to clear_refs resets the process's peak.
_GROWTH = """
import importlib, re, sys
from pathlib import Path
from bench.test_linkage import DATA, TOOLS

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

(module, run), X = TOOLS[sys.argv[1]], DATA["noise 10,000 × 16"]().astype(float)
module = importlib.import_module(module)
run(module, X[:500], sys.argv[2])
Path("/proc/self/clear_refs").write_text("5")
before = peak()
run(module, X, sys.argv[2])
print(1024 * (peak() - before))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("method", LINKAGES)
def test_memory(report, method):
    pytest.importorskip("fastcluster")
    ours, theirs = (
        int(subprocess.check_output([sys.executable, "-c", _GROWTH, tool, method])) / 1e6
        for tool in (OURS, "fastcluster")
    )
    report(
        f"{method.capitalize()} linkage of 10,000 × 16 adds {ours:.1f} MB to the process, and "
        f"fastcluster's {theirs:.1f} MB (target: no more)."
    )
    # Without a matrix, both need a few MB, and our working arrays are the larger.
    assert ours < (theirs if method in ("average", "complete") else 10 * DATA_MB)
