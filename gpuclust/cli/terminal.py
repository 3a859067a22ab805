"""What reaches the terminal. Text from files is shown as it is, never obeyed."""

import io
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich.console import Console

# Control characters, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(value: Any) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(value))


def console() -> Console:
    """Standard output, with no markup, and no line of text broken in two."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def notify(message: str) -> None:
    """One plain line on standard error."""
    print(printable(re.sub(r"\s*\n\s*", " ", message.strip())), file=sys.stderr, flush=True)


class _CompileNotice(event.Listener):
    """Numba calls this only on a cache miss, from whichever thread compiles."""

    def __init__(self) -> None:
        self._first = threading.Lock()

    def on_start(self, _: event.Event) -> None:
        if self._first.acquire(blocking=False):
            notify("Compiling for this machine. The code is cached, so later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def notices() -> Iterator[None]:
    """Show warnings as single lines, and say when the wait is for the compiler."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class name that the locale cannot spell must not fail a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), event.install_listener("numba:compile", _CompileNotice()):
        warnings.showwarning = lambda message, *_, **__: notify(f"Warning: {message}")
        yield
