"""Backends to run on, whatever this machine has and whatever its environment asks for."""

import contextlib
import functools

import pytest

from gpuclust.backends import choice
from gpuclust.kernels.loader import import_cupy
from tests import emulator

pytest.register_assert_rewrite("tests.backends.trials")

CUDA_DEVICES = ["emulated", pytest.param("gpu", marks=pytest.mark.gpu)]


@functools.cache
def _has_gpu():
    try:
        return import_cupy().cuda.runtime.getDeviceCount() > 0
    except (ImportError, RuntimeError):
        return False


def _device(kind):
    if kind == "gpu" and not _has_gpu():
        pytest.skip("needs a CUDA device")
    return emulator.installed() if kind == "emulated" else contextlib.nullcontext()


@pytest.fixture(autouse=True)
def _neutral_environment(monkeypatch):
    monkeypatch.setenv("GPUCLUST_BACKEND", "numpy")
    monkeypatch.setattr(choice, "_cuda_owner", None)


@pytest.fixture(params=["numpy", *CUDA_DEVICES])
def backend(request):
    """The value for a `backend` parameter."""
    with _device(request.param):
        yield "numpy" if request.param == "numpy" else "cuda"


@pytest.fixture(params=CUDA_DEVICES)
def cupy(request):
    """CuPy or its stand-in, for tests that make device arrays."""
    with _device(request.param):
        yield import_cupy()


@pytest.fixture
def machine():
    """The emulated device, for tests that read its counters or set its memory."""
    with emulator.installed() as machine:
        yield machine


@pytest.fixture(params=["tiles", "tree"])
def index_kind(request, monkeypatch):
    """Search with or without the k-d tree, whatever the data's size."""
    for rule in ("distances.index.suits_tree", "graphs.regions._suits_boxes"):
        monkeypatch.setattr(f"gpuclust.{rule}", lambda *shape: request.param == "tree")
