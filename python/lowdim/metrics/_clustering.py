"""Scores of a clustering."""

import numpy as np
from sklearn.utils import check_random_state

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Float64Array, LabelsLike, MatrixLike, RandomStateLike
from lowdim._validation.arrays import check_float_input, to_core_matrix
from lowdim._validation.labels import encode_labels
from lowdim._validation.metrics import MetricLike, resolve_metric
from lowdim._validation.parameters import check_choice, check_int
from lowdim.errors import InputError, Parameter
from lowdim.metrics._samples import check_samples, convert_samples


def silhouette_samples(
    X: MatrixLike,
    labels: LabelsLike,
    *,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    **kwds: object,
) -> Float64Array:
    """Compute the silhouette coefficient of each sample.

    It is (b - a) / max(a, b), where a is the sample's mean distance to the rest of its cluster, and
    b its mean distance to the nearest other cluster. It is 0 in a singleton cluster.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples, or a square matrix of distances if `metric` is "precomputed".
    labels : array-like of shape (n_samples,)
        The cluster of each sample, of any hashable type. No label may be missing.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    **kwds : dict
        The `p` of "minkowski", or the keyword arguments of a metric function.

    Returns
    -------
    ndarray of shape (n_samples,), dtype float64
        The coefficients, from -1 to 1. Higher is better.

    See Also
    --------
    lowdim.plot.silhouette : Plot the coefficients by cluster.

    Examples
    --------
    >>> from lowdim.metrics import silhouette_samples
    >>> silhouette_samples([[0], [1], [5]], ["a", "a", "b"]).round(2)
    array([0.8 , 0.75, 0.  ])
    """
    core_metric = resolve_metric(metric, kwds, params_name="kwds")
    labelings = np.require(encode_labels("labels", labels)[None], requirements=["C", "A"])
    with execution_context(n_jobs) as context:
        return _core.silhouette_samples(
            convert_samples(X, core_metric, n_jobs), labelings, core_metric, context
        ).ravel()


def silhouette_score(
    X: MatrixLike,
    labels: LabelsLike,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
    **kwds: object,
) -> float:
    """Compute the mean silhouette coefficient of a clustering.

    A sample's coefficient is (b - a) / max(a, b), where a is its mean distance to the rest of its
    cluster, and b its mean distance to the nearest other cluster.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples, or a square matrix of distances if `metric` is "precomputed".
    labels : array-like of shape (n_samples,)
        The cluster of each sample, of any hashable type. No label may be missing.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    sample_size : int or None, default=None
        The size of a random subsample within which to compute the score. None uses all samples.
    random_state : int, RandomState or None, default=None
        The random seed of the subsample.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    **kwds : dict
        The `p` of "minkowski", or the keyword arguments of a metric function.

    Returns
    -------
    float
        The score, from -1 to 1. Higher is better.

    See Also
    --------
    lowdim.metrics.silhouette_samples : The coefficient of each sample.

    Examples
    --------
    >>> from lowdim.metrics import silhouette_score
    >>> round(silhouette_score([[0], [1], [10], [11]], [0, 0, 1, 1]), 2)
    0.9
    """
    if sample_size is not None:
        samples, codes = check_samples(X, n_jobs), encode_labels("labels", labels)
        if check_int("sample_size", sample_size) < 1:
            raise InputError(Parameter("sample_size"), f" must be positive, got {sample_size}")
        if len(codes) != samples.shape[0]:
            raise InputError(
                Parameter("labels"), f" has {len(codes)} values for {samples.shape[0]} samples"
            )
        indices = check_random_state(random_state).permutation(samples.shape[0])[:sample_size]
        X, labels = (
            samples[np.ix_(indices, indices) if metric == "precomputed" else indices],
            codes[indices],
        )
    return float(silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs, **kwds).mean())


def calinski_harabasz_score(
    X: MatrixLike, labels: LabelsLike, *, n_jobs: int | None = None
) -> float:
    """Compute the Calinski-Harabasz index: the ratio of between- to within-cluster variance.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,)
        The cluster of each sample, of any hashable type. No label may be missing.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    float
        The ratio of the two sums of squares, each divided by its degrees of freedom. Higher is
        better.

    Examples
    --------
    >>> from lowdim.metrics import calinski_harabasz_score
    >>> round(calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1]), 2)
    50.0
    """
    samples = to_core_matrix(check_float_input(X, n_jobs, sparse=True))
    with execution_context(n_jobs) as context:
        return _core.calinski_harabasz_score(samples, encode_labels("labels", labels), context)


def davies_bouldin_score(X: MatrixLike, labels: LabelsLike, *, n_jobs: int | None = None) -> float:
    """Compute the Davies-Bouldin index: each cluster's mean similarity to its most similar one.

    The similarity of two clusters is the sum of their radii, divided by the distance between their
    centroids. A radius is the mean Euclidean distance to the centroid.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,)
        The cluster of each sample, of any hashable type. No label may be missing.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    float
        The index, which is at least 0. Lower is better.

    Examples
    --------
    >>> from lowdim.metrics import davies_bouldin_score
    >>> round(davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1]), 2)
    0.2
    """
    samples = to_core_matrix(check_float_input(X, n_jobs, sparse=True))
    with execution_context(n_jobs) as context:
        return _core.davies_bouldin_score(samples, encode_labels("labels", labels), context)


def adjusted_rand_score(labels_true: LabelsLike, labels_pred: LabelsLike) -> float:
    """Compute the adjusted Rand index (ARI): the agreement on pairs, adjusted for chance.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The ground-truth labels, of any hashable type. No label may be missing.
    labels_pred : array-like of shape (n_samples,)
        The cluster labels to evaluate. The score is symmetric in its two arguments.

    Returns
    -------
    float
        1 for identical partitions, about 0 for independent ones, and at least -0.5.

    Examples
    --------
    >>> from lowdim.metrics import adjusted_rand_score
    >>> adjusted_rand_score(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    >>> round(adjusted_rand_score([0, 0, 1, 1], [0, 0, 1, 2]), 2)
    0.57
    """
    return _core.adjusted_rand_score(
        encode_labels("labels_true", labels_true), encode_labels("labels_pred", labels_pred)
    )


def normalized_mutual_info_score(
    labels_true: LabelsLike, labels_pred: LabelsLike, *, average_method: str = "arithmetic"
) -> float:
    """Compute the normalized mutual information (NMI) of two labelings.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The ground-truth labels, of any hashable type. No label may be missing.
    labels_pred : array-like of shape (n_samples,)
        The cluster labels to evaluate. The score is symmetric in its two arguments.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The average of the two entropies that divides the mutual information.

    Returns
    -------
    float
        The score, from 0 for independent partitions to 1 for identical ones.

    Examples
    --------
    >>> from lowdim.metrics import normalized_mutual_info_score
    >>> round(normalized_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2]), 2)
    0.8
    """
    average = check_choice("average_method", average_method, _core.Average.__members__)
    return _core.normalized_mutual_info_score(
        encode_labels("labels_true", labels_true),
        encode_labels("labels_pred", labels_pred),
        average,
    )
