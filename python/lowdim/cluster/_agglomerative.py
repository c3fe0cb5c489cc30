import warnings
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator, SavedState
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Float64Array, Int64Array, Matrix, MatrixLike
from lowdim._validation.arrays import to_core_matrix, validate_input
from lowdim._validation.metrics import MetricLike, MetricParams, densify_for_metric, resolve_metric
from lowdim._validation.parameters import (
    check_choice,
    check_float,
    check_int,
)
from lowdim.errors import InputError, Parameter


class AgglomerativeClustering(ClusterMixin, SavableEstimator):  # type: ignore[misc]
    """Exact hierarchical clustering, which merges the closest clusters into a tree and cuts it.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters. It must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    connectivity : array-like, sparse matrix, callable or None, default=None
        A matrix of shape (n_samples, n_samples), or a function of `X` that returns one. Only
        clusters that a nonzero entry connects can merge.
    linkage : {"ward", "single", "complete", "average"}, default="ward"
        The distance between clusters. "ward" minimizes the within-cluster variance, and the others
        are the minimum, maximum and mean distance between their samples. "ward" requires the
        Euclidean metric, or precomputed distances, which it treats as Euclidean.
    distance_threshold : float or None, default=None
        Clusters at this distance or above are not merged.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Other Parameters
    ----------------
    memory : object, default=None
        Ignored.
    compute_full_tree : bool or "auto", default="auto"
        Ignored: the full tree is always computed.
    compute_distances : bool, default=False
        Ignored: `distances_` is always stored.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,), dtype int64
        The cluster of each sample. Clusters are numbered in order of their first samples.
    n_clusters_ : int
        The number of clusters.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4), dtype float64
        The tree. Each row is one merge, in SciPy's format: the two nodes, their distance, and the
        sample count.
    children_ : ndarray of shape (n_samples - 1, 2), dtype intp
        The two nodes of each merge. A node below n_samples is a sample, and merge i creates node
        n_samples + i.
    distances_ : ndarray of shape (n_samples - 1,), dtype float64
        The distance of each merge.
    n_leaves_ : int
        The number of samples.
    n_connected_components_ : int
        The number of connected components of `connectivity`, or 1 without it.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.plot.dendrogram : Plot the tree.
    lowdim.sweep_clusters : Score several cuts of one tree.

    Examples
    --------
    >>> from lowdim import AgglomerativeClustering
    >>> model = AgglomerativeClustering(linkage="single").fit([[0], [1], [3], [10], [14]])
    >>> model.labels_
    array([0, 0, 0, 1, 1])
    >>> model.distances_
    array([1., 2., 4., 7.])
    >>> model.cut(3)
    array([0, 0, 0, 1, 2])
    """

    _fitted_attributes = (
        "linkage_matrix_",
        "children_",
        "distances_",
        "n_leaves_",
        "n_connected_components_",
        "labels_",
        "n_clusters_",
    )

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        memory: object = None,
        connectivity: MatrixLike | Callable[[Matrix], MatrixLike] | None = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Build the tree of `X`, and cut it into clusters.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. If `metric` is "precomputed", a dense square matrix of distances.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = _core.LinkageOptions()
        options.linkage = check_choice("linkage", self.linkage, _core.Linkage.__members__)
        options.metric = resolve_metric(self.metric, self.metric_params)
        samples = densify_for_metric(validate_input(self, X, sparse=True), options.metric)
        # Validate the cut parameters on a dummy tree of the same size, before building the tree.
        self._cut_tree(np.zeros((max(samples.shape[0], 2) - 1, 4)))
        if self.connectivity is not None:
            options.connectivity = self._get_connectivity_edges(samples)
        with execution_context(self.n_jobs) as context:
            result = _core.linkage(to_core_matrix(samples), options, context)
        if result.n_connected_components > 1:
            warnings.warn(
                f"connectivity has {result.n_connected_components} connected components; "
                "each pair of them was joined by an edge between its closest samples",
                stacklevel=2,
            )
        self.linkage_matrix_ = result.linkage_matrix
        self.children_ = self.linkage_matrix_[:, :2].astype(np.intp)
        self.distances_ = self.linkage_matrix_[:, 2].copy()
        self.n_leaves_ = samples.shape[0]
        self.n_connected_components_ = result.n_connected_components
        self.labels_ = self._cut_tree(self.linkage_matrix_)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    def cut(self, n_clusters: int) -> Int64Array:
        """Cut the fitted tree into `n_clusters` clusters. The model does not change.

        Parameters
        ----------
        n_clusters : int
            The number of clusters, from 1 to n_samples.

        Returns
        -------
        ndarray of shape (n_samples,), dtype int64
            The cluster of each sample. Clusters are numbered in order of their first samples.
        """
        check_is_fitted(self)
        return _core.cut(self.linkage_matrix_, check_int("n_clusters", n_clusters))

    def _cut_tree(self, tree: Float64Array) -> Int64Array:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InputError(
                "exactly one of ", Parameter("n_clusters"), " and distance_threshold must be None"
            )
        if self.n_clusters is not None:
            return _core.cut(tree, check_int("n_clusters", self.n_clusters))
        threshold = check_float("distance_threshold", self.distance_threshold)
        return _core.cut(tree, _core.clusters_below(tree, threshold))

    def _get_connectivity_edges(self, samples: Matrix) -> Int64Array:
        matrix = self.connectivity(samples) if callable(self.connectivity) else self.connectivity
        graph = coo_array(matrix if issparse(matrix) else np.array(matrix, copy=None, ndmin=2))
        if graph.shape != (samples.shape[0],) * 2:
            raise InputError(
                Parameter("connectivity"),
                f" must have shape {(samples.shape[0],) * 2}, got {graph.shape}",
            )
        return np.column_stack(graph.nonzero()).astype(np.int64)

    def _redact_state(self, state: SavedState) -> None:
        graph = self.connectivity
        if graph is not None and not callable(graph):
            # Its values may be the distances between samples, and only its sparsity is used.
            edges = csr_array(graph) != 0
            state.parameters["connectivity"] = edges if issparse(graph) else edges.toarray()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "linkage_matrix_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags
