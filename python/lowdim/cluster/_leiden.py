from typing import Self

from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Matrix, MatrixLike, RandomStateLike
from lowdim._validation.arrays import to_core_matrix, validate_input
from lowdim._validation.metrics import MetricLike, MetricParams, densify_for_metric, resolve_metric
from lowdim._validation.parameters import (
    check_choice,
    check_float,
    check_int,
    draw_seed,
)


class Leiden(ClusterMixin, SavableEstimator):  # type: ignore[misc]
    """Leiden clustering, which finds connected communities that maximize a graph's modularity.

    The method is that of Traag, Waltman and van Eck (2019). The graph is the k-nearest-neighbor
    (kNN) graph of the samples, or a given one.

    Parameters
    ----------
    resolution : float, default=1.0
        Larger values give more clusters. 0 gives the connected components.
    n_neighbors : int, default=15
        The size of a sample's neighborhood, counting the sample.
    affinity : {"nearest_neighbors", "precomputed"}, default="nearest_neighbors"
        "nearest_neighbors" clusters UMAP's fuzzy graph of the samples. With "precomputed", `X` is a
        square matrix of non-negative edge weights, the graph is `(X + X.T) / 2`, and `n_neighbors`
        and `metric` are ignored.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    n_iterations : int, default=1
        The number of iterations, each of which starts from the previous one's clusters. -1 iterates
        until the modularity stops increasing.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    verbose : bool, default=False
        If true, show a progress bar immediately, even if the output is not a terminal.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,), dtype int64
        The cluster of each sample, numbered by descending size. An isolated vertex is its own
        cluster.
    n_clusters_ : int
        The number of clusters.
    modularity_ : float
        The modularity of `labels_` at `resolution`, or 0 if every weight is 0.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.sweep_resolutions : Cluster one graph at several resolutions.
    lowdim.HDBSCAN : Density-based clustering, which labels outliers as noise.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from lowdim import Leiden, metrics
    >>> X, y = make_blobs(n_samples=90, n_features=10, centers=3, random_state=0)
    >>> model = Leiden(random_state=0).fit(X)
    >>> model.n_clusters_
    3
    >>> metrics.adjusted_rand_score(y, model.labels_)
    1.0
    """

    _fitted_attributes = ("labels_", "n_clusters_", "modularity_")

    def __init__(
        self,
        resolution: float = 1.0,
        *,
        n_neighbors: int = 15,
        affinity: str = "nearest_neighbors",
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        n_iterations: int = 1,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.metric = metric
        self.metric_params = metric_params
        self.n_iterations = n_iterations
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. It is a square matrix of edge weights if `affinity` is "precomputed", and
            of distances if `metric` is.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self._build_options()
        matrix = to_core_matrix(self._validate_matrix(X, options))
        with execution_context(self.n_jobs, verbose=bool(self.verbose)) as context:
            result = _core.leiden(matrix, options, context)
        self.labels_ = result.labels
        self.n_clusters_ = result.n_clusters
        self.modularity_ = result.modularity
        return self

    def _validate_matrix(self, X: MatrixLike, options: _core.LeidenOptions) -> Matrix:
        matrix = validate_input(self, X, sparse=True)
        is_graph = options.affinity == _core.Affinity.precomputed
        return matrix if is_graph else densify_for_metric(matrix, options.metric)

    def _build_options(self) -> _core.LeidenOptions:
        options = _core.LeidenOptions()
        options.resolution = check_float("resolution", self.resolution)
        options.n_neighbors = check_int("n_neighbors", self.n_neighbors)
        options.affinity = check_choice("affinity", self.affinity, _core.Affinity.__members__)
        options.metric = resolve_metric(self.metric, self.metric_params)
        options.n_iterations = check_int("n_iterations", self.n_iterations)
        options.seed = draw_seed(self.random_state)
        return options

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        is_precomputed = "precomputed" in (self.affinity, self.metric)
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        return tags
