"""A new process for each call, with compiled code on disk: imports and loading are included.

Beside scikit-learn's base classes, a script must import Numba and load the compiled code.
"""

import numpy as np
import pytest
from PIL import Image

from bench.races import OURS
from bench.sweep.case import F32, SKLEARN, Data, load
from bench.test_command_line import seconds_of

ROWS = Data("blobs", 20_000, 4, F32)
_SCRIPT = "import sys, numpy as np; from {} import {}; X = np.load(sys.argv[1]); {}"
CALLS = {
    "KMeans": {
        OURS: ("gpuclust", "KMeans", "KMeans(20, random_state=0).fit(X)"),
        SKLEARN: ("sklearn.cluster", "KMeans", "KMeans(20, random_state=0).fit(X)"),
    },
    "nearest": {
        OURS: ("gpuclust", "nearest", "nearest(X, n_neighbors=7)"),
        SKLEARN: (
            "sklearn.neighbors",
            "NearestNeighbors",
            "NearestNeighbors(n_neighbors=7, n_jobs=-1).fit(X).kneighbors()",
        ),
    },
}
COMMANDS = {
    "predict": "model rows.npy --out labels.csv",
    "graph": "rows.npy --kind gabriel --out edges.csv",
    "subclasses": "rows.npy --label-file classes.npy --out subclasses",
    "edit": "rows.npy --label-file classes.npy --out edited",
    "denoise": "noisy.png --out clean.png",
}


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in zip(("rows", "classes"), load(ROWS), strict=True):
        np.save(name, array)
    pixels = np.random.default_rng(0).normal(128, 100, (512, 512))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save("noisy.png")


def _second_run(*words):
    return [seconds_of(*words)[0] for _ in range(2)][1]


@pytest.mark.parametrize("tool", [OURS, SKLEARN])
@pytest.mark.parametrize("name", CALLS)
def test_script(note_time, name, tool):
    seconds = _second_run("-c", _SCRIPT.format(*CALLS[name][tool]), "rows.npy")
    note_time(f"A script that calls {name}: {ROWS}", tool, seconds, target=1)


@pytest.mark.parametrize("name", COMMANDS)
def test_command(note_time, name):
    if name == "predict":
        seconds_of(*"-m gpuclust fit kmeans rows.npy --no-report --out model".split())  # noqa: SIM905
    seconds = _second_run("-m", "gpuclust", name, *COMMANDS[name].split(), "--force")
    note_time(
        f"`gpuclust {name}`: {'512 × 512 pixels' if name == 'denoise' else ROWS}", OURS, seconds
    )
