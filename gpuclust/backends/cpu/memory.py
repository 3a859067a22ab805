"""How much host memory this process may still take."""

from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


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


def available_bytes() -> int:
    used = psutil.Process().memory_info().rss
    free = [psutil.virtual_memory().available, *(limit - used for limit in _cgroup_limits())]
    return max(0, min(free))
