"""Scores of an embedding."""

from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple, overload

from numpy.typing import ArrayLike

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import (
    CoreMatrix,
    EdgesLike,
    Float64Array,
    FloatArray,
    Int64Array,
    MatrixLike,
)
from lowdim._validation.arrays import check_matrix
from lowdim._validation.edges import build_graph
from lowdim._validation.metrics import MetricLike, MetricParams, resolve_metric
from lowdim._validation.parameters import check_int
from lowdim.metrics._samples import convert_samples


def trustworthiness(
    X: MatrixLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = 5,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    embedded_metric: MetricLike | None = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the extent to which neighbors in an embedding are also neighbors in the input.

    The score is 1 minus a penalty for each neighbor in the embedding, in proportion to how far its
    rank in `X` exceeds `n_neighbors` (Venna and Kaski, 2001). Precomputed distances must be dense.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The input of the embedding, or a square matrix of distances if `metric` is "precomputed".
    X_embedded : array-like of shape (n_samples, n_components)
        The embedding.
    n_neighbors : int, default=5
        The number of neighbors of each sample, less than n_samples / 2.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    embedded_metric : str, callable or None, default=None
        The distance in the embedding. None means "poincare" if `metric` is "poincare", and
        otherwise "euclidean".
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    float
        The score, from 0 to 1. Higher is better.

    See Also
    --------
    lowdim.metrics.neighbor_recall : The fraction of the neighbors that are preserved.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import PCA, metrics
    >>> X = load_iris().data
    >>> round(metrics.trustworthiness(X, PCA(2).fit_transform(X)), 2)
    0.98
    """
    k = check_int("n_neighbors", n_neighbors)
    inputs, metrics = _convert_inputs(X, X_embedded, metric, metric_params, embedded_metric, n_jobs)
    with execution_context(n_jobs) as context:
        return _core.trustworthiness(*inputs, k, metrics, context)


def neighbor_recall(
    X: MatrixLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = 10,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    embedded_metric: MetricLike | None = None,
    sample_size: int | None = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the fraction of each sample's nearest neighbors that an embedding preserves.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The input of the embedding, or a square matrix of distances if `metric` is "precomputed".
    X_embedded : array-like of shape (n_samples, n_components)
        The embedding.
    n_neighbors : int, default=10
        The number of neighbors of each sample, not counting itself.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    embedded_metric : str, callable or None, default=None
        The distance in the embedding. None means "poincare" if `metric` is "poincare", and
        otherwise "euclidean".
    sample_size : int or None, default=None
        The size of a fixed random subsample to score, whose neighbors are found among all samples.
        All samples are scored if it is None, or if `metric` is "precomputed".
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    float
        The mean over the samples, from 0 to 1. Higher is better.

    See Also
    --------
    lowdim.metrics.neighbor_recall_samples : The recall of each sample.

    Examples
    --------
    The embedding swaps the last two samples:

    >>> X, embedding = [[0], [1], [3], [7], [15]], [[0], [1], [3], [15], [7]]
    >>> from lowdim.metrics import neighbor_recall
    >>> round(neighbor_recall(X, embedding, n_neighbors=1), 2)
    0.6
    """
    k = check_int("n_neighbors", n_neighbors)
    query_count = None if sample_size is None else check_int("sample_size", sample_size)
    inputs, metrics = _convert_inputs(X, X_embedded, metric, metric_params, embedded_metric, n_jobs)
    with execution_context(n_jobs) as context:
        return _core.neighbor_recall(*inputs, k, metrics, query_count, context)


@overload
def neighbor_recall_samples(
    X: MatrixLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = ...,
    metric: MetricLike = ...,
    metric_params: MetricParams = ...,
    embedded_metric: MetricLike | None = ...,
    return_neighbors: Literal[False] = ...,
    n_jobs: int | None = ...,
) -> Float64Array: ...
@overload
def neighbor_recall_samples(
    X: MatrixLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = ...,
    metric: MetricLike = ...,
    metric_params: MetricParams = ...,
    embedded_metric: MetricLike | None = ...,
    return_neighbors: Literal[True],
    n_jobs: int | None = ...,
) -> tuple[Float64Array, Int64Array]: ...
def neighbor_recall_samples(
    X: MatrixLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = 10,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    embedded_metric: MetricLike | None = None,
    return_neighbors: bool = False,
    n_jobs: int | None = None,
) -> Float64Array | tuple[Float64Array, Int64Array]:
    """Compute, for each sample, the fraction of its nearest neighbors that an embedding preserves.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The input of the embedding, or a square matrix of distances if `metric` is "precomputed".
    X_embedded : array-like of shape (n_samples, n_components)
        The embedding.
    n_neighbors : int, default=10
        The number of neighbors of each sample, not counting itself.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    embedded_metric : str, callable or None, default=None
        The distance in the embedding. None means "poincare" if `metric` is "poincare", and
        otherwise "euclidean".
    return_neighbors : bool, default=False
        Whether to return the neighbors in `X` too.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    recalls : ndarray of shape (n_samples,), dtype float64
        The recall of each sample, from 0 to 1.
    neighbors : ndarray of shape (n_samples, n_neighbors), dtype int64
        The indices of each sample's nearest neighbors in `X`, nearest first. Returned only if
        `return_neighbors` is true.

    See Also
    --------
    lowdim.metrics.neighbor_recall : The mean recall.

    Examples
    --------
    The embedding swaps the last two samples:

    >>> X, embedding = [[0], [1], [3], [7], [15]], [[0], [1], [3], [15], [7]]
    >>> from lowdim.metrics import neighbor_recall_samples
    >>> neighbor_recall_samples(X, embedding, n_neighbors=1)
    array([1., 1., 1., 0., 0.])
    """
    k = check_int("n_neighbors", n_neighbors)
    inputs, metrics = _convert_inputs(X, X_embedded, metric, metric_params, embedded_metric, n_jobs)
    with execution_context(n_jobs) as context:
        result = _core.neighbor_recall_samples(*inputs, k, metrics, context)
    return (result.recalls, result.neighbors) if return_neighbors else result.recalls


def distortion(
    X: MatrixLike,
    X_embedded: ArrayLike,
    *,
    metric: MetricLike = "poincare",
    metric_params: MetricParams = None,
    embedded_metric: MetricLike | None = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the mean relative error of the pairwise distances in an embedding.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The input of the embedding, or a square matrix of distances if `metric` is "precomputed".
    X_embedded : array-like of shape (n_samples, n_components)
        The embedding.
    metric : str or callable, default="poincare"
        The distance in `X`: "poincare" for points of a Poincaré ball, another name such as
        "euclidean", or a function of two samples. `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    embedded_metric : str, callable or None, default=None
        The distance in the embedding. None means "poincare" if `metric` is "poincare", and
        otherwise "euclidean".
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    float
        The mean of `abs(embedded_distance - distance) / distance`, over the pairs whose distance in
        `X` is positive. Lower is better.

    Examples
    --------
    >>> from lowdim.metrics import distortion
    >>> round(distortion([[0, 0], [3, 4]], [[0], [4]], metric="euclidean"), 2)
    0.2
    """
    inputs, metrics = _convert_inputs(X, X_embedded, metric, metric_params, embedded_metric, n_jobs)
    with execution_context(n_jobs) as context:
        return _core.distortion(*inputs, metrics, context)


class ReconstructionScores(NamedTuple):
    """The named tuple that `reconstruction_scores` returns. Both scores are 1 at best.

    Attributes
    ----------
    mean_rank : float
        The mean, over (node, ancestor) pairs, of 1 plus the number of nearer unrelated nodes.
    mean_average_precision : float
        The mean, over nodes, of the average precision of ranking their ancestors by distance (MAP).

    Examples
    --------
    >>> from lowdim.metrics import reconstruction_scores
    >>> embedding = [[0, 0], [0.5, 0], [-0.5, 0]]
    >>> mean_rank, precision = reconstruction_scores(embedding, [(1, 0), (2, 0)])
    >>> mean_rank, precision
    (1.0, 1.0)
    """

    mean_rank: float
    mean_average_precision: float


def reconstruction_scores(
    embedding: ArrayLike,
    edges: EdgesLike,
    *,
    nodes: Iterable[Hashable] | None = None,
    direction: str | None = None,
    n_jobs: int | None = None,
) -> ReconstructionScores:
    """Score how well distance in the Poincaré ball separates each node's ancestors from the rest.

    An ancestor's rank is 1 plus the number of nearer nodes that are not ancestors. With edge
    weights, a nearer node counts only if its path is longer than the ancestor's.

    Parameters
    ----------
    embedding : array-like of shape (n_nodes, n_components)
        The point of each node, with norms below 1.
    edges : iterable of tuples, data frame or networkx graph
        Pairs of hashable nodes, in the order of `direction`. A third value or column, or networkx's
        attribute "weight", is the edge's length. The edges need not include their transitive
        closure.
    nodes : iterable of length n_nodes, default=None
        The node of each row of `embedding`. None means the order that `PoincareEmbedding` uses: a
        networkx graph's own, integers ascending, or else that of first appearance.
    direction : {"child_parent", "parent_child", "undirected"} or None, default=None
        The direction of each edge. For "undirected", a node's neighbors replace its ancestors. None
        means "undirected" for an undirected networkx graph, and otherwise "child_parent".
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ReconstructionScores
        The mean rank and the mean average precision (MAP). Both are 1 at best.

    Examples
    --------
    Each leaf is nearer to the other leaf than to its parent:

    >>> from lowdim.metrics import reconstruction_scores
    >>> embedding = [[0, 0], [0.5, 0], [0.6, 0]]
    >>> edges = [("cat", "feline"), ("lion", "feline")]
    >>> reconstruction_scores(embedding, edges, nodes=["feline", "cat", "lion"])
    ReconstructionScores(mean_rank=2.0, mean_average_precision=0.5)
    """
    graph, _ = build_graph(edges, direction, nodes)
    with execution_context(n_jobs) as context:
        result = _core.reconstruction(check_matrix("embedding", embedding), graph, context)
    return ReconstructionScores(result.mean_rank, result.mean_average_precision)


def _convert_inputs(
    X: MatrixLike,
    X_embedded: ArrayLike,
    metric: MetricLike,
    metric_params: MetricParams,
    embedded_metric: MetricLike | None,
    n_jobs: int | None,
) -> tuple[tuple[CoreMatrix, FloatArray], _core.MapMetrics]:
    input_metric = resolve_metric(metric, metric_params)
    metrics = _core.MapMetrics(
        input_metric,
        None
        if embedded_metric is None
        else resolve_metric(embedded_metric, name="embedded_metric"),
    )
    samples = convert_samples(X, input_metric, n_jobs)
    return (samples, check_matrix("X_embedded", X_embedded)), metrics
