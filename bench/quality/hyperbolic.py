"""Quality of embeddings in the Poincaré ball, estimated from random queries on large datasets."""

from collections.abc import Iterator
from typing import override

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from bench.datasets import Array
from bench.datasets.hierarchies import compute_ancestors
from bench.quality.evaluator import QualityEvaluator, Scores

MAX_QUERY_COUNT = 4000
PAIRS_PER_QUERY = 200
RECALL_NEIGHBOR_COUNT = 10


def sample_queries(sample_count: int) -> Array:
    return np.random.default_rng(0).permutation(sample_count)[:MAX_QUERY_COUNT]


def generate_distances(points: Array, query_indices: Array) -> Iterator[Array]:
    """Yields each query's Poincaré distances to all points, with infinity for itself."""
    scales = np.sqrt(1 - (points**2).sum(axis=1))
    for query in query_indices:
        distances = 2 * np.arcsinh(cdist(points[[query]], points)[0] / (scales * scales[query]))
        distances[query] = np.inf
        yield distances


def score_reduction(points: Array, embedding: Array) -> Scores:
    """Neighbor recall, and the Spearman correlations of norms and of pairwise distances."""
    rng = np.random.default_rng(0)
    queries = sample_queries(len(embedding))
    recalls, distance_pairs = [], []
    for query, input_distances, output_distances in zip(
        queries,
        generate_distances(points, queries),
        generate_distances(embedding, queries),
        strict=True,
    ):
        expected, actual = (
            distances.argpartition(RECALL_NEIGHBOR_COUNT)[:RECALL_NEIGHBOR_COUNT]
            for distances in (input_distances, output_distances)
        )
        recalls.append(np.isin(expected, actual).mean())
        others = rng.integers(len(embedding), size=PAIRS_PER_QUERY)
        others = others[others != query]
        distance_pairs.append(np.column_stack([input_distances[others], output_distances[others]]))
    norms = (np.linalg.norm(rows, axis=1) for rows in (points, embedding))
    return {
        "recall": float(np.mean(recalls)),
        "radii": spearmanr(*norms).statistic,
        "pairs": spearmanr(np.vstack(distance_pairs)).statistic,
    }


class HyperbolicTsneEvaluator(QualityEvaluator):
    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        return score_reduction(self.X, embedding)


class DistortionEvaluator(QualityEvaluator):
    """Mean relative error of the pairwise distances."""

    minimized_scores = ("distortion",)

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        queries = sample_queries(len(embedding))
        errors = []
        for input_distances, output_distances in zip(
            generate_distances(self.X, queries), generate_distances(embedding, queries), strict=True
        ):
            is_distinct = np.isfinite(input_distances) & (input_distances > 0)
            ratios = output_distances[is_distinct] / input_distances[is_distinct]
            errors.append(np.mean(abs(ratios - 1)))
        return {"distortion": float(np.mean(errors))}


class ReconstructionEvaluator(QualityEvaluator):
    """Mean rank and mean average precision (MAP) of each node's ancestors, by distance."""

    minimized_scores = ("mean rank",)

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        ancestors = compute_ancestors(self.X.astype(int))
        queries = sample_queries(len(embedding))
        filtered_ranks: list[int] = []
        precisions = []
        for node, distances in zip(queries, generate_distances(embedding, queries), strict=True):
            if ancestors[node]:
                ranks = np.sort(
                    [(distances <= distances[other]).sum() for other in ancestors[node]]
                )
                filtered_ranks.extend(ranks - np.arange(len(ranks)))  # among non-ancestors only
                precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
        return {"mean rank": float(np.mean(filtered_ranks)), "MAP": float(np.mean(precisions))}


class HierarchyEvaluator(ReconstructionEvaluator):
    """Scores a result's last two columns against the edges, and against its other columns."""

    @override
    def compute_scores(self, result: Array, reference: Array, /) -> Scores:
        points, disk = result[:, :-2], result[:, -2:]
        return super().compute_scores(disk, reference) | score_reduction(points, disk)
