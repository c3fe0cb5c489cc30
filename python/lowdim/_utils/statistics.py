"""Sufficient statistics for `StandardScaler` and `PCA`, which can be merged, pickled and saved."""

from typing import NamedTuple

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Float64Array, Matrix
from lowdim._validation.arrays import to_core_matrix


class Moments(NamedTuple):
    """Each array has one value per feature."""

    counts: Float64Array
    means: Float64Array
    variances: Float64Array


class Scatter(NamedTuple):
    sample_count: int
    mean: Float64Array
    # Σ (x - mean)(x - mean)ᵀ
    matrix: Float64Array


def compute_moments(features: Matrix, weights: Float64Array | None, n_jobs: int | None) -> Moments:
    with execution_context(n_jobs) as context:
        result = _core.column_moments(to_core_matrix(features), weights, context)
    return Moments(result.count, result.mean, result.variance)


def merge_moments(first: Moments, second: Moments) -> Moments:
    result = _core.pool_moments(_core.ColumnMoments(*first), _core.ColumnMoments(*second))
    return Moments(result.count, result.mean, result.variance)


def compute_scatter(features: Matrix, n_jobs: int | None) -> Scatter:
    with execution_context(n_jobs) as context:
        result = _core.scatter(to_core_matrix(features), context)
    return Scatter(result.n_samples, result.mean, result.matrix)


def merge_scatters(first: Scatter, second: Scatter) -> Scatter:
    result = _core.pool_scatters(_core.Scatter(*first), _core.Scatter(*second))
    return Scatter(result.n_samples, result.mean, result.matrix)
