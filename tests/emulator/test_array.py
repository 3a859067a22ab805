"""The stand-in offers only what CuPy has, and refuses what CuPy refuses or cannot repeat."""

import inspect
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests import emulator
from tests.emulator import allowed
from tests.emulator.machine import POISON


@pytest.fixture
def machine():
    with emulator.installed() as machine:
        yield machine


@pytest.fixture
def cp(machine):
    return machine.cupy


def lacking(real, stand_in):
    return [name for name in dir(stand_in) if name[0] != "_" and not hasattr(real, name)]


def test_every_name_exists_in_cupy():
    real = pytest.importorskip("cupy")
    modules = emulator.stand_in_modules()
    for name, module in modules.items():
        assert lacking(pytest.importorskip(name), module) == []
    cupy = modules["cupy"]
    assert lacking(real.ndarray, cupy.ndarray) == []
    for name in ("Device", "Event", "Stream"):
        assert lacking(getattr(real.cuda, name), getattr(cupy.cuda, name)) == []
    assert lacking(real.cuda.MemoryPool, cupy.get_default_memory_pool()) == []


def test_every_keyword_exists_in_cupy():
    real = pytest.importorskip("cupy")
    # Compiled functions and generalised ufuncs have no signature to compare with.
    for name in filter(lambda name: inspect.isfunction(getattr(real, name)), allowed.FUNCTIONS):
        keywords = set(allowed.FUNCTIONS[name][1].split())
        assert keywords <= inspect.signature(getattr(real, name)).parameters.keys(), name


def test_installing_restores_the_modules_that_were_there():
    before = {name: sys.modules.get(name) for name in emulator.stand_in_modules()}
    with emulator.installed() as outer:
        with emulator.installed() as inner:
            assert sys.modules["cupy"] is inner.cupy
        assert sys.modules["cupy"] is outer.cupy
    assert {name: sys.modules.get(name) for name in before} == before


@pytest.mark.parametrize(
    "formula",
    [
        "-a * 2 + np.float32(1) / (a + 1) - a // 2 % 2",
        "(a > 1) & ~(a == 3) | (1 << a.astype('i8') == 1)",
        "np.sqrt(a)",
        "np.max(a)",
        "a[1]",
        "a[a.argmin()]",
        "a[np.array([3, 0])]",
        "a[a > 1]",
        "a.reshape(2, 2).T[:, [1]]",
        "a.view('i4')",
        "xp.where(a > 1, a, 0)",
        "xp.concatenate([a, xp.ones_like(a)])",
        "xp.stack(xp.frexp(a))",
        "xp.ldexp(a, 3)",
        "xp.argsort(xp.arange(100) % 2, kind='stable')",
        "xp.searchsorted(xp.sort(a), a, side='right')",
        "xp.bincount(a.astype('i4'), minlength=6).cumsum()",
        "xp.repeat(a, a.astype('i8'))",
        "xp.take_along_axis(a, a.argsort(), 0)",
        "xp.unique(a, return_counts=True)[1]",
        "xp.count_nonzero(a)",
        "xp.array_equal(a, a)",
        "xp.clip(a, 1, 2)",
        "xp.full((2, 1), 7, xp.int32).sum(axis=0)",
    ],
)
def test_results_are_numpys_and_stay_on_the_device(cp, formula):
    host = np.array([3, 0, 2, 2], np.float32)
    result = eval(formula, {"np": np, "xp": cp, "a": cp.asarray(host)})
    expected = np.asarray(eval(formula, {"np": np, "xp": np, "a": host}))
    np.testing.assert_array_equal(result.get(), expected, strict=True)


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("a + host", TypeError),
        ("host + a", TypeError),
        ("host += a", TypeError),
        ("a * [1, 2, 3]", TypeError),
        ("a[:] = host", TypeError),
        ("host[index]", TypeError),
        ("np.asarray(a)", TypeError),
        ("np.from_dlpack(a)", (TypeError, ValueError)),
        ("cp.from_dlpack(host)", BufferError),
        ("range(index[0])", TypeError),
        ("cp.sort(host)", TypeError),
        ("cp.concatenate([a, [1.0]])", TypeError),
        ("cp.where(a > 0, a, host)", TypeError),
        ("cp.asarray(['a'])", ValueError),
        ("cp.asarray([None])", ValueError),
        ("cp.argsort(a, kind='quicksort')", ValueError),
        ("a.max(initial=0)", TypeError),
        ("cp.insert", AttributeError),
        ("np.median(a)", TypeError),
        ("np.add.reduce(a)", TypeError),
        ("a.sum()", TypeError),
        ("np.sum(a)", TypeError),
        ("a.mean()", TypeError),
        ("cp.cumsum(index, dtype=float)", TypeError),
        ("a @ a", TypeError),
        ("cp.bincount(index, a)", TypeError),
        ("a[index + 3]", IndexError),
        ("a[index] = a", ValueError),
    ],
)
def test_refusals(cp, statement, error):
    host, index = np.arange(3.0), cp.asarray([0, 0, 1])
    with pytest.raises(error):
        exec(statement, {"np": np, "cp": cp, "host": host, "a": cp.asarray(host), "index": index})


def test_writes_reach_the_array_through_views_and_out(cp):
    a = cp.zeros(4, cp.int64)
    a[1:3] += 2
    a[cp.asarray([0, 0])] = 9
    a[3].fill(1)
    assert cp.minimum(a, 5, out=a) is a
    assert a.tolist() == [5, 2, 2, 1]


def test_fresh_memory_is_poisoned(cp):
    assert np.isnan(cp.empty((2, 3), cp.float32).get()).all()
    assert np.isnan(cp.empty_like(cp.zeros(3)).get()).all()
    assert cp.empty(1, cp.int32).item() == POISON


def test_device_arrays_of_other_libraries_are_borrowed(machine, cp):
    a = cp.arange(6)
    foreign = SimpleNamespace(__cuda_array_interface__=a[::2].__cuda_array_interface__)
    cp.asarray(foreign).fill(-1)
    cp.from_dlpack(a)[1] = 7
    assert (machine.bytes_to_device, machine.bytes_to_host) == (0, 0)
    assert a.tolist() == [-1, 7, -1, 3, -1, 5]


def test_copies_are_counted_and_share_nothing(machine, cp):
    host = np.ones(10)
    a = cp.asarray(host)
    host[0] = a.get()[0] = 5
    assert float(a[0]) == 1
    assert (machine.bytes_to_device, machine.bytes_to_host) == (80, 88)


def test_pickling_goes_through_the_host_and_keeps_the_order(machine, cp):
    copy = pickle.loads(pickle.dumps(cp.arange(6).reshape(3, 2).T))
    assert (machine.bytes_to_host, machine.bytes_to_device) == (48, 48)
    assert (copy.tolist(), copy.flags.f_contiguous) == ([[0, 2, 4], [1, 3, 5]], True)


def test_memory_is_held_while_any_view_lives(machine, cp):
    machine.free_bytes = 1000
    for allocate in (cp.empty, cp.zeros, lambda n: cp.asarray(np.ones(n))):
        view = allocate(100).reshape(10, 10)[3]
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            allocate(100)
        del view
        assert (machine.free_bytes, machine.peak_bytes) == (1000, 800)


@pytest.fixture
def sending(cp):
    """A copy of ones from pinned memory, and the event that follows it."""
    host, device = sys.modules["cupyx"].empty_pinned(4), cp.zeros(4)
    host[:], stream = 1, cp.cuda.Stream(non_blocking=True)
    device.set(host, stream)
    return host, device, stream.record()


def test_a_copy_on_another_stream_arrives_when_it_is_waited_for(cp, sending):
    _, device, sent = sending
    assert np.isnan(device.get()).all()
    cp.cuda.get_current_stream().wait_event(sent)
    assert device.tolist() == [1] * 4


def test_pinned_memory_is_busy_until_the_host_has_waited(cp, sending):
    host, _, sent = sending
    cp.cuda.get_current_stream().wait_event(sent)
    host[:] = 2
    with pytest.raises(RuntimeError, match="pinned memory was changed"):
        sent.synchronize()


def test_free_memory_can_be_set(machine, cp):
    machine.free_bytes = 800
    assert cp.cuda.Device().mem_info[0] == cp.empty(100).nbytes
    for allocate in (cp.empty, cp.zeros):
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            allocate(101)


def test_there_is_one_device(cp):
    with cp.cuda.Device(0) as device:
        assert cp.zeros(1).device == device
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError):
        cp.cuda.Device(cp.cuda.runtime.getDeviceCount()).use()
