from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import (
    Clusterer,
    Float64Array,
    Int64Array,
    LabelsLike,
    Matrix,
    MatrixLike,
)
from lowdim._validation.arrays import check_float_input, to_core_matrix
from lowdim._validation.labels import encode_labels
from lowdim._validation.metrics import CoreMetric, densify_for_metric, resolve_metric
from lowdim._validation.parameters import (
    check_float,
    check_int,
)
from lowdim.cluster._agglomerative import AgglomerativeClustering
from lowdim.cluster._leiden import Leiden
from lowdim.errors import InputError, Parameter


@dataclass
class ClusterSweep:
    """One estimator's clusterings and their scores, as `sweep_clusters` returns them.

    Attributes
    ----------
    name : str
        The estimator's class name, or a name such as "ward linkage".
    ks : ndarray of shape (n_ks,), dtype int64
        The numbers of clusters.
    labels : dict of int to ndarray
        For each k, the int64 cluster labels, of shape (n_samples,).
    scores : dict of str to ndarray
        "silhouette", and "adjusted_rand" if `y` was given: float64 arrays of shape (n_ks,). A
        silhouette is NaN if there is only one cluster, or every cluster is a singleton.

    Examples
    --------
    >>> from lowdim import AgglomerativeClustering, sweep_clusters
    >>> sweep = sweep_clusters(AgglomerativeClustering(), [[0], [1], [10], [12]], [2, 3])
    >>> sweep.scores["silhouette"].round(2)
    array([0.86, 0.45])
    >>> sweep.labels[sweep.best_k["silhouette"]]
    array([0, 0, 1, 1])
    """

    name: str
    ks: Int64Array
    labels: dict[int, Int64Array] = field(repr=False)
    scores: dict[str, Float64Array]

    @property
    def best_k(self) -> dict[str, int]:
        """A dict from each score's name to the k that maximizes it, unless it is always NaN."""
        return {
            name: int(self.ks[np.nanargmax(values)])
            for name, values in self.scores.items()
            if not np.isnan(values).all()
        }


@dataclass
class ResolutionSweep:
    """Leiden clusterings of one graph and their scores, as `sweep_resolutions` returns them.

    Attributes
    ----------
    resolutions : ndarray of shape (n_resolutions,), dtype float64
        The resolutions, in the given order.
    n_clusters : ndarray of shape (n_resolutions,), dtype int64
        The number of clusters at each resolution.
    labels : dict of float to ndarray
        For each resolution, the int64 cluster labels, of shape (n_samples,).
    scores : dict of str to ndarray
        "modularity", and "adjusted_rand" if `y` was given: float64 arrays of shape
        (n_resolutions,). Each modularity is at its own resolution, so it cannot rank the
        resolutions.

    Examples
    --------
    >>> from lowdim import Leiden, sweep_resolutions
    >>> adjacency = [[0, 9, 1, 0], [9, 0, 0, 0], [1, 0, 0, 9], [0, 0, 9, 0]]
    >>> sweep = sweep_resolutions(Leiden(affinity="precomputed", random_state=0), adjacency, [0, 1])
    >>> sweep.n_clusters
    array([1, 2])
    >>> sweep.labels[1]
    array([0, 0, 1, 1])
    """

    resolutions: Float64Array
    n_clusters: Int64Array
    labels: dict[float, Int64Array] = field(repr=False)
    scores: dict[str, Float64Array]


def sweep_clusters(
    estimator: Clusterer | Sequence[Clusterer],
    X: MatrixLike,
    ks: Iterable[int],
    y: LabelsLike | None = None,
) -> Any:
    """Cluster `X` for each number of clusters in `ks`, and score the results.

    An `AgglomerativeClustering` builds one tree for all of `ks`. The silhouettes are in each
    estimator's own metric, and all of those in one metric share one pass over the distances.

    Parameters
    ----------
    estimator : clusterer or list of clusterers
        Estimators with an `n_clusters` parameter. They are cloned, not modified.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples.
    ks : iterable of int
        Distinct numbers of clusters, from 1 to n_samples.
    y : array-like of shape (n_samples,), default=None
        Ground-truth labels, for the adjusted Rand score.

    Returns
    -------
    ClusterSweep or list of ClusterSweep
        The labels and scores. It is a list if `estimator` is.

    See Also
    --------
    lowdim.plot.scores : Plot a score against k.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from lowdim import KMeans, sweep_clusters
    >>> X, y = make_blobs(n_samples=90, n_features=10, centers=3, random_state=0)
    >>> sweep_clusters(KMeans(random_state=0), X, range(2, 7), y).best_k
    {'silhouette': 3, 'adjusted_rand': 3}
    """
    estimators = estimator if isinstance(estimator, Sequence) else [estimator]
    cluster_counts = [check_int(f"ks[{index}]", k) for index, k in enumerate(ks)]
    samples = check_float_input(X, n_jobs=1, sparse=True)
    if (
        not cluster_counts
        or len(set(cluster_counts)) < len(cluster_counts)
        or not 1 <= min(cluster_counts) <= max(cluster_counts) <= samples.shape[0]
    ):
        raise InputError(
            Parameter("ks"),
            f" must be distinct integers from 1 to {samples.shape[0]}, got {cluster_counts}",
        )
    true_labels = _check_true_labels(y, samples.shape[0])
    metrics = [
        resolve_metric(
            getattr(clusterer, "metric", "euclidean"), getattr(clusterer, "metric_params", None)
        )
        for clusterer in estimators
    ]

    sweeps = [
        _run_sweep(clusterer, samples, cluster_counts, true_labels) for clusterer in estimators
    ]
    for metric in dict.fromkeys(metrics):
        sweep_indices = [i for i in range(len(sweeps)) if metrics[i] == metric]
        _add_silhouettes(
            [sweeps[i] for i in sweep_indices],
            samples,
            metric,
            getattr(estimators[sweep_indices[0]], "n_jobs", None),
        )
    return sweeps if isinstance(estimator, Sequence) else sweeps[0]


def sweep_resolutions(
    estimator: Leiden, X: MatrixLike, resolutions: Iterable[float], y: LabelsLike | None = None
) -> ResolutionSweep:
    """Build the graph of `X` once, and cluster it with Leiden at each of `resolutions`.

    Each clustering equals that of `estimator.fit` with that resolution and the same seed.

    Parameters
    ----------
    estimator : Leiden
        It is cloned, not modified.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples, or a square matrix if the estimator's `affinity` or `metric` is "precomputed".
    resolutions : iterable of float
        Distinct resolutions. Larger values give more clusters.
    y : array-like of shape (n_samples,), default=None
        Ground-truth labels, for the adjusted Rand score.

    Returns
    -------
    ResolutionSweep
        The labels and scores.

    See Also
    --------
    lowdim.plot.scores : Plot a score against the resolution.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from lowdim import Leiden, sweep_resolutions
    >>> X, y = make_blobs(n_samples=90, n_features=10, centers=3, random_state=0)
    >>> sweep = sweep_resolutions(Leiden(random_state=0), X, [0.5, 10], y)
    >>> sweep.scores["adjusted_rand"] > 0.9
    array([ True, False])
    """
    if not isinstance(estimator, Leiden):
        raise InputError(Parameter("estimator"), f" must be a Leiden, got {estimator!r}")
    values = [check_float(f"resolutions[{i}]", value) for i, value in enumerate(resolutions)]
    if not values or len(set(values)) < len(values):
        raise InputError(
            Parameter("resolutions"), f" must be one or more distinct numbers, got {values}"
        )
    model = clone(estimator)
    options = model._build_options()
    matrix = model._validate_matrix(X, options)
    true_labels = _check_true_labels(y, matrix.shape[0])
    with execution_context(model.n_jobs, verbose=bool(model.verbose)) as context:
        results = _core.sweep_resolutions(
            to_core_matrix(matrix), np.array(values), options, context
        )
    scores = {"modularity": np.array([result.modularity for result in results])}
    if true_labels is not None:
        scores["adjusted_rand"] = np.array(
            [_core.adjusted_rand_score(true_labels, result.labels) for result in results]
        )
    return ResolutionSweep(
        np.array(values),
        np.array([result.n_clusters for result in results]),
        {value: result.labels for value, result in zip(values, results, strict=True)},
        scores,
    )


def _check_true_labels(y: LabelsLike | None, sample_count: int) -> Int64Array | None:
    if y is None:
        return None
    labels = encode_labels("y", y)
    if len(labels) != sample_count:
        raise InputError(Parameter("y"), f" has {len(labels)} values for {sample_count} samples")
    return labels


def _run_sweep(
    estimator: Clusterer, samples: Matrix, ks: list[int], true_labels: Int64Array | None
) -> ClusterSweep:
    if isinstance(estimator, AgglomerativeClustering):
        tree = clone(estimator).set_params(n_clusters=1, distance_threshold=None).fit(samples)
        name, labels = f"{estimator.linkage} linkage", {k: tree.cut(k) for k in ks}
    else:
        name = type(estimator).__name__
        labels = {
            k: encode_labels(
                "labels", clone(estimator).set_params(n_clusters=k).fit_predict(samples)
            )
            for k in ks
        }
    scores = {"silhouette": np.full(len(ks), np.nan)}
    if true_labels is not None:
        scores["adjusted_rand"] = np.array(
            [_core.adjusted_rand_score(true_labels, labels[k]) for k in ks]
        )
    return ClusterSweep(name, np.array(ks), labels, scores)


def _add_silhouettes(
    sweeps: list[ClusterSweep], samples: Matrix, metric: CoreMetric, n_jobs: int | None
) -> None:
    scorable = [
        (sweep, k_index, labels)
        for sweep in sweeps
        for k_index, labels in enumerate(sweep.labels.values())
        if 1 < len(np.unique(labels)) < samples.shape[0]
    ]
    if not scorable:
        return
    with execution_context(n_jobs) as context:
        silhouettes = _core.silhouette_samples(
            to_core_matrix(densify_for_metric(samples, metric)),
            np.array([labels for *_, labels in scorable]),
            metric,
            context,
        )
    for (sweep, k_index, _), values in zip(scorable, silhouettes, strict=True):
        sweep.scores["silhouette"][k_index] = values.mean()
