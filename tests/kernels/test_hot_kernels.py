"""What the compiler's output says about the speed of the tensor-core path, without a card."""

import functools
import re

import numpy as np
import pytest

from gpuclust.backends.cuda.half_screen import TILE_ROWS, Shape
from tests.backends import trials
from tests.kernels.nvrtc import ARCHITECTURES, compile_kernel
from tests.kernels.registry import sources_launched
from tests.samples import hard_rows

MULTIPROCESSOR_REGISTERS = 2**16
BLOCKS_AT_ONCE = {32: 2, 128: 2, 768: 1}
PARKED = {("rank", 128, "sm_100"): 8}  # bytes stored before the tile loop, and read after it
WIDE_LOAD = r"ld\.global(\.nc)?\.v4\.[bfu]32"


@functools.cache
def sources(d):
    """Float32 rows against float64 centres, as in k-means."""

    def run():
        with trials.open_case("cuda", hard_rows("normal", 3, d, np.float32), np.eye(2, d)) as case:
            case.space.backend.tensor_cores = True
            list(trials.assign(case))

    return {name: code for code, name in sources_launched(run, execute=False).items()}


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize("d", BLOCKS_AT_ONCE)
@pytest.mark.parametrize("kernel", ["rank", "sift"])
def test_the_tile_loop(kernel, d, arch):
    build, shape = compile_kernel(sources(d)[kernel], arch), Shape.of(d)
    assert max(build.spill_bytes, build.stack_bytes) <= PARKED.get((kernel, d, arch), 0)
    assert build.registers * TILE_ROWS * BLOCKS_AT_ONCE[d] <= MULTIPROCESSOR_REGISTERS
    assert re.search(WIDE_LOAD, build.ptx)
    assert re.search(r"cp\.async\.cg\.shared\.global .*, 16;", build.ptx)
    # Each 16-byte read of a stage feeds four matrix instructions.
    run = shape.tile_targets if shape.is_wide else 16
    reads = len(re.findall(r"ld\.shared\.v4\.[bu]32", build.ptx))
    assert reads == shape.chunks * run // 8
    assert build.ptx.count("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32") == 4 * reads


@pytest.mark.parametrize("kernel", ["halve_rows", "recheck_winners"])
def test_rows_are_read_16_bytes_at_a_time(kernel):
    ptx = compile_kernel(sources(128)[kernel], "sm_90").ptx
    assert re.search(WIDE_LOAD, ptx)
    assert not re.search(r"ld\.global(\.nc)?\.f32", ptx)
