"""Stand-ins for CuPy's streams, events and pinned memory.

Kernels run at once, but a copy from pinned memory on a non-blocking stream is late: its
destination holds poison until something waits for it. Changing its source before the host has
waited is an error. A copy that overwrites what another stream's kernel still reads goes unseen.
"""

import threading
import time

import numpy as np

from tests.emulator import machine

_thread = threading.local()


class _Pinned(bytearray):
    pass


def alloc_pinned_memory(size):
    return _Pinned(size)


def empty_pinned(shape, dtype=float, order="C"):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, buffer=alloc_pinned_memory(size), order=order)


def is_pinned(host):
    while isinstance(host, np.ndarray | memoryview):
        host = host.base if isinstance(host, np.ndarray) else host.obj
    return isinstance(host, _Pinned)


class _Copy:
    def __init__(self, destination, source):
        self._destination, self._source, self._sent = destination, source, source.copy()
        destination[...] = np.resize(np.uint32(machine.POISON), 4).view(source.dtype)[0]

    def deliver(self):
        if self._destination is not None:
            self._destination[...], self._destination = self._sent, None

    def finish(self):
        self.deliver()
        source, sent, self._source, self._sent = self._source, self._sent, None, None
        if source is not None and source.tobytes() != sent.tobytes():
            raise RuntimeError("pinned memory was changed before its copy was known to be done")


def _finish(copies):
    machine.current().count_synchronisation()
    while copies:
        copies.pop(0).finish()


class Event:
    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self._copies, self._time = [], None

    def record(self, stream=None):
        self._copies = list((stream or get_current_stream())._copies)
        self._time = time.perf_counter()

    def synchronize(self):
        _finish(self._copies)


def get_elapsed_time(start_event, end_event):
    return 1e3 * (end_event._time - start_event._time)


class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        self.is_non_blocking = non_blocking and not (null or ptds)
        self.ptr = 0 if null else id(self)
        self._copies = []

    def __enter__(self):
        _entered().append(self)
        return self

    def __exit__(self, *exception):
        _entered().pop()

    def record(self, event=None):
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event):
        self._copies += event._copies
        if not self.is_non_blocking:
            catch_up(self)

    def synchronize(self):
        _finish(self._copies)


Stream.null = Stream(null=True)


def _entered():
    return vars(_thread).setdefault("streams", [Stream.null])


def get_current_stream(device_id=-1):
    return _entered()[-1]


def catch_up(stream=None):
    """Work on a stream comes after the copies that the stream holds or has waited for."""
    for copy in (stream or get_current_stream())._copies:
        copy.deliver()


def send(destination, source, stream=None):
    """Copy from the host. Pageable memory is staged first, so it is free again on return."""
    stream = stream or get_current_stream()
    machine.current().count_copy(to_device=source.nbytes)
    if not is_pinned(source):
        destination[...] = source
        return
    copy = _Copy(destination, source)
    stream._copies.append(copy)
    machine.current().copies_in_flight.add(copy)
    if not stream.is_non_blocking:
        copy.deliver()


def synchronize_device():
    _finish(list(machine.current().copies_in_flight))


MEMBERS = (Event, Stream, alloc_pinned_memory, get_current_stream, get_elapsed_time)
