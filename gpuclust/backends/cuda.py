"""The `cuda` backend: each primitive is a launch of a kernel in gpuclust/kernels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuclust.backends.arrays import on_device, to_current_device, to_device
from gpuclust.backends.metric import (
    BOUND_SLACK,
    KEY_FLOOR,
    LARGEST_NORM,
    SHADOW_SLACK,
    Array,
    Metric,
)
from gpuclust.backends.protocol import (
    MAX_BLOCKERS,
    MAX_CELLS,
    TILE,
    Apart,
    Assignment,
    Changes,
    Layout,
    Moves,
    Rule,
    Standing,
    Summing,
    Tally,
    Tree,
    scattering_stride,
)
from gpuclust.kernels.launch import c_type, launch

_THREADS = 256
_TILE_ROWS, _TILE_TARGETS = 128, 64  # as in kernels/tile.cuh
_CONSTANTS = {
    "BOUND_SLACK": repr(BOUND_SLACK),
    "KEY_FLOOR": repr(KEY_FLOOR),
    "LARGEST_NORM": f"{LARGEST_NORM!r}f",
    "MAX_BLOCKERS": str(MAX_BLOCKERS),
    "MAX_CELLS": str(MAX_CELLS),
    "SHADOW_SLACK": repr(SHADOW_SLACK),
}
_LAUNCH_WORK = 4 * 10**12  # multiply-adds; a kernel cannot be interrupted, so long ones are cut
_SPARE_BYTES = 2**24  # for copies of sums: few enough to stay in the L2 cache


def _blocks(items: int, per_block: int = _THREADS) -> int:
    return -(-items // per_block)


def _run(name: str, blocks: int, metric: Metric, screened: bool = False, **arguments: Any) -> None:
    """Launch a kernel that is specialised by its metric and by the types of its points."""
    rows = arguments["rows"] if "rows" in arguments else arguments["tiles"]
    defines = _CONSTANTS | {
        "STEP": str(metric.step),
        "SCREENED": str(int(screened)),
        "ROW": c_type(rows.dtype),
        "TARGET": c_type(arguments.get("targets", rows).dtype),
    }
    measure = {"weights": metric.weights, "p": metric.p, "d": rows.shape[1]}
    launch(name, blocks, _THREADS, defines, **measure, **arguments)


def _run_tiles(name: str, rows: Array, targets: Array, metric: Metric, **arguments: Any) -> None:
    _run(
        name,
        _blocks(len(rows), _TILE_ROWS),
        metric,
        screened=bool(arguments.get("epsilon")),
        rows=rows,
        n=len(rows),
        targets=targets,
        m=len(targets),
        **arguments,
    )


def _tree_arguments(tree: Tree) -> dict[str, Any]:
    return {
        "targets": tree.points,
        "m": len(tree.ids),
        "n_leaves": len(tree.least_ids) // 2,
        "least_ids": tree.least_ids,
        "boxes": tree.boxes if len(tree.boxes) else None,
    }


class CudaBackend:
    name = "cuda"

    def __init__(self, cupy: Any, device_id: int) -> None:
        self.xp = cupy
        self.device = cupy.cuda.Device(device_id)
        self._multiprocessors = self.device.attributes["MultiProcessorCount"]

    def put(self, array: Any) -> Array:
        if on_device(array):
            return self.xp.ascontiguousarray(to_current_device(array))
        return to_device(np.ascontiguousarray(array))

    def free_bytes(self) -> int:
        return self.device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes()

    def block_rows(self, row_bytes: int) -> int:
        return max(1, self.free_bytes() // (4 * row_bytes))

    def widen(self, rows: Array) -> Array:
        out = self.xp.empty(rows.shape, np.float64)
        defines = {"ROW": c_type(rows.dtype)}
        launch("widen", _blocks(rows.size), _THREADS, defines, values=rows, n=rows.size, out=out)
        return out

    def column_range(self, rows: Array) -> np.ndarray:
        return self.xp.stack([rows.min(axis=0), rows.max(axis=0)]).get().astype(np.float64)

    def pairwise(self, rows: Array, targets: Array, metric: Metric, out: Array) -> None:
        for part in self._parts(rows, targets):
            _run_tiles("pairwise", rows[part], targets, metric, out=out[part])

    def paired(self, rows: Array, targets: Array, picks: Array, metric: Metric) -> Array:
        n, out = len(rows), self.xp.empty(len(rows), np.float64)
        _run("paired", _blocks(n), metric, rows=rows, n=n, targets=targets, picks=picks, out=out)
        return out

    def nearest(
        self,
        rows: Array,
        targets: Array,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: Apart | None = None,
    ) -> tuple[Array, Array]:
        keys = self.xp.empty((len(rows), count), np.float64)
        indices = self.xp.empty((len(rows), count), np.int64)
        screen = self._screen(targets, metric)
        for part in self._parts(rows, targets):
            _run_tiles(
                "nearest",
                rows[part],
                targets,
                metric,
                **screen,
                scale=metric.screen.scale,
                first_self=len(targets) if first_self is None else first_self + part.start,
                row_groups=apart.rows[part] if apart else None,
                target_groups=apart.targets if apart else None,
                stride=scattering_stride(_blocks(len(targets), _TILE_TARGETS)),
                count=count,
                keys=keys[part],
                indices=indices[part],
            )
        return keys, indices

    def nearest_in_tree(
        self,
        rows: Array,
        tree: Tree,
        metric: Metric,
        count: int,
        first_self: int | None,
        apart: Apart | None = None,
    ) -> tuple[Array, Array]:
        keys = self.xp.empty((len(rows), count), np.float64)
        indices = self.xp.empty((len(rows), count), np.int64)
        row_groups, target_groups, node_groups, limits = apart or (None,) * 4
        _run(
            "nearest_in_tree",
            _blocks(len(rows)),
            metric,
            rows=rows,
            n=len(rows),
            **_tree_arguments(tree),
            ids=tree.ids,
            first_self=len(tree.ids) if first_self is None else first_self,
            row_groups=row_groups,
            target_groups=target_groups,
            node_groups=node_groups,
            limits=limits,
            count=count,
            keys=keys,
            indices=indices,
        )
        return keys, indices

    def empty_regions(
        self, tree: Tree, metric: Metric, rule: Rule, start: int, stop: int
    ) -> tuple[np.ndarray, np.ndarray]:
        xp, warps, n_places = self.xp, _THREADS // TILE, len(tree.tiles) * TILE
        blocks, remembered = min(_blocks(stop - start, warps), 8 * self._multiprocessors), None
        if not len(tree.boxes):
            blocks = max(1, min(blocks, self.free_bytes() // (32 * warps * n_places)))
            remembered = xp.empty((blocks * warps, n_places), np.float64)
        arguments = _tree_arguments(tree) | rule._asdict() | {"tiles": tree.tiles}
        arguments |= {"start": start, "stop": stop, "remembered": remembered}
        arguments["casts_shadows"] = int(rule.casts_shadows)
        pairs, keys = self._appended(
            lambda **output: _run("empty_regions", blocks, metric, **arguments, **output),
            8 * (stop - start),
            pairs=(np.int32, 2),
            keys=(np.float64,),
        )
        return pairs.get(), keys.get()

    def assign(
        self,
        rows: Array,
        centres: Array,
        metric: Metric,
        assignment: Assignment,
        drift: Array | None = None,
        summing: Summing | None = None,
    ) -> Tally:
        k, d = centres.shape
        copies = max(1, min(_SPARE_BYTES // (16 * k * (d + 1)), _blocks(len(rows), _TILE_ROWS), 64))
        sums = self.xp.zeros((copies, k, 2, d + 1), np.int64) if summing else None
        weights, scales, radix = summing or (None, None, 0.0)
        moved, screen = self.xp.zeros(1, np.int64), self._screen(centres, metric)
        for part in self._parts(rows, centres):
            _run_tiles(
                "assign",
                rows[part],
                centres,
                metric,
                **screen,
                row_weights=None if weights is None else weights[part],
                scales=scales,
                radix=radix,
                copies=copies,
                labels=assignment.labels[part],
                sums=sums,
                moved=moved,
            )
        return Tally(moved.item(), None if sums is None else sums.sum(axis=0))

    def group_distances(
        self, rows: Array, own: Array, targets: Array, ends: Array, metric: Metric
    ) -> Array:
        out = self.xp.empty((2, len(rows)), np.float64)
        for part in self._parts(rows, targets):
            _run_tiles(
                "group_distances",
                rows[part],
                targets,
                metric,
                divisor=metric.divisor,
                degree=metric.root,
                own=own[part],
                ends=ends,
                inside=out[0, part],
                outside=out[1, part],
            )
        return out

    def survey(
        self, layout: Layout, standing: Standing, points: Array, chosen: np.ndarray, metric: Metric
    ) -> np.ndarray:
        table = self.xp.zeros((len(chosen), layout.width), np.int64)
        _run(
            "survey",
            _blocks(len(layout.bins)),
            metric,
            **self._scene(layout, standing, points, chosen),
            radii=layout.radii,
            triangle=metric.triangle,
            table=table,
        )
        return table.get()

    def score_moves(
        self,
        layout: Layout,
        standing: Standing,
        points: Array,
        chosen: np.ndarray,
        moves: Moves,
        metric: Metric,
    ) -> Changes:
        xp, (n_moves, n_edits) = self.xp, moves.slots.shape
        n_slots = len(chosen) + n_edits
        affordable = max(1, 16 * _SPARE_BYTES // (8 * n_slots * layout.width))
        blocks = min(n_moves, 8 * self._multiprocessors, affordable)
        move_slots, move_points = self.put(np.stack(moves))
        arguments: dict[str, Any] = self._scene(layout, standing, points, chosen) | {
            "cells": layout.cells,
            "pivots": layout.pivots,
            "n_cells": len(layout.pivots) * TILE,
            "move_slots": move_slots,
            "move_points": move_points,
            "n_moves": n_moves,
            "n_edits": n_edits,
            "ledgers": xp.zeros((blocks, n_slots, layout.width), np.int64),
        }
        places, deltas = self._appended(
            lambda **output: _run("score_moves", blocks, metric, **arguments, **output),
            n_moves * min(n_slots, 32),
            places=(np.int64,),
            deltas=(np.int64, layout.width),
        )
        order = xp.argsort(places)
        move, slot = np.divmod(places[order].get(), n_slots)
        return Changes(move.astype(np.int32), slot.astype(np.int32), deltas[order].get())

    def _appended(self, run: Callable[..., None], guess: int, **outputs: tuple) -> list[Array]:
        """Run a kernel that appends to `outputs` (dtype, *width), again if it lacked the room."""
        room, needed = 0, guess
        while needed > room:
            room, size = needed, self.xp.zeros(1, np.uint64)
            arrays = {
                name: self.xp.empty((room, *width), dtype)
                for name, (dtype, *width) in outputs.items()
            }
            run(room=room, size=size, **arrays)
            needed = size.item()
        return [array[:needed] for array in arrays.values()]

    def _parts(self, rows: Array, targets: Array) -> Iterator[slice]:
        """Cut a long job into launches that still fill the card, so that Ctrl-C is seen."""
        wave = 4 * self._multiprocessors * _TILE_ROWS
        size = wave * max(1, _LAUNCH_WORK // (wave * targets.size))
        for start in range(0, len(rows), size):
            if start:
                self.device.synchronize()
            yield slice(start, start + size)

    def _screen(self, targets: Array, metric: Metric) -> dict[str, Any]:
        """Return a kernel's arguments for screening these targets."""
        screen, (m, d) = metric.screen, targets.shape
        frame = {"origin": screen.origin, "gain": screen.gain, "epsilon": screen.epsilon}
        scaled = {
            name: self.xp.empty(size, np.float32) if screen.epsilon else None
            for name, size in (("doubled", m * d), ("norms", m), ("starts", m))
        }
        if screen.epsilon:
            defines = _CONSTANTS | {"TARGET": c_type(targets.dtype)}
            points = {"targets": targets, "m": m, "d": d}
            launch(
                "scale_targets", _blocks(m * TILE), _THREADS, defines, **points, **frame, **scaled
            )
        return frame | scaled | {"floor": screen.floor if screen.floor < LARGEST_NORM else np.inf}

    def _scene(
        self, layout: Layout, standing: Standing, points: Array, chosen: np.ndarray
    ) -> dict[str, Any]:
        """Return the arguments that CLEVER's two kernels share."""
        return standing._asdict() | {
            "tiles": layout.tiles,
            "n_tiles": len(layout.tiles),
            "bins": layout.bins,
            "values": layout.values,
            "n_bins": layout.n_bins,
            "n_values": layout.values.shape[1],
            "points": points,
            "chosen": self.put(chosen),
            "k": len(chosen),
        }
