"""CLEVER's primitives on the CPU."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gpuclust.backends.metric import Metric
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.cluster.clever import cpu_move_scoring as move_scoring
from gpuclust.cluster.clever import cpu_ranks as ranks
from gpuclust.cluster.clever.cpu_guided_moves import guided_moves
from gpuclust.cluster.clever.cpu_reassignment import reassign
from gpuclust.cluster.clever.cpu_screen import TileScreen, screen_tiles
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
from gpuclust.cluster.clever.sparse_counts import Table, stacked, table_of
from gpuclust.runtime.jit import frozen
from gpuclust.runtime.threads import spread

_EXACT = 6  # what a step of a reference distance costs, in the screen's multiply-adds


def _assignment(
    layout: Layout, nearest: TwoNearest, points: np.ndarray, chosen: np.ndarray, metric: Metric
) -> move_scoring.Assignment:
    return move_scoring.Assignment(
        layout, nearest._replace(cache=None), frozen(points), chosen, metric
    )


def _assign(assignment: move_scoring.Assignment, screen: TileScreen | None) -> np.ndarray:
    if screen:
        tiles = assignment.layout.tiles
        screen = screen if tiles is screen.tiles else TileScreen(tiles, assignment.metric)
        assignment = assignment._replace(needed=screen.for_representatives(assignment))
    n_tiles = len(assignment.layout.cells)
    work = _EXACT * len(assignment.chosen) * assignment.points.shape[1] * TILE
    tables = spread(lambda _, a, b: move_scoring.assign_tiles(assignment, a, b), n_tiles, work)
    return sum(tables[1:], tables[0])


def _screen(layout: Layout, cache: dict, metric: Metric) -> TileScreen | None:
    if "screen" not in cache:
        cache["screen"] = screen_tiles(layout, metric)
    return cache["screen"]


def _table(
    layout: Layout, nearest: TwoNearest, points: np.ndarray, chosen: np.ndarray, metric: Metric
) -> Table:
    """Assign the rows, and return the clusters' statistics."""
    if ranking := nearest.cache.get("ranking"):
        results = nearest.slots, nearest.rdists
        return ranks.assign(ranking, layout, *results, frozen(points), chosen, metric)
    assignment = _assignment(layout, nearest, points, chosen, metric)
    screen = _screen(layout, nearest.cache, metric)
    if not (layout.is_sparse or screen):
        return _assign(assignment, None)
    # Many classes and wide rows make an assignment dear, so it starts from the last one.
    assignment = assignment._replace(layout=layout._replace(is_sparse=True))
    assign = partial(_assign, screen=screen)
    earlier_points, earlier = nearest.cache.pop("assigned", (None, None))
    if earlier_points is points:
        reassign(assignment, earlier, assign)
    else:
        assign(assignment)
    nearest.cache["assigned"] = points, chosen
    if not layout.is_sparse:
        return move_scoring.count_rows(layout, nearest.slots, len(chosen))
    cells = nearest.slots[0].astype(np.int64) * layout.n_bins + layout.bins
    return table_of(2 * cells[layout.bins != NONE] + 1, len(chosen), layout.n_bins)


def _dense_changes(
    score: Callable[..., tuple[int, int]], width: int, n_slots: int, start: int, stop: int
) -> list[Changes]:
    """Call `score(changes, start, stop)` with fresh room until it has scored all those moves."""
    parts = []
    while start < stop:
        room = n_slots + min(n_slots, 24) * (stop - start)
        moves, slots = np.empty(room, np.int32), np.empty(room, np.int32)
        deltas = np.empty((room, width), np.int64)
        size, start = score(Changes(moves, slots, deltas), start, stop)
        parts.append(Changes(moves[:size], slots[:size], deltas[:size]))
    return parts


def _joined(parts: list[Changes]) -> Changes:
    return parts[0] if len(parts) == 1 else Changes(*map(np.concatenate, zip(*parts, strict=True)))


def _sparse_changes(assignment: move_scoring.Assignment, moves: Moves) -> Changes:
    layout = assignment.layout

    def task(_worker: int, start: int, stop: int) -> list[np.ndarray]:
        parts = []
        entries = np.empty(4 * len(layout.bins), np.int64)
        while start < stop:
            size, start = move_scoring.list_entries(assignment, moves, entries, start, stop)
            parts.append(entries[:size].copy())
        return parts

    chunks = spread(task, len(moves.slots), _EXACT * layout.tiles.size)
    entries = np.concatenate([part for chunk in chunks for part in chunk])
    return sparse_changes(entries, len(assignment.chosen) + moves.slots.shape[1], layout.n_bins)


class CpuClever(Clever):
    def solutions_at_once(self, table_bytes: int) -> int:
        return 1

    def expect_single_moves(
        self,
        layout: Layout,
        nearest: TwoNearest,
        places: np.ndarray,
        points: np.ndarray,
        metric: Metric,
        n_moves: int,
    ) -> None:
        n, d = points.shape
        if not layout.is_sparse and ranks.pays(n, d, n_moves):
            nearest.cache["ranking"] = ranks.rank_points(layout, places, points, metric)

    def assign_two_nearest(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: np.ndarray,
        solutions: Sequence[np.ndarray],
        metric: Metric,
    ) -> Table:
        """Assign for the first solution last, so that `nearest` describes it afterwards."""
        tables = [_table(layout, nearest, points, each, metric) for each in solutions[::-1]]
        return tables[0] if len(tables) == 1 else stacked(tables[::-1])

    def guide_moves(
        self, layout: Layout, nearest: TwoNearest, places: np.ndarray, guidance: Guidance
    ) -> BackendMoves:
        rows = nearest.slots[0], nearest.rdists[0], layout.bins
        return BackendMoves(*guided_moves(guidance, places, *rows))

    def score_moves(
        self,
        layout: Layout,
        nearest: TwoNearest,
        points: np.ndarray,
        chosen: np.ndarray,
        moves: Moves | BackendMoves,
        metric: Metric,
    ) -> tuple[Moves, Changes]:
        moves = Moves(*moves)
        n_moves, n_edits = moves.slots.shape
        shape = layout.width, len(chosen) + n_edits
        if ranking := nearest.cache.get("ranking"):
            score = partial(ranks.score_moves, ranking, layout, len(chosen), moves)
            return moves, _joined(_dense_changes(score, *shape, 0, n_moves))
        assignment = _assignment(layout, nearest, points, chosen, metric)
        if screen := _screen(layout, nearest.cache, metric):
            assignment = assignment._replace(needed=screen.for_moves(assignment, moves))
        if layout.is_sparse:
            return moves, _sparse_changes(assignment, moves)
        score = partial(move_scoring.score_moves, assignment, moves)
        work = _EXACT * layout.tiles.size
        chunks = spread(lambda _, a, b: _dense_changes(score, *shape, a, b), n_moves, work)
        return moves, _joined([part for chunk in chunks for part in chunk])
