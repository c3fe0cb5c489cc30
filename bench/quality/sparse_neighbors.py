"""Quality of searches and embeddings of documents and fingerprints, on random queries."""

from typing import Any, override

import numpy as np
from scipy import sparse

from bench.datasets import Array, DatasetSpec
from bench.quality.affinities import NEIGHBOR_COUNT, ExactGraph, compute_conditional_affinities
from bench.quality.embedding import compute_sampled_tsne_scores
from bench.quality.evaluator import QualityEvaluator, Scores

SAMPLED_QUERY_COUNT = 500


class CosineRecallEvaluator(QualityEvaluator):
    """Mean recall. A neighbor that ties with the k-th counts, up to float32 rounding."""

    def __init__(self, dataset: DatasetSpec) -> None:
        X = sparse.csr_array(dataset.load().X).astype(float)
        self.queries = np.random.default_rng(0).choice(X.shape[0], SAMPLED_QUERY_COUNT, False)
        self.distances = self.compute_distances(X, (X[self.queries] @ X.T).toarray())

    def compute_distances(self, _X: Any, products: Array, /) -> Array:
        return 1 - products

    @override
    def compute_scores(self, indices: Array, _reference: Array, /) -> Scores:
        k = indices.shape[1]
        kth_distances = np.partition(self.distances, k - 1)[:, [k - 1]]
        distances = np.take_along_axis(self.distances, indices[self.queries].astype(int), axis=1)
        return {"recall": (distances <= kth_distances + 1e-6).mean()}


class JaccardRecallEvaluator(CosineRecallEvaluator):
    @override
    def compute_distances(self, X: Any, products: Array, /) -> Array:
        counts = X.sum(axis=1)
        return np.asarray(1 - products / (counts[self.queries, None] + counts - products))


class DocumentTsneEvaluator(CosineRecallEvaluator):
    """The KL divergence and recall of `SampledTsneEvaluator`, under the cosine metric."""

    minimized_scores = ("KL",)

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        indices = np.argsort(self.distances)[:, 1 : NEIGHBOR_COUNT + 1]
        p = compute_conditional_affinities(np.take_along_axis(self.distances, indices, axis=1) ** 2)
        graph = ExactGraph(indices, p)
        return compute_sampled_tsne_scores(embedding.astype(float), self.queries, graph)
