"""A driver's state as JSON and host arrays, and back."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpuclust.backends.arrays import on_device, to_current_device, to_host
from gpuclust.backends.proxy import ProxyArray, marked


class Snapshot(NamedTuple):
    tree: Any  # JSON, which names arrays by their place
    arrays: list[np.ndarray]


def _stored(value: Any, arrays: list[np.ndarray], copy: bool | None) -> Any:
    """Return a value's JSON, and append its arrays."""
    # A closure that called itself would keep the arrays until the garbage collector ran.
    stored = partial(_stored, arrays=arrays, copy=copy)
    if isinstance(value, np.random.Generator):
        return {"generator": stored(value.bit_generator.state)}
    if hasattr(value, "packed"):  # a growing tree, which gives a dict of arrays
        return {"packed": stored(value.packed())}
    if isinstance(value, csr_array):
        parts = value.data, value.indices, value.indptr, list(value.shape)
        return {"csr": [stored(each) for each in parts]}
    if isinstance(value, dict):
        return {"dict": {name: stored(each) for name, each in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": [stored(each) for each in value]}
    if value is None or type(value) in (bool, int, str):
        return value
    arrays.append(np.array(to_host(value), copy=copy))
    kind = "list" if isinstance(value, list) else "array" if hasattr(value, "T") else "float"
    return {kind: len(arrays) - 1}


def take_snapshot(state: Any) -> Snapshot:
    """Arrays are copied, unless the state says that no step changes them."""
    arrays: list[np.ndarray] = []
    copy = None if getattr(state, "is_immutable", False) else True
    return Snapshot(_stored(state, arrays, copy), arrays)


def restore(snapshot: Snapshot, first: Any) -> Any:
    """Rebuild a state. The drive's `first` state gives the types, and where each array lives.

    Its generator is set in place, since the rest of the fit goes on drawing from it.
    """

    def rebuild(node: Any, like: Any) -> Any:
        if not isinstance(node, dict):
            return node
        ((kind, body),) = node.items()
        if kind == "generator":
            like.bit_generator.state = rebuild(body, None)
            return like
        if kind == "packed":
            return like.unpacked(rebuild(body, None))
        if kind == "csr":
            *parts, shape = (rebuild(each, None) for each in body)
            return csr_array(tuple(parts), tuple(shape))
        if kind == "dict":
            return {name: rebuild(each, None) for name, each in body.items()}
        if kind == "tuple":
            return like._make(map(rebuild, body, like))
        array = snapshot.arrays[body]
        if kind != "array":
            return array.tolist()
        if isinstance(like, ProxyArray):
            return marked(array.copy())
        return to_current_device(array) if on_device(like) else array.copy()[()]

    return rebuild(snapshot.tree, first)
