"""Converts the `metric` parameter, which every estimator and score reads alike, for the core."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from lowdim._core import CustomMetric, Metric
from lowdim._utils.typing import CoreMatrix, Float64Array, Matrix, is_sparse
from lowdim._validation.parameters import check_float
from lowdim.errors import InputError, Parameter

type MetricLike = str | Callable[..., float]
type MetricParams = Mapping[str, Any] | None
# A float is Minkowski's p.
type CoreMetric = Metric | float | CustomMetric
# One value that stands for both `metric` and `metric_params`.
type MetricKey = str | ExternalMetric

_METRICS = Metric.__members__ | {"cityblock": Metric.manhattan, "infinity": Metric.chebyshev}
_MINKOWSKI_NAMES = ("minkowski", "p")
_MINKOWSKI_METRICS = {1: Metric.manhattan, 2: Metric.euclidean, np.inf: Metric.chebyshev}
# The Minkowski metrics that name their p, such as "l2" and "l0.5".
_LP_NAME = re.compile(r"l(\d+(\.\d+)?)")
# The metrics that scikit-learn computes for the core.
_BOOLEAN_NAMES = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_EXTERNAL_NAMES = (*_BOOLEAN_NAMES, "mahalanobis", "nan_euclidean", "seuclidean")
# The statistics that the caller must pass, since a block of samples cannot give them.
_REQUIRED_PARAMS = {
    "mahalanobis": ("VI", "np.linalg.inv(np.cov(X.T))"),
    "seuclidean": ("V", "X.var(axis=0, ddof=1)"),
}


@dataclass(eq=False)
class ExternalMetric:
    """A function of two samples, or the name or `DistanceMetric` of one of scikit-learn's."""

    metric: Any
    params: dict[str, Any]

    def compute_distances(self, queries: CoreMatrix, samples: CoreMatrix) -> Float64Array:
        """Returns the flattened distance matrix of two small blocks."""
        from sklearn.metrics import pairwise_distances

        self._check_required_params()
        blocks = [from_core_matrix(queries), from_core_matrix(samples)]
        if not (callable(self.metric) and all(map(is_sparse, blocks))):
            blocks = [block.toarray() if is_sparse(block) else block for block in blocks]
        if self.metric in _BOOLEAN_NAMES:
            blocks = [block.astype(bool) for block in blocks]
        elif not is_sparse(blocks[0]):
            # Otherwise the distances would be rounded to float32.
            blocks = [block.astype(float) for block in blocks]
        if hasattr(self.metric, "pairwise"):
            return np.ravel(self.metric.pairwise(*blocks))
        distances = np.ravel(pairwise_distances(*blocks, self.metric, n_jobs=1, **self.params))
        # SciPy gives 0 / 0 for two all-zero samples.
        return np.nan_to_num(distances) if self.metric in _BOOLEAN_NAMES else distances

    def _check_required_params(self) -> None:
        if isinstance(self.metric, str) and self.metric in _REQUIRED_PARAMS:
            name, example = _REQUIRED_PARAMS[self.metric]
            if name not in self.params:
                raise InputError(
                    Parameter("metric"),
                    f"={self.metric!r} requires the metric parameter {name}, such as {example}",
                )


class _CoreExternalMetric(CustomMetric):
    def __init__(self, external: ExternalMetric) -> None:
        super().__init__(external.compute_distances)
        self.external = external


def resolve_metric(
    metric: object,
    params: object = None,
    *,
    name: str = "metric",
    params_name: str = "metric_params",
) -> CoreMetric:
    """`metric` can also be a `MetricKey`. The names are those of the caller's parameters."""
    if not isinstance(params, Mapping | None):
        raise InputError(Parameter(params_name), f" must be a dict or None, got {params!r}")
    params = dict(params or {})
    if isinstance(metric, ExternalMetric):
        return _CoreExternalMetric(metric)
    is_name = isinstance(metric, str)
    if is_name and metric == "mahalanobis" and "V" in params:
        # scikit-learn's trees take the covariance matrix, and SciPy only its inverse.
        params["VI"] = np.linalg.inv(params.pop("V"))
    if callable(metric) or hasattr(metric, "pairwise") or (is_name and metric in _EXTERNAL_NAMES):
        return _CoreExternalMetric(ExternalMetric(metric, params))
    core_metric: CoreMetric
    if is_minkowski(metric):
        p = check_float("p", params.pop("p", 2))
        core_metric = _resolve_minkowski(p)
        if (weights := params.pop("w", None)) is not None:
            core_metric = resolve_metric(ExternalMetric("minkowski", {"p": p, "w": weights}))
    elif isinstance(metric, str) and (match := _LP_NAME.fullmatch(metric)):
        core_metric = _resolve_minkowski(float(match[1]))
    elif isinstance(metric, str) and metric in _METRICS:
        core_metric = _METRICS[metric]
    else:
        choices = ", ".join(map(repr, [*Metric.__members__, "minkowski", *_EXTERNAL_NAMES]))
        raise InputError(
            Parameter(name), f" must be one of {choices}, or a function, got {metric!r}"
        )
    if params:
        advice = 'it takes "p" and "w"' if is_minkowski(metric) else f"{params_name} must be None"
        raise InputError(
            Parameter(params_name), f"={params!r} is not supported by the {metric} metric: {advice}"
        )
    return core_metric


def is_minkowski(metric: object) -> bool:
    return isinstance(metric, str) and metric in _MINKOWSKI_NAMES


def get_metric_key(metric: CoreMetric) -> MetricKey:
    """The inverse of `resolve_metric`. Fitted models store it, and can be saved if it is a name."""
    if isinstance(metric, Metric):
        return metric.name
    if isinstance(metric, float):
        return f"l{np.format_float_positional(metric, trim='-')}"
    assert isinstance(metric, _CoreExternalMetric)
    external = metric.external
    return external.metric if isinstance(external.metric, str) and not external.params else external


def describe_metric(key: MetricKey) -> tuple[MetricLike, dict[str, Any]]:
    """Returns `key` as scikit-learn's `metric` and `metric_params`."""
    if isinstance(key, ExternalMetric):
        return key.metric, key.params
    match = _LP_NAME.fullmatch(key)
    return ("minkowski", {"p": float(match[1])}) if match else (key, {})


def densify_for_metric(samples: Matrix, metric: CoreMetric) -> Matrix:
    """Densifies the coordinates of the two metrics that are not for high-dimensional features."""
    is_dense_only = metric in (Metric.poincare, Metric.haversine)
    return samples.toarray() if is_dense_only and is_sparse(samples) else samples


def densify_for_search(samples: Matrix, metric: CoreMetric) -> Matrix:
    """Densifies sparse data if that is at most 128 values per sample or 16 per stored value."""
    if not is_sparse(samples) or metric == Metric.precomputed:
        return samples
    sample_count, feature_count = samples.shape
    is_high_sparsity = feature_count > 128 and 16 * samples.nnz < sample_count * feature_count
    return densify_for_metric(samples, metric) if is_high_sparsity else samples.toarray()


def from_core_matrix(matrix: CoreMatrix) -> Matrix:
    """The inverse of `to_core_matrix`."""
    if not isinstance(matrix, tuple):
        return matrix
    values, columns, offsets, column_count = matrix
    arrays = values.ravel(), columns.ravel(), offsets.ravel()
    samples: Matrix = csr_matrix(arrays, (len(offsets) - 1, column_count))
    return samples


def _resolve_minkowski(p: float) -> Metric | float:
    if not p > 0:
        raise InputError(Parameter("p"), f" must be positive, got {p:g}")
    return _MINKOWSKI_METRICS.get(p, p)
