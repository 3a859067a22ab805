"""The arrays that hold a tree. Their spare room is never touched, so it takes no memory."""

from typing import Any

import numpy as np

from gpuclust.cluster.cobweb.primitives import Concepts
from gpuclust.cluster.cobweb.tables import ENTRIES, NODES, SPARE, TABLES
from gpuclust.runtime.memory import available_bytes

_NEGLIGIBLE = 2**22  # bytes that are taken without asking the system
_MARGIN = 2**24  # bytes kept free for those, and for what other threads take meanwhile
_OWNERS = {
    **dict.fromkeys(("nodes", "scores", "items", "means"), NODES),
    **dict.fromkeys(("counts", "missing", "spreads", "heads"), TABLES),
    "entries": ENTRIES,
}


def check_room(wanted: int) -> None:
    """Stop a fit that is about to take more memory than is free.

    A tree's final size is not known in advance, so each step that enlarges it asks first.
    """
    if wanted > _NEGLIGIBLE and wanted + _MARGIN > (free := available_bytes()):
        raise MemoryError(
            f"The tree of concepts needs {(wanted + _MARGIN) / 1e6:,.0f} MB more, and "
            f"{free / 1e6:,.0f} MB of memory is free. Set cutoff or max_depth, which give leaves "
            "of many rows, or fit on a sample."
        )


def empty_tree(n_nominal: int, n_numeric: int, width: int, acuity: float) -> Concepts:
    """Return a tree that is only a root with no rows."""
    return Concepts(
        nodes=np.zeros((1, 5), np.int64),
        scores=np.zeros(1),
        items=np.zeros((1, n_nominal), np.uint32),
        means=np.zeros((1, n_numeric)),
        counts=np.zeros((1, width), np.int32),
        missing=np.zeros((1, n_numeric)),
        spreads=np.zeros((1, n_numeric)),
        heads=np.zeros((1, 4), np.int64),
        entries=np.zeros((1, 2), np.uint32),
        used=np.array([1, 1, 0, 0]),
        acuity=acuity,
    )


def lacks_room(c: Concepts, more: tuple[int, int, int]) -> np.ndarray:
    return c.used[:SPARE] + more > [len(c.nodes), len(c.heads), len(c.entries)]


def n_bytes(c: Concepts, lengths: np.ndarray) -> int:
    """Return the memory that so many nodes, tables and entries take."""
    return sum(getattr(c, name)[0].nbytes * int(lengths[owner]) for name, owner in _OWNERS.items())


def with_room(c: Concepts, more: tuple[int, int, int]) -> Concepts:
    """Return the same tree with room for so many more nodes, tables and entries."""
    short = lacks_room(c, more)
    if not short.any():
        return c
    lengths = (c.used[:SPARE] + np.maximum(more, c.used[:SPARE])) * short
    check_room(n_bytes(c, lengths))
    larger: dict[str, Any] = {}
    for name, owner in _OWNERS.items():
        if short[owner]:
            old = getattr(c, name)
            used = c.used[owner]
            larger[name] = np.empty((lengths[owner], *old.shape[1:]), old.dtype)
            larger[name][:used] = old[:used]
    return c._replace(**larger)


def widened(c: Concepts, width: int) -> Concepts:
    """Make more items common ones. None of them may have been counted as a rare one."""
    if width == c.counts.shape[1]:
        return c
    counts = np.zeros((len(c.counts), width), np.int32)
    used = c.used[TABLES]
    counts[:used, : c.counts.shape[1]] = c.counts[:used]
    return c._replace(counts=counts)
