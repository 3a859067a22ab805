"""The options of commands that stream: how much memory they may take, and where they run."""

import os
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gpuclust.backends import select
from gpuclust.backends.cards import list_cards
from gpuclust.backends.choice import BACKEND_VARIABLE
from gpuclust.cli.options import Backend, TableOptions
from gpuclust.cli.work_folder import work_folder
from gpuclust.files.store import Scratch
from gpuclust.runtime.memory import available_bytes, keep_no_freed_arrays, memory_limit
from gpuclust.scheduler import check_memory

# Python, the libraries and the compiler take most of this before any row is read.
LEAST_BYTES = 800_000_000
_RESERVE = 100_000_000  # for what comes after memory was last measured, such as the compiler
_LABEL_BYTES = 8  # what stays in memory for each row: its label, and the code of its class


def parse_bytes(text: str) -> int:
    """Read a size. 8GB is 8 × 10⁹ bytes; 8GiB and 8G are 8 × 2³⁰, as for Slurm and Docker."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmgt])(b|ib?|)", text.strip().lower())
    if not found:
        raise ValueError(f"--memory-limit takes a size such as 800MB or 16GB, not {text!r}.")
    number, prefix, unit = found.groups()
    return int(float(number) * (1000 if unit == "b" else 1024) ** ("kmgt".index(prefix) + 1))


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Ignore Ctrl-C, which workers started meanwhile inherit: the command itself stops them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@dataclass(kw_only=True)
class JobOptions(TableOptions):
    memory_limit: Annotated[
        str | None,
        Option(
            metavar="SIZE", help="The most host memory to use, such as 16GB. Default: all free."
        ),
    ] = None
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Start N Dask workers here; with --scheduler, wait for N."),
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
    ] = None

    @property
    def on_cluster(self) -> bool:
        return bool(self.workers or self.scheduler)

    @property
    def own_backend(self) -> str:
        """The backend for work in this process, such as scores. A Dask client may have no GPU."""
        return "auto" if self.scheduler and self.backend == "cuda" else self.backend.value

    @property
    def limit(self) -> int | None:
        if self.memory_limit is None:
            return None
        limit = parse_bytes(self.memory_limit)
        n_workers = 0 if self.scheduler else self.workers or 0
        if limit < (least := LEAST_BYTES * (1 + n_workers)):
            who = (
                f"the program and its {n_workers} workers need"
                if n_workers
                else "the program needs"
            )
            raise ValueError(
                f"--memory-limit is too low: {who} {least // 10**6:,}MB to run at all."
            )
        return limit

    @contextmanager
    def working(self, out: Path) -> Iterator[Scratch]:
        """Apply the memory limit, and yield the place for the job's temporary files."""
        if self.limit:
            keep_no_freed_arrays(self.limit)
        with (
            memory_limit(self.limit and self.limit - _RESERVE),
            self._cuda_setting_as_option(),
            work_folder(out) as folder,
        ):
            yield Scratch(folder, always=self.on_cluster)

    @contextmanager
    def _cuda_setting_as_option(self) -> Iterator[None]:
        """With --scheduler, GPUCLUST_BACKEND=cuda is for the workers, as --backend cuda is."""
        if not self.scheduler or os.environ.get(BACKEND_VARIABLE) != "cuda":
            yield
            return
        if self.backend == "auto":
            self.backend = Backend.cuda
        del os.environ[BACKEND_VARIABLE]
        try:
            yield
        finally:
            os.environ[BACKEND_VARIABLE] = "cuda"

    @property
    def _memory_advice(self) -> str:
        return "Raise --memory-limit." if self.limit else "Use a machine with more memory."

    def _wants_gpus(self) -> bool:
        chosen = os.environ.get(BACKEND_VARIABLE) if self.backend == "auto" else self.backend
        return chosen == "cuda" or (chosen != "numpy" and bool(list_cards()))

    @contextmanager
    def placed(self, rows: Any) -> Iterator[Any]:
        """Yield the rows where the work on them will be done."""
        what = f"Labelling {len(rows):,} rows"
        check_memory(select("numpy"), _LABEL_BYTES * len(rows), what, self._memory_advice)
        if not self.on_cluster:
            yield rows
            return
        from gpuclust.scheduler.cluster import connected

        left = self.limit and max(available_bytes() - 2 * _LABEL_BYTES * len(rows), LEAST_BYTES)
        cluster = connected(self.workers, self.scheduler, left, self._wants_gpus())
        with ExitStack() as stack:
            with nullcontext() if self.scheduler else _ignoring_ctrl_c():
                spread = stack.enter_context(cluster)
            yield spread(rows)
