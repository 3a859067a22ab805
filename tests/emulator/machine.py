"""The emulated device's settings and counters."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from types import ModuleType

# NaN as a float, NaN when two make a double, and far out of range as an index.
POISON = 0x7FFDEAD1
TOTAL_BYTES = 2**32


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        super().__init__(size, total, limit)

    def __str__(self):
        return f"Out of memory allocating {self.args[0]:,} bytes"


@dataclass
class Machine:
    """What `installed` yields. Tests may set any field while it is in use."""

    order: str = "forward"
    edit: Callable[[str], str] | None = None
    cupy: ModuleType | None = None
    # Allocating does not lower this figure, but one array larger than it is refused.
    free_bytes: int = TOTAL_BYTES
    launches: int = 0
    launches_by_kernel: Counter = field(default_factory=Counter)
    bytes_to_device: int = 0
    bytes_to_host: int = 0
    _lock: Lock = field(default_factory=Lock)

    def count_launch(self, name):
        with self._lock:
            self.launches += 1
            self.launches_by_kernel[name] += 1

    def count_copy(self, *, to_device=0, to_host=0):
        with self._lock:
            self.bytes_to_device += to_device
            self.bytes_to_host += to_host

    def check_room(self, size):
        if size > self.free_bytes:
            raise OutOfMemoryError(size, TOTAL_BYTES - self.free_bytes)


# The innermost installation comes last. The first serves arrays that outlive theirs.
stack = [Machine()]


def current():
    return stack[-1]
