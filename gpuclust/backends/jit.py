"""Numba's options, set in one place."""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

_njit: Any = numba.njit  # its stubs leave out the options used here


@cache
def _digest(folder: Path) -> str:
    sources = sorted(folder.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Cache(FunctionCache):
    """Numba watches a function's file; this adds its folder and the backends, which it may call."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        folders = (Path(file).parent for file in (__file__, self._py_func.__code__.co_filename))
        return (*super()._index_key(sig, codegen), *map(_digest, folders))

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk must not fail a fit
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: serial, without the GIL, cached on disk."""
    dispatcher = _njit(nogil=True, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: run uncached
        dispatcher._cache = _Cache(function)
    return dispatcher


def _internal(**options: bool) -> Callable[[Callable[..., Any]], Any]:
    return _njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


# For functions that only compiled code calls. The last two cannot allocate, and in return do
# no reference counting, whose atomic operations would make threads fight over shared arrays.
allocating = _internal()
subroutine = _internal(_nrt=False)
inlined = _internal(_nrt=False, forceinline=True)
