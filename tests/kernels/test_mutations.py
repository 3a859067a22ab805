"""The emulator notices when a barrier or a bounds check is taken out of a real kernel."""

import itertools
import re
from importlib import resources

import pytest

from tests import emulator
from tests.backends import trials
from tests.samples import hard_rows

TRIALS = {
    "assign": trials.assign,
    "group_distances": trials.group_distances,
    "nearest": trials.nearest,
    "paired": trials.paired,
    "pairwise": trials.pairwise,
    "scale_targets": trials.assign,
    "score_moves": trials.sweeping_moves,
    "survey": trials.clever,
    "widen": trials.widen,
}
HOSTS = {"tile": "pairwise"}  # the kernel from which a header's barriers are cut

BARRIERS = [
    (HOSTS.get(stem, stem), line, "")
    for file in sorted(resources.files("gpuclust.kernels").iterdir(), key=str)
    for stem, _, suffix in [file.name.partition(".")]
    if suffix in ("cu", "cuh")
    for line in re.findall(r"__sync(?:threads|warp)\(\);.*", file.read_text())
]
# Not assign's `c < m`, which only saves rechecks: past the end, the last centre is repeated.
BOUNDS_CHECKS = [
    ("assign", "if (best.centre < tile.m) ", ""),
    ("assign", "i < n ? labels[i] : NONE", "labels[i]"),
    ("assign", "min(i, n - 1)", "i"),
    ("assign", "i >= n || ", ""),
    ("group_distances", " && i < n", ""),
    ("group_distances", "threadIdx.x < TILE_ROWS && i", "i"),
    ("group_distances", "min(first + from + ROUND, m)", "first + from + ROUND"),
    ("nearest", " && i < n", ""),
    ("nearest", "t >= m || ", ""),
    ("nearest", "if (threadIdx.x < TILE_ROWS) limits", "limits"),
    ("nearest", "if (child + 1 < size) ", ""),
    ("nearest", "min(first_target + target(b), m - 1)", "first_target + target(b)"),
    ("nearest", " && threadIdx.x < TILE_ROWS) add_to_norms", ") add_to_norms"),
    ("paired", "if (i < n) ", ""),
    ("pairwise", "i < n && ", ""),
    ("pairwise", " && t < m", ""),
    ("pairwise", "min(first + i, count - 1)", "first + i"),
    ("pairwise", "min(CHUNK, metric.d - start)", "CHUNK"),
    ("scale_targets", "if (t >= m) return;", ""),
    ("score_moves", "tested < n_tiles && ", ""),
    ("score_moves", "slot < k ? chosen[slot] : NONE", "chosen[slot]"),
    ("score_moves", "if (entry < room) places", "places"),
    ("score_moves", "if (entry < room) deltas", "deltas"),
    ("survey", "if (row >= n) return;", ""),
    ("widen", "if (i < n) ", ""),
]


def run(kernel, edit=None):
    X = hard_rows("normal", 151, 37)
    X[1] = X[0]  # a tie between targets, which the last row must recheck
    X[-1] = X[0] + 1e-3
    for order, m in itertools.product(("forward", "reverse"), (70, 9)):
        with emulator.installed(order, edit), trials.open_case("cuda", X, X[:m]) as case:
            trials.verify(TRIALS[kernel], case)


def test_every_kernel_has_a_trial_and_a_bounds_check():
    files = [file.name for file in resources.files("gpuclust.kernels").iterdir()]
    kernels = {name.removesuffix(".cu") for name in files if name.endswith(".cu")}
    assert kernels == set(TRIALS) == {kernel for kernel, *_ in BOUNDS_CHECKS}


@pytest.mark.parametrize("kernel", TRIALS)
def test_the_whole_kernel_passes_in_both_orders(kernel):
    run(kernel)


@pytest.mark.parametrize(("kernel", "old", "new"), BARRIERS + BOUNDS_CHECKS)
def test_a_cut_is_noticed(kernel, old, new):
    def edit(text):
        if not re.search(rf"__global__ void .*\b{kernel}\(", text):
            return text
        if text.count(old) != 1:
            pytest.fail(f"{kernel} has `{old}` {text.count(old)} times")
        return text.replace(old, new)

    with pytest.raises((emulator.KernelError, AssertionError)):
        run(kernel, edit)
