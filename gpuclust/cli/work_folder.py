"""The folder in which a running command keeps its checkpoint and its temporary files."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from gpuclust.files.store import Scratch

CHECKPOINT = "checkpoint.npz"


def _place(out: Path) -> Path:
    """On the disk of the results: /tmp may be memory, and a cluster's workers do not share it."""
    out = out.resolve()
    beside = out.parent / f"{out.name}.unfinished"
    return out / ".unfinished" if out.is_dir() and not beside.exists() else beside


@contextlib.contextmanager
def _locked(folder: Path, out: Path) -> Iterator[None]:
    """The system lets go of the lock however the process ends. Some file systems have none."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(
                f"Another command is at work on {out}; choose another --out."
            ) from None
        except OSError:
            pass
        yield
    finally:
        os.close(handle)


def _sweep(folder: Path) -> None:
    for pattern in (Scratch.PATTERN, ".gpuclust-*.tmp"):
        for path in folder.glob(pattern):
            with contextlib.suppress(OSError):
                path.unlink()


@contextlib.contextmanager
def work_folder(out: Path) -> Iterator[Path]:
    """Yield the folder, without the leftovers of a killed run. It stays if a checkpoint does."""
    folder = _place(out)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder, out):
        _sweep(folder)
        try:
            yield folder
        finally:
            _sweep(folder)
            with contextlib.suppress(OSError):
                folder.rmdir()
