"""The loader and the launcher, on kernels of the tests' own."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.event import install_recorder

from gpuclust.kernels import loader
from gpuclust.kernels.launch import COMPILING, c_type, launch
from tests import emulator

FILES = {
    "types.cuh": "#pragma once\ntypedef long long i64; typedef unsigned long long u64;\n",
    "index.cuh": '#include "types.cuh"\n#define INDEX (blockIdx.x * i64(blockDim.x) + threadIdx.x)',
    "affine.cu": """
        #include "types.cuh"
        #include "index.cuh"  // affine(x) = scale x + shift
        extern "C" __global__ void __launch_bounds__((2 * 32), 1)
        affine(const ROW* __restrict__ rows,  // (n), or null for ones
               i64 n, ROW scale, unsigned shift, double *out) {
            if (INDEX < n) out[INDEX] = (rows ? rows[INDEX] : 1) * scale + shift;
        }""",
    "narrow.cu": 'extern "C" __global__ void narrow(short n) {}',
    "misnamed.cu": 'extern "C" __global__ void other() {}',
}


@pytest.fixture(autouse=True)
def _kernel_files(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(loader, "_FOLDER", tmp_path)


@pytest.fixture
def machine():
    with emulator.installed() as machine:
        yield machine


def affine(cupy, blocks=2, threads=2, **changes):
    arguments = {"out": cupy.zeros(3), "shift": 1, "scale": 2, "n": 3}
    arguments |= {"rows": cupy.arange(3, dtype=np.float32), **changes}
    launch("affine", blocks, threads, {"ROW": "float"}, **arguments)
    return arguments["out"].tolist()


def test_source_has_the_defines_first_and_each_header_once():
    text = loader.source("affine", ROW="float", INDEX=True, UNUSED=2)
    assert text.startswith("#define INDEX 1\n#define ROW float\n")
    assert "UNUSED" not in text
    assert (text.count("typedef long long"), text.count("#include"), text.count("#pragma")) == (
        1,
        0,
        0,
    )


def test_arguments_go_by_name_and_scalars_are_converted(machine):
    assert affine(machine.cupy) == [1, 3, 5]
    assert affine(machine.cupy, n=np.int8(2), shift=2**32 - 1, scale=0.0) == [2**32, 2**32, 0]
    assert affine(machine.cupy, rows=None, scale=-np.inf) == [-np.inf] * 3


def test_an_empty_grid_launches_nothing(machine):
    assert affine(machine.cupy, blocks=0) == [0, 0, 0]
    assert machine.launches == 0


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        (lambda cp: {"extra": 1}, TypeError, r"unexpected arguments \['extra'\]"),
        (lambda cp: {"rows": np.zeros(3, "f4")}, TypeError, "`rows` must be a CuPy array"),
        (lambda cp: {"rows": cp.zeros(3)}, TypeError, "must hold float32, not float64"),
        (lambda cp: {"out": cp.zeros(6)[::2]}, ValueError, "`out` must be C-contiguous"),
        (lambda cp: {"n": 3.0}, TypeError, "`n` must be int64"),
        (lambda cp: {"n": cp.asarray(3)}, TypeError, "`n` must be int64"),
        (lambda cp: {"scale": "2"}, TypeError, "`scale` must be float32"),
        (lambda cp: {"n": 2**63}, OverflowError, "`n` must fit int64"),
        (lambda cp: {"shift": np.int64(-1)}, OverflowError, "`shift` must fit uint32"),
        (lambda cp: {"scale": 1e39}, OverflowError, "`scale` must fit float32"),
        (lambda cp: {"blocks": 2**31}, ValueError, "blocks, not 2147483648"),
        (lambda cp: {"blocks": -1}, ValueError, "blocks, not -1"),
        (lambda cp: {"threads": 1025}, ValueError, "threads, not 1025"),
    ],
)
def test_a_wrong_argument_is_refused_before_the_launch(machine, changes, error, message):
    with pytest.raises(error, match=f"kernel affine: .*{message}"):
        affine(machine.cupy, **changes(machine.cupy))
    assert machine.launches == 0


def test_an_array_on_another_device_is_refused(machine):
    machine.cupy.cuda.runtime.getDevice = lambda: 1
    with pytest.raises(ValueError, match="must be on device 1, not 0"):
        affine(machine.cupy)


@pytest.mark.usefixtures("machine")
@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("affine", TypeError, r"missing arguments \['out', 'rows', 'scale', 'shift'\]"),
        ("narrow", TypeError, "the type of `short n`"),
        ("misnamed", ValueError, "no kernel named misnamed"),
    ],
)
def test_a_signature_that_cannot_be_met_is_refused(name, error, message):
    with pytest.raises(error, match=message):
        launch(name, 1, 1, {"ROW": "float"}, n=1)


def test_a_kernel_is_prepared_once_for_each_cupy(machine):
    affine(machine.cupy)
    machine.cupy.RawKernel = None
    with emulator.installed(edit=lambda text: text.replace("+ shift;", "- shift;")) as edited:
        assert affine(edited.cupy) == [-1, 1, 3]
    assert affine(machine.cupy) == [1, 3, 5]


def test_building_a_kernel_is_an_event_and_launching_it_is_not(machine):
    with install_recorder(COMPILING) as recorder:
        affine(machine.cupy)
        affine(machine.cupy)
    assert [event.is_start for _, event in recorder.buffer] == [True, False]


def test_c_type():
    assert [c_type(dtype) for dtype in ("f4", float, np.longlong)] == ["float", "double", "i64"]
    with pytest.raises(TypeError, match="float16"):
        c_type(np.float16)


def python(code, **environment):
    inherited = {key: value for key, value in os.environ.items() if "CUPY_CACHE" not in key}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=inherited | environment, text=True).strip()


def test_importing_does_not_import_cupy():
    assert python("import sys, gpuclust.kernels.launch; print('cupy' in sys.modules)") == "False"


# A file in the way stops even the superuser, which permissions would not.
@pytest.mark.parametrize(("home", "in_memory"), [("new_folder", "None"), ("affine.cu", "1")])
def test_the_cache_moves_to_memory_when_home_cannot_be_written(tmp_path, home, in_memory):
    pytest.importorskip("cupy")
    code = """if True:
        import os
        from gpuclust.kernels.loader import import_cupy
        import_cupy()
        print(os.environ.get("CUPY_CACHE_IN_MEMORY"))"""
    assert python(code, HOME=str(tmp_path / home)) == in_memory
