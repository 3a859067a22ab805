"""`primitives.seeding` on the CPU."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.cpu.byte_screen import (
    Panels,
    Quantised,
    can_screen,
    fill_byte_scores,
    quantise,
    quantise_to_panels,
)
from gpuclust.backends.cpu.rdists import pair_rdist, picked_rdists, tile_rdists
from gpuclust.backends.cpu.tiles import (
    RUN,
    Targets,
    Tiles,
    aligned,
    fill_scores,
    load_tile,
    new_tiles,
    pick_run,
    prepare_targets,
)
from gpuclust.backends.metric import Metric
from gpuclust.backends.primitives.seeding import INDEX_BITS, MAX_CANDIDATES, Round, Sample
from gpuclust.backends.protocol import TILE
from gpuclust.runtime.jit import compiled, frozen, inlined, subroutine
from gpuclust.runtime.simd import ALL_LANES, at, bits, load, lowest_bit, store
from gpuclust.runtime.threads import spread

_ROOM = 2**16  # pairs that are listed at once: more than one tile can have
_MOST_IN_VAIN = 0.06  # of the pairs: a recheck costs what some 15 byte scores save


class _Scene(NamedTuple):
    points: np.ndarray
    least: np.ndarray
    candidates: Targets
    metric: Metric


class _Pairs(NamedTuple):
    """Points that are nearer to a candidate than to any centre."""

    points: np.ndarray  # int32
    candidates: np.ndarray  # int32
    rdists: np.ndarray


@inlined
def uniform(seed: int, index: int) -> float:
    """SplitMix64 (Steele, Lea and Flood, 2014), as in kernels/common/random.cuh."""
    z = np.uint64(seed) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ z >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@compiled
def _fill_uniforms(seed: int, start: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = uniform(seed, start + i)


@inlined
def _recheck(scene: _Scene, tiles: Tiles, t: int, lanes: int, rdists: np.ndarray) -> None:
    """Write the rdists of these lanes to candidate t. A whole tile costs what three pairs do."""
    others = lanes & (lanes - 1)
    if others & (others - 1):
        targets = scene.candidates.exact
        store(
            rdists, 0, tile_rdists(scene.metric, tiles.exact, np.int64(0), targets, t, tiles.spare)
        )
        return
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        rdists[lane] = pair_rdist(
            scene.metric, scene.points, tiles.picks[lane], scene.candidates.exact, t
        )


@subroutine
def _list_tile(
    scene: _Scene, tiles: Tiles, live: int, scores: np.ndarray, rdists: np.ndarray, pairs: _Pairs
) -> int:
    """Write the pairs of a tile's `live` lanes, and return how many there are."""
    screen = scene.metric.screen
    m = len(scene.candidates.exact)
    size = 0
    least = rdists[TILE:]
    limits = scores[RUN * TILE :]
    for lane in range(TILE):
        least[lane] = at(scene.least, tiles.picks[lane])
        limits[lane] = least[lane] * screen.scale  # rounding keeps order, and scores are float32
    for first in range(0, m, RUN):
        stop = min(first + RUN, m)
        if screen.epsilon:
            fill_scores(scene.metric, tiles, np.int64(0), scene.candidates, first, stop, scores)
        for t in range(first, stop):
            lanes = live
            if screen.epsilon:
                lanes &= ~bits(load(scores, t - first) > load(limits, 0))
            if not lanes:
                continue
            _recheck(scene, tiles, t, lanes, rdists)
            lanes &= bits(load(rdists, 0) < load(least, 0))
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                pairs.points[size] = tiles.picks[lane]
                pairs.candidates[size] = t
                pairs.rdists[size] = rdists[lane]
                size += 1
    return size


@compiled
def _list_pairs(scene: _Scene, pairs: _Pairs, start: int, stop: int) -> tuple[int, int]:
    """Return how many pairs were written, and the point at which the room ran out."""
    tiles = new_tiles(scene.points, np.int64(1))
    size = 0
    scores = aligned(np.int64((RUN + 1) * TILE), np.float32)
    rdists = aligned(np.int64(2 * TILE), np.float64)
    while start < stop and size + TILE * len(scene.candidates.exact) <= len(pairs.rdists):
        pick_run(tiles.picks, start, stop)
        load_tile(scene.points, scene.metric.screen, tiles, np.int64(0))
        live = ALL_LANES >> max(start + TILE - stop, 0)
        room = _Pairs(pairs.points[size:], pairs.candidates[size:], pairs.rdists[size:])
        size += _list_tile(scene, tiles, live, scores, rdists, room)
        start += TILE
    return size, start


@compiled
def _list_byte_pairs(
    scene: _Scene, panels: Panels, candidates: Quantised, pairs: _Pairs, start: int, stop: int
) -> tuple[int, int, int]:
    """Do as `_list_pairs` with the byte screen, and count the pairs rechecked in vain too."""
    m = len(candidates.steps)
    every = np.arange(m).astype(np.int32)
    scores = aligned(np.int64((m + RUN) * TILE), np.float32)
    limits = np.empty(TILE, np.float32)
    size = in_vain = 0
    while start < stop and size + TILE * m <= len(pairs.rdists):
        for lane in range(TILE):
            limits[lane] = scene.least[min(start + lane, stop - 1)] * scene.metric.screen.scale
        live = ALL_LANES >> max(start + TILE - stop, 0)
        fill_byte_scores(panels, start // TILE, candidates, every, scores)
        end = size
        for t in range(m):
            lanes = live & ~bits(load(scores, t) > load(limits, 0))
            while lanes:
                pairs.points[end], pairs.candidates[end] = start + lowest_bit(lanes), t
                lanes &= lanes - 1
                end += 1
        points, picks, rdists = (
            pairs.points[size:end],
            pairs.candidates[size:end],
            pairs.rdists[size:],
        )
        picked_rdists(scene.metric, scene.points, points, scene.candidates.exact, picks, rdists)
        for i, t, rdist in zip(points, picks, rdists):  # noqa: B905
            pairs.points[size], pairs.candidates[size], pairs.rdists[size] = i, t, rdist
            size += rdist < at(scene.least, i)
        in_vain += end - size
        start += TILE
    return size, start, in_vain


def _panels(sample: Sample, metric: Metric) -> Panels | None:
    """Return the sample in bytes, or None where the float screen is better."""
    if "panels" not in sample.kept:
        sample.kept["panels"] = None
        if can_screen(metric.screen, sample.points.shape[1]):
            sample.kept["panels"] = quantise_to_panels(
                lambda start, stop: sample.points[start:stop], sample.points.shape, metric.screen
            )
    return sample.kept["panels"]


@inlined
def _gain(least: np.ndarray, rates: np.ndarray, points: np.ndarray, rdists: np.ndarray) -> Any:
    gain = np.int64(0)
    for pair in range(len(points)):
        i = points[pair]
        gain += np.int64(np.ceil(max(at(least, i) - rdists[pair], 0.0) * at(rates, i)))
    return gain


@compiled
def _choose(least: np.ndarray, round_: Round, pairs: _Pairs, chosen: np.ndarray) -> int:
    """Lazy greedy: gains only fall, so a candidate is scored again only when it leads."""
    m = len(round_.candidates)
    edges = np.zeros(m + 2, np.int64)  # once filled, candidate t has edges[t] to edges[t + 1]
    for t in pairs.candidates:
        edges[t + 2] += 1
    for t in range(m):
        edges[t + 2] += edges[t + 1]
    points, rdists = np.empty_like(pairs.points), np.empty_like(pairs.rdists)
    for pair, t in enumerate(pairs.candidates):
        points[edges[t + 1]] = pairs.points[pair]
        rdists[edges[t + 1]] = pairs.rdists[pair]
        edges[t + 1] += 1
    ranks = np.empty(m, np.int64)  # the gain when last scored, and then the place reversed
    for t in range(m):
        own = slice(edges[t], edges[t + 1])
        gain = _gain(least, round_.rates, points[own], rdists[own])
        ranks[t] = gain << INDEX_BITS | MAX_CANDIDATES - 1 - t
    count = gained = 0
    while count < len(chosen) and gained <= round_.enough[0]:
        top = 0
        for t in range(m):
            top = max(top, ranks[t])
        if top < MAX_CANDIDATES:
            break
        t = MAX_CANDIDATES - 1 - top % MAX_CANDIDATES
        own = slice(edges[t], edges[t + 1])
        gain = _gain(least, round_.rates, points[own], rdists[own])
        if gain == top >> INDEX_BITS:
            for pair in range(edges[t], edges[t + 1]):
                least[points[pair]] = min(least[points[pair]], rdists[pair])
            chosen[count] = round_.candidates[t]
            count += 1
            gained += gain
            gain = 0
        ranks[t] = gain << INDEX_BITS | top % MAX_CANDIDATES
    return count


class CpuSeeding:
    def uniforms(self, seed: int, start: int, stop: int) -> np.ndarray:
        out = np.empty(stop - start)
        _fill_uniforms(seed, start, out)
        return out

    def choose_centres(
        self, sample: Sample, metric: Metric, round_: Round, chosen: np.ndarray
    ) -> int:
        candidates = frozen(sample.points.take(round_.candidates, axis=0))
        panels = _panels(sample, metric)
        targets = prepare_targets(candidates, None if panels else metric.screen)
        quantised = quantise(candidates, metric.screen) if panels else None
        in_vain = []
        scene = _Scene(frozen(sample.points), sample.least, targets, metric)

        def task(_worker: int, start: int, stop: int) -> list[list[np.ndarray]]:
            parts = []
            room = _Pairs(*(np.empty(_ROOM, kind) for kind in ("i4", "i4", "f8")))
            while start < stop:
                if panels:
                    size, start, vain = _list_byte_pairs(
                        scene, panels, quantised, room, start, stop
                    )
                    in_vain.append(vain)
                else:
                    size, start = _list_pairs(scene, room, start, stop)
                parts.append([column[:size].copy() for column in room])
            return parts

        work = (len(candidates) + 32) * (candidates.shape[1] + 4)
        parts = [part for chunk in spread(task, len(sample.points), work, TILE) for part in chunk]
        pairs = _Pairs(*map(np.concatenate, zip(*parts, strict=True)))
        if sum(in_vain) > _MOST_IN_VAIN * len(candidates) * len(sample.points) + len(pairs.rdists):
            sample.kept["panels"] = None
        return _choose(sample.least, round_, pairs, chosen)
