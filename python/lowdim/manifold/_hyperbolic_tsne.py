from typing import Literal, Self

from numpy.typing import ArrayLike

from lowdim import _core
from lowdim._utils.typing import MatrixLike, RandomStateLike
from lowdim._validation.arrays import to_core_matrix
from lowdim._validation.metrics import MetricLike, MetricParams, resolve_metric
from lowdim._validation.parameters import (
    check_float,
    is_auto,
)
from lowdim.manifold._reference import SimilarityKernel
from lowdim.manifold._tsne_base import BaseTSNE


class HyperbolicTSNE(BaseTSNE):
    """t-SNE in hyperbolic space, which embeds samples in the Poincaré disk or ball.

    Parameters
    ----------
    n_components : {2, 3}, default=2
        The dimension of the embedding: the disk or the ball.
    perplexity : float, default=30
        The effective number of neighbors. It is capped, with a warning, at a third of the other
        samples.
    metric : str or callable, default="poincare"
        The distance between input samples: "poincare" for points of a Poincaré ball, another name
        such as "euclidean", or a function of two samples. `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    gamma : float, default=1
        The embedding's similarities are 1 / (1 + d² / gamma²). From 0.01 to 100.
    depth : float, default=0
        How strongly each point preserves its input's distance from the origin, from 0 (ignored) to
        1 (exact). A value above 0 requires `metric="poincare"`.
    radius_scale : float or "auto", default=1
        Multiplies each point's distance from the origin, after the optimization. The disk has less
        volume than a ball of more dimensions, so a value above 1 can preserve more neighbors.
        "auto" is the value from 1 to 3 that preserves the most. No distance may grow beyond 33.
    early_exaggeration : float, default=4
        The multiplier of the attractive forces in the first iterations, in which clusters form.
    max_iter : int or "auto", default="auto"
        The total number of iterations, to which the schedule is scaled. "auto" is 200, or 300 if
        `depth` is 0, and up to three times as many below 1,000 samples.
    init : {"auto", "pca", "spectral", "random"} or array-like, default="auto"
        The initialization. "auto" is "pca", but "spectral" for a graph or very sparse data. An
        array has shape (n_samples, n_components), and norms below 1.
    method : {"auto", "exact", "barnes_hut"}, default="auto"
        How the repulsive forces are computed. All methods use the same sparse affinities.
    angle : float, default=0.75
        Barnes-Hut approximates a cell by one point if its width / distance is at most `angle`.
    verbose : int, default=0
        If true, show a progress bar immediately, even if the output is not a terminal.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Other Parameters
    ----------------
    n_iter : int or None, default=None
        An alias of `max_iter`. Pass only one of them.
    initialization : str, array-like or None, default=None
        An alias of `init`. Pass only one of them.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components), dtype float64
        The embedding of the training data, strictly inside the unit ball.
    radius_scale_ : float
        `radius_scale`, or the value that "auto" chose.
    kl_divergence_ : float
        The Kullback-Leibler (KL) divergence of the embedding before its radii were scaled.
    perplexity_ : float
        The effective perplexity.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.CoSNE : The same method, with defaults that preserve distances from the origin.
    lowdim.TSNE : t-SNE in Euclidean space.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import HyperbolicTSNE, metrics
    >>> X = load_iris().data
    >>> embedding = HyperbolicTSNE(metric="euclidean", random_state=0).fit_transform(X)
    >>> embedding.shape, bool(np.linalg.norm(embedding, axis=1).max() < 1)
    ((150, 2), True)
    >>> metrics.trustworthiness(X, embedding, embedded_metric="poincare") > 0.95
    True
    """

    _fitted_attributes = (*BaseTSNE._fitted_attributes, "radius_scale_")

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float = 30.0,
        metric: MetricLike = "poincare",
        metric_params: MetricParams = None,
        gamma: float = 1.0,
        depth: float = 0.0,
        radius_scale: float | Literal["auto"] = 1.0,
        early_exaggeration: float = 4.0,
        max_iter: int | Literal["auto"] = "auto",
        init: ArrayLike = "auto",
        method: str = "auto",
        angle: float = 0.75,
        verbose: int = 0,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        n_iter: int | None = None,
        initialization: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.metric = metric
        self.metric_params = metric_params
        self.gamma = gamma
        self.depth = depth
        self.radius_scale = radius_scale
        self.early_exaggeration = early_exaggeration
        self.max_iter = max_iter
        self.init = init
        self.method = method
        self.angle = angle
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.n_iter = n_iter
        self.initialization = initialization

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Fit the embedding of `X`.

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
        options = self._build_options()
        samples = self._validate_training_data(X, options.metric)
        with self._make_context() as context:
            result = _core.hyperbolic_tsne(to_core_matrix(samples), options, context)
        kernel = SimilarityKernel(
            hyperbolic=True,
            scale=options.gamma,
            radius_weight=options.depth,
            radius_scale=result.radius_scale,
        )
        self._set_fitted_attributes(result, samples, options.metric, result.perplexity, kernel)
        self.radius_scale_ = result.radius_scale
        return self

    def _build_options(self) -> _core.HyperbolicTsneOptions:
        options = _core.HyperbolicTsneOptions()
        self._set_shared_options(options)
        options.metric = resolve_metric(self.metric, self.metric_params)
        options.perplexity = check_float("perplexity", self.perplexity)
        options.gamma = check_float("gamma", self.gamma)
        options.depth = check_float("depth", self.depth)
        options.radius_scale = (
            None if is_auto(self.radius_scale) else check_float("radius_scale", self.radius_scale)
        )
        return options


class CoSNE(HyperbolicTSNE):
    """CO-SNE, which embeds points of a Poincaré ball in 2-D or 3-D, preserving neighbors and depth.

    The method is that of Guo, Guo and Yu (2022). The input has norms below 1, and its metric is
    always "poincare". The origin represents the root of a hierarchy, so the input is not centered.

    Parameters
    ----------
    n_components : {2, 3}, default=2
        The dimension of the embedding: the disk or the ball.
    perplexity : float, default=30
        The effective number of neighbors. It is capped, with a warning, at a third of the other
        samples.
    gamma : float, default=0.1
        The embedding's similarities are 1 / (1 + d² / gamma²). From 0.01 to 100.
    depth : float, default=1
        How strongly each point preserves its input's distance from the origin, from 0 (ignored) to
        1 (exact).
    radius_scale : float or "auto", default=1
        Multiplies each point's distance from the origin, after the optimization. The disk has less
        volume than a ball of more dimensions, so a value above 1 can preserve more neighbors.
        "auto" is the value from 1 to 3 that preserves the most. No distance may grow beyond 33.
    early_exaggeration : float, default=4
        The multiplier of the attractive forces in the first iterations, in which clusters form.
    max_iter : int or "auto", default="auto"
        The total number of iterations, to which the schedule is scaled. "auto" is 200, or 300 if
        `depth` is 0, and up to three times as many below 1,000 samples.
    init : {"auto", "pca", "spectral", "random"} or array-like, default="auto"
        The initialization. "auto" is "pca", but "spectral" for a graph or very sparse data. An
        array has shape (n_samples, n_components), and norms below 1.
    method : {"auto", "exact", "barnes_hut"}, default="auto"
        How the repulsive forces are computed. All methods use the same sparse affinities.
    angle : float, default=0.75
        Barnes-Hut approximates a cell by one point if its width / distance is at most `angle`.
    verbose : int, default=0
        If true, show a progress bar immediately, even if the output is not a terminal.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Other Parameters
    ----------------
    n_iter : int or None, default=None
        An alias of `max_iter`. Pass only one of them.
    initialization : str, array-like or None, default=None
        An alias of `init`. Pass only one of them.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components), dtype float64
        The embedding of the training data, strictly inside the unit ball.
    radius_scale_ : float
        `radius_scale`, or the value that "auto" chose.
    kl_divergence_ : float
        The Kullback-Leibler (KL) divergence of the embedding before its radii were scaled.
    perplexity_ : float
        The effective perplexity.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.HyperbolicTSNE : The same method, for input with any metric.
    lowdim.PoincareEmbedding : Points of the ball from a hierarchy's edges.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import CoSNE, poincare
    >>> X = poincare.exp(0, np.random.default_rng(0).normal(scale=0.3, size=(100, 10)))
    >>> embedding = CoSNE(random_state=0).fit_transform(X)
    >>> embedding.shape
    (100, 2)
    >>> np.allclose(poincare.radius(embedding), poincare.radius(X))
    True
    """

    # The constructor sets them to constants.
    _excluded_attributes = ("metric", "metric_params")

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float = 30.0,
        gamma: float = 0.1,
        depth: float = 1.0,
        radius_scale: float | Literal["auto"] = 1.0,
        early_exaggeration: float = 4.0,
        max_iter: int | Literal["auto"] = "auto",
        init: ArrayLike = "auto",
        method: str = "auto",
        angle: float = 0.75,
        verbose: int = 0,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        n_iter: int | None = None,
        initialization: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            n_components,
            perplexity=perplexity,
            gamma=gamma,
            depth=depth,
            radius_scale=radius_scale,
            early_exaggeration=early_exaggeration,
            max_iter=max_iter,
            init=init,
            method=method,
            angle=angle,
            verbose=verbose,
            random_state=random_state,
            n_jobs=n_jobs,
            n_iter=n_iter,
            initialization=initialization,
        )
