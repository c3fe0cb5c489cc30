"""Leiden clustering. A peer's conversion of the input is not timed."""

import random
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from bench.datasets import Array
from bench.implementations.umap import NEIGHBOR_COUNT, make_brisc_cells
from bench.resources import get_thread_count
from bench.timing import TimedResult, time_call


def time_igraph(graph: Any, seed: int, **options: object) -> TimedResult:
    igraph = import_module("igraph")
    upper = sparse.triu(graph, format="coo")
    network = igraph.Graph(graph.shape[0], np.column_stack([upper.row, upper.col]))
    random.seed(seed)
    clustering, seconds = time_call(
        partial(network.community_leiden, "modularity", upper.data.tolist(), **options)
    )
    return TimedResult(clustering.membership, seconds)  # type: ignore[attr-defined]


def cluster_brisc_cells(cells: Any, seed: int) -> object:
    return cells.cluster(min_cluster_size=1, seed=seed).obs["cluster"].to_physical().to_numpy()


def time_brisc(graph: Any, seed: int) -> TimedResult:
    """brisc uses one thread for each resolution."""
    brisc, polars = import_module("brisc"), import_module("polars")
    cells = brisc.SingleCell(
        obs=polars.DataFrame({"name": np.arange(graph.shape[0]).astype(str)}),
        var=polars.DataFrame({"name": ["unused"]}),
        obsp={"shared_neighbors": sparse.csr_array(graph)},
    )
    return time_call(cluster_brisc_cells, cells, seed)


def run_leiden(library: str, X: Any, seed: int, **options: Any) -> TimedResult:
    # The warm-up call gets only the first rows.
    graph = X if X.shape[0] == X.shape[1] else X[:, : X.shape[0]]
    match library:
        case "igraph":
            return time_igraph(graph, seed, **options)
        case "brisc":
            return time_brisc(graph, seed)
        case "libreville":
            leiden = import_module("cluster_libreville").leiden
            return time_call(
                partial(leiden, graph, seed=seed, threads=get_thread_count(), **options)
            )
        case "lowdim":
            import lowdim

            model = lowdim.Leiden(
                affinity="precomputed", random_state=seed, n_jobs=get_thread_count(), **options
            )
            return time_call(model.fit_predict, graph)
    raise ValueError(f"library {library!r} has no Leiden clustering")


def run_leiden_on_samples(
    library: str, X: Array, seed: int, n_neighbors: int = NEIGHBOR_COUNT
) -> TimedResult:
    """Includes the neighbor search. brisc weights the graph by shared neighbors."""
    if library == "brisc":
        search = partial(make_brisc_cells(X).neighbors, num_neighbors=n_neighbors, seed=seed)
        return time_call(lambda: cluster_brisc_cells(search().shared_neighbors(), seed))
    import lowdim

    model = lowdim.Leiden(n_neighbors=n_neighbors, random_state=seed, n_jobs=get_thread_count())
    return time_call(model.fit_predict, X)
