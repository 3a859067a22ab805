"""Spreads serial compiled functions over a thread pool."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache

import joblib

# In multiply-adds. Less is not worth waking a thread; more would keep Ctrl-C waiting.
_LEAST_WORK = 1_000_000
_MOST_WORK = 400_000_000
_granted = ContextVar("granted_threads", default="")


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()  # respects affinity and the cgroup quota


def thread_count() -> int:
    """Return the usable cores, or `OMP_NUM_THREADS` where that is less."""
    limit = _granted.get() or os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    cores = _usable_cores()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


@contextlib.contextmanager
def granted_threads(count: int) -> Iterator[None]:
    """Overrule `OMP_NUM_THREADS`, which Dask sets to 1 however many threads a worker has."""
    token = _granted.set(str(count))
    try:
        yield
    finally:
        _granted.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_usable_cores(), thread_name_prefix="gpuclust")


if hasattr(os, "register_at_fork"):  # a child inherits the pool, but none of its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_usable_cores.cache_clear)


def spread[Result](
    task: Callable[[int, int, int], Result], n_items: int, item_work: int, multiple: int = 1
) -> list[Result]:
    """Call `task(worker, start, stop)` on chunks of range(n_items); return results in order.

    The caller is worker 0, so it sees Ctrl-C between chunks. Chunks start at a `multiple`.
    """
    if 0 < n_items * item_work <= _LEAST_WORK:
        return [task(0, 0, n_items)]
    workers = thread_count()
    work = min(max(n_items * item_work // (4 * workers), _LEAST_WORK), _MOST_WORK)
    size = (work // (max(item_work, 1) * multiple) + 1) * multiple
    starts = range(0, n_items, size)
    results: dict[int, Result] = {}
    tickets = itertools.count()
    wanted = len(starts)

    def serve(worker: int) -> None:
        while (ticket := next(tickets)) < wanted:
            results[ticket] = task(worker, starts[ticket], min(starts[ticket] + size, n_items))

    helpers = [_pool().submit(serve, worker) for worker in range(1, min(workers, wanted))]
    try:
        serve(0)
    finally:
        wanted = 0
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[ticket] for ticket in range(len(starts))]
