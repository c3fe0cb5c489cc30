"""k-means|| initialization (Bahmani et al., 2012): builds a weighted coreset in a few passes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lowdim._utils.typing import Float64Array, FloatArray, Matrix, is_sparse
from lowdim.dask._blocks import Block, Blocks, check_finite
from lowdim.dask._clusters import (
    Centroids,
    ClusterMoments,
    TopKSamples,
    merge_cluster_moments,
    merge_top_k,
    select_top_k,
)

# Sampling rounds after the first, which samples by weight only.
_ROUND_COUNT = 2
_SAMPLE_VALUES = 5_000_000


class _Summary(NamedTuple):
    # Of the candidates' Voronoi cells.
    cell_moments: ClusterMoments
    # A weighted uniform subsample of each block.
    subsamples: list[Block[Matrix]]


def build_coreset(
    blocks: Blocks, n_clusters: int, metric: str, seed: int
) -> tuple[Matrix, Float64Array]:
    """Returns weighted samples whose clustering approximates that of the full data.

    Half of the weight is on the means of the candidates' Voronoi cells, which cover rare clusters.
    Half is on a uniform subsample, which eliminates most of Lloyd's iterations.
    """
    count = max(2 * n_clusters, 16)
    candidates = None
    for round_index in range(1 + _ROUND_COUNT):
        mapper = partial(_sample_candidates, candidates, count, (seed, round_index))
        new_candidates = blocks.map_reduce(mapper, partial(merge_top_k, count)).samples
        previous: list[FloatArray] = [] if candidates is None else [candidates.values]
        candidates = Centroids(np.concatenate([*previous, new_candidates]), metric)
    assert candidates is not None
    values_per_sample = (
        1 + np.count_nonzero(candidates.values) // len(candidates.values)
        if is_sparse(blocks.samples._meta)
        else blocks.samples.shape[1]
    )
    subsample_size = max(_SAMPLE_VALUES // values_per_sample, 2 * count)
    fraction = min(1, subsample_size / sum(blocks.get_sizes()))
    cell_moments, subsamples = blocks.map_reduce(
        partial(_summarize_block, candidates, fraction, seed), _merge_summaries
    )
    parts: list[Any] = [
        candidates.get_means(cell_moments),
        *(block.features for block in subsamples),
    ]
    samples = (
        sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        if any(map(is_sparse, parts))
        else np.concatenate(parts)
    )
    weights = np.concatenate([cell_moments.weights, *(block.weights for block in subsamples)])
    return samples, weights


def _sample_candidates(
    candidates: Centroids | None, count: int, key: tuple[int, int], block: Block[Matrix]
) -> TopKSamples:
    """Samples without replacement in proportion to weight * cost, using exponential keys."""
    rng = np.random.default_rng([*key, block.index])
    sample_count: int = block.features.shape[0]
    if candidates is None:
        check_finite(block.features)
    sampling_weights: float | Float64Array = (
        1 if candidates is None else candidates.assign(block).costs
    )
    sampling_weights = (
        sampling_weights if block.weights is None else sampling_weights * block.weights
    )
    with np.errstate(divide="ignore", over="ignore"):
        return select_top_k(block, rng.exponential(size=sample_count) / sampling_weights, count)


def _summarize_block(
    candidates: Centroids, fraction: float, seed: int, block: Block[Matrix]
) -> _Summary:
    rng = np.random.default_rng([seed, 1 + _ROUND_COUNT, block.index])
    sample_count: int = block.features.shape[0]
    is_selected: NDArray[np.bool_] = rng.random(sample_count) < fraction
    weights = np.ones(is_selected.sum()) if block.weights is None else block.weights[is_selected]
    subsample = Block(block.index, block.features[is_selected], weights / fraction)
    return _Summary(candidates.compute_moments(block), [subsample])


def _merge_summaries(first: _Summary, second: _Summary) -> _Summary:
    cell_moments = merge_cluster_moments(first.cell_moments, second.cell_moments)
    return _Summary(cell_moments, first.subsamples + second.subsamples)
