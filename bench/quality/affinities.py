"""Exact nearest neighbors, and t-SNE's conditional affinities to them."""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from bench.datasets import Array
from bench.paths import CACHE_DIRECTORY

PERPLEXITY = 30
NEIGHBOR_COUNT = 3 * PERPLEXITY


class ExactGraph(NamedTuple):
    # Both have one row per query, in order of increasing distance, without the query itself.
    indices: Array
    affinities: Array


def compute_conditional_affinities(squared_distances: Array) -> Array:
    """Bisects each sample's log precision until its perplexity equals `PERPLEXITY`."""
    scaled = squared_distances - squared_distances[:, :1]
    scaled /= scaled[:, -1:] + 1e-300
    low, high = np.full((len(scaled), 1), -20.0), np.full((len(scaled), 1), 20.0)
    for _ in range(30):
        middle = (low + high) / 2
        weights = np.exp(-np.exp(middle) * scaled)
        total = weights.sum(axis=1, keepdims=True)
        mean = (weights * scaled).sum(axis=1, keepdims=True) / total
        is_too_wide = np.log(total) + np.exp(middle) * mean > np.log(PERPLEXITY)
        low, high = np.where(is_too_wide, middle, low), np.where(is_too_wide, high, middle)
    return np.asarray(weights / total)


def load_exact_graph(dataset_name: str, X: Array) -> ExactGraph:
    """Returns the graph of all samples, which is computed once and cached."""
    path = CACHE_DIRECTORY / f"graph-{dataset_name}-{len(X)}.npz"
    if not path.exists():
        index = NearestNeighbors(n_neighbors=NEIGHBOR_COUNT, n_jobs=-1).fit(X)
        distances, indices = index.kneighbors()
        np.savez(path, indices=indices, weights=compute_conditional_affinities(distances**2))
    archive = np.load(path)
    return ExactGraph(archive["indices"], archive["weights"])


def compute_partial_graph(X: Array, query_indices: Array) -> ExactGraph:
    index = NearestNeighbors(n_neighbors=NEIGHBOR_COUNT + 1, algorithm="brute").fit(X)
    distances, indices = index.kneighbors(X[query_indices])
    return ExactGraph(indices[:, 1:], compute_conditional_affinities(distances[:, 1:] ** 2))
