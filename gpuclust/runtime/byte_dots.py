"""Dot products of bytes by the processor's own instructions, as a Numba intrinsic.

A word is four bytes. VNNI multiplies an unsigned word by a signed one and adds the products to a
32-bit sum in one instruction. AVX2 adds them to two 16-bit sums, one for each half of the word,
which are added to a 32-bit total after each block of BLOCK_WORDS. The 16-bit sums wrap around, so
they are exact whenever their value at the end of a block fits.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from gpuclust.runtime.simd import FEATURES, SPAN, TILE, Lanes, intrinsic, shuffle

HAS_VNNI = "+avx512vnni" in FEATURES or "+avxvnni" in FEATURES
# Signed bytes lie in ±LEVELS and unsigned ones in 0 to 2 · LEVELS; 0 says that there are no such
# instructions. AVX2 saturates where two products add up to 2^15.
LEVELS = 127 if HAS_VNNI else 90 if "+avx2" in FEATURES else 0
BLOCK_WORDS = TILE // 4
AT_ONCE = 6 if HAS_VNNI else 4  # points whose sums fit the registers

_BITS = 512 if "+avx512vnni" in FEATURES else 256
_BYTES, _SHORTS, _WORDS = (ir.VectorType(ir.IntType(size), _BITS // size) for size in (8, 16, 32))
_REGISTERS = SPAN // _WORDS.count  # of a span
_ZEROS = ir.Constant(_WORDS, None)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    prototype = ir.FunctionType(result, [each.type for each in operands])
    callee = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.x86.{name}")
    return builder.call(callee, operands)


def _add_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    if HAS_VNNI:
        return _call(builder, f"avx512.vpdpbusd.{_BITS}", _WORDS, sums, unsigned, signed)
    operands = builder.bitcast(unsigned, _BYTES), builder.bitcast(signed, _BYTES)
    pairs = _call(builder, "avx2.pmadd.ub.sw", _SHORTS, *operands)
    sums = builder.bitcast(builder.add(builder.bitcast(sums, _SHORTS), pairs), _WORDS)
    # This empty instruction stops LLVM from regrouping the additions, which spills registers.
    return builder.asm(ir.FunctionType(_WORDS, [_WORDS]), "", "=x,0", [sums], side_effect=True)


def _add_halves(builder: Any, totals: Any, sums: Any) -> Any:
    ones = ir.Constant(_SHORTS, [1] * _SHORTS.count)
    joined = _call(builder, "avx2.pmadd.wd", _WORDS, builder.bitcast(sums, _SHORTS), ones)
    return builder.add(totals, joined)


class _Emitter:
    """Writes the code of `byte_dots`. Sums are listed by point, and then by register."""

    def __init__(self, builder: Any, span: Any, points: list[Any], offsets: list[Any]) -> None:
        self._builder = builder
        self._span, self._points, self._offsets = span, points, offsets

    def _repeated(self, pointer: Any, index: Any) -> Any:
        word = self._builder.load(self._builder.gep(pointer, [index]))
        first = self._builder.insert_element(_ZEROS, word, word.type(0))
        return shuffle(self._builder, first, _ZEROS, [0] * _WORDS.count)

    def _first_sums(self, block: Any) -> list[Any]:
        return [self._repeated(each, block) for each in self._offsets for _ in range(_REGISTERS)]

    def _add_word(self, sums: list[Any], j: Any) -> list[Any]:
        builder = self._builder
        line = builder.gep(self._span, [builder.mul(j, j.type(TILE))])
        line = builder.bitcast(line, _WORDS.as_pointer())
        xs = [builder.load(builder.gep(line, [j.type(r)]), align=4) for r in range(_REGISTERS)]
        added, remaining = [], iter(sums)
        for point in self._points:
            y = self._repeated(point, j)
            added += [_add_products(builder, next(remaining), x, y) for x in xs]
        return added

    def _add_block(self, totals: list[Any], block: Any) -> list[Any]:
        builder = self._builder
        sums, first = self._first_sums(block), builder.mul(block, block.type(BLOCK_WORDS))
        for j in range(BLOCK_WORDS):
            sums = self._add_word(sums, builder.add(first, first.type(j)))
        return [_add_halves(builder, *pair) for pair in zip(totals, sums, strict=True)]

    def _loop(self, step: Any, values: list[Any], count: Any) -> list[Any]:
        builder = self._builder
        slots = [cgutils.alloca_once_value(builder, value) for value in values]
        with cgutils.for_range(builder, count) as loop:
            values = step([builder.load(slot) for slot in slots], loop.index)
            for slot, value in zip(slots, values, strict=True):
                builder.store(value, slot)
        return [builder.load(slot) for slot in slots]

    def dots(self, n_words: Any, n_blocks: Any) -> list[Any]:
        """Return a vector of SPAN sums for each point."""
        if HAS_VNNI:
            sums = self._loop(self._add_word, self._first_sums(n_words.type(0)), n_words)
        else:
            sums = self._loop(self._add_block, [_ZEROS] * len(self._points) * _REGISTERS, n_blocks)
        while (count := sums[0].type.count) < SPAN:
            pairs = zip(sums[::2], sums[1::2], strict=True)
            sums = [shuffle(self._builder, a, b, list(range(2 * count))) for a, b in pairs]
        return sums


@intrinsic
def byte_dots(_typing: Any, panels: Any, base: Any, words: Any, offsets: Any, picks: Any) -> Any:
    """Return the dot products of SPAN lanes of a panel with the first AT_ONCE of some points.

    Word j of those lanes is at `panels[base + j · TILE]`, unsigned. The points are rows `picks`
    (a tuple) of the signed `words`, and each block's sums start from its entry in `offsets`.
    """
    result = types.UniTuple(Lanes(types.int32, SPAN), AT_ONCE)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, *tables = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 3)
        )
        widths = [builder.extract_value(table.shape, 1) for table in tables]
        picked = cgutils.unpack_tuple(builder, args[4])[:AT_ONCE]
        rows = [
            [builder.gep(table.data, [builder.mul(i, width)]) for i in picked]
            for table, width in zip(tables, widths, strict=True)
        ]
        emitter = _Emitter(builder, builder.gep(lanes.data, [args[1]]), *rows)
        return context.make_tuple(builder, result, emitter.dots(*widths))

    return result(panels, types.intp, words, offsets, picks), lower
