"""The peak memory of a whole process that fits a million rows on the CPU."""

import subprocess
import sys

import numpy as np
import pytest

from bench import datasets

# getrusage would include the parent's peak, which a child inherits when it is forked.
_SCRIPT = """
import re, sys, numpy as np, gpuclust as gc
X, y = np.load(sys.argv[1]), np.load(sys.argv[2])
gc.{call}
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
CALLS = [
    "CLEVER(backend='numpy', random_state=0).fit(X, y)",
    "KMeans(100, backend='numpy', random_state=0).fit(X)",
]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("n_features", [16, 128])
def test_peak_memory(report, tmp_path, n_features, call):
    X, blob = datasets.blobs(1_000_000, n_features, 60)
    files = tmp_path / "X.npy", tmp_path / "y.npy"
    np.save(files[0], X)
    np.save(files[1], blob % 5)
    output = subprocess.check_output([sys.executable, "-c", _SCRIPT.format(call=call), *files])
    peak, allowed = int(output) * 1024, 3 * X.nbytes + 500e6
    name = call.partition("(")[0]
    report(
        f"{name} on 1M × {n_features} ({X.nbytes / 1e6:.0f} MB) peaks at {peak / 1e6:.0f} MB; the "
        f"target is three times the data plus 500 MB, {allowed / 1e6:.0f} MB."
    )
    assert peak < allowed
