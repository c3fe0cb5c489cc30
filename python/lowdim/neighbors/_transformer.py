from typing import Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lowdim._utils.typing import MatrixLike
from lowdim._validation.metrics import MetricLike, MetricParams
from lowdim._validation.parameters import check_choice, check_int
from lowdim.errors import InputError, Parameter
from lowdim.neighbors._nearest_neighbors import IS_WEIGHTED_BY_MODE, NearestNeighbors


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NearestNeighbors):  # type: ignore[misc]
    """A transformer from samples to the sparse graph of their k nearest neighbors (kNN).

    Use it before an estimator with `metric="precomputed"`, or as the `transformer` of
    `scanpy.pp.neighbors`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether the entries are distances or ones.
    n_neighbors : int, default=5
        The number of neighbors. A training sample is its own nearest neighbor, so "distance" stores
        one more entry per row.
    algorithm : {"auto", "brute", "vp_tree", "approximate"}, default="auto"
        The search method. All but "approximate", which uses an inverted file index, are exact.
        "kd_tree" and "ball_tree" are aliases of "auto".
    leaf_size : int, default=30
        Ignored.
    metric : str or callable, default="minkowski"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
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
    lowdim.NearestNeighbors : The same search, without `transform`.

    Examples
    --------
    >>> from lowdim import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [3]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    # The default of the inherited radius queries. It is not a parameter, as in scikit-learn.
    radius = 1.0

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float = 2,
        metric_params: MetricParams = None,
        recall: float = 0.95,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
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
        self._get_row_length()
        return super().fit(X)

    def transform(self, X: MatrixLike) -> csr_matrix:
        """Compute the sparse graph from each sample of `X` to its nearest training samples.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features)
            The new samples. If `metric` is "precomputed", their distances to the training samples,
            of shape (n_queries, n_samples).

        Returns
        -------
        csr_matrix of shape (n_queries, n_samples_fit), dtype float64
            Row i has an entry for each neighbor of query i, nearest first.
        """
        return self.kneighbors_graph(X, self._get_fitted_row_length(), self.mode)

    def fit_transform(self, X: MatrixLike, y: object = None) -> csr_matrix:
        """Index `X`, and compute the sparse graph of its nearest neighbors.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data. If `metric` is "precomputed", a square matrix of distances, or a
            sparse one with each sample's distances to its neighbors.
        y : object, default=None
            Ignored.

        Returns
        -------
        csr_matrix of shape (n_samples, n_samples), dtype float64
            Row i has an entry for each neighbor of sample i, nearest first. The first is the sample
            itself, even if it has duplicates.
        """
        self.fit(X)
        row_length, sample_count = self._get_fitted_row_length(), self.n_samples_fit_
        distances, indices = np.zeros((sample_count, 1)), np.arange(sample_count)[:, None]
        if row_length > 1:
            other_distances, other_indices = self.kneighbors(n_neighbors=row_length - 1)
            distances = np.hstack([distances, other_distances])
            indices = np.hstack([indices, other_indices])
        indptr = np.arange(sample_count + 1) * row_length
        return self._make_graph(distances.ravel(), indices.ravel(), indptr, self.mode == "distance")

    def _get_row_length(self) -> int:
        if (count := check_int("n_neighbors", self.n_neighbors)) < 1:
            raise InputError(Parameter("n_neighbors"), f" must be positive, got {count}")
        return count + check_choice("mode", self.mode, IS_WEIGHTED_BY_MODE)

    def _get_fitted_row_length(self) -> int:
        check_is_fitted(self)
        row_length = self._get_row_length()
        if (excess := row_length - self.n_samples_fit_) > 0:
            raise InputError(
                Parameter("n_neighbors"),
                f" must be at most {self.n_neighbors - excess} for {self.n_samples_fit_} training "
                f"samples with mode={self.mode!r}, got {self.n_neighbors}",
            )
        return row_length

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_
