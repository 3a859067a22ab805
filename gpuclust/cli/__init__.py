"""The `gpuclust` command."""

from collections.abc import Sequence

from gpuclust.backends import BackendError
from gpuclust.cli import terminal
from gpuclust.cli.app import build_app

_INTERRUPTED = 130


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError) and not str(error):
        return "Out of memory."
    return str(error)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake is one line, not a traceback."""
    status = 0
    try:
        with terminal.notices():
            build_app()(args=argv, prog_name="gpuclust")
    except SystemExit as stop:
        status = int(stop.code or 0)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except (ValueError, TypeError, OSError, MemoryError, BackendError) as error:
        terminal.notify(f"Error: {_describe(error)}")
        status = 1
    if status == _INTERRUPTED:
        terminal.notify("Interrupted.")
    return status
