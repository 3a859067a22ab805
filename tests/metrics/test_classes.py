import numpy as np
import pytest

from gpuclust import metrics
from tests import reference


def test_the_worked_reward_is_24():
    labels = np.repeat([0, 1, 2, 3], [8, 6, 6, 8])
    y = list("aaaabbbb" + "a" * 6 + "b" * 6 + "a" * 8)
    assert metrics.reward(y, labels, beta=1) == 24
    assert metrics.purity(y, labels) == 24 / 28


@pytest.mark.parametrize("beta", [1.0, 1.05, 3.0])
def test_reward_follows_its_formula(beta):
    y, labels = np.random.default_rng(0).integers(-2, 5, size=(2, 200))
    due = reference.fitness("purity", y, labels, beta)
    assert metrics.reward(y, labels, beta) == pytest.approx(due, rel=1e-13)


def test_counts_are_by_sorted_cluster_and_class():
    found = metrics.class_counts(["oak", "ash", "oak", "oak"], [9, -1, -1, 9])
    assert [part.tolist() for part in found] == [["ash", "oak"], [-1, 9], [[1, 1], [0, 2]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([1, 2], [0]), "1 entries for 2"), (([], []), "empty"), (([1], [0], 0.5), "beta")],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        metrics.reward(*arguments)
