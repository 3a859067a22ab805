"""Feature columns as blocks of one matrix: plain numbers, or a mixed table's encoding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.data import NOMINAL, NUMERIC, ORDINAL, UNSEEN, Encoding, encode, listing
from gpuclust.files.table import Table, decoded, is_numeric, value_type

_FLOAT32_CODES = 1 << 24
Blocks = Iterator[tuple[np.ndarray, pa.RecordBatch]]


class Part(NamedTuple):
    """A table, and the columns to take from it under that table's own spelling."""

    table: Table
    features: list[str]
    labels: list[str]
    ids: list[str]
    counters: Sequence[str] = ()  # presumed row counters, which the pass checks

    @property
    def others(self) -> list[str]:
        return list(dict.fromkeys([*self.labels, *self.ids, *self.counters]))


class Features(Protocol):
    dtype: np.dtype
    encoding: Encoding | None

    def blocks(self, part: Part, numeric: list[str]) -> Blocks:
        """Yield blocks of the matrix with the part's other columns, the `numeric` converted."""


def _float_type(parts: Sequence[Part], positions: Sequence[int]) -> np.dtype:
    """Return float32 if it holds every one of these features exactly, else float64."""
    kinds = {value_type(part.table.types[part.features[j]]) for part in parts for j in positions}
    kinds -= {pa.float32(), pa.null()}
    narrow = all(is_numeric(kind) and kind.bit_width <= 16 for kind in kinds)
    return np.dtype(np.float32 if narrow else np.float64)


class Numbers:
    """Reads features that are all numbers."""

    encoding: Encoding | None = None

    def __init__(self, parts: Sequence[Part]) -> None:
        self.dtype = _float_type(parts, range(len(parts[0].features)))

    def blocks(self, part: Part, numeric: list[str]) -> Blocks:
        return part.table.split(part.features, self.dtype, part.others, numeric)


def _as_text(cells: pa.Array) -> pa.Array:
    return decoded(cells).cast(pa.string())


class Mixed:
    """Encodes a table for a fit. `levels` are those of the columns that the user calls ordinal."""

    def __init__(
        self,
        parts: Sequence[Part],
        nominal: Sequence[bool],
        levels: Mapping[int, list[str]],
        declared: Sequence[int] = (),
    ) -> None:
        self.encoding: Encoding | None = None
        self._names, self._levels, self._declared = parts[0].features, levels, declared
        self._numeric = [j for j, coded in enumerate(nominal) if not coded and j not in levels]
        self.dtype = _float_type(parts, self._numeric)
        # Where files disagree on a column's type, the number 7 of one is the text "7" of another.
        self._textual = {
            j
            for j in np.flatnonzero(nominal).tolist()
            if len({value_type(p.table.types[p.features[j]]) for p in parts} - {pa.null()}) > 1
        }

    def _refuse_level(self, j: int, cell: pa.Scalar, levels: list[str], where: str) -> NoReturn:
        raise ValueError(
            f"{where}, column {self._names[j]!r}: {cell.as_py()!r} is not one of its ordered "
            f"levels, {listing(levels, most=20)}."
        )

    def _ranks(self, j: int, cells: pa.Array, table: Table, start: int) -> pa.Array:
        levels, cells = pa.array(self._levels[j]), _as_text(cells)
        ranks = pc.index_in(cells, levels)
        if ranks.null_count > cells.null_count:
            row = pc.index(pc.and_(ranks.is_null(), cells.is_valid()), True).as_py()
            self._refuse_level(j, cells[row], self._levels[j], table.where(start + row))
        return pa.DictionaryArray.from_arrays(ranks, levels, ordered=True)

    def _categories(self, j: int, cells: pa.Array, table: Table, start: int) -> pa.Array:
        cells = table.categories(cells)
        if j in self._levels:
            return self._ranks(j, cells, table, start)
        return _as_text(cells) if j in self._textual or cells.type == pa.null() else cells

    def _encode(self, columns: pa.Table) -> np.ndarray:
        values, self.encoding = encode(
            columns, self.encoding, nominal=self._declared, grow=True, title="the input"
        )
        for j in np.flatnonzero(self.encoding.sizes > _FLOAT32_CODES)[:1]:
            raise ValueError(
                f"Column {self._names[j]!r} has over {_FLOAT32_CODES:,} different values, too many "
                "for categories. Leave it out with --ignore."
            )
        return values

    def blocks(self, part: Part, numeric: list[str]) -> Blocks:
        table, start = part.table, 0
        names = list(dict.fromkeys(part.features + part.others))
        coded = sorted(set(range(len(part.features))) - set(self._numeric))
        for block in table.blocks(names, [*numeric, *(part.features[j] for j in self._numeric)]):
            columns = block.select(part.features).columns
            for j in coded:
                columns[j] = self._categories(j, columns[j], table, start)
            values = self._encode(pa.table(columns, self._names))
            yield values.astype(self.dtype, copy=False), block.select(part.others)
            start += block.num_rows


class Remembered(Mixed):
    """Encodes a table for a fitted model, whose encoding matches values in any spelling."""

    def __init__(self, parts: Sequence[Part], encoding: Encoding) -> None:
        super().__init__(parts, (encoding.kinds != NUMERIC).tolist(), {})
        self.encoding = encoding
        self._ordinal = np.flatnonzero(encoding.kinds == ORDINAL).tolist()
        self._renamed = replace(encoding, names=np.array(self._names, object))

    def _categories(self, j: int, cells: pa.Array, table: Table, start: int) -> pa.Array:
        cells = table.categories(cells)
        if j in self._ordinal:
            known = self._renamed.categories[j]
            as_nominal = Encoding(None, np.array([NOMINAL], np.int8), (known,))
            codes = encode(pa.table([cells], [self._names[j]]), as_nominal).values[:, 0]
            for row in np.flatnonzero(codes == UNSEEN)[:1].tolist():
                self._refuse_level(j, cells[row], known.tolist(), table.where(start + row))
        return cells

    def _encode(self, columns: pa.Table) -> np.ndarray:
        return encode(columns, self._renamed, title="the input").values
