"""How much host memory this process may still take."""

import contextlib
import ctypes
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_MOST_CODE_BYTES = 2**28
_TIGHT_BYTES = 2**31  # under a higher limit, freed memory is not worth giving back
_MMAP_THRESHOLD, _LARGE_BYTES = -3, 2**22  # malloc.h's M_MMAP_THRESHOLD, and its value
_chosen_limit: ContextVar[int | None] = ContextVar("memory_limit", default=None)


def _cgroup_limits() -> list[int]:
    """Return the limits that a container or a batch scheduler set on this process's groups."""
    membership = Path("/proc/self/cgroup")
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers not in ("", "memory"):  # version 2, version 1
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            file = _CGROUPS / controllers / folder / name
            if file.exists() and (text := file.read_text().strip()).isdecimal():
                limits.append(int(text))
    return limits


def _room_under_ulimits(process: psutil.Process) -> list[int]:
    if not psutil.LINUX:
        return []
    used = process.memory_info()
    uses = {psutil.RLIMIT_AS: used.vms, psutil.RLIMIT_DATA: used.data}
    limits = {kind: process.rlimit(kind)[0] for kind in uses}
    return [limits[kind] - uses[kind] for kind in uses if limits[kind] != psutil.RLIM_INFINITY]


def _mapped_bytes(process: psutil.Process) -> int:
    """Return the pages of files in memory, which the system takes back when it must."""
    return getattr(process.memory_info(), "shared", 0)


def _own_bytes(process: psutil.Process) -> int:
    return process.memory_info().rss - _mapped_bytes(process)


def _ask_glibc(name: str, *arguments: int) -> None:
    if function := psutil.LINUX and getattr(ctypes.CDLL(None), name, None):
        function(*arguments)


def release_memory() -> None:
    """glibc keeps freed arrays of up to 32 MB for reuse, and they count as the process's own."""
    _ask_glibc("malloc_trim", 0)


def keep_no_freed_arrays(limit: int) -> None:
    """Under a tight limit, have large arrays given back at once. This lasts for the process."""
    if limit < _TIGHT_BYTES:
        _ask_glibc("mallopt", _MMAP_THRESHOLD, _LARGE_BYTES)


def available_bytes() -> int:
    process = psutil.Process()
    limits = _cgroup_limits()
    if (chosen := _chosen_limit.get()) is not None:
        limits.append(chosen)
    if limits and min(limits) < _TIGHT_BYTES:
        release_memory()
    used = _own_bytes(process)
    free = [psutil.virtual_memory().available, *_room_under_ulimits(process)]
    return max(0, min(free + [limit - used for limit in limits]))


@contextlib.contextmanager
def memory_limit(n_bytes: int | None) -> Iterator[None]:
    """Keep this process's host memory under `n_bytes` meanwhile; None adds no limit.

    Methods that stream take smaller blocks and keep less between passes. The others refuse a job
    that cannot fit. Results do not depend on the limit.
    """
    if n_bytes is None:
        yield
        return
    # The libraries' code is mapped by now, and counts. Data that is mapped later does not.
    token = _chosen_limit.set(n_bytes - min(_mapped_bytes(psutil.Process()), _MOST_CODE_BYTES))
    try:
        yield
    finally:
        _chosen_limit.reset(token)
