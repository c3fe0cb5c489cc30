import warnings
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator, SavedState
from lowdim._utils.context import execution_context
from lowdim._utils.typing import (
    Float64Array,
    FloatArray,
    Matrix,
    MatrixLike,
    RandomStateLike,
    is_sparse,
)
from lowdim._validation.arrays import (
    check_matrix,
    check_sample_weight,
    to_core_matrix,
    validate_float_input,
)
from lowdim._validation.parameters import check_choice, check_float, check_int, draw_seed, is_auto

_INIT_METHODS = {"k-means++": _core.KMeansInit.kmeans_plus_plus, "random": _core.KMeansInit.random}
_METRICS = {"euclidean": _core.Metric.euclidean, "cosine": _core.Metric.cosine}


def check_centroids(init: MatrixLike) -> FloatArray:
    return check_matrix("init", init.toarray() if is_sparse(init) else init)


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, SavableEstimator):  # type: ignore[misc]
    """k-means clustering with Lloyd's algorithm, for dense or sparse data.

    Sparse input is never densified.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        The initialization. An array of centroids has shape (n_clusters, n_features). A function is
        called as `init(X, n_clusters, random_state=random_state)`, and returns one.
    n_init : int or "auto", default="auto"
        The number of runs, of which the one with the lowest inertia is kept. "auto" is 10 if `init`
        is "random" or a function, and otherwise 1.
    max_iter : int, default=300
        The maximum number of iterations in one run.
    tol : float, default=1e-4
        Stop when the total squared centroid shift is at most `tol` times the mean feature variance.
        If that is over 100 * `n_clusters` times the within-cluster variance, the latter is used.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" gives spherical k-means: samples and centroids are normalized to unit length.
    verbose : int, default=0
        If true, show a progress bar immediately, even if the output is not a terminal.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Other Parameters
    ----------------
    copy_x : bool, default=True
        Ignored: the input is never modified.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Ignored: both names give the same result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centroids. The dtype is float32 for float32 `X`, and otherwise float64.
    labels_ : ndarray of shape (n_samples,), dtype int32
        The index of each training sample's centroid.
    inertia_ : float
        The weighted sum of squared distances to the centroids, or of cosine distances.
    n_iter_ : int
        The number of iterations in the run that was kept.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.sweep_clusters : Compare several values of `n_clusters`.
    lowdim.dask.KMeans : k-means on data that does not fit in memory.

    Examples
    --------
    >>> from lowdim import KMeans
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(n_clusters=2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.tolist())
    [[0.0, 1.0], [10.0, 1.0]]
    >>> model.inertia_
    4.0
    >>> model.cluster_centers_[model.predict([[8, 5]])]
    array([[10.,  1.]])
    """

    _fitted_attributes = ("cluster_centers_", "labels_", "inertia_", "n_iter_")
    _fit_only_attributes = ("labels_",)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: MatrixLike | Callable[..., MatrixLike] = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomStateLike = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self._build_options()
        samples = validate_float_input(self, X, sparse=True)
        weights = check_sample_weight(sample_weight, samples.shape[0])
        result = self._run_restarts(samples, options, weights, verbose=bool(self.verbose))
        self._warn_if_empty_clusters(result.n_used)
        self.cluster_centers_ = result.cluster_centers.astype(samples.dtype)
        self.labels_, self.inertia_, self.n_iter_ = (
            result.labels.copy(),
            result.inertia,
            result.n_iter,
        )
        return self

    def fit_predict(
        self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Cluster `X`, and return the labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        ndarray of shape (n_samples,), dtype int32
            `labels_`.
        """
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(
        self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> FloatArray:
        """Cluster `X`, and compute the distance from each sample to each centroid.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances under `metric`. The dtype is float32 for float32 `X`, and otherwise
            float64.
        """
        return self.fit(X, y, sample_weight).transform(X)

    def predict(self, X: MatrixLike) -> NDArray[np.int32]:
        """Assign each sample to its nearest centroid.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,), dtype int32
            Indices into `cluster_centers_`. The lowest index wins a tie.
        """
        samples, centroids, metric = self._prepare_predict_input(X)
        with execution_context(self.n_jobs) as context:
            return _core.kmeans_predict(to_core_matrix(samples), centroids, metric, context)

    def score(
        self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Compute the negative inertia of `X`, so that higher is better.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        float
            Minus the weighted sum of squared distances, or of cosine distances, to the nearest
            centroids.
        """
        samples, centroids, metric = self._prepare_predict_input(X)
        weights = check_sample_weight(sample_weight, samples.shape[0])
        with execution_context(self.n_jobs) as context:
            return -_core.kmeans_assign(
                to_core_matrix(samples), centroids, metric, weights, context
            ).inertia

    def transform(self, X: MatrixLike) -> FloatArray:
        """Compute the distance from each sample to each centroid.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances under `metric`. The dtype is float32 for float32 `X`, and otherwise
            float64.
        """
        samples, centroids, metric = self._prepare_predict_input(X)
        with execution_context(self.n_jobs) as context:
            return _core.kmeans_transform(to_core_matrix(samples), centroids, metric, context)

    def _run_restarts(
        self,
        samples: Matrix,
        options: _core.KMeansOptions,
        weights: Float64Array | None,
        *,
        verbose: bool = False,
    ) -> _core.KMeansResult:
        """Returns the run with the lowest inertia. The core restarts all but a callable `init`."""
        matrix = to_core_matrix(samples)
        with execution_context(self.n_jobs, verbose=verbose) as context:
            if not callable(init := self.init):
                return _core.kmeans(matrix, options, weights, context)
            options.check(samples.shape[1])
            _core.check_table(matrix, context)
            random_state = check_random_state(self.random_state)

            def run_once() -> _core.KMeansResult:
                run_options = self._build_options()
                run_options.init = check_centroids(
                    init(samples, self.n_clusters, random_state=random_state)
                )
                return _core.kmeans(matrix, run_options, weights, context)

            runs = (run_once() for _ in range(options.n_init or 10))
            return min(runs, key=lambda run: run.inertia)

    def _warn_if_empty_clusters(self, nonempty_count: int) -> None:
        if nonempty_count < self.n_clusters:
            warnings.warn(
                f"only {nonempty_count} of the {self.n_clusters} clusters are nonempty; "
                "X may have fewer than n_clusters distinct samples",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _prepare_predict_input(self, X: MatrixLike) -> tuple[Matrix, FloatArray, _core.Metric]:
        check_is_fitted(self)
        centroids = check_matrix("cluster_centers_", self.cluster_centers_)
        return (
            validate_float_input(self, X, reset=False, sparse=True),
            centroids,
            check_choice("metric", self.metric, _METRICS),
        )

    def _build_options(self) -> _core.KMeansOptions:
        check_choice("algorithm", self.algorithm, dict.fromkeys(["lloyd", "elkan"]))
        options = _core.KMeansOptions()
        options.n_clusters = check_int("n_clusters", self.n_clusters)
        options.max_iter = check_int("max_iter", self.max_iter)
        options.n_init = None if is_auto(self.n_init) else check_int("n_init", self.n_init)
        options.tol = check_float("tol", self.tol)
        if isinstance(self.init, str):
            options.init = check_choice("init", self.init, _INIT_METHODS)
        elif not callable(self.init):
            options.init = check_centroids(self.init)
        options.metric = check_choice("metric", self.metric, _METRICS)
        options.seed = draw_seed(self.random_state)
        return options

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _redact_state(self, state: SavedState) -> None:
        if self.__sklearn_is_fitted__() and not isinstance(self.init, str):
            # Initial centers are usually samples.
            state.parameters["init"] = self.cluster_centers_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
