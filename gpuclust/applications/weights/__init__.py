"""Learning a distance: feature weights under which neighbours share their class."""

from gpuclust.applications.weights.learner import FeatureWeightLearner

__all__ = ["FeatureWeightLearner"]
