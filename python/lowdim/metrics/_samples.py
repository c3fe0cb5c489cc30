"""Converts the samples that the scores read."""

from lowdim._utils.typing import CoreMatrix, Matrix, MatrixLike, is_sparse
from lowdim._validation.arrays import check_float_input, check_matrix, to_core_matrix
from lowdim._validation.metrics import CoreMetric, densify_for_metric


def check_samples(X: MatrixLike, n_jobs: int | None) -> Matrix:
    return check_float_input(X, n_jobs, sparse=True) if is_sparse(X) else check_matrix("X", X)


def convert_samples(X: MatrixLike, metric: CoreMetric, n_jobs: int | None) -> CoreMatrix:
    return to_core_matrix(densify_for_metric(check_samples(X, n_jobs), metric))
