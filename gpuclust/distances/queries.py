"""All distances, the nearest rows, and the nearest centre."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuclust.backends import Array
from gpuclust.backends.choice import backend_of
from gpuclust.backends.protocol import NONE, Assignment
from gpuclust.data import Rows
from gpuclust.data.parameters import check_count, check_metric_params
from gpuclust.distances.catalogue import standard_name
from gpuclust.distances.index import Index, scatter, visits
from gpuclust.distances.mixed import read_pair, read_points
from gpuclust.distances.space import Space, open_space
from gpuclust.scheduler import Block, check_memory
from gpuclust.scheduler.steps import progress


def read_query(X: Any, Y: Any, metric: Any, params: Mapping[str, Any]) -> tuple[Rows, Rows | None]:
    if Y is not None and isinstance(metric, str) and metric == "precomputed":
        raise ValueError("With metric='precomputed', X is the matrix and Y must be None.")
    return (read_points(X, metric, params), None) if Y is None else read_pair(X, Y, metric, params)


def _results(
    rows: Rows, width: int, dtypes: list[type], what: str, alternative: str
) -> list[Array]:
    """Allocate an array (n, width) of each 8-byte type, where the input lives."""
    home = backend_of(rows.values)
    n = rows.shape[0]
    check_memory(home, 8 * n * width * len(dtypes), f"{what} ({n:,} × {width:,})", alternative)
    return [home.xp.empty((n, width), dtype) for dtype in dtypes]


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    metric_params: Mapping[str, Any] | None = None,
    backend: str = "auto",
    n_jobs: int | None = None,
    **params: Any,
) -> Array:
    """Return the float64 distances (n, m) from the rows of X to those of Y, or of X itself.

    The metric's `p`, `w` and `nominal` may be given as keywords or in `metric_params`.
    scikit-learn's `n_jobs` is accepted, and does not change the result.
    """
    metric = standard_name(metric)
    params = check_metric_params(metric_params) | params
    rows, others = read_query(X, Y, metric, params)
    m = (others or rows).shape[0]
    with open_space(rows, others, metric, params, backend, m) as space:
        alternative = "Use nearest(), or ask for a slice of the rows at a time."
        (out,) = _results(rows, m, [np.float64], "The distance matrix", alternative)
        targets = space.embed(space.targets)
        xp = space.backend.xp
        in_place = isinstance(out, xp.ndarray)
        if in_place and others is None:  # seeing one array twice, a backend may halve its work
            space.backend.pairwise(targets, targets, space.metric, out)
            return space.finish(out)
        for block in space.blocks(8 * m):
            rdists = out[block.span] if in_place else xp.empty((len(block), m), np.float64)
            space.backend.pairwise(block.rows, targets, space.metric, rdists)
            space.finish(rdists)
            if not in_place:
                out[block.span] = rows.alike(rdists)
    return out


def _is_best_whole(index: Index, count: int) -> bool:
    """Where rows are their own targets, the CPU scores each pair once if it gets them all."""
    space = index.space
    if index.tree or space.backend.name != "numpy" or space.rows is not space.targets:
        return False
    n, d = index.points.shape
    n_bytes = n * (2 * d + 64 * count + 300)  # a copy in bytes, and the shortlists
    return (
        n > space.backend.block_rows(8 * d + 24 * count)
        and n_bytes < space.backend.free_bytes() // 2
    )


def nearest(
    X: Any,
    Y: Any = None,
    n_neighbors: int = 1,
    metric: Any = "euclidean",
    *,
    metric_params: Mapping[str, Any] | None = None,
    backend: str = "auto",
    verbose: bool = False,
    **params: Any,
) -> tuple[Array, Array]:
    """Return the distances and indices (n, n_neighbors) of the rows of Y nearest to each of X.

    Without Y, neighbours come from X, and each row leaves out itself but not its duplicates.
    Neighbours are ordered by distance and then by index; for `dot`, by falling product.
    """
    params = check_metric_params(metric_params) | params
    rows, others = read_query(X, Y, metric, params)
    count = check_count("n_neighbors", n_neighbors)
    m = (others or rows).shape[0]
    if count > (available := m - (others is None)):
        raise ValueError(f"n_neighbors={count} is more than the {available} rows to choose from.")
    work = visits(m, rows.shape[1], rows.shape[0])
    with open_space(rows, others, metric, params, backend, work) as space:
        distances, indices = _results(
            rows, count, [np.float64, np.int64], "The table of neighbours", "Ask for fewer."
        )
        index = Index(space, rows.shape[0])

        def store(where: Array | slice, rdists: Array, found: Array) -> None:
            scatter(distances, where, rows.alike(space.finish(rdists)))
            scatter(indices, where, rows.alike(index.ids.take(found) if index.tree else found))

        def search(block: Block) -> None:
            span = block.span
            if others is None:
                rdists, found = index.search(index.points[span], count, span.start)
                where = index.ids[span]
            else:
                points, order = index.arrange(block.rows)
                rdists, found = index.search(points, count)
                where = space.backend.xp.arange(span.start, span.stop)[order]
            store(rows.alike(where) if index.tree else span, rdists, found)

        if _is_best_whole(index, count):
            with progress("Neighbours", m, verbose) as advance:
                store(slice(None), *index.search(index.points, count, None if others else 0))
                advance(m)
        else:
            space.blocks(24 * count).map(search, "Neighbours", verbose)
    return distances, indices


def new_assignment(space: Space, n_rows: int) -> Assignment:
    xp = space.backend.xp
    return Assignment(xp.full(n_rows, NONE, np.int32), xp.empty(n_rows, np.float64))


def nearest_centres(space: Space, rows: Array, centres: Array) -> Array:
    """Return the label (int32) of each embedded row among embedded centres."""
    return space.backend.label(rows, centres, space.metric)
