"""Assignment of wide rows by the byte screen, with a lower bound to each group of centres.

Ding, Zhao, Shen, Musuvathi and Mytkowicz, "Yinyang K-Means", 2015. In many dimensions a row's
second nearest centre is seldom far behind, but most groups stay out of reach. Bounds are lengths
in the screen's frame, and a row's entry in `margins` is its upper bound.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.cpu.assign import Job, relabel
from gpuclust.backends.cpu.byte_screen import Panels, Quantised, fill_byte_scores
from gpuclust.backends.cpu.rdists import estimate_squares, pair_rdist
from gpuclust.backends.cpu.tiles import RUN, aligned
from gpuclust.backends.metric import BOUND_SLACK, RDIST_FLOOR, Screen
from gpuclust.backends.protocol import NONE, TILE
from gpuclust.runtime.jit import compiled, inlined, subroutine
from gpuclust.runtime.simd import ALL_LANES, at, bits, lane_min, load, lowest_bit, where

CHUNK = 512  # rows that meet every panel while they are in the cache
_BATCH = 8 * RUN  # rows whose scores to a panel are held at once
_CANDIDATES = 16  # for each row; a full list is settled early
_AHEAD = 2  # rows are fetched from memory so many before their turn
_FARTHEST = 1e30  # a lower bound must be finite, so that moves can use it up
_SHRINK = 1.0 - 2.0**-22  # more than rounding to float32 can add


class Groups(NamedTuple):
    """One pass's centres. A group is `span` consecutive panels."""

    panels: Panels
    span: int
    order: np.ndarray  # int32: the centre in each lane of the panels
    places: np.ndarray  # int32 (k,): each centre's lane
    shifts: np.ndarray  # (k,): an upper bound on each centre's move since the last pass
    has_moved: np.ndarray  # bool (k,): if not, a row's upper bound is not worth renewing
    # (passes so far, n_groups): the farthest that a group's centres have moved since each pass
    decays: np.ndarray


class RowBounds(NamedTuple):
    """For each row and group, a lower bound to its centres but the row's own."""

    lower: np.ndarray  # float32 (n, n_groups)
    passes: np.ndarray  # uint8: the pass in which each bound held


class _Chunk(NamedTuple):
    """Working memory for the rows from `first` on."""

    first: int
    rows: Quantised
    bounds: RowBounds
    nearest: np.ndarray  # int32: the best centre so far
    estimates: np.ndarray  # of its reduced distance; NaN until one is needed
    limits: np.ndarray  # the most that its scaled reduced distance can be
    candidates: np.ndarray  # int32 (CHUNK, _CANDIDATES)
    scores: np.ndarray  # float32: theirs
    n_candidates: np.ndarray
    unsettled: np.ndarray  # int32: the rows that some group can reach
    visitors: np.ndarray  # int32 (n_groups, CHUNK + 1): the rows that each group can reach
    n_visitors: np.ndarray
    lanes: np.ndarray  # int32: 0 to TILE − 1


@inlined
def _below(screen: Screen, score: float) -> float:
    length = np.sqrt(max(score - RDIST_FLOOR * screen.scale, 0.0)) * (1.0 - BOUND_SLACK)
    return min(length, _FARTHEST)


@inlined
def _above(screen: Screen, limit: float) -> float:
    """A centre whose lower bound is beyond this is farther, underflow or not."""
    return np.sqrt(limit + 3.0 * RDIST_FLOOR * screen.scale) * (1.0 + BOUND_SLACK)


@inlined
def _most(estimate: float) -> float:
    return (estimate + RDIST_FLOOR) * (1.0 + BOUND_SLACK)


@inlined
def _estimate(job: Job, i: int, centre: int, ahead: int) -> float:
    return estimate_squares(job.metric.weights, job.rows, i, job.centres.exact, centre, ahead)


@inlined
def _bound_loser(groups: Groups, bounds: RowBounds, r: int, centre: int, length: float) -> None:
    """Bring a centre that is not row r's nearest under its group's bound."""
    g = at(groups.places, centre) // (TILE * groups.span)
    if groups.decays[bounds.passes[r, g], g] > 0.0:
        bounds.lower[r, g] = max(bounds.lower[r, g] - groups.decays[bounds.passes[r, g], g], 0.0)
        bounds.lower[r, g] *= _SHRINK
    bounds.lower[r, g] = min(bounds.lower[r, g], length)
    bounds.passes[r, g] = len(groups.decays) - 1


@subroutine
def _settle(job: Job, groups: Groups, chunk: _Chunk, r: int) -> None:
    """Find the nearest among a row's best centre so far and its candidates."""
    i = chunk.first + r
    screen = job.metric.screen
    best = np.int64(chunk.nearest[r])
    least = chunk.estimates[r]
    for entry in range(chunk.n_candidates[r]):
        rival = np.int64(chunk.candidates[r, entry])
        score = np.float64(chunk.scores[r, entry])
        if not score > chunk.limits[r]:
            if best == NONE:
                best = rival
                continue
            if np.isnan(least):
                least = _estimate(job, i, best, i)
            estimate = _estimate(job, i, rival, i)
            wins = _most(estimate) < least
            if not wins and not _most(least) < estimate:
                ours = pair_rdist(job.metric, job.rows, i, job.centres.exact, best)
                theirs = pair_rdist(job.metric, job.rows, i, job.centres.exact, rival)
                wins = theirs < ours or (theirs == ours and rival < best)
            if wins:
                best, rival = rival, best
                least, estimate = estimate, least
            chunk.limits[r] = min(chunk.limits[r], _most(least) * screen.scale)
            score = estimate * screen.scale
        _bound_loser(groups, chunk.bounds, r, rival, _below(screen, score))
    chunk.nearest[r], chunk.estimates[r], chunk.n_candidates[r] = best, least, 0


@inlined
def _lower_bound(groups: Groups, bounds: RowBounds, r: int, g: int) -> float:
    """Return a row's lower bound to a group, less what its centres have moved since."""
    n_groups = bounds.lower.shape[1]
    since = np.int64(at(bounds.passes, r * n_groups + g))
    return at(bounds.lower, r * n_groups + g) - at(groups.decays, since * n_groups + g)


@subroutine
def _list_unsettled(job: Job, groups: Groups, chunk: _Chunk) -> int:
    """Carry the upper bounds over, list the rows that some group can reach, and count them."""
    labels, uppers = job.assignment.labels, job.assignment.margins
    is_first = len(groups.decays) == 1
    n_rows, n_groups = chunk.bounds.lower.shape
    count = 0
    for r in range(n_rows):
        i = chunk.first + r
        own = NONE if is_first else labels[i]
        uppers[i] = upper = np.inf if is_first else uppers[i] + at(groups.shifts, own)
        chunk.nearest[r], chunk.estimates[r] = own, np.nan
        chunk.limits[r], chunk.n_candidates[r] = upper * upper, 0
        g = 0
        while not is_first and g < n_groups and _lower_bound(groups, chunk.bounds, r, g) > upper:
            g += 1
        chunk.unsettled[count] = r
        count += g < n_groups
    return count


@subroutine
def _list_visitors(job: Job, groups: Groups, chunk: _Chunk) -> None:
    """List each row under the groups that may hold a nearer centre, and clear those bounds."""
    screen = job.metric.screen
    uppers = job.assignment.margins
    lower, passes = chunk.bounds
    now, n_groups = len(groups.decays) - 1, lower.shape[1]
    count = _list_unsettled(job, groups, chunk)
    for place in range(count):
        r = np.int64(chunk.unsettled[place])
        i, own = chunk.first + r, np.int64(chunk.nearest[r])
        if now and groups.has_moved[own]:
            ahead = chunk.first + chunk.unsettled[min(place + _AHEAD, count - 1)]
            chunk.estimates[r] = _estimate(job, i, own, ahead)
            uppers[i] = _above(screen, _most(chunk.estimates[r]) * screen.scale)
            chunk.limits[r] = uppers[i] * uppers[i]
        upper = uppers[i]
        for g in range(n_groups):
            chunk.visitors[g, at(chunk.n_visitors, g)] = r
            chunk.n_visitors[g] += not (now and _lower_bound(groups, chunk.bounds, r, g) > upper)
    for g in range(n_groups):
        for r in chunk.visitors[g, : chunk.n_visitors[g]]:
            lower[r, g], passes[r, g] = _FARTHEST, now


@subroutine
def _visit(job: Job, groups: Groups, chunk: _Chunk, panel: int, scores: np.ndarray) -> None:
    """Score a panel's visitors. Centres within a row's limit become its candidates."""
    g, first_place = panel // groups.span, panel * TILE
    visitors = chunk.visitors[g, : chunk.n_visitors[g]]
    lower = chunk.bounds.lower
    live = ALL_LANES >> max(0, first_place + TILE - len(groups.order))
    for start in range(0, len(visitors), _BATCH):
        batch = visitors[start : start + _BATCH]
        fill_byte_scores(groups.panels, panel, chunk.rows, batch, scores)
        for place in range(len(batch)):
            r = np.int64(at(batch, place))
            own, limit = at(chunk.nearest, r), at(chunk.limits, r)
            own_lane = NONE if own == NONE else at(groups.places, own) - first_place
            is_own = load(chunk.lanes, 0) == own_lane
            others = where(is_own, np.inf, load(scores, place))
            if bits(others > limit) != ALL_LANES:
                ceiling = lane_min(others + 2.0 * load(groups.panels.slacks, panel))
                if (ceiling := ceiling + 2.0 * at(chunk.rows.slacks, r)) < limit:
                    chunk.limits[r] = limit = ceiling
                hits = live & ~bits((others > limit) | is_own)
                others = where(others > limit, others, np.inf)
                while hits:
                    lane = lowest_bit(hits)
                    hits &= hits - 1
                    entry = chunk.n_candidates[r]
                    chunk.candidates[r, entry] = at(groups.order, first_place + lane)
                    chunk.scores[r, entry] = at(scores, place * TILE + lane)
                    chunk.n_candidates[r] = entry + 1
                    if entry + 1 == _CANDIDATES:
                        _settle(job, groups, chunk, r)
            length = _below(job.metric.screen, lane_min(others))
            lower[r, g] = min(at(lower, r * lower.shape[1] + g), length)


@subroutine
def _label_chunk(job: Job, groups: Groups, chunk: _Chunk, scores: np.ndarray) -> int:
    _list_visitors(job, groups, chunk)
    for panel in range(-(-len(groups.order) // TILE)):
        _visit(job, groups, chunk, panel, scores)
    moved = 0
    for r in range(len(chunk.bounds.lower)):
        i = chunk.first + r
        if chunk.n_candidates[r]:
            _settle(job, groups, chunk, r)
        upper = _above(job.metric.screen, chunk.limits[r])
        moved += relabel(job, i, np.int64(chunk.nearest[r]))
        job.assignment.margins[i] = min(upper, job.assignment.margins[i])
    return moved


@compiled
def assign_rows(job: Job, groups: Groups, rows: Quantised, bounds: RowBounds, first: int) -> int:
    """Label the rows from `first` on that `rows` and `bounds` hold, and return how many moved."""
    n_groups = bounds.lower.shape[1]
    moved = 0
    scores = aligned(np.int64(_BATCH * TILE), np.float32)
    for start in range(0, len(rows.steps), CHUNK):
        part = slice(start, start + CHUNK)
        words, steps, offsets, starts, slacks = rows
        chunk = _Chunk(
            first + start,
            Quantised(words[part], steps[part], offsets[part], starts[part], slacks[part]),
            RowBounds(bounds.lower[part], bounds.passes[part]),
            np.empty(CHUNK, np.int32),
            np.empty(CHUNK),
            np.empty(CHUNK),
            np.empty((CHUNK, _CANDIDATES), np.int32),
            np.empty((CHUNK, _CANDIDATES), np.float32),
            np.empty(CHUNK, np.int32),
            np.empty(CHUNK, np.int32),
            np.empty((n_groups, CHUNK + 1), np.int32),
            np.zeros(n_groups, np.int32),
            np.arange(TILE).astype(np.int32),
        )
        moved += _label_chunk(job, groups, chunk, scores)
    return moved
