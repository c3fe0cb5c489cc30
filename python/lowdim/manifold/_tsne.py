from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from lowdim import _core
from lowdim._utils.typing import MatrixLike, RandomStateLike
from lowdim._validation.arrays import to_core_matrix
from lowdim._validation.metrics import MetricLike, MetricParams, resolve_metric
from lowdim._validation.parameters import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    is_auto,
)
from lowdim.errors import InputError, Parameter
from lowdim.manifold._reference import SimilarityKernel
from lowdim.manifold._tsne_base import BaseTSNE


class TSNE(BaseTSNE):
    """t-distributed stochastic neighbor embedding (t-SNE).

    Embeds samples in 1, 2 or 3 dimensions, preserving their nearest neighbors. The model stores a
    copy of its training data, so that `transform` can embed new samples.

    Parameters
    ----------
    n_components : {1, 2, 3}, default=2
        The dimension of the embedding.
    perplexity : float or list of float, default=30
        The effective number of neighbors. It is capped, with a warning, at a third of the other
        samples. A list, such as [30, 300], preserves both local and global structure.
    affinities : {"gaussian", "uniform"}, default="gaussian"
        "uniform" gives equal weight to each sample's `perplexity` nearest neighbors.
    neighbors : {"auto", "exact", "approximate"}, default="auto"
        "approximate" finds about 95% of the true neighbors. "auto" is exact below 30,000 samples,
        or 10,000 with at least 192 features, and otherwise finds at least about 90%.
    early_exaggeration : float, default=12
        The multiplier of the attractive forces in the first iterations, in which clusters form.
    late_exaggeration : float, default=1
        The multiplier in the remaining iterations. Values of 2 to 4 give tighter clusters in large
        embeddings.
    dof : float, default=1
        The embedding's similarities are (1 + d² / dof)^-dof. Below 1, finer clusters separate.
    learning_rate : float or "auto", default="auto"
        The step size. "auto" is n_samples / (2 * exaggeration).
    max_iter : int or "auto", default="auto"
        The total number of iterations. "auto" is 245, or more with few samples, an explicit
        `learning_rate`, or a random or given `init`. Of an explicit count, at most a quarter use
        early exaggeration.
    n_iter_without_progress : int, default=300
        Stop when the KL divergence has not decreased for this many iterations.
    min_grad_norm : float, default=1e-7
        Stop when the gradient's norm is below this.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_params : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    init : {"auto", "pca", "spectral", "random"} or array-like, default="auto"
        The initialization. "auto" is "pca", but "spectral" for a graph or very sparse data. An
        array has shape (n_samples, n_components).
    warm_start : bool, default=False
        If true, refitting the same samples resumes from `embedding_`, without early exaggeration.
    callback : callable or None, default=None
        Called as `callback(iteration, kl_divergence, embedding)`. A true result stops the run.
    callback_every : int, default=50
        The number of iterations between calls of `callback`.
    verbose : int, default=0
        If true, show a progress bar immediately, even if the output is not a terminal.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    method : {"auto", "exact", "barnes_hut", "fft"}, default="auto"
        How the repulsive forces are computed. "auto" selects the fastest method at each iteration.
        "exact" uses all pairs for the affinities too, and needs 24 * n_samples² bytes.
    angle : float, default=0.5
        Barnes-Hut approximates a cell by one point if its width / distance is at most `angle`.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    device : {"cpu", "cuda"}, default="cpu"
        "cuda" fits on an NVIDIA GPU. It needs a CUDA build, dense `X`, 2 or 3 components, and the
        Euclidean or cosine metric. `transform` always runs on the CPU.

    Other Parameters
    ----------------
    n_iter : int or None, default=None
        An alias of `max_iter`. Pass only one of them.
    initialization : str, array-like or None, default=None
        An alias of `init`. Pass only one of them.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components), dtype float32
        The embedding of the training data.
    kl_divergence_ : float
        The Kullback-Leibler (KL) divergence of `embedding_`, without exaggeration.
    perplexity_ : float or list of float
        The effective perplexity.
    learning_rate_ : float
        The effective learning rate after early exaggeration.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.UMAP : A neighbor embedding in up to 100 dimensions, with optional supervision.
    lowdim.HyperbolicTSNE : t-SNE in the Poincaré disk.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lowdim import TSNE, metrics
    >>> X = load_digits().data
    >>> model = TSNE(random_state=0).fit(X[:1000])
    >>> model.embedding_.shape
    (1000, 2)
    >>> metrics.trustworthiness(X[:1000], model.embedding_) > 0.98
    True
    >>> model.transform(X[1000:]).shape
    (797, 2)
    """

    _fitted_attributes = (*BaseTSNE._fitted_attributes, "learning_rate_")
    _excluded_attributes = ("callback",)
    _fit_only_attributes = ("callback",)

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float | Sequence[float] = 30.0,
        affinities: str = "gaussian",
        neighbors: str = "auto",
        early_exaggeration: float = 12.0,
        late_exaggeration: float = 1.0,
        dof: float = 1.0,
        learning_rate: float | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        init: ArrayLike = "auto",
        warm_start: bool = False,
        callback: Callable[[int, float, NDArray[np.float32]], object] | None = None,
        callback_every: int = 50,
        verbose: int = 0,
        random_state: RandomStateLike = None,
        method: str = "auto",
        angle: float = 0.5,
        n_jobs: int | None = None,
        device: str = "cpu",
        n_iter: int | None = None,
        initialization: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.affinities = affinities
        self.neighbors = neighbors
        self.early_exaggeration = early_exaggeration
        self.late_exaggeration = late_exaggeration
        self.dof = dof
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.n_iter_without_progress = n_iter_without_progress
        self.min_grad_norm = min_grad_norm
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.warm_start = warm_start
        self.callback = callback
        self.callback_every = callback_every
        self.verbose = verbose
        self.random_state = random_state
        self.method = method
        self.angle = angle
        self.n_jobs = n_jobs
        self.device = device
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
            result = _core.tsne(to_core_matrix(samples), options, context)
        perplexity = result.perplexities if np.ndim(self.perplexity) else result.perplexity
        kernel = SimilarityKernel(hyperbolic=False, scale=options.dof**0.5)
        self._set_fitted_attributes(result, samples, options.metric, perplexity, kernel)
        self.learning_rate_ = result.learning_rate
        return self

    def _build_options(self) -> _core.TsneOptions:
        options = _core.TsneOptions()
        self._set_shared_options(options)
        for name in ("n_iter_without_progress", "callback_every"):
            setattr(options, name, check_int(name, getattr(self, name)))
        for name in ("min_grad_norm", "late_exaggeration", "dof"):
            setattr(options, name, check_float(name, getattr(self, name)))
        perplexities: Any = self.perplexity if np.ndim(self.perplexity) else [self.perplexity]
        options.perplexities = [check_float("perplexity", value) for value in perplexities]
        if len(perplexities) == 0:
            raise InputError(Parameter("perplexity"), " must have at least one value")
        options.affinities = check_choice(
            "affinities", self.affinities, _core.TsneWeights.__members__
        )
        options.neighbors = check_choice(
            "neighbors", self.neighbors, _core.TsneNeighbors.__members__
        )
        if check_bool("warm_start", self.warm_start) and self.__sklearn_is_fitted__():
            options.init = np.ascontiguousarray(self.embedding_)
            options.early_exaggeration = options.late_exaggeration
        if (callback := self.callback) is not None:
            if not callable(callback):
                raise InputError(
                    Parameter("callback"), f" must be a function or None, got {callback!r}"
                )
            options.callback = lambda *arguments: bool(callback(*arguments))
        if not is_auto(self.learning_rate):
            options.learning_rate = check_float("learning_rate", self.learning_rate)
        options.device = check_choice("device", self.device, _core.Device.__members__)
        options.metric = resolve_metric(self.metric, self.metric_params)
        return options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
