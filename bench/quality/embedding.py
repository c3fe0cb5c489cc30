"""Quality of t-SNE embeddings, and of out-of-sample transforms."""

from typing import override

import numba
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.stats import spearmanr
from sklearn.neighbors import KNeighborsClassifier

from bench.datasets import Array, DatasetSpec
from bench.datasets.mnist import RARE_CLUSTER_LABEL, RARE_CLUSTER_SIZE, TRAINING_FRACTION
from bench.quality.affinities import ExactGraph, compute_partial_graph, load_exact_graph
from bench.quality.evaluator import QualityEvaluator, Scores

RECALL_NEIGHBOR_COUNT = 10
SAMPLED_PAIR_COUNT = 200_000
SAMPLED_QUERY_COUNT = 4000


@numba.njit(parallel=True, fastmath=True)  # type: ignore[untyped-decorator]
def sum_student_kernel(query_indices: Array, x: Array, y: Array, z: Array) -> float:
    """Sums 1 / (1 + d²) from each query to all other points."""
    total = 0.0
    for query in numba.prange(len(query_indices)):
        i = query_indices[query]
        for j in range(len(x)):
            total += 1.0 / (1.0 + (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2)
    return total - len(query_indices)


def compute_normalization(embedding: Array, query_indices: Array) -> float:
    """Returns the queries' part of t-SNE's normalization term Z, in up to three dimensions."""
    coordinates = np.zeros((3, len(embedding)))
    coordinates[: embedding.shape[1]] = embedding.T
    return float(sum_student_kernel(query_indices, *coordinates))


def find_embedded_neighbors(embedding: Array, query_indices: Array, neighbor_count: int) -> Array:
    """Returns the indices of each query's nearest neighbors, without the query itself."""
    indices = cKDTree(embedding).query(embedding[query_indices], neighbor_count + 1, workers=-1)[1]
    return np.asarray(indices[:, 1:])


def compute_overlap(expected_indices: Array, actual_indices: Array) -> float:
    """Returns the fraction of `expected_indices` that occur in the same row of `actual_indices`."""
    return float((expected_indices[:, :, None] == actual_indices[:, None, :]).any(axis=2).mean())


def compute_neighbor_recall(embedding: Array, query_indices: Array, exact_indices: Array) -> float:
    """Returns the fraction of the queries' 10 nearest neighbors that the embedding preserves."""
    actual_indices = find_embedded_neighbors(embedding, query_indices, RECALL_NEIGHBOR_COUNT)
    return compute_overlap(exact_indices[:, :RECALL_NEIGHBOR_COUNT], actual_indices)


def compute_distance_correlation(X: Array, embedding: Array) -> float:
    """Returns the Spearman correlation of the distances between random pairs of samples."""
    first, second = np.random.default_rng(0).integers(len(X), size=(2, SAMPLED_PAIR_COUNT))
    distances = (
        np.linalg.norm(points[first] - points[second], axis=1) for points in (X, embedding)
    )
    return float(spearmanr(*distances).statistic)


def compute_sampled_tsne_scores(
    embedding: Array, query_indices: Array, graph: ExactGraph
) -> Scores:
    """Returns the queries' mean KL divergence and recall. `graph` has a row for each query."""
    exact_indices, p = graph
    differences = embedding[query_indices, None] - embedding[exact_indices]
    log_ratios = np.log(p + 1e-300) + np.log1p((differences**2).sum(axis=2))
    normalization = compute_normalization(embedding, query_indices) / len(query_indices)
    return {
        "KL": (p * log_ratios).sum(axis=1).mean() + np.log(normalization),
        "recall": compute_neighbor_recall(embedding, query_indices, exact_indices),
    }


class TsneEvaluator(QualityEvaluator):
    """KL divergence from the exact affinities, neighbor recall and distance correlation."""

    is_plottable = True
    minimized_scores = ("KL",)

    def __init__(self, dataset: DatasetSpec) -> None:
        super().__init__(dataset)
        self.exact_indices, affinities = load_exact_graph(dataset.name, self.X)
        n, k = affinities.shape
        csr_arrays = (affinities.ravel(), self.exact_indices.ravel(), k * np.arange(n + 1))
        conditional = sparse.csr_array(csr_arrays, (n, n))
        joint = (conditional + conditional.T) / (2 * n)
        joint.eliminate_zeros()
        self.joint_affinities = joint.tocoo()

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        embedding = embedding.astype(float)
        all_indices = np.arange(len(embedding))
        p = self.joint_affinities
        squared_distances = sum((axis[p.row] - axis[p.col]) ** 2 for axis in embedding.T)
        normalization = compute_normalization(embedding, all_indices)
        scores = {
            "KL": p.data @ (np.log(p.data) + np.log1p(squared_distances)) + np.log(normalization),
            "recall": compute_neighbor_recall(embedding, all_indices, self.exact_indices),
            "pairs": compute_distance_correlation(self.X, embedding),
        }
        if self.dataset_name == "rare":
            is_rare = self.labels == RARE_CLUSTER_LABEL
            neighbor_indices = cKDTree(embedding).query(embedding[is_rare], RARE_CLUSTER_SIZE)[1]
            scores["rare kept"] = is_rare[neighbor_indices].mean()
        return scores


class SampledTsneEvaluator(QualityEvaluator):
    """Estimates `TsneEvaluator`'s scores from random queries, for large datasets.

    The KL divergence is from conditional affinities, and exceeds the symmetric one by a constant.
    """

    is_plottable = True
    minimized_scores = ("KL",)

    def __init__(self, dataset: DatasetSpec) -> None:
        super().__init__(dataset)
        rng = np.random.default_rng(0)
        self.query_indices = rng.choice(len(self.X), SAMPLED_QUERY_COUNT, replace=False)
        self.graph = compute_partial_graph(self.X, self.query_indices)

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        embedding = embedding.astype(float)
        return compute_sampled_tsne_scores(embedding, self.query_indices, self.graph) | {
            "pairs": compute_distance_correlation(self.X, embedding)
        }


class TransformEvaluator(QualityEvaluator):
    """Accuracy of a kNN classifier from the embedded training samples to the transformed ones."""

    @override
    def compute_scores(self, embedding: Array, _reference: Array, /) -> Scores:
        training_count = round(TRAINING_FRACTION * len(embedding))
        training = embedding[:training_count], self.labels[:training_count]
        test = embedding[training_count:], self.labels[training_count:]
        return {
            f"{k} nearest": KNeighborsClassifier(k).fit(*training).score(*test) for k in (1, 10)
        }
