"""The memory that a run takes, on the host and on the cards."""

import contextlib
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from gpuclust.backends.cards import list_cards

_SAMPLE_SECONDS = 0.05


def peak_host_bytes() -> int:
    """This process's greatest resident size. On Linux, getrusage would include its parent's."""
    with contextlib.suppress(OSError):
        if found := re.search(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes()):
            return int(found[1]) * 1024
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def _watch(cards: list[dict[str, Any]], stop: threading.Event) -> None:
    import pynvml

    with contextlib.suppress(pynvml.NVMLError), contextlib.ExitStack() as stack:
        pynvml.nvmlInit()
        stack.callback(pynvml.nvmlShutdown)
        handles = [pynvml.nvmlDeviceGetHandleByIndex(card["index"]) for card in cards]
        stopped = False
        while not stopped:
            stopped = stop.wait(_SAMPLE_SECONDS)
            for card, handle in zip(cards, handles, strict=True):
                memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
                card["peak_bytes"] = max(card["peak_bytes"], memory.total - memory.free)


@contextlib.contextmanager
def watching_cards(wanted: bool) -> Iterator[list[dict[str, Any]]]:
    """Yield a record of each card, whose peak is kept up to date meanwhile.

    The figures are a whole card's: in a container, NVML cannot tell which process is this one.
    """
    cards = [
        {"index": card.index, "name": card.name}
        | dict.fromkeys(("bytes_before", "peak_bytes"), card.total_bytes - card.free_bytes)
        for card in (list_cards() if wanted else ())
    ]
    if not cards:
        yield cards
        return
    stop = threading.Event()
    watcher = threading.Thread(target=_watch, args=(cards, stop), daemon=True)
    watcher.start()
    try:
        yield cards
    finally:
        stop.set()
        watcher.join()
