"""Clustering and embedding metrics."""

from functools import partial

import numpy as np

from bench.datasets import Array
from bench.implementations.sklearn_api import import_callable, prepare_input
from bench.timing import TimedResult, time_call


def make_quantile_labels(values: Array, cluster_count: int) -> Array:
    """Partitions the samples by `values` into equal clusters of at least three samples."""
    ranks = values.argsort(kind="stable").argsort()
    return ranks * min(cluster_count, len(values) // 3) // len(values)


def run_unsupervised_metric(
    library: str, X: Array, seed: int, name: str, cluster_count: int = 10, **options: str
) -> TimedResult:
    function = partial(import_callable(library, "metrics", name), **options)
    labels = make_quantile_labels(X[:, 0], cluster_count)
    return time_call(function, prepare_input(X, options.get("metric")), labels)


def run_supervised_metric(
    library: str, X: Array, seed: int, name: str, label_dtype: type[str | int]
) -> TimedResult:
    true_labels: Array = make_quantile_labels(X[:, 0], 30).astype(label_dtype)
    predicted_labels = make_quantile_labels(X[:, 1], 500)
    return time_call(import_callable(library, "metrics", name), true_labels, predicted_labels)


def run_trustworthiness(library: str, X: Array, seed: int) -> TimedResult:
    projection = X @ np.random.default_rng(seed).normal(size=(X.shape[1], 2))
    module = "metrics" if library == "lowdim" else "manifold"
    return time_call(import_callable(library, module, "trustworthiness"), X, projection)
