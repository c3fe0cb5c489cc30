"""Recall of neighbor searches. A result holds each sample's neighbor indices, itself included."""

from typing import override

import numpy as np
from sklearn.neighbors import NearestNeighbors

from bench.datasets import Array
from bench.quality.affinities import load_exact_graph
from bench.quality.evaluator import QualityEvaluator, Scores

SAMPLED_QUERY_COUNT = 500
LOW_RECALL = 0.3


def compute_distances(X: Array, query_indices: Array, neighbor_indices: Array) -> Array:
    return np.asarray(np.linalg.norm(X[neighbor_indices] - X[query_indices, None], axis=2))


def compute_recalls(distances: Array, kth_distances: Array) -> Array:
    """Returns each query's fraction of neighbors within its exact k-th distance, so ties count."""
    return np.asarray((distances <= kth_distances * (1 + 1e-9)).mean(axis=1))


class RecallEvaluator(QualityEvaluator):
    """Mean recall of random queries."""

    @override
    def compute_scores(self, indices: Array, _reference: Array, /) -> Scores:
        queries = np.random.default_rng(0).choice(len(indices), SAMPLED_QUERY_COUNT, replace=False)
        index = NearestNeighbors(n_neighbors=indices.shape[1], algorithm="brute").fit(self.X)
        kth_distances = index.kneighbors(self.X[queries])[0][:, -1:]
        distances = compute_distances(self.X, queries, indices[queries])
        return {"recall": compute_recalls(distances, kth_distances).mean()}


class WorstCaseRecallEvaluator(QualityEvaluator):
    """Recall of every sample, without the first column, which is the sample itself."""

    BATCH_SIZE = 100
    COUNT_NAME = f"samples below {LOW_RECALL}"
    minimized_scores = (COUNT_NAME,)

    @override
    def compute_scores(self, indices: Array, _reference: Array, /) -> Scores:
        indices = indices[:, 1:]
        kth_indices = load_exact_graph(self.dataset_name, self.X).indices[:, [indices.shape[1] - 1]]
        recalls = np.empty(len(indices))
        for queries in np.array_split(np.arange(len(indices)), len(indices) // self.BATCH_SIZE):
            recalls[queries] = compute_recalls(
                compute_distances(self.X, queries, indices[queries]),
                compute_distances(self.X, queries, kth_indices[queries]),
            )
        return {
            "recall": recalls.mean(),
            "min recall": recalls.min(),
            self.COUNT_NAME: int((recalls < LOW_RECALL).sum()),
        }

    @override
    def format_score(self, name: str, score: float) -> str:
        return f"{score:,.0f}" if name == self.COUNT_NAME else super().format_score(name, score)
