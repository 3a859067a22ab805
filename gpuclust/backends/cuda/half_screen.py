"""Screens on tensor cores, in fp16, and rechecks by reference keys what the bounds leave open.

A row that has too many candidates is *spilled*: the caller gives it to the plain tile loop.
docs/exactness.md proves the bounds.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cuda.base import CONSTANTS, THREADS, CudaBase, Picks, grid, is_aligned
from gpuclust.backends.metric import SQUARES, Array, Metric, Screen, fit_screen
from gpuclust.backends.protocol import TILE, scattering_stride
from gpuclust.kernels.launch import c_type, launch

MOST_FEATURES = 4096  # the proof's limit
MOST_NEIGHBOURS = 128
TILE_ROWS = 256  # as in kernels/sweep.cuh

_QUAD, _CHUNK, _MOST_RESIDENT_CHUNKS = 4, 32, 4
_BLOCKS_PER_MULTIPROCESSOR = 12  # whole waves, whether one, two or three blocks fit at once
_CENTRES_PER_ROW, _MOST_CENTRES = 8, 64  # room for candidates: for each row, and for an unsure one
_GROWTH = 3  # each phase of a search triples the targets seen, and so finds 2 · count nearer ones
_SAMPLE = 33


class Shape(NamedTuple):
    """How kernels/sweep.cuh is compiled for a number of features."""

    is_wide: bool
    chunks: int  # in a stage
    tile_targets: int
    n_chunks: int  # in a point

    @classmethod
    def of(cls, n_features: int) -> "Shape":
        n_chunks = grid(n_features, _CHUNK)
        if n_chunks <= _MOST_RESIDENT_CHUNKS:
            return cls(False, n_chunks, 64, n_chunks)
        return cls(True, 2, 96, n_chunks + n_chunks % 2)  # more targets would spill registers

    @property
    def point_bytes(self) -> int:
        return 2 * _CHUNK * self.n_chunks + 16

    @property
    def epsilon(self) -> float:
        return 1.05 * (5 * _CHUNK * self.n_chunks + 16) * 2.0**-24


class Query(NamedTuple):
    """The arguments of `nearest` for some of its rows, and where their results go."""

    rows: Array
    first_self: int
    row_groups: Array
    target_groups: Array
    keys: Array
    indices: Array


def neighbour_room(count: int) -> int:
    return 128 + 6 * count


def _frame(backend: CudaBase, targets: Array, metric: Metric) -> Screen:
    """Products cannot be centred, and a sample that is symmetric about zero gets no origin."""
    if metric.step == SQUARES:
        return metric.screen
    sample = targets[:: grid(len(targets), _SAMPLE)].get()
    screen = fit_screen(SQUARES, metric.weights.get(), np.vstack([sample, -sample, sample[:1] * 0]))
    return screen._replace(origin=backend.put(screen.origin), gain=backend.put(screen.gain))


def _phases(n_tiles: int, first_size: int) -> Iterator[tuple[int, int]]:
    start, stop = 0, first_size
    while start < n_tiles:
        yield start, min(stop, n_tiles)
        start, stop = stop, stop * _GROWTH


class HalfScreen:
    """Targets in fp16, for these rows or slices of them.

    With `scattered`, they are put in an order in which any first few are a fair sample.
    """

    def __init__(
        self, backend: CudaBase, rows: Array, targets: Array, metric: Metric, scattered: bool
    ) -> None:
        (m, d), xp = targets.shape, backend.xp
        self._xp, self._targets, self._metric = xp, targets, metric
        self._blocks = _BLOCKS_PER_MULTIPROCESSOR * backend._multiprocessors
        self._shape = shape = Shape.of(d)
        self._screen = _frame(backend, targets, metric)
        self._n_tiles = grid(m, shape.tile_targets)
        self._order = None
        if scattered:
            self._order = (xp.arange(m, dtype=np.int64) * scattering_stride(m) % m).astype(np.int32)
        self._defines = CONSTANTS | {
            "STEP": str(metric.step),
            "ROW": c_type(rows.dtype),
            "TARGET": c_type(targets.dtype),
            "ALIGNED": str(int(is_aligned(rows, targets))),
            "WIDE": str(int(shape.is_wide)),
            "CHUNKS": str(shape.chunks),
            "TILE_TARGETS": str(shape.tile_targets),
        }
        places = self._n_tiles * shape.tile_targets
        self._extents = xp.empty(2 * places, np.float32)
        self._frame = {"d": d, "origin": self._screen.origin, "gain": self._screen.gain}
        self._frame["n_chunks"] = shape.n_chunks
        self._halved = {
            "epsilon": shape.epsilon,
            "halves": xp.empty(places * shape.n_chunks * _CHUNK // 2, np.uint32),
            "starts": xp.empty(places, np.float32),
            "peak": xp.zeros(2, np.uint32),
        }
        points = {"targets": targets, "m": m, "order": self._order, "extents": self._extents}
        points["n_places"] = places
        self._launch("halve_targets", grid(places * _QUAD), self._frame, self._halved, points)

    def rank(
        self, rows: Array, picks: Picks, winners: Array, margins: Array, counters: Array
    ) -> Picks:
        """Write the picked rows' winners and margins, and return the spilled, whose winner is NONE.

        `counters` are two zeros, of which the second becomes the number of spilled rows.
        """
        xp, n = self._xp, len(rows)
        unsure = Picks(xp.empty(n, np.int32), counters[:1])
        spilled = Picks(xp.empty(n, np.int32), counters[1:])
        lists = self._lists(
            xp.empty(n, np.int32), _CENTRES_PER_ROW * n + _MOST_CENTRES, _MOST_CENTRES
        )
        ceilings, stored = xp.empty(n, np.float64), self._storage(n)
        if self._shape.is_wide:
            self._halve_rows(rows, picks, stored)
        ranking = {"extents": self._extents, "unscale": 1 / self._screen.scale}
        ranking |= {"n_tiles": self._n_tiles, "winners": winners, "margins": margins}
        ranking |= {"unsure": unsure.picks, "n_unsure": unsure.n_picks, "ceilings": ceilings}
        ranking |= {"rows": rows, "sizes": lists["sizes"], "floor": self._screen.floor}
        common = self._frame, self._halved, picks._asdict(), stored
        self._launch("rank", grid(n, TILE_ROWS), *common, ranking)
        self._halve_rows(rows, unsure, stored)
        self._sift(stored | lists | {"n_picks": unsure.n_picks}, 0, self._n_tiles, ceilings)
        self._launch(
            "recheck_winners",
            min(grid(n), self._blocks),
            self._recheck(rows, lists, spilled),
            unsure._asdict() | {"winners": winners},
        )
        return spilled

    def search(self, query: Query) -> Array:
        """Write the rows' nearest targets, and return the numbers of the rows that spilled."""
        xp, (n, count) = self._xp, query.keys.shape
        query.keys.fill(np.inf)
        query.indices.fill(len(self._targets))
        spilled = Picks(xp.empty(n, np.int32), xp.zeros(1, np.uint64))
        room, stored = neighbour_room(count), self._storage(n)
        lists = self._lists(xp.zeros(n, np.int32), n * room, room)
        self._halve_rows(query.rows, Picks(), stored)
        sweep = stored | lists | {"n_picks": None}
        groups = None if query.target_groups is None else query.target_groups[self._order]
        ceilings = xp.full(n, np.inf)
        heaps = self._recheck(query.rows, lists, spilled) | {"n": n, "order": self._order}
        heaps |= {"first_self": query.first_self, "scale": self._screen.scale, "ceilings": ceilings}
        heaps |= {"count": count, "keys": query.keys, "indices": query.indices}
        for start, stop in _phases(self._n_tiles, grid(2 * count, self._shape.tile_targets)):
            self._sift(sweep, start, stop, ceilings, query.row_groups, groups)
            ending = {"is_last": stop == self._n_tiles}
            self._launch("recheck_neighbours", grid(n * TILE), heaps, ending)
        return spilled.picks[: spilled.n_picks.item()]

    def _storage(self, n: int) -> dict[str, Any]:
        """Return room for the fragments of n rows, in whole tiles."""
        size, n_chunks = grid(n, TILE_ROWS) * TILE_ROWS, self._shape.n_chunks
        halves = self._xp.empty(size * n_chunks * _CHUNK // 2, np.uint32)
        extents = self._xp.empty(2 * size, np.float32)
        return {"n": n, "n_chunks": n_chunks, "row_halves": halves, "row_extents": extents}

    def _halve_rows(self, rows: Array, picks: Picks, stored: dict[str, Any]) -> None:
        blocks = min(grid(len(rows), TILE_ROWS), self._blocks)
        self._launch("halve_rows", blocks, self._frame, picks._asdict(), stored, {"rows": rows})

    def _lists(self, sizes: Array, capacity: int, most: int) -> dict[str, Any]:
        entries = self._xp.empty(capacity, np.int32)
        return {"entries": entries, "sizes": sizes, "capacity": capacity, "most": most}

    def _sift(
        self,
        sweep: dict[str, Any],
        start: int,
        stop: int,
        ceilings: Array,
        row_groups: Array = None,
        target_groups: Array = None,
    ) -> None:
        blocks = min(self._blocks, grid(sweep["n"], TILE_ROWS) * (stop - start))
        tiles = {"m": len(self._targets), "first_tile": start, "n_tiles": stop - start}
        wanted = {"ceilings": ceilings, "row_groups": row_groups, "target_groups": target_groups}
        wanted["floor"] = self._screen.floor
        self._launch("sift", blocks, self._halved, sweep, tiles, wanted)

    def _recheck(self, rows: Array, lists: dict[str, Any], spilled: Picks) -> dict[str, Any]:
        measure = {"weights": self._metric.weights, "p": 0.0, "d": rows.shape[1]}
        points = {"rows": rows, "targets": self._targets}
        return lists | measure | points | {"spilled": spilled.picks, "n_spilled": spilled.n_picks}

    def _launch(self, name: str, blocks: int, *groups: dict[str, Any]) -> None:
        arguments = {key: value for group in groups for key, value in group.items()}
        launch(name, blocks, THREADS, self._defines, **arguments)
