"""The one pass over the input files, which checks each block and puts it away."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from gpuclust.data import CodedClasses, Encoded, Encoding, listing
from gpuclust.files.counters import CounterCheck, NotACounterError
from gpuclust.files.features import Features, Numbers, Part
from gpuclust.files.labels import Classes, Ids, Targets
from gpuclust.files.npy import NpyTable
from gpuclust.files.store import Matrix, RowStore, Scratch, most_rows
from gpuclust.files.table import Table


class MissingRule(Enum):
    """What becomes of a row in which a feature is missing."""

    REFUSE = auto()
    KEEP = auto()
    SKIP = auto()


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What was read. `used` marks the input rows in `values` and `truth`, unless all are."""

    values: Matrix
    encoding: Encoding | None
    truth: CodedClasses | np.ndarray | None  # classes, or numeric targets
    ids: Ids | None
    used: np.ndarray | None
    sources: list[tuple[Path, int]]  # each file, and its number of rows

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_input_rows(self) -> int:
        return sum(count for _, count in self.sources)

    @property
    def X(self) -> Any:
        """The rows, as an estimator takes them."""
        return self.like(self.values)

    @property
    def y(self) -> np.ndarray | None:
        return None if self.truth is None else np.asarray(self.truth)

    def like(self, values: Any) -> Any:
        """Return other rows of these columns as an estimator takes them."""
        return values if self.encoding is None else Encoded(values, self.encoding)

    def input_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the numbers that these rows of `values` have in the input."""
        if self.used is None:
            return rows
        skipped = np.flatnonzero(~self.used)
        return rows + np.searchsorted(skipped - np.arange(len(skipped)), rows, side="right")

    def for_input(self, labels: np.ndarray, skipped: float = -1) -> np.ndarray:
        """Return a label, or another result, for each input row, those `skipped` included."""
        if self.used is None:
            return labels
        spread = np.full(len(self.used), skipped, labels.dtype)
        spread[self.used] = labels
        return spread


def _incomplete(
    part: Part, start: int, values: np.ndarray, missing: MissingRule
) -> np.ndarray | None:
    """Check a block of features, and return which rows to skip, if any."""
    if np.isfinite(values).all():
        return None
    faulty = np.isinf(values) | (np.isnan(values) & (missing is MissingRule.REFUSE))
    if not faulty.any():
        return np.isnan(values).any(axis=1) if missing is MissingRule.SKIP else None
    row, column = divmod(int(faulty.argmax()), values.shape[1])
    place = f"{part.table.where(start + row)}, column {part.features[column]!r}"
    if np.isinf(values[row, column]):
        raise ValueError(
            f"{place}: the value is infinite. Mend it, or leave the column out with --ignore."
        )
    spoilt = [part.features[j] for j in np.flatnonzero(np.isnan(values).any(axis=0))]
    others = f" Values are missing in {listing(spoilt)}." if len(spoilt) > 1 else ""
    raise ValueError(
        f"{place}: the value is missing.{others} Say what to do with --missing, "
        "or leave columns out with --ignore."
    )


def _refuse_unlabelled(table: Table, names: list[str], start: int, absent: np.ndarray) -> None:
    if absent.any():
        raise ValueError(
            f"{table.where(start + int(absent.argmax()))}, column {listing(names)}: the label is "
            "missing. Fill or remove such rows."
        )


def read_labels(
    table: Table, names: list[str], labels: Classes | Targets, contents: Contents
) -> CodedClasses | np.ndarray:
    """Read the labels of `contents` from a file of their own."""
    start = 0
    for block in table.blocks(names, names if labels.numeric else ()):
        found, absent = labels.convert(table, block)
        _refuse_unlabelled(table, names, start, absent)
        if contents.used is not None:
            found = found[np.flatnonzero(contents.used[start : start + len(found)])]
        labels.pieces.append(found)
        start += block.num_rows
    if start != contents.n_input_rows:
        raise ValueError(
            f"{table.path} has {start:,} labels for {contents.n_input_rows:,} rows of input. "
            "In a CSV file, the first line holds the column's name."
        )
    return labels.finish()


def _in_place(parts: Sequence[Part], scratch: Scratch | None) -> Matrix | None:
    """Return the rows of an NPY file too large for memory, if they can be read where they are."""
    table = parts[0].table
    if len(parts) > 1 or not isinstance(table, NpyTable):
        return None
    if (stored := table.in_place(parts[0].features)) is None:
        return None
    return stored if len(stored) > most_rows(stored.nbytes // len(stored), scratch) else None


@dataclass
class _Pass:
    """Reads one part after another, and collects their rows, labels and ids."""

    features: Features
    labels: Classes | Targets | None
    missing: MissingRule
    ids: Ids | None
    counters: list[CounterCheck]
    store: RowStore | None = None
    used: list[np.ndarray] = field(default_factory=list)

    def read(self, file: int, part: Part) -> int:
        """Read the part of this number, and return its number of rows."""
        numeric, start = part.labels if self.labels and self.labels.numeric else [], 0
        for values, others in self.features.blocks(part, numeric):
            for place, name in enumerate(part.counters):
                if not self.counters[place].add(file, others[name]):
                    raise NotACounterError(place)
            self._put_away(part, start, values, others)
            start += len(values)
        return start

    def _put_away(self, part: Part, start: int, values: np.ndarray, others: pa.RecordBatch) -> None:
        skipped = _incomplete(part, start, values, self.missing)
        if self.labels:
            found, absent = self.labels.convert(part.table, others.select(part.labels))
            if self.missing is not MissingRule.SKIP:
                _refuse_unlabelled(part.table, part.labels, start, absent)
            elif absent.any():
                skipped = absent if skipped is None else skipped | absent
            self.labels.pieces.append(found if skipped is None else found[~skipped])
        if self.missing is MissingRule.SKIP:
            self.used.append(np.ones(len(values), bool) if skipped is None else ~skipped)
        if self.ids:
            self.ids.append(others.select(part.ids))
        if self.store:
            self.store.append(values if skipped is None else values[~skipped])


def read_contents(
    parts: Sequence[Part],
    features: Features,
    labels: Classes | Targets | None,
    missing: MissingRule,
    scratch: Scratch | None,
) -> Contents:
    counters = [CounterCheck([part.table for part in parts]) for _ in parts[0].counters]
    ids = Ids(parts, scratch) if parts[0].ids else None
    reader = _Pass(features, labels, missing, ids, counters)
    as_stored = isinstance(features, Numbers) and missing is not MissingRule.SKIP
    values = _in_place(parts, scratch) if as_stored else None
    if values is None:
        counts = [part.table.n_rows for part in parts]
        n_rows = None if None in counts else sum(filter(None, counts))
        reader.store = RowStore(len(parts[0].features), features.dtype, n_rows, scratch)
    sources = [(part.table.path, reader.read(file, part)) for file, part in enumerate(parts)]
    for place, check in enumerate(counters):
        if not check.counts_rows:
            raise NotACounterError(place)
    pa.default_memory_pool().release_unused()
    used = np.concatenate(reader.used) if reader.used else None
    return Contents(
        values=cast(Matrix, reader.store.finish() if reader.store else values),
        encoding=features.encoding,
        truth=labels.finish() if labels else None,
        ids=reader.ids,
        used=None if used is None or used.all() else used,
        sources=sources,
    )
