"""The CLEVER estimator."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from gpuclust.backends import Array
from gpuclust.base import EstimatorTags, RepresentativeClusterer
from gpuclust.cluster.clever.objective import Objective, read_objective, read_targets
from gpuclust.cluster.clever.scan import cluster_pvalues, independent_rows
from gpuclust.cluster.clever.scan_statistics import ClassCount, Statistic, numeric_statistics
from gpuclust.cluster.clever.schedule import Schedule, plan, stratified_sample
from gpuclust.cluster.clever.scorers import MoveScorer, Solution, make_scorers
from gpuclust.cluster.clever.search import Search, SearchState
from gpuclust.data import Rows
from gpuclust.data.parameters import check_choice, check_count, check_number, make_generator
from gpuclust.distances import Space
from gpuclust.scheduler import drive

_OPTIONAL_ATTRIBUTES = ("classes_", "cluster_classes_", "cluster_purities_", "cluster_pvalues_")


class CLEVER(ClusterMixin, RepresentativeClusterer):
    """Supervised clustering: searches for the representative rows that maximise a fitness.

    Every row joins its nearest representative, and the search finds their number itself.

    From Eick, Parmar, Ding, Stepinski and Nicot, "Finding regional co-location patterns for sets
    of continuous variables in spatial datasets", 2008.

    Parameters
    ----------
    fitness : str, function or Fitness
        For classes: "purity", "penalized" or "region_purity". For a numeric y: "hotspot",
        "coldspot", "variance" or, for two columns, "correlation". A function takes a table of
        class counts (n_clusters, n_classes) and returns each cluster's reward.
    beta : float or None
        How much large clusters are preferred; 1.05 by default, and 0.1 for "penalized".
    threshold : float or None
        What a region's purity, mean, variance ratio or correlation must pass to be rewarded.
    eta : float
        The power of a region's distance beyond the threshold.
    max_clusters : int or "auto"
        The most clusters; "auto" is max(2 · classes, min(2√rows, 1024)).
    search : "anneal" or "climb"
        Simulated annealing, or the published randomised hill climbing.
    effort : float
        Scales the length of the search.
    n_initial : int or None
        The random representatives to start from; by default half of the most allowed.
    neighborhood_size : int
        For "climb": the most moves that make one neighbour.
    sampling_rate : int or None
        For "climb": the neighbours drawn at each step; by default from the effort.
    resampling_rate : int or None
        For "climb": the neighbours drawn before giving up; by default 8 times as many.
    metric : str or function
        The distance: euclidean, sqeuclidean, manhattan, minkowski, chebyshev, cosine, dot,
        hamming, tanimoto, jaccard, mixed (for tables with text or missing values) or precomputed.
    metric_params : dict or None
        The Minkowski power `p`, the feature weights `w`, and the `nominal` columns for mixed.
    random_state : int, RandomState, Generator or None
        The seed.
    backend : "auto", "cuda" or "numpy"
        Where to run.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    labels_ : int32 array (n_samples,)
    representative_indices_ : array (n_clusters,), ascending
    cluster_centers_ : float64 array (n_clusters, n_features), or None with "precomputed"
    n_clusters_ : int
    fitness_ : float
    cluster_sizes_, cluster_rewards_ : arrays (n_clusters,)
    cluster_pvalues_ : array (n_clusters,), for a built-in fitness
        Tests each cluster against no relation between y and position. It allows for the search
        and for the number of clusters: in noise, at most one fit in 20 has any under 0.05.
    max_clusters_ : int
        The most clusters that were allowed.
    classes_, cluster_classes_, cluster_purities_ : arrays, for a fitness of classes
    history_ : array
        The best fitness after each step. While a sample is searched, it is the sample's estimate.
    backend_ : str
    """

    tags = EstimatorTags(needs_y=True, predicts=True, streams=True, distributed=True, resumes=True)
    history_title: ClassVar[str] = "Best fitness"

    def __init__(
        self,
        fitness: Any = "purity",
        *,
        beta: float | None = None,
        threshold: float | None = None,
        eta: float = 1.0,
        max_clusters: int | str = "auto",
        search: str = "anneal",
        effort: float = 1.0,
        n_initial: int | None = None,
        neighborhood_size: int = 3,
        sampling_rate: int | None = None,
        resampling_rate: int | None = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        random_state: Any = None,
        backend: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.fitness = fitness
        self.beta = beta
        self.threshold = threshold
        self.eta = eta
        self.max_clusters = max_clusters
        self.search = search
        self.effort = effort
        self.n_initial = n_initial
        self.neighborhood_size = neighborhood_size
        self.sampling_rate = sampling_rate
        self.resampling_rate = resampling_rate
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Cluster X (n_samples, n_features) by the classes or numeric targets y."""
        rows = self._read_rows(X)
        rng = make_generator(self.random_state)
        n = rows.shape[0]
        settings = {"beta": self.beta, "threshold": self.threshold, "eta": self.eta}
        objective = read_objective(self.fitness, y, n, **settings)
        check_choice("search", self.search, ("anneal", "climb"))
        most = self._most_clusters(n, objective)
        effort = check_number("effort", self.effort, 0, True)
        width = 1 if self._is_precomputed or callable(self.metric) else rows.shape[1]
        schedule = plan(n, width, most, effort)
        sample = stratified_sample(objective.bins, schedule.sample_size, rng)
        chosen = self._first_representatives(len(sample), most, rng)
        with self._space(rows, None, schedule.steps * schedule.batch * len(sample) / n) as space:
            of_sample, of_all = make_scorers(space, objective, sample, most)
            state = self._search(
                Search(of_sample, of_sample, most, schedule.batch, rng), chosen, schedule
            )
            if of_all is not of_sample:
                search = Search(of_sample, of_all, most, schedule.batch, rng)
                state = search.start(state.best.chosen, state.history)
                state = self._drive(search.polish, state, schedule.full_passes, "All rows")
            solution = of_all.evaluate(state.best.chosen[objective.sizes(state.best.table) > 0])
            self._describe(rows, of_all, solution, sample[solution.chosen])
            if isinstance(self.fitness, str):
                self.cluster_pvalues_ = self._pvalues(space, of_all, solution, y, sample, schedule)
            self.max_clusters_ = most
            self.backend_ = space.backend.name
            self.history_ = np.array([*state.history[:-1], solution.value])
        self._note_columns(rows)
        return self

    def fit_predict(self, X: Any, y: Any) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, y).labels_

    def _search(self, search: Search, chosen: np.ndarray, schedule: Schedule) -> SearchState:
        if self.search == "climb":
            size = check_count("neighborhood_size", self.neighborhood_size)
            climb = partial(search.climb, rates=self._rates(schedule), neighborhood_size=size)
            return self._drive(climb, search.start(chosen, []), None, "Climbing")
        sample = search.sample
        sample.rows.expect_single_moves(sample.points, schedule.steps * schedule.batch)
        anneal = partial(search.anneal, steps=schedule.steps)
        state = self._drive(anneal, search.start(chosen, []), schedule.steps, "Annealing")
        state = search.start(state.best.chosen, state.history)
        return self._drive(search.polish, state, schedule.steps // 4 + 1, "Climbing")

    def _drive(
        self, step: Callable, state: SearchState, max_steps: int | None, title: str
    ) -> SearchState:
        return drive(step, state, max_steps, title, self.verbose, resumable=True)

    def _rates(self, schedule: Schedule) -> tuple[int, int]:
        first, second = self.sampling_rate, self.resampling_rate
        first = math.ceil(self.effort * schedule.batch) if first is None else first
        first = check_count("sampling_rate", first)
        return first, 8 * first if second is None else check_count("resampling_rate", second, 0)

    def _most_clusters(self, n_rows: int, objective: Objective) -> int:
        if self.max_clusters == "auto":
            return min(n_rows, max(2 * objective.n_bins, min(math.isqrt(4 * n_rows), 1024)))
        return min(n_rows, check_count("max_clusters", self.max_clusters))

    def _first_representatives(
        self, n_points: int, most: int, rng: np.random.Generator
    ) -> np.ndarray:
        count = (
            (most + 1) // 2 if self.n_initial is None else check_count("n_initial", self.n_initial)
        )
        if count > most:
            raise ValueError(f"n_initial={count} is more than the {most} clusters allowed.")
        return np.sort(rng.choice(n_points, min(count, n_points), replace=False)).astype(np.int32)

    def _pvalues(
        self,
        space: Space,
        scorer: MoveScorer,
        solution: Solution,
        y: Any,
        sample: np.ndarray,
        schedule: Schedule,
    ) -> np.ndarray:
        """Test the clusters of a built-in fitness against chance, on the search's sample."""
        backend = space.backend
        objective = scorer.objective
        points = scorer.points
        representatives = points.take(backend.put(solution.chosen), axis=0)
        is_numeric = objective.classes is None
        y = read_targets(y, len(objective.bins), self.fitness) if is_numeric else objective.bins
        y = y[sample]
        if (kept := independent_rows(space, points, y)) is not None:
            points = points.take(backend.put(kept), axis=0)
            y = y[kept]
        statistics: list[Statistic]
        if is_numeric:
            statistics = numeric_statistics(backend, self.fitness, y)
        else:
            statistics = [ClassCount(backend, y, objective.majorities(solution.table))]
        is_rewarded = solution.rewards > 0
        return cluster_pvalues(space, points, representatives, is_rewarded, statistics, schedule)

    def _describe(
        self, rows: Rows, scorer: MoveScorer, solution: Solution, indices: np.ndarray
    ) -> None:
        objective = scorer.objective
        self.labels_ = rows.alike(scorer.rows.labels(scorer.points, solution.chosen))
        self._note_representatives(rows, indices)
        self.fitness_ = solution.value
        self.cluster_sizes_ = objective.sizes(solution.table)
        self.cluster_rewards_ = solution.rewards
        for name in _OPTIONAL_ATTRIBUTES:
            self.__dict__.pop(name, None)
        if objective.classes is not None:
            self.classes_ = objective.classes
            majorities = objective.majorities(solution.table)
            self.cluster_classes_ = objective.classes[majorities]
            counts = solution.table[np.arange(len(majorities)), majorities]
            self.cluster_purities_ = counts / self.cluster_sizes_
