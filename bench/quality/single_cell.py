"""Quality of a single-cell workflow's clusters and embedding, against the true cell types."""

from typing import override

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from bench.datasets import Array, DatasetSpec, load_labels
from bench.quality.embedding import SAMPLED_QUERY_COUNT, find_embedded_neighbors
from bench.quality.evaluator import QualityEvaluator, Scores


class WorkflowEvaluator(QualityEvaluator):
    """A type is found if at least 80% of its cells are in clusters where it is the majority."""

    def __init__(self, dataset: DatasetSpec) -> None:
        self.labels = load_labels(dataset.name)

    @override
    def compute_scores(self, result: Array, _reference: Array, /) -> Scores:
        clusters = result[:, 0].astype(int)
        counts = contingency_matrix(self.labels, clusters)
        majority_counts = np.where(2 * counts > counts.sum(axis=0), counts, 0).sum(axis=1)
        queries = np.random.default_rng(0).choice(len(result), SAMPLED_QUERY_COUNT, replace=False)
        neighbors = find_embedded_neighbors(result[:, 1:].astype(float), queries, 15)
        return {
            "types found": (majority_counts >= 0.8 * counts.sum(axis=1)).mean(),
            "adjusted Rand": adjusted_rand_score(self.labels, clusters),
            "purity": (self.labels[neighbors] == self.labels[queries, None]).mean(),
        }
