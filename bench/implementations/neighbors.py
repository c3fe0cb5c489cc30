"""Exact and approximate nearest neighbor search."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from bench.datasets import Array
from bench.implementations.sklearn_api import import_callable
from bench.implementations.umap import make_brisc_cells
from bench.resources import get_thread_count

MINKOWSKI_ORDERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}
TARGET_RECALL = 0.95
TUNING_QUERY_COUNT = 300


def search_exact(
    library: str,
    X: Array,
    seed: int,
    n_neighbors: int,
    output: Literal["indices", "distances"],
    query_count: int | None = None,
    **options: str,
) -> object:
    """Indexes `X`, and searches it for the neighbors of its first `query_count` samples."""
    queries = X if query_count is None else X[:query_count]
    match library:
        case "cKDTree":
            from scipy.spatial import cKDTree

            p = MINKOWSKI_ORDERS[options.get("metric", "euclidean")]
            distances, indices = cKDTree(X).query(
                queries, n_neighbors, p=p, workers=get_thread_count()
            )
        case "faiss":
            import faiss

            squared_distances, indices = faiss.knn(queries, X, n_neighbors)
            return indices if output == "indices" else np.sqrt(abs(squared_distances))
        case _:
            estimator_class = import_callable(library, "neighbors", "NearestNeighbors")
            index = estimator_class(n_neighbors=n_neighbors, n_jobs=get_thread_count(), **options)
            distances, indices = index.fit(X).kneighbors(queries)
    return indices if output == "indices" else distances


def search_radius(library: str, X: Array, seed: int, radius: float) -> float:
    """Returns the mean number of neighbors within `radius`."""
    estimator_class = import_callable(library, "neighbors", "NearestNeighbors")
    index = estimator_class(radius=radius, n_jobs=get_thread_count())
    return float(index.fit(X).radius_neighbors_graph(X).nnz / len(X))


def search_approximate(
    library: str, X: Array, seed: int, n_neighbors: int, **options: object
) -> object:
    """Returns the indices of each sample's neighbors. `n_neighbors` counts the sample itself."""
    match library:
        case "pynndescent":
            from pynndescent import NNDescent

            index = NNDescent(
                X, n_neighbors=n_neighbors, n_jobs=get_thread_count(), low_memory=False
            )
            return index.neighbor_graph[0]
        case "faiss":
            return search_faiss_ivf(X, n_neighbors)
        case "ann-search":
            import ann_search

            ann_search.set_num_threads(get_thread_count())
            descent = ann_search.NNDescentIndex(n_neighbors, seed=seed)
            descent.fit(X)
            return descent.extract_knn()[1]
        case "brisc":
            graph = make_brisc_cells(X).neighbors(num_neighbors=n_neighbors - 1, seed=seed)
            return np.column_stack([np.arange(len(X)), graph.obsm["neighbors"]])
        case "hnswlib":
            return search_hnswlib(X, n_neighbors, seed)
    estimator = import_callable(library, "neighbors", "NearestNeighbors")(
        n_neighbors=n_neighbors - 1, algorithm="approximate", n_jobs=get_thread_count(), **options
    )
    return np.column_stack([np.arange(len(X)), estimator.fit(X).kneighbors(return_distance=False)])


def tune_to_recall(
    X: Array, n_neighbors: int, search: Callable[[Array, int], Array], initial_value: int
) -> int:
    """Increases the second parameter of `search` until random queries reach `TARGET_RECALL`."""
    import faiss

    queries = X[np.random.default_rng(1).choice(len(X), TUNING_QUERY_COUNT, replace=False)]
    expected = faiss.knn(queries, X, n_neighbors)[1][:, None]
    value = initial_value
    while (search(queries, value)[:, :, None] == expected).any(axis=2).mean() < TARGET_RECALL:
        value += 1 + value // 8
    return value


def search_faiss_ivf(X: Array, n_neighbors: int) -> Array:
    import faiss

    list_count = int(4 * len(X) ** 0.5)
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(X.shape[1]), X.shape[1], list_count)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 50
    index.train(X)
    index.add(X)

    def search(queries: Array, nprobe: int) -> Array:
        index.nprobe = nprobe
        return np.asarray(index.search(queries, n_neighbors)[1])

    return search(X, tune_to_recall(X, n_neighbors, search, initial_value=1))


def search_hnswlib(X: Array, n_neighbors: int, seed: int) -> Array:
    import hnswlib

    index = hnswlib.Index("l2", X.shape[1])
    index.init_index(len(X), M=16, ef_construction=40, random_seed=seed)
    index.add_items(X, num_threads=get_thread_count())

    def search(queries: Array, ef: int) -> Array:
        index.set_ef(ef)
        indices, _ = index.knn_query(queries, n_neighbors, num_threads=get_thread_count())
        return np.asarray(indices, np.int64)

    return search(X, tune_to_recall(X, n_neighbors, search, initial_value=n_neighbors))
