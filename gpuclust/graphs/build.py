"""`proximity_graph`: checks the request, and hands it to the method for its kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuclust.data import Rows, to_host
from gpuclust.data.parameters import check_choice, check_count, check_metric_params
from gpuclust.distances import Space, matrices, open_space, read_points
from gpuclust.distances.index import Index, visits
from gpuclust.graphs.delaunay import delaunay_edges
from gpuclust.graphs.graph import Edges, Graph, check_edges, in_order
from gpuclust.graphs.regions import region_edges
from gpuclust.graphs.spanning import spanning_tree

KINDS = ("nng", "knn", "mst", "rng", "gabriel", "delaunay")
_DEFAULT_NEIGHBOURS = 7
_TYPICAL_SEARCHES = 4  # what a graph costs, against one search for neighbours


def _neighbour_count(kind: str, n_neighbors: int | None, n_rows: int) -> int:
    if kind != "knn":
        return 1
    if n_neighbors is None:
        return min(_DEFAULT_NEIGHBOURS, n_rows - 1)
    if check_count("n_neighbors", n_neighbors) >= n_rows:
        raise ValueError(f"n_neighbors={n_neighbors} is more than the {n_rows - 1} other rows.")
    return int(n_neighbors)


def _neighbour_edges(space: Space, count: int) -> Edges:
    n = len(space.rows)
    check_edges(n * count, f"The graph of {n:,} rows' {count:,} nearest", "Ask for fewer.")
    index = Index(space, n)
    keys, targets = map(to_host, index.search(index.points, count, 0))
    ids = to_host(index.ids)
    return Edges(np.column_stack([np.repeat(ids, count), ids[targets.ravel()]]), keys.ravel())


def _edges(space: Space, kind: str, count: int, precision: float, verbose: bool) -> Edges:
    if len(space.rows) == 1:
        return Edges(np.empty((0, 2), np.int64), np.empty(0))
    if kind in ("nng", "knn"):
        return _neighbour_edges(space, count)
    if kind in ("rng", "gabriel"):
        return region_edges(space, kind, precision, verbose)
    parts = [delaunay_edges(space)] if kind == "delaunay" else []
    # The tree is part of the Delaunay graph, where it also joins copies of a row to the first.
    parts.append(spanning_tree(Index(space, len(space.rows)), verbose))
    return Edges(*map(np.concatenate, zip(*parts, strict=True)))


def _check_metric(kind: str, metric: Any, params: dict[str, Any]) -> None:
    if metric == "dot":
        raise ValueError("A proximity graph needs a distance, and dot is a similarity.")
    is_euclidean = metric in ("euclidean", "sqeuclidean") or (
        metric == "minkowski" and params.get("p", 2) == 2
    )
    if kind == "delaunay" and not is_euclidean:
        raise ValueError(
            f'The Delaunay graph needs the euclidean metric; got {metric!r}. The "gabriel" and '
            '"rng" graphs take any.'
        )


def build_graph(
    rows: Rows,
    kind: str,
    metric: Any,
    metric_params: Mapping[str, Any] | None,
    backend: str,
    n_neighbors: int | None = None,
    verbose: bool = False,
) -> Graph:
    """Do as `proximity_graph`, for rows that are checked already."""
    n, params = rows.shape[0], check_metric_params(metric_params)
    _check_metric(check_choice("kind", kind, KINDS), metric, params)
    count = _neighbour_count(kind, n_neighbors, n)
    if callable(metric):
        rows, metric, params = matrices.tabulate(metric, params, rows, rows), "precomputed", {}
    if metric == "precomputed":
        rows = matrices.symmetrised(rows)
    work = _TYPICAL_SEARCHES * visits(n, rows.shape[1], n)
    with open_space(rows, None, metric, params, backend, work) as space:
        precision = float(np.finfo(rows.values.dtype).eps)
        pairs, keys = in_order(_edges(space, kind, count, precision, verbose), n)
        lengths = to_host(space.finish(space.backend.put(keys)))
        return Graph(n, pairs, lengths, space.backend.name)


def proximity_graph(
    X: Any,
    kind: str,
    metric: Any = "euclidean",
    *,
    n_neighbors: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    backend: str = "auto",
    verbose: bool = False,
    **params: Any,
) -> Graph:
    """Return an exact proximity graph of the rows of X.

    `kind` is "nng" (each row to its nearest), "knn" (to its `n_neighbors` nearest; 7 by default),
    "mst" (the minimum spanning tree), "rng" (relative neighbourhood), "gabriel" or "delaunay".
    """
    params = check_metric_params(metric_params) | params
    rows = read_points(X, metric, params)
    return build_graph(rows, kind, metric, params, backend, n_neighbors, verbose)
