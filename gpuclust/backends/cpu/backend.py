"""Hands each primitive's rows to the compiled functions, in chunks, on all threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backends.arrays import to_host
from gpuclust.backends.cpu import (
    assign,
    blockers,
    reference,
    regions,
    searches,
    tree_search,
)
from gpuclust.backends.cpu.forests import CpuForests
from gpuclust.backends.cpu.grouping import plan_pass
from gpuclust.backends.cpu.likelihoods import CpuLikelihoods
from gpuclust.backends.cpu.limbs import move_rows
from gpuclust.backends.cpu.radius_search import CpuRadius
from gpuclust.backends.cpu.seeding import CpuSeeding
from gpuclust.backends.cpu.tiles import prepare_targets
from gpuclust.backends.cpu.yinyang import CHUNK
from gpuclust.backends.metric import LOOKUP, Metric
from gpuclust.backends.protocol import (
    NONE,
    TILE,
    Assignment,
    ExcludeOwnGroup,
    RegionTest,
    Summing,
    Tally,
    Tree,
)
from gpuclust.runtime.jit import frozen
from gpuclust.runtime.memory import available_bytes
from gpuclust.runtime.threads import spread, thread_count

_THREAD_ROWS = 2**17  # a larger share of a block would fall out of the processor's cache
_BLOCK_BYTES = 2**28
_EXACT = 6  # what a step of a reference distance costs, in the screen's multiply-adds
_LINE = 64  # the fewest numbers that `column_range` takes as one line
_FEW_CELLS = 4096
_EMPTY = np.empty(0)
_NO_SUMMING = Summing(_EMPTY, np.empty((0, 0)), np.empty((0, 0)), 0.0)
_NO_GROUPS = np.empty(0, np.int32)


def _with_weights(summing: Summing) -> Summing:
    """Compiled code takes an empty array for no weights."""
    return summing._replace(weights=_EMPTY) if summing.weights is None else summing


class CpuBackend(
    CpuLikelihoods,
    CpuForests,
    CpuSeeding,
    CpuRadius,
):
    name = "numpy"
    xp: Any = np

    def put(self, array: Any) -> np.ndarray:
        return np.ascontiguousarray(to_host(array))

    def receiver(self, shape: tuple[int, int], dtype: np.dtype) -> Callable[[np.ndarray], Any]:
        return self.put

    def free_bytes(self) -> int:
        return available_bytes()

    def block_rows(self, row_bytes: int) -> int:
        return max(1, min(_THREAD_ROWS * thread_count(), _BLOCK_BYTES // row_bytes))

    def widen(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(np.float64)

    def column_range(self, rows: np.ndarray) -> np.ndarray:
        n, d = rows.shape
        joined = -(-_LINE // d)  # narrow rows are read several at a time
        in_lines = n // joined * joined if rows.size > _FEW_CELLS else 0
        lines = frozen(rows[:in_lines].reshape(-1, joined * d))

        def task(_worker: int, start: int, stop: int) -> np.ndarray:
            out = np.tile(lines[start], (3, 1))
            out[2] = np.inf
            reference.column_range(lines[start:stop], out)
            return out.reshape(-1, d)

        # A line's extremes are values of its columns, so they can stand for its rows.
        parts = spread(task, len(lines), 3 * joined * d)
        ends = np.vstack([rows[in_lines:], *(part[: 2 * joined] for part in parts)])
        sizes = abs(np.vstack([rows[in_lines:], *(part[2 * joined :] for part in parts)]))
        smallest = sizes.min(axis=0, where=sizes > 0, initial=np.inf)
        return np.array([ends.min(axis=0), ends.max(axis=0), smallest], np.float64)

    def pairwise(
        self, rows: np.ndarray, targets: np.ndarray, metric: Metric, out: np.ndarray
    ) -> None:
        mirror = rows is targets and metric.step != LOOKUP and out.flags.c_contiguous
        rows, targets = frozen(rows), frozen(targets)
        spread(
            lambda _, a, b: reference.store_rdists(rows, targets, metric, out, a, b, mirror),
            len(rows),
            _EXACT * len(targets) * (rows.shape[1] + 4),
            TILE,
        )

    def paired(
        self, rows: np.ndarray, targets: np.ndarray, picks: np.ndarray, metric: Metric
    ) -> np.ndarray:
        rows, targets, out = frozen(rows), frozen(targets), np.empty(len(rows))
        spread(
            lambda _, a, b: reference.pair_rdists(rows[a:b], targets, picks[a:b], metric, out[a:b]),
            len(rows),
            4 * _EXACT * rows.shape[1],
            TILE,
        )
        return out

    def nearest(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: ExcludeOwnGroup | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        first_self = len(targets) if first_self is None else first_self
        return searches.search(frozen(rows), frozen(targets), metric, count, first_self, apart)

    def nearest_in_tree(
        self,
        rows: np.ndarray,
        tree: Tree,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: ExcludeOwnGroup | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        query = tree_search.Query(
            frozen(rows),
            tree,
            metric,
            len(tree.ids) if first_self is None else first_self,
            apart or ExcludeOwnGroup(_NO_GROUPS, _NO_GROUPS, _NO_GROUPS, _EMPTY),
            np.empty((len(rows), count)),
            np.empty((len(rows), count), np.int64),
        )
        work = 2000 * (count + 2 ** min(rows.shape[1], 16))
        spread(lambda _, a, b: tree_search.find_nearest(query, a, b), len(rows), work)
        return query.rdists, query.indices

    def empty_regions(
        self,
        tree: Tree,
        metric: Metric,
        rule: RegionTest,
        near: tuple[np.ndarray, np.ndarray],
        start: int,
        stop: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        n, d = tree.points.shape
        work = 100 * d * (min(n, 200 * 2 ** min(d, 16)) if len(tree.boxes) else n)
        scene = blockers.Scene(tree, metric, rule, *near)
        parts = spread(
            lambda _, a, b: regions.find_edges(scene, start + a, start + b), stop - start, work
        )
        pairs, rdists = map(np.concatenate, zip(*parts, strict=True))
        return pairs, rdists

    def label(self, rows: np.ndarray, centres: np.ndarray, metric: Metric) -> np.ndarray:
        assignment = Assignment(np.full(len(rows), NONE, np.int32), np.empty(len(rows)))
        self.assign(rows, centres, metric, assignment)
        return assignment.labels

    def assign(
        self,
        rows: np.ndarray,
        centres: np.ndarray,
        metric: Metric,
        assignment: Assignment,
        shifts: np.ndarray | None = None,
        summing: Summing | None = None,
    ) -> Tally:
        k, d = centres.shape
        rows, centres = frozen(rows), frozen(centres)
        grouped = plan_pass(rows, centres, metric, assignment, shifts)
        targets = prepare_targets(centres, None if grouped else metric.screen)
        limbs = _with_weights(summing or _NO_SUMMING)
        drift = None if shifts is None else assign.drift_of(shifts, metric)
        drift = _EMPTY if drift is None else drift
        arrays = assignment._replace(kept=None, shared=None)
        sums: dict[int, np.ndarray] = {}

        def task(worker: int, start: int, stop: int) -> int:
            if worker not in sums:
                sums[worker] = np.zeros(
                    (k if summing else 0, 2 * len(limbs.scales), d + 1), np.int64
                )
            job = assign.Job(rows, targets, metric, arrays, drift, limbs, sums[worker])
            if grouped:
                return grouped.assign_rows(job, start, stop)
            return assign.assign_rows(job, start, stop)

        multiple = CHUNK if grouped and len(rows) > 8 * CHUNK else TILE
        moved = sum(spread(task, len(rows), (k + 16) * (d + 4) // (4 if grouped else 1), multiple))
        total, *others = sums.values()
        for other in others:
            total += other
        return Tally(moved, total if summing else None)

    def move_rows(
        self,
        rows: np.ndarray,
        previous: np.ndarray,
        labels: np.ndarray,
        summing: Summing,
        sums: np.ndarray,
    ) -> None:
        moves = frozen(rows), previous, labels, _with_weights(summing)
        # Each thread takes some clusters, so none needs a table of its own.
        spread(lambda _, a, b: move_rows(*moves, sums[a:b], a), len(sums), rows.size // len(sums))

    def group_distances(
        self,
        rows: np.ndarray,
        own: np.ndarray,
        targets: np.ndarray,
        ends: np.ndarray,
        metric: Metric,
    ) -> np.ndarray:
        rows, targets = frozen(rows), frozen(targets)

        def task(_worker: int, start: int, stop: int) -> np.ndarray:
            out = np.empty((2, stop - start))
            reference.sum_groups(rows[start:stop], own[start:stop], targets, ends, metric, out)
            return out

        return np.hstack(spread(task, len(rows), _EXACT * targets.size, TILE))
