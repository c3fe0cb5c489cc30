"""Reduces a result to one number, which shows whether the libraries agree."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from bench.datasets import Array

# Called with the input and the result.
type ChecksumFunction = Callable[[Array, Array], float]

TRUSTWORTHINESS_SAMPLE_COUNT = 2000
QUERY_COUNT = 1000
NEIGHBOR_COUNT = 15


def compute_mean(_X: Array, result: Array) -> float:
    return float(np.mean(result))


def compute_leading_score_magnitude(_X: Array, pca_scores: Array) -> float:
    """Returns the mean magnitude of the first two components, whose signs are arbitrary."""
    return float(np.mean(abs(pca_scores[:, :2])))


def compute_trustworthiness(X: Array, embedding: Array) -> float:
    from sklearn.manifold import trustworthiness

    subset = slice(TRUSTWORTHINESS_SAMPLE_COUNT)
    return float(trustworthiness(X[subset], embedding[subset]))


def find_sampled_neighbors(X: Array) -> tuple[Array, Array]:
    """Returns random queries, and the exact neighbors of each."""
    from bench.quality.affinities import compute_partial_graph

    queries = np.random.default_rng(0).permutation(len(X))[:QUERY_COUNT]
    return queries, compute_partial_graph(X.astype(float), queries).indices[:, :NEIGHBOR_COUNT]


def compute_sampled_recall(X: Array, embedding: Array) -> float:
    """Returns the fraction of the exact neighbors that are also neighbors in the embedding."""
    expected, actual = (find_sampled_neighbors(points)[1] for points in (X, embedding))
    return float(np.mean(list(map(np.isin, expected, actual, strict=True))))


def compute_knn_modularity(X: Array, labels: Array) -> float:
    """Estimates the modularity on the directed, unweighted graph of the exact neighbors."""
    queries, neighbors = find_sampled_neighbors(X)
    cluster_fractions = np.bincount(labels) / len(labels)
    is_internal = labels[neighbors] == labels[queries, None]
    return float(np.mean(is_internal - cluster_fractions[labels[neighbors]]))


def compute_modularity(adjacency: Array, labels: Array) -> float:
    graph = sparse.coo_array(adjacency, dtype=float)
    weights = graph.data / graph.data.sum()
    source_labels = labels[graph.row]
    volumes = np.bincount(source_labels, weights)
    return float(weights[source_labels == labels[graph.col]].sum() - volumes @ volumes)


def get_tree_weight(_X: Array, hdbscan_result: Array) -> float:
    return float(hdbscan_result[0])
