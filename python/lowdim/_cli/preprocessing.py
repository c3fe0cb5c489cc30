"""The preprocessing steps that --scale and --pca apply before the estimator."""

from argparse import Namespace

import numpy as np

import lowdim
from lowdim._io.dataset import Dataset
from lowdim._io.features import prefix_errors_with_path
from lowdim._io.heuristics import check_feature_scales
from lowdim._io.report import Report
from lowdim._utils.typing import Estimator, Matrix, Transformer, is_sparse

_TRANSLATION_INVARIANT_METRICS = (
    "euclidean",
    "sqeuclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "hamming",
)
# The metrics for which the values are neither checked for scale nor reduced by default.
_UNPROCESSED_METRICS = ("poincare", "haversine", "hamming", "jaccard", "braycurtis", "canberra")


def build_preprocessing_steps(
    arguments: Namespace, data: Dataset, metric: str, report: Report
) -> list[Transformer]:
    is_unprocessed = metric in _UNPROCESSED_METRICS
    steps: list[Transformer] = []
    with prefix_errors_with_path(arguments.file):
        if arguments.scale is None and not is_unprocessed:
            check_feature_scales(data)
        if metric == "haversine":
            _check_radians(data.features[:, :1])
        if arguments.pca and arguments.pca > min(data.features.shape):
            sample_count, feature_count = data.features.shape
            raise ValueError(
                f"--pca {arguments.pca} exceeds the number of samples ({sample_count}) or "
                f"features ({feature_count})"
            )
    component_count = arguments.pca or (None if is_unprocessed else data.component_count)
    if arguments.scale:
        # Centering makes sparse features dense, so it is omitted where it changes no distance.
        needs_centering = not component_count and arguments.metric not in (
            None,
            *_TRANSLATION_INVARIANT_METRICS,
        )
        steps.append(
            lowdim.StandardScaler(with_mean=needs_centering or not is_sparse(data.features))
        )
        report.add_message("Each feature is scaled to unit variance.")
    if component_count:
        steps.append(lowdim.PCA(component_count))
        report.add_message(f"The features are reduced to {component_count} principal components.")
    return steps


def _check_radians(latitudes: Matrix) -> None:
    magnitude = np.abs(latitudes.data if is_sparse(latitudes) else latitudes).max(initial=0)
    if magnitude > np.pi / 2 + 1e-3:
        raise ValueError(
            "--metric haversine needs latitude and longitude in radians, but the first feature "
            f"has a magnitude of {magnitude:g}"
        )


def fit_steps(steps: list[Transformer], features: Matrix) -> Matrix:
    for step in steps:
        features = step.fit_transform(densify_if_required(step, features))
    return features


def densify_if_required(estimator: Estimator, features: Matrix) -> Matrix:
    from sklearn.utils import get_tags

    if is_sparse(features) and not get_tags(estimator).input_tags.sparse:
        return features.toarray()
    return features
