import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator
from lowdim._utils.context import execution_context
from lowdim._utils.typing import CoreMatrix, Float64Array, Int64Array, Matrix, MatrixLike
from lowdim._validation.arrays import to_core_matrix, to_float64, validate_input
from lowdim._validation.metrics import (
    CoreMetric,
    MetricKey,
    MetricLike,
    MetricParams,
    densify_for_metric,
    describe_metric,
    from_core_matrix,
    get_metric_key,
    is_minkowski,
    resolve_metric,
)
from lowdim._validation.parameters import (
    check_choice,
    check_float,
    check_int,
)
from lowdim.errors import InputError, Parameter

# One array for each query.
type _RaggedArray = NDArray[np.object_]

# scikit-learn's trees return the same neighbors as any other exact search.
_ALGORITHMS = {
    **_core.SearchAlgorithm.__members__,
    "kd_tree": _core.SearchAlgorithm.auto,
    "ball_tree": _core.SearchAlgorithm.auto,
}
IS_WEIGHTED_BY_MODE = {"connectivity": False, "distance": True}


class NearestNeighbors(SavableEstimator):
    """Exact or approximate k-nearest-neighbor (kNN) and radius search, in dense or sparse data.

    Results are sorted by distance, with ties broken by index.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default number of neighbors for `kneighbors`.
    radius : float, default=1.0
        The default radius for `radius_neighbors`.
    algorithm : {"auto", "brute", "vp_tree", "approximate"}, default="auto"
        The search method. All but "approximate", which uses an inverted file index, are exact.
        "kd_tree" and "ball_tree" are aliases of "auto".
    leaf_size : int, default=30
        Ignored.
    metric : str or callable, default="minkowski"
        The distance between samples: a symmetric function `metric(a, b, **metric_params)`, or
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation",
        "hamming", "jaccard", "braycurtis", "canberra", "haversine", "poincare" or "precomputed".
        "cityblock", "infinity", "p", and "l1", "l2" and so on are aliases. scikit-learn computes
        "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule", "nan_euclidean",
        "mahalanobis" (which needs `VI` in `metric_params`) and "seuclidean" (which needs `V`).
    p : float, default=2
        The power of the "minkowski" metric, unless `metric_params` has one. 2 is Euclidean.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    recall : float, default=0.95
        The target recall of "approximate": the fraction of the true neighbors that it must find for
        a subsample of the queries. The returned distances are exact.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    device : {"cpu", "cuda"}, default="cpu"
        "cuda" keeps the index on an NVIDIA GPU. It needs a CUDA build, dense `X`, and the Euclidean
        or cosine metric. Loaded where no GPU is usable, a model changes to "cpu", with a warning.

    Attributes
    ----------
    effective_metric_ : str or callable
        The metric in use, such as "euclidean" for "minkowski" with `p=2`.
    n_samples_fit_ : int
        The number of training samples.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.KNeighborsTransformer : The kNN graph as a step of a pipeline.

    Examples
    --------
    >>> from lowdim import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]])
    >>> distances, indices = search.kneighbors([[6, 4]])
    >>> distances, indices
    (array([[3., 4.]]), array([[1, 2]]))
    >>> search.radius_neighbors([[0, 0]], radius=6, return_distance=False)[0]
    array([0, 1])
    """

    _fitted_attributes = ("effective_metric_", "n_samples_fit_")
    _private_attributes = ("_index", "_metric", "_algorithm", "_recall")
    _requires_training_data = True

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float = 2,
        metric_params: MetricParams = None,
        recall: float = 0.95,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.recall = recall
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Index a copy of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data. If `metric` is "precomputed", a square matrix of distances, or a
            sparse one with each sample's distances to its neighbors.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        metric = self._resolve_metric()
        algorithm = check_choice("algorithm", self.algorithm, _ALGORITHMS)
        samples = self._validate_samples(_get_indexed_samples(X), metric, reset=True)
        recall = check_float("recall", self.recall)
        self._build_index(samples, get_metric_key(metric), algorithm.name, recall)
        self.effective_metric_ = describe_metric(self._metric)[0]
        return self

    @property
    def effective_metric_params_(self) -> dict[str, Any]:
        """The dict of parameters of `effective_metric_`, such as the `p` of "minkowski"."""
        return describe_metric(self._metric)[1]

    def _resolve_metric(self) -> CoreMetric:
        params = self.metric_params
        if is_minkowski(self.metric) and isinstance(params, Mapping | None):
            params = {"p": self.p, **(params or {})}
        return resolve_metric(self.metric, params)

    def _build_index(
        self, samples: Matrix, metric: MetricKey, algorithm: str, recall: float
    ) -> None:
        device = check_choice("device", self.device, _core.Device.__members__)
        options = resolve_metric(metric), _ALGORITHMS[algorithm], recall, device
        with execution_context(self.n_jobs) as context:
            self._index = _core.NeighborIndex(to_core_matrix(samples), *options, context)
        self._metric, self._algorithm, self._recall = metric, algorithm, recall
        self.n_samples_fit_: int = samples.shape[0]

    def _restore_index(
        self, samples: Matrix, metric: MetricKey, algorithm: str, recall: float
    ) -> None:
        """Like `_build_index`, for a saved model, which must open on any machine."""
        if self.device == "cuda":
            try:
                _core.get_cuda_device_name()
            except InputError as error:
                warnings.warn(f'The loaded model has device="cpu", since {error}', stacklevel=2)
                self.device = "cpu"
        self._build_index(samples, metric, algorithm, recall)

    def _get_private_state(self) -> dict[str, object]:
        return {
            "training_data": from_core_matrix(self._index.table()),
            "metric": self._metric,
            "algorithm": self._algorithm,
            "recall": self._recall,
        }

    def _set_private_state(self, state: dict[str, Any]) -> None:
        metric = state.get("metric", self.effective_metric_)
        self._restore_index(state["training_data"], metric, state["algorithm"], state["recall"])

    def _has_training_data(self) -> bool:
        return self.__sklearn_is_fitted__()

    def __getstate__(self) -> dict[str, object]:
        state = dict(super().__getstate__())
        if "_index" in state:
            state["_fit_X"] = from_core_matrix(state.pop("_index").table())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_fit_X"})
        if "_fit_X" in state:
            metric = state.get("_metric", self.effective_metric_)
            self._restore_index(state["_fit_X"], metric, self._algorithm, self._recall)

    @overload
    def kneighbors(
        self,
        X: MatrixLike | None = ...,
        n_neighbors: int | None = ...,
        return_distance: Literal[True] = ...,
    ) -> tuple[Float64Array, Int64Array]: ...
    @overload
    def kneighbors(
        self,
        X: MatrixLike | None = ...,
        n_neighbors: int | None = ...,
        *,
        return_distance: Literal[False],
    ) -> Int64Array: ...
    @overload
    def kneighbors(
        self, X: MatrixLike | None = ..., n_neighbors: int | None = ..., return_distance: bool = ...
    ) -> tuple[Float64Array, Int64Array] | Int64Array: ...
    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Float64Array, Int64Array] | Int64Array:
        """Find the nearest training samples of each query.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), default=None
            The queries, or their distances to the training samples if `metric` is "precomputed".
            None queries each training sample, and excludes it from its own neighbors.
        n_neighbors : int or None, default=None
            The number of neighbors. None means the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors), dtype float64
            The distances, ascending in each row. Returned only if `return_distance` is true.
        indices : ndarray of shape (n_queries, n_neighbors), dtype int64
            The indices of the neighbors in the training data.
        """
        queries = self._validate_queries(X)
        k = check_int("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        with execution_context(self.n_jobs) as context:
            result = self._index.kneighbors(k, queries, context)
        return (result.distances, result.indices) if return_distance else result.indices

    def kneighbors_graph(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> csr_matrix:
        """Compute the sparse graph from each query to its nearest training samples.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), default=None
            The queries, or their distances to the training samples if `metric` is "precomputed".
            None queries each training sample, and excludes it from its own neighbors.
        n_neighbors : int or None, default=None
            The number of neighbors. None means the estimator's `n_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether the entries are ones or distances.

        Returns
        -------
        csr_matrix of shape (n_queries, n_samples_fit), dtype float64
            Row i has an entry for each neighbor of query i, nearest first.
        """
        weighted = check_choice("mode", mode, IS_WEIGHTED_BY_MODE)
        distances, indices = self.kneighbors(X, n_neighbors)
        indptr = np.arange(len(indices) + 1) * indices.shape[1]
        return self._make_graph(distances.ravel(), indices.ravel(), indptr, weighted)

    @overload
    def radius_neighbors(
        self,
        X: MatrixLike | None = ...,
        radius: ArrayLike | None = ...,
        return_distance: Literal[True] = ...,
        sort_results: bool = ...,
    ) -> tuple[_RaggedArray, _RaggedArray]: ...
    @overload
    def radius_neighbors(
        self,
        X: MatrixLike | None = ...,
        radius: ArrayLike | None = ...,
        *,
        return_distance: Literal[False],
        sort_results: bool = ...,
    ) -> _RaggedArray: ...
    @overload
    def radius_neighbors(
        self,
        X: MatrixLike | None = ...,
        radius: ArrayLike | None = ...,
        return_distance: bool = ...,
        sort_results: bool = ...,
    ) -> tuple[_RaggedArray, _RaggedArray] | _RaggedArray: ...
    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[_RaggedArray, _RaggedArray] | _RaggedArray:
        """Find the training samples within a radius of each query.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), default=None
            The queries, or their distances to the training samples if `metric` is "precomputed".
            None queries each training sample, and excludes it from its own neighbors.
        radius : float or array-like of shape (n_queries,), default=None
            The maximum distance, inclusive. None means the estimator's `radius`.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.
        sort_results : bool, default=False
            Ignored: the results are always sorted by distance.

        Returns
        -------
        distances : ndarray of shape (n_queries,), dtype object
            For each query, a float64 array of ascending distances. Returned only if
            `return_distance` is true.
        indices : ndarray of shape (n_queries,), dtype object
            For each query, an int64 array of indices into the training data.
        """
        result = self._query_radius(X, radius)
        distances, indices = (
            np.fromiter(np.split(values, result.starts[1:-1]), dtype=object)
            for values in (result.distances, result.indices)
        )
        return (distances, indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> csr_matrix:
        """Compute the sparse graph from each query to the training samples within a radius.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), default=None
            The queries, or their distances to the training samples if `metric` is "precomputed".
            None queries each training sample, and excludes it from its own neighbors.
        radius : float or array-like of shape (n_queries,), default=None
            The maximum distance, inclusive. None means the estimator's `radius`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether the entries are ones or distances.
        sort_results : bool, default=False
            Ignored: the results are always sorted by distance.

        Returns
        -------
        csr_matrix of shape (n_queries, n_samples_fit), dtype float64
            Row i has an entry for each neighbor of query i, nearest first.
        """
        weighted = check_choice("mode", mode, IS_WEIGHTED_BY_MODE)
        result = self._query_radius(X, radius)
        return self._make_graph(result.distances, result.indices, result.starts, weighted)

    def _validate_samples(self, X: MatrixLike, metric: CoreMetric, *, reset: bool) -> Matrix:
        if metric in (_core.Metric.hamming, _core.Metric.jaccard):
            X = _compress_bytes(X)
        return densify_for_metric(validate_input(self, X, reset=reset, sparse=True), metric)

    def _validate_queries(self, X: MatrixLike | None) -> CoreMatrix | None:
        check_is_fitted(self)
        if X is None:
            return None
        return to_core_matrix(self._validate_samples(X, resolve_metric(self._metric), reset=False))

    def _query_radius(
        self, X: MatrixLike | None, radius: ArrayLike | None
    ) -> _core.RadiusNeighbors:
        queries = self._validate_queries(X)
        radius = self.radius if radius is None else radius
        with execution_context(self.n_jobs) as context:
            if np.ndim(radius) == 0:
                scalar = check_float("radius", np.asarray(radius).item())
                return self._index.radius_neighbors(scalar, queries, context)
            radii = to_float64(radius)
            if radii.ndim > 1:
                raise InputError(
                    Parameter("radius"), f" must have one value per query, got shape {radii.shape}"
                )
            return self._index.radius_neighbors_per_query(radii, queries, context)

    def _make_graph(
        self, distances: Float64Array, indices: Int64Array, indptr: Int64Array, weighted: bool
    ) -> csr_matrix:
        values = distances if weighted else np.ones_like(distances)
        return csr_matrix((values, indices, indptr), (len(indptr) - 1, self.n_samples_fit_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.device != "cuda"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def _get_indexed_samples(X: Any) -> Any:
    """As in scikit-learn, `fit` also takes a fitted `NearestNeighbors`, `KDTree` or `BallTree`."""
    if isinstance(X, NearestNeighbors):
        check_is_fitted(X)
        return from_core_matrix(X._index.table())
    return X.get_arrays()[0] if hasattr(type(X), "get_arrays") else X


def _compress_bytes(X: MatrixLike) -> MatrixLike:
    """Converts a mostly zero array of booleans or bytes to CSR, which is smaller than float32."""
    is_byte_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype in (bool, np.uint8)
    if not is_byte_matrix or 8 * np.count_nonzero(values := np.asarray(X)) >= values.size:
        return X
    rows, columns = np.divmod(np.flatnonzero(values.astype(bool, copy=False)), values.shape[1])
    offsets = np.searchsorted(rows, np.arange(len(values) + 1))
    arrays = values[rows, columns].astype(np.float32), columns, offsets
    compressed: Matrix = csr_matrix(arrays, values.shape)
    return compressed
