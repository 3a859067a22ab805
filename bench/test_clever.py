"""CLEVER's speed. It has no public peer, so it runs beside the scikit-learn calls nearest to it."""

import numpy as np
import pytest

from bench import datasets, embeddings
from bench.conftest import OURS
from bench.sweep.case import F64, Data, load
from gpuclust import metrics, nearest
from gpuclust.cluster.clever.objective import read_objective
from gpuclust.cluster.clever.primitives import Moves
from gpuclust.cluster.clever.scorers import make_scorers
from gpuclust.data import read_rows
from gpuclust.distances import open_space

N_BLOBS, N_CLASSES, K, N_MOVES = 60, 5, 100, 256
ONE_MOVE = f"CLEVER, scoring one move: blobs 200k × 16, k={K}"
DEFAULT_FIT = f"CLEVER, default fit: 1M × 16, {N_CLASSES} classes in {N_BLOBS} blobs"
SMALL_REWARD = 1159.3  # what version 0.1.0 reaches on the thousand rows
WIDE_SETS = {
    "Fashion-MNIST": lambda: (datasets.fashion_mnist(), datasets.fashion_classes()),
    "glosses": lambda: (embeddings.load("glosses"), embeddings.wordnet()[0]),
}


@pytest.fixture(scope="module")
def position():
    """Random representatives, and moves that insert a random row or swap it for the nearest."""
    X, blob = datasets.blobs(200_000, 16, N_BLOBS)
    rows = np.random.default_rng(0).choice(len(X), K + N_MOVES, replace=False).astype(np.int32)
    chosen, points = np.sort(rows[:K]), rows[K:, None]
    slots = nearest(X[rows[K:]], X[chosen])[1].astype(np.int32)
    slots[::2] = K
    return X, blob % N_CLASSES, chosen, Moves(slots, points)


def _reassigned_reward(argmin, position, move):
    X, y, chosen, moves = position
    after = np.append(chosen[np.arange(K) != moves.slots[move, 0]], moves.points[move])
    cells = argmin(X, X[after]) * N_CLASSES + y
    counts = np.bincount(cells, minlength=len(after) * N_CLASSES).reshape(-1, N_CLASSES)
    return metrics.cluster_rewards(counts).sum()


def test_scoring_moves(race, position):
    X, y, chosen, moves = position
    objective = read_objective("purity", y, len(X), beta=None, threshold=None, eta=1)
    with open_space(read_rows(X), None, "euclidean", None, "auto", len(X)) as space:
        scorer, _ = make_scorers(space, objective, np.arange(len(X)), len(chosen))
        solution = scorer.evaluate(chosen)

        def check(gains):
            for move in range(8):
                due = _reassigned_reward(lambda X, Y: nearest(X, Y)[1][:, 0], position, move)
                assert solution.value + gains[move] == pytest.approx(due, rel=1e-12)
            return f"equal to reassigning; a batch of {N_MOVES}"

        race(
            ONE_MOVE,
            OURS,
            "gpuclust",
            lambda _: lambda: scorer.score(solution, moves).gains,
            check,
            N_MOVES,
            "clever-move",
        )


def test_reassigning(race, position):
    def prepare(module):
        return lambda: _reassigned_reward(module.pairwise_distances_argmin, position, 0)

    race(ONE_MOVE, "scikit-learn", "sklearn.metrics", prepare, lambda _: "reassigns all rows")


@pytest.mark.parametrize("tool", [OURS, "scikit-learn"])
def test_default_fit(race, tool):
    X, blob = datasets.blobs(1_000_000, 16, N_BLOBS)
    y = blob % N_CLASSES

    def prepare(module):
        model = module.CLEVER() if tool == OURS else module.KMeans(K)
        return lambda: model.set_params(random_state=0).fit(X, y)

    def judge(model):
        ratio = metrics.reward(y, model.labels_) / metrics.reward(y, blob)
        assert tool != OURS or ratio >= 0.99
        return f"{type(model).__name__}: reward {ratio:.4f} of the true blobs'"

    race(
        DEFAULT_FIT,
        tool,
        "gpuclust" if tool == OURS else "sklearn.cluster",
        prepare,
        judge,
        target="clever-fit",
    )


def test_a_thousand_rows(race):
    data = Data("blobs", 1000, 8, F64)
    X, y = load(data)

    def judge(model):
        assert model.fitness_ >= SMALL_REWARD
        return f"reward {model.fitness_:.1f}"

    fit = lambda gc: lambda: gc.CLEVER(random_state=0).fit(X, y)  # noqa: E731
    race(f"CLEVER, default fit: {data}", OURS, "gpuclust", fit, judge, target="clever-small")


@pytest.mark.parametrize("name", WIDE_SETS)
def test_wide_rows(race, name):
    X, y = WIDE_SETS[name]()

    def judge(model):
        assert (model.labels_[::50] == nearest(X[::50], model.cluster_centers_)[1][:, 0]).all()
        return f"purity {metrics.purity(y, model.labels_):.4f} in {model.n_clusters_} clusters"

    fit = lambda gc: lambda: gc.CLEVER(random_state=0).fit(X, y)  # noqa: E731
    race(f"CLEVER, default fit: {name}, {len(X):,} × {X.shape[1]}", OURS, "gpuclust", fit, judge)
