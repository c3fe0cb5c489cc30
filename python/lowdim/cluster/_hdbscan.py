import copy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator, SavedState
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Float64Array, Int64Array, Matrix, MatrixLike, is_sparse
from lowdim._validation.arrays import to_core_matrix, validate_input
from lowdim._validation.metrics import (
    MetricKey,
    MetricLike,
    MetricParams,
    densify_for_metric,
    get_metric_key,
    resolve_metric,
)
from lowdim._validation.parameters import (
    check_bool,
    check_choice,
    check_float,
    check_int,
)
from lowdim.errors import InputError, Parameter

_ALGORITHMS = dict.fromkeys(("auto", "brute", "kd_tree", "ball_tree"))
_CENTER_ATTRIBUTES = {
    "centroid": ("centroids_",),
    "medoid": ("medoids_",),
    "both": ("centroids_", "medoids_"),
}
_SELECTION_PARAMETERS = (
    "min_cluster_size",
    "max_cluster_size",
    "cluster_selection_epsilon",
    "cluster_selection_method",
    "allow_single_cluster",
)


class CondensedTree(NamedTuple):
    """The dendrogram without the branches below `min_cluster_size`. Lambda is 1 / distance.

    Node 0 is the root, and each node precedes its children. Model files use these field names.
    """

    # For each node. The root's parent is -1, and a size is the sample count at birth.
    parents: Int64Array
    sizes: Int64Array
    birth_lambdas: Float64Array
    death_lambdas: Float64Array
    stabilities: Float64Array
    # For each sample: the last node that contains it, and the lambda at which it leaves that node.
    sample_nodes: Int64Array
    sample_lambdas: Float64Array
    # For each label: its node, and the minimum lambda of a member.
    cluster_nodes: Int64Array
    cluster_min_lambdas: Float64Array


class _TreeParameters(NamedTuple):
    """The parameters of the fitted spanning tree, which `set_params` does not change."""

    metric: MetricKey
    min_samples: int
    alpha: float


class HDBSCAN(ClusterMixin, SavableEstimator):  # type: ignore[misc]
    """Exact density-based clustering, which finds the number of clusters and labels noise -1.

    The model stores a copy of its training data, so that `predict` can label new samples.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The minimum number of samples in a cluster.
    min_samples : int or None, default=None
        A sample's core distance is the radius that contains this many samples, including itself.
        Larger values give more noise. None means `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that separate below this distance are merged.
    max_cluster_size : int or None, default=None
        The maximum number of samples in a cluster that the "eom" method selects.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    alpha : float, default=1.0
        The mutual reachability distance is max(core(a), core(b), distance(a, b) / alpha).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Select the most stable clusters (excess of mass), or the leaves of the condensed tree.
    allow_single_cluster : bool, default=False
        Whether the root of the condensed tree can be selected, as the only cluster.
    store_centers : {"centroid", "medoid", "both"} or None, default=None
        Which centers to compute, with the samples weighted by `probabilities_`.

    Other Parameters
    ----------------
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        Ignored: the search is always exact.
    leaf_size : int, default=40
        Ignored.
    copy : bool, default=True
        Ignored: the input is never modified.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,), dtype int64
        The cluster of each sample, numbered by descending size. Noise is -1.
    probabilities_ : ndarray of shape (n_samples,), dtype float64
        The strength of each sample's membership, from 0 to 1. It is 0 for noise.
    outlier_scores_ : ndarray of shape (n_samples,), dtype float64
        GLOSH scores, from 0 at a density peak to 1 for an outlier.
    n_clusters_ : int
        The number of clusters, without noise.
    core_distances_ : ndarray of shape (n_samples,), dtype float64
        The core distance of each sample.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4), dtype float64
        The single-linkage tree under the mutual reachability distance. Each row is one merge, in
        SciPy's format: the two nodes, their distance, and the sample count.
    condensed_tree_ : named tuple of 1-D arrays
        That tree without the branches below `min_cluster_size`, where lambda is 1 / distance. Each
        node has `parents`, `sizes`, `birth_lambdas`, `death_lambdas` and `stabilities`, and node 0
        is the root. Sample i leaves its last node, `sample_nodes[i]`, at `sample_lambdas[i]`. Each
        label has `cluster_nodes` and `cluster_min_lambdas`.
    centroids_ : ndarray of shape (n_clusters, n_features), dtype float64
        The weighted mean of each cluster. Set only if `store_centers` requests it.
    medoids_ : ndarray of shape (n_clusters, n_features), dtype float64
        The member of each cluster with the smallest weighted sum of distances to the others. Set
        only if `store_centers` requests it.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.UMAP : Reduce high-dimensional data before clustering it.
    lowdim.plot.condensed_tree : Plot the tree and the selected clusters.

    Examples
    --------
    >>> from lowdim import HDBSCAN
    >>> X = [[0], [1], [2], [3], [20], [21], [22], [100]]
    >>> model = HDBSCAN(min_cluster_size=3).fit(X)
    >>> model.labels_
    array([ 0,  0,  0,  0,  1,  1,  1, -1])
    >>> model.predict([[1.5], [21.5], [60]])
    array([ 0,  1, -1])
    """

    _fitted_attributes = (
        "labels_",
        "probabilities_",
        "outlier_scores_",
        "n_clusters_",
        "core_distances_",
        "linkage_matrix_",
        "centroids_",
        "medoids_",
    )
    _private_attributes = ("condensed_tree_", "_tree_parameters", "_training_data")
    _excluded_attributes = ("_predictor_cache",)
    _fit_only_attributes = ("outlier_scores_", "linkage_matrix_")

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data. If `metric` is "precomputed", a symmetric matrix of distances, or a
            sparse one in which each stored entry is an undirected edge.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        metric = resolve_metric(self.metric, self.metric_params)
        check_choice("algorithm", self.algorithm, _ALGORITHMS)
        min_samples = _check_optional_int("min_samples", self.min_samples)
        alpha = check_float("alpha", self.alpha)
        options = _core.HdbscanOptions(min_samples, alpha, metric, self._build_selection_options())
        is_precomputed = metric == _core.Metric.precomputed
        if self._get_center_attributes() and is_precomputed:
            raise InputError(Parameter("store_centers"), " must be None for precomputed distances")
        samples = validate_input(self, X, sparse=True)
        if is_sparse(samples) and not is_precomputed:
            # The dense search is much faster, unless nearly all values are zero.
            sample_count, feature_count = samples.shape
            is_high_sparsity = 16 * samples.nnz < sample_count * feature_count
            samples = densify_for_metric(samples, metric) if is_high_sparsity else samples.toarray()
        with execution_context(self.n_jobs) as context:
            result = _core.hdbscan(to_core_matrix(samples), options, context)
        self._training_data = None if is_precomputed else samples.copy()
        self._tree_parameters = _TreeParameters(
            get_metric_key(metric), int(min_samples or self.min_cluster_size), alpha
        )
        self.linkage_matrix_ = result.linkage_matrix
        self.core_distances_ = result.core_distances
        self._store_selection(result.selection)
        return self

    def select_clusters(self, min_cluster_size: int | None = None, **parameters: object) -> Self:
        """Select clusters from the fitted spanning tree with other parameters, without refitting.

        Parameters
        ----------
        min_cluster_size : int or None, default=None
            The minimum number of samples in a cluster. None keeps the current value.
        **parameters : dict
            New values of `max_cluster_size`, `cluster_selection_epsilon`,
            `cluster_selection_method` and `allow_single_cluster`.

        Returns
        -------
        HDBSCAN
            A fitted copy, in which `min_samples` keeps its fitted value.
        """
        check_is_fitted(self)
        if min_cluster_size is not None:
            parameters["min_cluster_size"] = min_cluster_size
        for name in parameters.keys() - _SELECTION_PARAMETERS:
            raise InputError(
                Parameter(name),
                f" cannot change without a new fit: only {', '.join(_SELECTION_PARAMETERS)} can",
            )
        model = copy.copy(self)
        model.set_params(**self._tree_parameters._asdict(), metric_params=None, **parameters)
        model._store_selection(
            _core.select_clusters(self.linkage_matrix_, model._build_selection_options())
        )
        return model

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Int64Array:
        """Cut the fitted tree at one distance, giving DBSCAN's clusters without border samples.

        Parameters
        ----------
        cut_distance : float
            Samples are connected if their mutual reachability distance is below this.
        min_cluster_size : int, default=5
            The minimum number of samples in a cluster.

        Returns
        -------
        ndarray of shape (n_samples,), dtype int64
            The cluster of each training sample, numbered by descending size. Noise is -1.
        """
        check_is_fitted(self)
        if not check_float("cut_distance", cut_distance) >= 0:
            raise InputError(
                Parameter("cut_distance"), f" must not be negative, got {cut_distance}"
            )
        tree = self.linkage_matrix_
        components = _core.cut(tree, _core.clusters_below(tree, cut_distance))
        sizes = np.bincount(components)
        size_ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        is_cluster = sizes >= check_int("min_cluster_size", min_cluster_size)
        return np.where(is_cluster, size_ranks, -1)[components]

    def predict(self, X: MatrixLike) -> Int64Array:
        """Label new samples, independently of each other. The clusters do not change.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features)
            The new samples. If `metric` is "precomputed", their distances to the training samples,
            of shape (n_queries, n_samples).

        Returns
        -------
        ndarray of shape (n_queries,), dtype int64
            The cluster of each sample, or -1 for noise. A training sample gets its label in
            `labels_`.
        """
        return self.approximate_predict(X)[0]

    def approximate_predict(self, X: MatrixLike) -> tuple[Int64Array, Float64Array]:
        """Label new samples, and compute the strengths of their memberships.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features)
            The new samples. If `metric` is "precomputed", their distances to the training samples,
            of shape (n_queries, n_samples).

        Returns
        -------
        labels : ndarray of shape (n_queries,), dtype int64
            The cluster of each sample, or -1 for noise.
        probabilities : ndarray of shape (n_queries,), dtype float64
            The strength of each membership, from 0 to 1. It is 0 for noise.
        """
        check_is_fitted(self)
        queries = validate_input(self, X, reset=False, sparse=True)
        data = None if self._tree_parameters.metric == "precomputed" else self._get_training_data()
        queries = densify_for_metric(queries, resolve_metric(self._tree_parameters.metric))
        with execution_context(self.n_jobs) as context:
            if not self._predictor_cache:
                self._predictor_cache.append(self._build_predictor(data, context))
            result = self._predictor_cache[0].predict(to_core_matrix(queries), context)
        return result.labels, result.probabilities

    def _build_predictor(
        self, data: Matrix | None, context: _core.Context
    ) -> _core.HdbscanPredictor:
        metric, min_samples, alpha = self._tree_parameters
        tree = self.condensed_tree_
        model = _core.HdbscanModel(
            None if data is None else to_core_matrix(data),
            resolve_metric(metric),
            min_samples,
            alpha,
            self.core_distances_,
            self.labels_,
            self.probabilities_,
            tree.cluster_min_lambdas,
            tree.death_lambdas[tree.cluster_nodes],
        )
        return _core.HdbscanPredictor(model, context)

    def _build_selection_options(self) -> _core.ClusterSelectionOptions:
        methods = _core.ClusterSelectionMethod.__members__
        return _core.ClusterSelectionOptions(
            check_int("min_cluster_size", self.min_cluster_size),
            _check_optional_int("max_cluster_size", self.max_cluster_size),
            check_float("cluster_selection_epsilon", self.cluster_selection_epsilon),
            check_choice("cluster_selection_method", self.cluster_selection_method, methods),
            check_bool("allow_single_cluster", self.allow_single_cluster),
        )

    def _get_center_attributes(self) -> tuple[str, ...]:
        if self.store_centers is None:
            return ()
        return check_choice("store_centers", self.store_centers, _CENTER_ATTRIBUTES)

    def _get_training_data(self) -> Matrix:
        if self._training_data is None:
            raise ValueError(
                "this model was saved with include_data=False, so it lacks the training data that "
                "predict and store_centers require"
            )
        return self._training_data

    def _store_selection(self, selection: _core.ClusterSelection) -> None:
        tree = selection.condensed_tree
        self.condensed_tree_ = CondensedTree(
            tree.parents,
            tree.sizes,
            tree.birth_lambdas,
            tree.death_lambdas,
            tree.stabilities,
            tree.sample_nodes,
            tree.sample_lambdas,
            selection.cluster_nodes,
            selection.cluster_min_lambdas,
        )
        self.labels_ = selection.labels
        self.probabilities_ = selection.probabilities
        self.outlier_scores_ = selection.outlier_scores
        self.n_clusters_ = len(selection.cluster_nodes)
        # A list, since scikit-learn requires that `predict` assigns no attribute.
        self._predictor_cache: list[_core.HdbscanPredictor] = []
        for name in _CENTER_ATTRIBUTES["both"]:
            self.__dict__.pop(name, None)
        for name in self._get_center_attributes():
            setattr(self, name, self._compute_centers(use_medoids=name == "medoids_"))

    def _compute_centers(self, *, use_medoids: bool) -> Float64Array:
        data = self._get_training_data()
        metric = resolve_metric(self._tree_parameters.metric)
        centers = np.empty((self.n_clusters_, data.shape[1]))
        order = np.argsort(self.labels_, kind="stable")
        offsets = np.searchsorted(self.labels_[order], np.arange(self.n_clusters_ + 1))
        with execution_context(self.n_jobs) as context:
            for label in range(self.n_clusters_):
                indices = order[offsets[label] : offsets[label + 1]]
                members, weights = data[indices], self.probabilities_[indices]
                if use_medoids:
                    index = _core.find_medoid(to_core_matrix(members), weights, metric, context)
                    members, weights = members[index : index + 1], np.ones(1)
                centers[label] = (
                    weights @ csr_array(members) / weights.sum()
                    if is_sparse(members)
                    else np.average(members, axis=0, weights=weights)
                )
        return centers

    def _get_private_state(self) -> dict[str, object]:
        return {
            "condensed_tree": self.condensed_tree_._asdict(),
            "tree_parameters": self._tree_parameters._asdict(),
            "training_data": self._training_data,
        }

    def _set_private_state(self, state: dict[str, Any]) -> None:
        self.condensed_tree_ = CondensedTree(**state["condensed_tree"])
        self._tree_parameters = _TreeParameters(**state["tree_parameters"])
        self._training_data = state["training_data"]
        self._predictor_cache = []

    def _has_training_data(self) -> bool:
        return getattr(self, "_training_data", None) is not None

    def _redact_state(self, state: SavedState) -> None:
        if self._has_training_data():
            state.private_state["training_data"] = None
            state.fitted_attributes.pop("medoids_", None)  # each is a sample

    def __getstate__(self) -> dict[str, object]:
        state = dict(super().__getstate__())
        if "_predictor_cache" in state:
            state["_predictor_cache"] = []
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def _check_optional_int(name: str, value: object) -> int | None:
    return None if value is None else check_int(name, value)
