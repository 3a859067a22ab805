import pytest

from tests.kernels.nvrtc import ARCHITECTURES, compile_kernel

SOURCE = """
extern "C" __global__ void probe(float* values, const int* order) {
    __shared__ float tile[64];
    float local[100];
    for (int i = 0; i < 100; ++i) local[order[i]] = values[i];
    tile[threadIdx.x] = local[order[100]];
    __syncthreads();
    values[threadIdx.x] *= tile[63 - threadIdx.x];
}
"""


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_resources_are_read_from_the_compiler(arch):
    compiled = compile_kernel(SOURCE, arch)
    assert f".target {arch}" in compiled.ptx
    assert "mul.ftz.f32" in compiled.ptx
    assert 0 < compiled.registers < 256
    assert (compiled.shared_bytes, compiled.stack_bytes, compiled.spill_bytes) == (256, 400, 0)
