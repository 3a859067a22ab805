"""Keeps the least few rdists of each of a tile of rows in order, without a branch for any row.

A key is an int32: the leading bits of an rdist as float32, and then a tag that names the point.
Rounding and cutting keep order, so of two keys whose leading bits differ, the lesser has the
strictly lesser rdist. A ladder has a rung of TILE keys for each rank.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from gpuclust.backends.cpu.rdists import tile_rdists
from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import TILE, Tree
from gpuclust.runtime.jit import inlined, subroutine
from gpuclust.runtime.simd import (
    Lanes,
    at,
    bits,
    intrinsic,
    load,
    lowest_bit,
    minimum,
    narrowed,
    splat,
    store,
    where,
    widened,
)

MOST_LEAVES = 64  # whose points the tags can tell apart
_TAGS = MOST_LEAVES * TILE - 1
_NO_KEY = 2**31 - 1


def _reinterpreting(dtype: types.Type) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda _typing, lanes: (Lanes(dtype)(lanes), lower))


_as_integers, _as_floats = _reinterpreting(types.int32), _reinterpreting(types.float32)


@intrinsic
def _flipped(_typing: Any, keys: Any, mask: Any) -> Any:
    return keys(keys, keys), lambda _context, builder, _, args: builder.xor(*args)


@inlined
def clear(rungs: np.ndarray, rank: int) -> None:
    """Empty the rungs of so many ranks, and the one after them."""
    for rung in range(rank + 1):
        store(rungs, rung, splat(np.int32(_NO_KEY)))


@inlined
def _sorted(a: Any, b: Any) -> tuple[Any, Any]:
    return where(a < b, a, b), where(a > b, a, b)


@subroutine
def offer_leaf(
    metric: Metric,
    tile: np.ndarray,
    tree: Tree,
    leaf: int,
    points: int,
    number: int,
    rungs: np.ndarray,
    rank: int,
    waiting: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Offer the `points`, as bits, of the `number`-th leaf. `waiting` holds TILE + 1 rungs."""
    worst = load(rungs, rank)
    count = 0
    while points:
        lane = lowest_bit(points)
        points &= points - 1
        rdists = tile_rdists(metric, tile, 0, tree.points, leaf * TILE + lane, spare)
        untag = splat(np.int32(_TAGS ^ (number * TILE + lane)))
        keys = _flipped(_as_integers(narrowed(rdists)) | _TAGS, untag)
        store(waiting, count, keys)
        count += bits(keys < worst) != 0
    store(waiting, count, splat(np.int32(_NO_KEY)))
    for first in range(0, count, 2):  # two at once, which halves the loads and stores
        a, b = load(waiting, first), load(waiting, first + 1)
        for rung in range(rank + 1):
            held, a = _sorted(load(rungs, rung), a)
            held, b = _sorted(held, b)
            store(rungs, rung, held)


@inlined
def ceilings(rungs: np.ndarray, rank: int) -> Any:
    """Return at least the rdists of each row's first `rank` keys; infinity if it has fewer."""
    rounded = widened(_as_floats(load(rungs, rank - 1) | _TAGS))
    return minimum(rounded * (1.0 + 2.0**-20) + 2.0**-126, np.inf)


@inlined
def decided(rungs: np.ndarray, rank: int) -> int:
    """Return the lanes whose first `rank` keys are strictly nearer than all others."""
    return bits((load(rungs, rank - 1) | _TAGS) < load(rungs, rank))


@inlined
def position(rungs: np.ndarray, rung: int, lane: int, leaves: np.ndarray) -> int:
    """Return the point of one key, given the `leaves` in the order in which they were offered."""
    tag = at(rungs, rung * TILE + lane) & _TAGS
    return at(leaves, tag // TILE) * TILE + (tag & TILE - 1)
