"""NVRTC builds what the backend would send it, into code that keeps the reference's rounding."""

import functools
import re

import numpy as np
import pytest

from gpuclust.kernels.loader import OPTIONS
from tests import emulator
from tests.backends import trials
from tests.kernels.nvrtc import ARCHITECTURES, compile_kernel
from tests.samples import hard_rows, metric_params

F32, F64 = np.float32, np.float64
# Other named metrics share these steps.
BUILDS = [
    *(("euclidean", F32, F64, arch) for arch in ARCHITECTURES),
    ("euclidean", F64, F64, "sm_90"),
    ("manhattan", F32, F32, "sm_80"),
    ("minkowski", F64, F32, "sm_90"),
    ("chebyshev", F32, F64, "sm_100"),
    ("dot", F32, F32, "sm_80"),
    ("hamming", F64, F64, "sm_90"),
    ("tanimoto", F32, F32, "sm_100"),
    ("precomputed", F64, F64, "sm_80"),
]
each_build = pytest.mark.parametrize(("metric", "row", "target", "arch"), BUILDS)


@functools.cache
def compiled_kernels(metric, row, target, arch):
    """Run every trial on a device that only notes the kernels, and compile those."""
    sources = {}

    def note(code, name, options):
        assert options == OPTIONS
        assert code.isascii()  # CuPy writes it to a file in the locale's encoding
        sources[name] = code
        return lambda *launch: None

    X, Y = hard_rows("normal", 12, 2, row), hard_rows("normal", 3, 2, target)
    with emulator.installed() as machine:
        machine.cupy.RawKernel = note
        with trials.open_case("cuda", X, Y, metric, **metric_params(metric)) as case:
            for trial in trials.TRIALS:
                list(trial(case))
    return {name: compile_kernel(code, arch) for name, code in sources.items()}


def own_code(name, ptx):
    """Leave out library functions: `pow` uses fused operations of its own."""
    return re.search(rf"\.entry {name}\(.*?^}}", ptx, re.DOTALL | re.MULTILINE)[0]


@each_build
def test_kernels_fit_the_card(metric, row, target, arch):
    kernels = compiled_kernels(metric, row, target, arch)
    assert len(kernels) == (9 if metric == "euclidean" else 8)
    for name, kernel in kernels.items():
        assert kernel.shared_bytes <= 48 * 1024, name
        # Unscreened, the assembler may trade a few words for more warps, or to call `pow`.
        assert kernel.spill_bytes <= {"euclidean": 0, "minkowski": 512}.get(metric, 128), name


@each_build
def test_reference_code_neither_fuses_nor_flushes(metric, row, target, arch):
    kernels = compiled_kernels(metric, row, target, arch)
    # These two widen the screen's float32 scores, and its bound allows for both effects.
    screening = {"assign", "scale_targets"} if metric == "euclidean" else set()
    for name in kernels.keys() - screening:
        code = own_code(name, kernels[name].ptx)
        assert "cvt.ftz.f64.f32" not in code, name
        # Each limb is one rint, and one fused operation that recovers a product's rounding.
        limbs = code.count("cvt.rni.f64.f64") if name == "assign" else 0
        assert code.count("fma.rn.f64") == limbs, name
        # Without a rounding mode, the assembler would be free to fuse a product with a sum.
        if name in ("paired", "pairwise", "score_moves") and metric != "minkowski":
            assert not re.search(r"\b(add|sub|mul)\.f64", code), name
