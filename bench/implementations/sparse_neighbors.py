"""Neighbor search of sparse documents and of binary fingerprints. Each sample is a query."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np

from bench.datasets import Array
from bench.implementations.sklearn_api import import_callable
from bench.resources import get_thread_count


def search_documents(library: str, X: Any, seed: int, n_neighbors: int) -> Array:
    """Returns the indices of the cosine neighbors of unit rows, each sample included."""
    match library:
        case "sparse_dot_topn":
            multiply = import_module("sparse_dot_topn").sp_matmul_topn
            products = multiply(X, X.T.tocsr(), n_neighbors, n_threads=get_thread_count())
            rows = np.split(products.indices, products.indptr[1:-1])
            # A row is short if few samples share a feature with it.
            return np.array([np.resize(row, n_neighbors) for row in rows])
        case "pynndescent":
            return search_pynndescent(X, "cosine", n_neighbors)
    return search_estimator(library, X, "cosine", n_neighbors)


def search_fingerprints(library: str, X: Array, seed: int, n_neighbors: int) -> Array:
    """Returns the indices of the Jaccard neighbors of boolean rows, each sample included."""
    match library:
        case "FPSim2":
            return search_fpsim2(np.packbits(X, axis=1).view(np.uint64), X.sum(axis=1), n_neighbors)
        case "usearch":
            usearch = import_module("usearch.index")
            bits = np.packbits(X, axis=1)
            options = {"exact": True, "threads": get_thread_count(), "dtype": "b1"}
            return np.asarray(usearch.search(bits, bits, n_neighbors, "tanimoto", **options).keys)
        case "pynndescent":
            return search_pynndescent(np.packbits(X, axis=1), "bit_jaccard", n_neighbors)
    return search_estimator(library, X, "jaccard", n_neighbors)


def search_estimator(library: str, X: Array, metric: str, n_neighbors: int) -> Array:
    estimator_class = import_callable(library, "neighbors", "NearestNeighbors")
    index = estimator_class(n_neighbors=n_neighbors, metric=metric, n_jobs=get_thread_count())
    return np.asarray(index.fit(X).kneighbors(X, return_distance=False))


def search_pynndescent(X: Array, metric: str, n_neighbors: int) -> Array:
    from pynndescent import NNDescent

    index = NNDescent(X, metric, n_neighbors=n_neighbors, n_jobs=get_thread_count())
    return np.asarray(index.neighbor_graph[0])


def search_fpsim2(words: Array, bit_counts: Array, n_neighbors: int) -> Array:
    """Calls FPSim2's core, since its engine takes only molecules."""
    search_top_k = import_module("FPSim2.FPSim2lib").GenericSearch
    rows = np.column_stack(
        [np.arange(len(words), dtype=np.uint64), words, bit_counts.astype(np.uint64)]
    )
    database = rows[np.argsort(bit_counts)]

    def search(query: Array) -> Array:
        return np.asarray(search_top_k(query, database, 0, n_neighbors, 0, 0, len(rows))["mol_id"])

    with ThreadPoolExecutor(get_thread_count()) as executor:
        return np.array(list(executor.map(search, rows)))
