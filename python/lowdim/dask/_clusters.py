"""The per-block computations of k-means, and the reducers that merge their results."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import CoreMatrix, Float64Array, FloatArray, Matrix, is_sparse
from lowdim._validation.arrays import to_core_matrix
from lowdim.dask._blocks import Block


@dataclass
class ClusterMoments:
    """Each cluster's total weight, mean, and sum of squared distances from that mean."""

    weights: Float64Array
    means: Float64Array
    sums_of_squares: Float64Array


def merge_cluster_moments(first: ClusterMoments, second: ClusterMoments) -> ClusterMoments:
    """Chan's parallel update. Unlike a sum, it keeps the mean of equal values exact."""
    weights = first.weights + second.weights
    fraction = second.weights / np.where(weights > 0, weights, 1)
    difference = second.means - first.means
    between = np.square(difference * np.sqrt(first.weights * fraction)[:, None]).sum(axis=1)
    return ClusterMoments(
        weights,
        first.means + fraction[:, None] * difference,
        first.sums_of_squares + second.sums_of_squares + between,
    )


@dataclass
class Centroids:
    values: FloatArray
    metric: str

    def assign(self, block: Block[Matrix]) -> _core.Assignment:
        with execution_context(1) as context:
            return _core.kmeans_assign(*self._get_core_arguments(block), context)

    def compute_moments(self, block: Block[Matrix]) -> ClusterMoments:
        """Returns the moments of the samples that are assigned to each centroid."""
        with execution_context(1) as context:
            result = _core.kmeans_means(*self._get_core_arguments(block), context)
        return ClusterMoments(result.weights, result.means, result.sums_of_squares)

    def get_means(self, moments: ClusterMoments) -> Float64Array:
        """An empty cluster keeps its previous centroid."""
        return np.where(moments.weights[:, None] > 0, moments.means, self.values)

    def _get_core_arguments(
        self, block: Block[Matrix]
    ) -> tuple[CoreMatrix, FloatArray, _core.Metric, Float64Array | None]:
        return to_core_matrix(block.features), self.values, _core.Metric[self.metric], block.weights


@dataclass
class TopKSamples:
    """The samples with the smallest keys, sorted by key and then by index."""

    keys: Float64Array
    samples: FloatArray
    weights: Float64Array
    # Each sample's block index, and its index in that block.
    sources: NDArray[np.intp]


def select_top_k(block: Block[Matrix], keys: Float64Array, count: int) -> TopKSamples:
    """Selects the `count` samples with the smallest keys, excluding infinite keys."""
    indices = _find_smallest(keys, count)
    weights = np.ones(len(indices)) if block.weights is None else block.weights[indices]
    sources = np.column_stack([np.full_like(indices, block.index), indices])
    # These samples become centroids, which are dense.
    samples = block.features[indices]
    return TopKSamples(
        keys[indices], samples.toarray() if is_sparse(samples) else samples, weights, sources
    )


def merge_top_k(count: int, first: TopKSamples, second: TopKSamples) -> TopKSamples:
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    fields = [np.concatenate(pair) for pair in pairs]
    indices = _find_smallest(fields[0], count)
    return TopKSamples(*(field[indices] for field in fields))


def _find_smallest(keys: Float64Array, count: int) -> NDArray[np.intp]:
    threshold = np.partition(keys, count - 1)[count - 1] if count < len(keys) else np.inf
    indices = np.flatnonzero((keys <= threshold) & (keys < np.inf))
    return indices[np.argsort(keys[indices], kind="stable")[:count]]
