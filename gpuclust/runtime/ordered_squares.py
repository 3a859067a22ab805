"""Weighted sums of squared differences for several pairs of rows at once, as a Numba intrinsic.

Each pair's terms are added in the order of the features, so its sum is that of scalar code.
Terms are computed along the rows, and then transposed so that each lane holds one pair.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from gpuclust.runtime.simd import intrinsic, shuffle

PAIRS = 8
_SIDE = 4  # of the squares that are transposed: the float64 lanes of an AVX register
_SUMS = ir.VectorType(ir.DoubleType(), _SIDE)
_TURNS, _HALVES = ([0, 4, 2, 6], [1, 5, 3, 7]), ([0, 1, 4, 5], [2, 3, 6, 7])


def _transposed(builder: Any, square: list[Any]) -> list[Any]:
    a, b, c, d = square
    evens, odds = ([shuffle(builder, x, y, lanes) for x, y in ((a, b), (c, d))] for lanes in _TURNS)
    return [shuffle(builder, x, y, lanes) for lanes in _HALVES for x, y in (evens, odds)]


def _stacked(builder: Any, terms: list[Any]) -> Any:
    """Put vectors of one lane side by side."""
    low, high = (shuffle(builder, terms[i], terms[i + 1], [0, 1]) for i in (0, 2))
    return shuffle(builder, low, high, list(range(_SIDE)))


def _add_features(builder: Any, slots: list[Any], lines: Any, j: Any, width: int) -> None:
    """Add `width` features from j on. `lines` points to the weights and to each pair's rows."""

    def load(line: Any) -> Any:
        kind = ir.VectorType(line.type.pointee, width)
        values = builder.load(builder.bitcast(builder.gep(line, [j]), kind.as_pointer()), align=1)
        return builder.fpext(values, ir.VectorType(ir.DoubleType(), width))

    weights, pairs = load(lines[0]), lines[1]
    for place, slot in enumerate(slots):
        deltas = [builder.fsub(*map(load, pair)) for pair in pairs[place * _SIDE :][:_SIDE]]
        terms = [builder.fmul(weights, builder.fmul(delta, delta)) for delta in deltas]
        sums = builder.load(slot)
        for column in _transposed(builder, terms) if width > 1 else [_stacked(builder, terms)]:
            sums = builder.fadd(sums, column)
        builder.store(sums, slot)


def _picked_rows(builder: Any, matrix: Any, picks: Any, first: Any) -> list[Any]:
    last = builder.sub(picks.nitems, first.type(1))
    width = builder.extract_value(matrix.shape, 1)
    rows = []
    for lane in range(PAIRS):
        place = builder.add(first, first.type(lane))
        place = builder.select(builder.icmp_signed("<", place, last), place, last)
        i = builder.sext(builder.load(builder.gep(picks.data, [place])), first.type)
        rows.append(builder.gep(matrix.data, [builder.mul(i, width)]))
    return rows


@intrinsic
def ordered_squares(
    _typing: Any, weights: Any, rows: Any, row_picks: Any, others: Any, other_picks: Any, first: Any
) -> Any:
    """Return the sums of PAIRS pairs, from place `first` of both lists of picks.

    All arrays are contiguous. Beyond its end, a list repeats its last pick.
    """
    result = types.UniTuple(types.float64, PAIRS)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        w, x, x_picks, y, y_picks = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in range(5)
        )
        sides = (_picked_rows(builder, *side, args[5]) for side in ((x, x_picks), (y, y_picks)))
        lines = w.data, list(zip(*sides, strict=True))
        zeros = ir.Constant(_SUMS, None)
        slots = [cgutils.alloca_once_value(builder, zeros) for _ in range(PAIRS // _SIDE)]
        d = builder.extract_value(x.shape, 1)
        whole = builder.and_(d, d.type(-_SIDE))
        for start, stop, width in (d.type(0), whole, _SIDE), (whole, d, 1):
            with cgutils.for_range_slice(builder, start, stop, d.type(width)) as (j, _):
                _add_features(builder, slots, lines, j, width)
        sums = [builder.load(slot) for slot in slots]
        values = [builder.extract_element(each, d.type(i)) for each in sums for i in range(_SIDE)]
        return context.make_tuple(builder, result, values)

    return result(weights, rows, row_picks, others, other_picks, types.intp), lower
