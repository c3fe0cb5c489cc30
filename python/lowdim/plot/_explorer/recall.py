"""Finds each sample's neighbors in the input, and their recall in each embedding."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lowdim._utils.typing import Float64Array, Int64Array, MatrixLike
from lowdim._validation.metrics import MetricLike
from lowdim._validation.parameters import check_int
from lowdim.metrics import neighbor_recall_samples
from lowdim.plot._explorer.embeddings import Embedding


@dataclass
class Neighborhoods:
    # Of shape (n_samples, n_neighbors), nearest first.
    indices: Int64Array
    # One array of per-sample recalls for each embedding.
    recalls: list[Float64Array]


def compute_neighborhoods(
    X: MatrixLike,
    embeddings: list[Embedding],
    metric: MetricLike,
    n_neighbors: int,
    n_jobs: int | None,
) -> Neighborhoods | None:
    """Returns None for a single sample, which has no neighbors."""
    sample_count = len(embeddings[0].points)
    if (row_count := (X.shape if hasattr(X, "shape") else np.shape(X))[:1]) != (sample_count,):
        raise ValueError(f"X has {sum(row_count)} samples, but embedding has {sample_count}")
    if sample_count == 1:
        return None
    k = min(check_int("n_neighbors", n_neighbors), sample_count - 1)
    recalls = []
    for embedding in embeddings:
        sample_recalls, indices = neighbor_recall_samples(
            X,
            embedding.points,
            n_neighbors=k,
            metric=metric,
            embedded_metric="poincare" if embedding.is_hyperbolic else "euclidean",
            return_neighbors=True,
            n_jobs=n_jobs,
        )
        recalls.append(sample_recalls)
        # The input is searched once. Other embeddings get its kNN graph, with ranks as distances.
        X, metric = _build_rank_graph(indices), "precomputed"
    return Neighborhoods(indices, recalls)


def _build_rank_graph(indices: Int64Array) -> csr_array:
    sample_count, k = indices.shape
    ranks = np.tile(np.arange(1, k + 1, dtype=np.float32), sample_count)
    row_offsets = np.arange(sample_count + 1) * k
    return csr_array((ranks, indices.flatten(), row_offsets), (sample_count, sample_count))
