"""Runs a peer's k-means on a .npy file in a process of its own, so that its memory is its own.

SuperKMeans' wheels stop at Python 3.13, so it is run by the Python in SUPERKMEANS_PYTHON.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np


class Result(NamedTuple):
    seconds: float
    peak_bytes: float
    centres: np.ndarray


def _superkmeans(X, k, iterations):
    """Flat k-means on all rows, with no early stop."""
    from superkmeans import SuperKMeans

    model = SuperKMeans(
        k,
        X.shape[1],
        hierarchical=False,
        iters=iterations,
        sampling_fraction=1.0,
        early_termination=False,
        max_points_per_cluster=len(X),
    )
    return model.train(X)


def _hierarchical_superkmeans(X, k, _iterations):
    from superkmeans import SuperKMeans

    return SuperKMeans(k, X.shape[1]).train(X)


def _faiss(X, k, iterations):
    import faiss

    model = faiss.Kmeans(X.shape[1], k, niter=iterations, max_points_per_centroid=len(X))
    model.train(X)
    return model.centroids


TOOLS = {
    "SuperKMeans": _superkmeans,
    "SuperKMeans' default": _hierarchical_superkmeans,
    "faiss": _faiss,
}


def run(tool, rows, k, iterations):
    """Return the result for the .npy file `rows`, or None if the tool's Python is not named."""
    if not (python := sys.executable if tool == "faiss" else os.environ.get("SUPERKMEANS_PYTHON")):
        return None
    with TemporaryDirectory() as folder:
        out = Path(folder, "centres.npy")
        line = [python, "-P", __file__, tool, rows, str(k), str(iterations), out]
        return Result(*map(float, subprocess.check_output(line).split()[-2:]), np.load(out))


def main(tool, rows, k, iterations, out):
    X = np.load(rows)
    TOOLS[tool](X[:5000], 100, 2)
    start = time.perf_counter()
    centres = TOOLS[tool](X, int(k), int(iterations))
    seconds = time.perf_counter() - start
    np.save(out, centres)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(seconds, int(peak) * 1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
