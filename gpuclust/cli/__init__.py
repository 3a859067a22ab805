"""The `gpuclust` command."""

import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError) and not str(error):
        return "Out of memory."
    return str(error)


def _run(argv: Sequence[str]) -> int:
    # Imported here, so that Ctrl-C during the slow imports is caught too.
    from gpuclust.backends import BackendError
    from gpuclust.cli import terminal
    from gpuclust.cli.app import build_app

    try:
        with terminal.notices():
            build_app(argv)(args=argv, prog_name="gpuclust")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (ValueError, TypeError, OSError, MemoryError, BackendError) as error:
        terminal.notify(f"Error: {_describe(error)}")
        return 1
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake is one line, not a traceback."""
    try:
        status = _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    if status == _INTERRUPTED:
        print("Interrupted.", file=sys.stderr)
    return status
