"""Launches CLEVER's kernels. Only `score_moves` and sparse tables wait for the card."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.backends.cuda.base import CONSTANTS, SPARE_BYTES, THREADS, CudaBase, grid
from gpuclust.backends.metric import LARGEST_NORM, Array, Metric
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever import primitives as clever
from gpuclust.cluster.clever.primitives import (
    BackendMoves,
    Changes,
    Clever,
    Guidance,
    Layout,
    Moves,
    TwoNearest,
    sparse_changes,
)
from gpuclust.cluster.clever.sparse_counts import table_of
from gpuclust.kernels.launch import c_type, launch

_MAX_SOLUTIONS = 12  # in one launch: 2,048 moves can be halved 11 times
_SHARES = (
    "DELETES",
    "INSERTS",
    "AT_MINORITY_ROWS",
    "AT_IMPURE_CLUSTERS",
    "AT_ANY_CLUSTER",
    "GUIDED_DRAWS",
)
_GUIDE_DEFINES = {name: repr(getattr(clever, name)) for name in _SHARES}
_WARPS_PER_MULTIPROCESSOR = 256  # several waves, since some tiles meet more moves than others
# With fewer tiles for each multiprocessor, and more multiply-adds for each row, a block shares one.
_FEW_TILES = 16
_LONG_SEARCH = 2**11
_TABLE_BYTES = 2**27  # are taken without asking how much memory is free
_ENTRIES_PER_ROW = 16  # of a mean cluster: the room for each move's sparse entries, at first
_LEAST_LISTED_BYTES = 2**18  # a shorter copy takes no less time


def _run(name: str, threads: int, metric: Metric, **arguments: Any) -> None:
    """Launch a kernel on `tiles`, with so many threads in all."""
    tiles = arguments["tiles"]
    defines = CONSTANTS | {
        "STEP": str(metric.step),
        "SCREENED": str(int(metric.screen.epsilon > 0)),
        "ROW": c_type(tiles.dtype),
        "MAX_SOLUTIONS": str(_MAX_SOLUTIONS),
    }
    measure = {"weights": metric.weights, "p": metric.p, "d": tiles.shape[1]}
    launch(name, grid(threads), THREADS, defines, **measure, **arguments)


def _rows(layout: Layout, nearest: TwoNearest) -> dict[str, Any]:
    """Return the arguments that `assign_two_nearest` and `score_moves` share."""
    return {
        "tiles": layout.tiles,
        "n_tiles": len(layout.tiles),
        "cells": layout.cells,
        "bins": layout.bins,
        "values": layout.values,
        "n_bins": layout.n_bins,
        "n_values": layout.values.shape[1],
        "slots": nearest.slots,
        "rdists": nearest.rdists,
        "reach": nearest.reach,
    }


def _edits(moves: BackendMoves) -> dict[str, Any]:
    return {"move_slots": moves.slots, "move_points": moves.points, "n_edits": moves.slots.shape[1]}


def _united(solutions: Sequence[np.ndarray]) -> tuple[np.ndarray, int]:
    """Return `items` above `lines`, and `n_common`, as assign_two_nearest.cu takes them."""
    listed = np.concatenate(solutions)
    points, counts = np.unique(listed, return_counts=True)
    is_common = counts == len(solutions)
    united = np.full((1 + len(solutions), len(points)), NONE, np.int32)
    united[0] = np.concatenate([points[is_common], points[~is_common]])
    columns = np.empty(points[-1] + 1, np.int32)
    columns[united[0]] = np.arange(len(points))
    owners = np.repeat(np.arange(1, len(united)), [len(chosen) for chosen in solutions])
    united[owners, columns[listed]] = np.arange(len(listed))
    return united, int(is_common.sum())


class CudaClever(CudaBase, Clever):
    def solutions_at_once(self, table_bytes: int) -> int:
        return min(max(SPARE_BYTES // table_bytes, 1), _MAX_SOLUTIONS)

    def expect_single_moves(
        self,
        layout: Layout,
        nearest: TwoNearest,
        places: Array,
        points: Array,
        metric: Metric,
        n_moves: int,
    ) -> None:
        """A card needs no preparing."""

    def assign_two_nearest(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        solutions: Sequence[np.ndarray],
        metric: Metric,
    ) -> Array:
        united, n_common = _united(solutions)
        on_card = self.put(united)
        n_items = united.shape[1]
        n_lines = sum(map(len, solutions))
        room = len(solutions) * len(layout.bins) if layout.is_sparse else 0
        table = self.xp.zeros(1 + room if room else (n_lines, layout.width), np.int64)
        items = BackendMoves(None, on_card[0].reshape(-1, 1))
        is_short = len(layout.tiles) < _FEW_TILES * self._multiprocessors
        sharers = THREADS // TILE if is_short and n_common * points.shape[1] >= _LONG_SEARCH else 1
        _run(
            "assign_two_nearest",
            sharers * len(layout.bins),
            metric,
            **_rows(layout, nearest),
            **self._scaled_tiles(layout, nearest, metric),
            **self._measured(layout, points, None, items, metric),
            radii=layout.radii,
            points=points,
            items=items.points,
            n_items=n_items,
            n_common=n_common,
            sharers=sharers,
            lines=on_card[1:],
            n_solutions=len(solutions),
            triangle=metric.triangle,
            room=room,
            table=table,
        )
        if not layout.is_sparse:
            return table
        words = table.get()
        return table_of(words[1 : 1 + words[0]], n_lines, layout.n_bins)

    def guide_moves(
        self, layout: Layout, nearest: TwoNearest, places: Array, guidance: Guidance
    ) -> BackendMoves:
        xp = self.xp
        n = len(places)
        k = len(guidance.chosen)
        n_moves = len(guidance.draws)
        clusters = self.put(np.array([guidance.chosen, guidance.majorities], np.int32))
        numbers = self.put(np.concatenate([guidance.rewards, guidance.draws.ravel()]))
        run = grid(math.isqrt(n), TILE) * TILE
        members = {
            "places": places,
            "n": n,
            "k": k,
            "run": run,
            "n_runs": grid(n, run),
            "labels": xp.empty((2, n), np.int32),
            "counts": xp.zeros((k + 1, grid(n, run)), np.int32),
        }
        rows = {"slots": nearest.slots, "bins": layout.bins, "majorities": clusters[1]}
        launch("count_members", grid(n), THREADS, {}, **members, **rows)
        moves = xp.empty((2, n_moves, 1), np.int32)
        launch(
            "guide_moves",
            grid(n_moves * TILE),
            THREADS,
            _GUIDE_DEFINES,
            **members,
            rewards=numbers[:k],
            draws=numbers[k:],
            n_moves=n_moves,
            chosen=clusters[0],
            rdists=nearest.rdists,
            moves=moves,
        )
        return BackendMoves(moves[0], moves[1])

    def score_moves(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        chosen: np.ndarray,
        moves: Moves | BackendMoves,
        metric: Metric,
    ) -> tuple[Moves, Changes]:
        """Score the moves, in parts if their tables would take a quarter of free memory."""
        n_moves, n_edits = moves.slots.shape
        move_bytes = 8 * ((len(chosen) + n_edits) * layout.width + len(layout.pivots) * TILE)
        assignment = layout, nearest, points, self.put(chosen)
        on_card = BackendMoves(*map(self.put, moves))
        if layout.is_sparse:
            return self._score_sparse(*assignment, on_card, metric)
        if n_moves * move_bytes <= _TABLE_BYTES:
            return self._score(*assignment, on_card, metric)
        size = max(self.free_bytes() // (4 * move_bytes), 1)
        parts = []
        for start in range(0, n_moves, size):
            part = BackendMoves(*(column[start : start + size] for column in on_card))
            some, changes = self._score(*assignment, part, metric)
            parts.append((*some, changes.moves + start, *changes[1:]))
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        return Moves(*columns[:2]), Changes(*columns[2:])

    def _score(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        chosen: Array,
        moves: BackendMoves,
        metric: Metric,
    ) -> tuple[Moves, Changes]:
        n_moves, n_edits = moves.slots.shape
        tables = self.xp.zeros((n_moves, len(chosen) + n_edits, layout.width), np.int64)
        self._launch_scoring(layout, nearest, points, chosen, moves, metric, tables, 0)
        return self._listed(tables, _edits(moves), nearest.cache)

    def _score_sparse(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        chosen: Array,
        moves: BackendMoves,
        metric: Metric,
    ) -> tuple[Moves, Changes]:
        """Fetch the moves and their entries in one copy; if those overflow, score them again."""
        n_moves, n_edits = moves.slots.shape
        usual = _ENTRIES_PER_ROW * n_edits * grid(len(layout.bins), len(chosen))
        size = n_moves * nearest.cache.get("entries", usual)
        room = 0
        while size > room:
            room = size
            entries = self.xp.zeros(1 + room, np.int64)
            self._launch_scoring(layout, nearest, points, chosen, moves, metric, entries, room)
            edits = [column.ravel().astype(np.int64) for column in moves]
            words = self.xp.concatenate([entries, *edits]).get()
            size = int(words[0])
        nearest.cache["entries"] = grid(2 * size + _LEAST_LISTED_BYTES // 8, n_moves)
        moves_on_host = Moves(*words[1 + room :].astype(np.int32).reshape(2, n_moves, n_edits))
        n_slots = len(chosen) + n_edits
        return moves_on_host, sparse_changes(words[1 : 1 + size], n_slots, layout.n_bins)

    def _launch_scoring(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: Array,
        chosen: Array,
        moves: BackendMoves,
        metric: Metric,
        tables: Array,
        room: int,
    ) -> None:
        n_moves = len(moves.slots)
        n_tiles = len(layout.tiles)
        wanted = grid(_WARPS_PER_MULTIPROCESSOR * self._multiprocessors, n_tiles)
        size = grid(n_moves, wanted * TILE) * TILE
        _run(
            "score_moves",
            len(layout.bins) * grid(n_moves, size),
            metric,
            **_rows(layout, nearest),
            **self._scaled_tiles(layout, nearest, metric),
            **self._measured(layout, points, chosen, moves, metric),
            **_edits(moves),
            points=points,
            chosen=chosen,
            k=len(chosen),
            n_moves=n_moves,
            n_slices=grid(n_moves, size),
            slice_moves=size,
            room=room,
            tables=tables,
        )

    def _listed(self, tables: Array, edits: dict[str, Any], cache: dict) -> tuple[Moves, Changes]:
        """Fetch the moves and their non-zero lines in one copy, whose size the last batch suggests.

        If there are more lines than that allows for, they are listed and fetched again.
        """
        xp = self.xp
        n_moves, n_slots, width = tables.shape
        n_words = grid(n_slots, TILE)
        line_bytes = 8 * (1 + width)
        marked = {
            "tables": tables,
            "n_moves": n_moves,
            "n_slots": n_slots,
            "width": width,
            "marks": xp.empty((n_moves, n_words), np.uint32),
            "counts": xp.zeros(n_moves, np.int64),
        }
        launch("count_changes", grid(n_moves * n_words * TILE), THREADS, {}, **marked)
        size = n_moves * min(cache.get("lines", grid(SPARE_BYTES, line_bytes * n_moves)), n_slots)
        start = 1 + n_moves * edits["n_edits"]
        room = -1
        while size > room:
            room = size
            out = xp.zeros(start + room * (1 + width), np.int64)
            blocks = grid(n_moves * TILE)
            launch("list_changes", blocks, THREADS, {}, **marked, **edits, room=room, out=out)
            words = out.get()
            size = int(words[0])
        cache["lines"] = grid(size + size // 2 + grid(_LEAST_LISTED_BYTES, line_bytes), n_moves)
        pairs = words[1 : start + size].view(np.int32).reshape(-1, 2).T.copy()
        deltas = words[start + room :].reshape(room, width)[:size]
        moves = Moves(*(column[: start - 1].reshape(n_moves, -1) for column in pairs))
        return moves, Changes(pairs[0, start - 1 :], pairs[1, start - 1 :], deltas)

    def _scaled_tiles(self, layout: Layout, nearest: TwoNearest, metric: Metric) -> dict[str, Any]:
        """Return the rows' side of kernels/clever/tile_screen.cuh."""
        if "scaled" in nearest.cache:
            return nearest.cache["scaled"]
        screen = metric.screen
        n_tiles, d, _ = layout.tiles.shape
        rows: dict[str, Any] = {"scaled": None, "norms": None}
        if screen.epsilon:
            rows["scaled"] = self.xp.empty((n_tiles, grid(d, 4), TILE, 4), np.float32)
            rows["norms"] = self.xp.empty(n_tiles * TILE, np.float32)
            defines = CONSTANTS | {"ROW": c_type(layout.tiles.dtype)}
            frame = {"origin": screen.origin, "gain": screen.gain, "d": d}
            tiles = {"tiles": layout.tiles, "n_tiles": n_tiles}
            launch("scale_tiles", grid(n_tiles * TILE), THREADS, defines, **tiles, **frame, **rows)
        floor = screen.floor if screen.floor < LARGEST_NORM else np.inf
        rows |= {"epsilon": screen.epsilon, "floor": floor, "scale": screen.scale}
        nearest.cache["scaled"] = rows
        return rows

    def _measured(
        self, layout: Layout, points: Array, chosen: Array, moves: BackendMoves, metric: Metric
    ) -> dict[str, Any]:
        """Return the points' side of tile_screen.cuh. Without slots, no point is removed."""
        xp = self.xp
        screen = metric.screen
        n_items, n_edits = moves.points.shape
        n_cells, padded = len(layout.pivots) * TILE, grid(points.shape[1], 4) * 4
        measured = {
            name: xp.empty((n_items * n_edits, width), np.float32) if screen.epsilon else None
            for name, width in (("doubled", padded), ("terms", 2))
        }
        measured["cell_rdists"] = xp.empty((n_cells, n_items))
        _run(
            "measure_points",
            n_items * THREADS,
            metric,
            **measured,
            tiles=layout.pivots,
            n_cells=n_cells,
            points=points,
            coming=moves.points,
            n_items=n_items,
            n_edits=n_edits,
            edited=moves.slots,
            chosen=chosen,
            k=0 if chosen is None else len(chosen),
            origin=screen.origin,
            gain=screen.gain,
            epsilon=screen.epsilon,
        )
        return measured
