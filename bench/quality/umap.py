"""Quality of UMAP embeddings."""

from typing import override

import numpy as np

from bench.datasets import Array, DatasetSpec
from bench.quality.affinities import compute_partial_graph, load_exact_graph
from bench.quality.embedding import (
    SAMPLED_QUERY_COUNT,
    compute_distance_correlation,
    compute_overlap,
    find_embedded_neighbors,
)
from bench.quality.evaluator import QualityEvaluator, Scores

NEIGHBOR_COUNT = 15
MAX_UNSAMPLED_COUNT = 70_000


class UmapEvaluator(QualityEvaluator):
    """Neighbor recall, class purity and distance correlation.

    Input distances are Euclidean, which for unit vectors have the same ranks as cosine distances.
    """

    is_plottable = True

    def __init__(self, dataset: DatasetSpec) -> None:
        super().__init__(dataset)
        self.query_indices = np.arange(len(self.X))
        if len(self.X) <= MAX_UNSAMPLED_COUNT:
            graph = load_exact_graph(dataset.name, self.X)
        else:
            rng = np.random.default_rng(0)
            self.query_indices = rng.choice(len(self.X), SAMPLED_QUERY_COUNT, replace=False)
            graph = compute_partial_graph(self.X, self.query_indices)
        self.exact_indices = graph.indices[:, :NEIGHBOR_COUNT]

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        embedding = embedding.astype(float)
        neighbor_indices = find_embedded_neighbors(embedding, self.query_indices, NEIGHBOR_COUNT)
        is_same_class = self.labels[neighbor_indices] == self.labels[self.query_indices, None]
        return {
            "recall": compute_overlap(self.exact_indices, neighbor_indices),
            "purity": is_same_class.mean(),
            "pairs": compute_distance_correlation(self.X, embedding),
        }
