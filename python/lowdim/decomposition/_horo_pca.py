from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Float64Array, RandomStateLike
from lowdim._validation.arrays import validate_input
from lowdim._validation.parameters import check_bool, check_int, draw_seed


class HoroPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SavableEstimator):  # type: ignore[misc]
    """Horospherical PCA, which projects the Poincaré ball to fewer dimensions.

    It finds the projection along horospheres that maximizes the variance (Chami, Gu, Nguyen and Ré,
    2021). No distance increases.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the projection.
    whiten : bool, default=False
        If true, `transform` standardizes each Busemann coordinate to mean 0 and variance 1. The
        results are then Euclidean features, not points in the Poincaré ball.
    n_init : int, default=256
        The number of random initializations. The worst are discarded during the optimization.
    max_iter : int, default=140
        The number of iterations for an initialization that is never discarded.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,), dtype float64
        The Fréchet mean, which is moved to the origin before projecting.
    components_ : ndarray of shape (n_components, n_features), dtype float64
        Orthonormal ideal points, in order of decreasing variance of their Busemann coordinates.
    explained_variance_ : ndarray of shape (n_components,), dtype float64
        The increase in the projection's Fréchet variance from adding each component in order.
    explained_variance_ratio_ : ndarray of shape (n_components,), dtype float64
        `explained_variance_` divided by the Fréchet variance of the input.
    coordinate_mean_ : ndarray of shape (n_components,), dtype float64
        The mean of each Busemann coordinate.
    coordinate_deviation_ : ndarray of shape (n_components,), dtype float64
        The standard deviation of each Busemann coordinate.
    n_iter_ : int
        The number of iterations run, which is `max_iter`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.CoSNE : A nonlinear reduction that preserves neighbors.
    lowdim.metrics.distortion : Measure how much the distances change.

    Examples
    --------
    The points vary mainly in the first two features, so the components lie in their plane:

    >>> import numpy as np
    >>> from lowdim import HoroPCA, poincare
    >>> features = np.random.default_rng(0).normal(size=(100, 4)) * [0.5, 0.5, 0.001, 0.001]
    >>> X = poincare.exp(0, features)
    >>> model = HoroPCA(2, random_state=0).fit(X)
    >>> model.transform(X).shape
    (100, 2)
    >>> np.linalg.norm(model.components_, axis=0).round(1)
    array([1., 1., 0., 0.])
    """

    _fitted_attributes = (
        "mean_",
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "coordinate_mean_",
        "coordinate_deviation_",
        "n_iter_",
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        whiten: bool = False,
        n_init: int = 256,
        max_iter: int = 140,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the components of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Points of the Poincaré ball, with norms below 1.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_bool("whiten", self.whiten)
        options = _core.HoroPcaOptions()
        for name in ("n_components", "n_init", "max_iter"):
            setattr(options, name, check_int(name, getattr(self, name)))
        options.seed = draw_seed(self.random_state)
        with execution_context(self.n_jobs) as context:
            result = _core.horo_pca(validate_input(self, X), options, context)
        self.mean_ = result.mean
        self.components_ = result.components
        self.explained_variance_ = result.explained_variance
        self.explained_variance_ratio_ = result.explained_variance_ratio
        self.coordinate_mean_ = result.coordinate_mean
        self.coordinate_deviation_ = result.coordinate_deviation
        self.n_iter_ = options.max_iter
        return self

    def transform(self, X: ArrayLike) -> Float64Array:
        """Project `X` onto the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Points of the Poincaré ball, with norms below 1.

        Returns
        -------
        ndarray of shape (n_samples, n_components), dtype float64
            Points of the lower-dimensional ball or, with `whiten`, Euclidean features.
        """
        check_is_fitted(self)
        moment_count = None if check_bool("whiten", self.whiten) else 0
        moments = self.coordinate_mean_[:moment_count], self.coordinate_deviation_[:moment_count]
        projection = _core.HoroProjection(self.mean_, self.components_, *moments)
        with execution_context(self.n_jobs) as context:
            return _core.horo_pca_transform(
                validate_input(self, X, reset=False), projection, context
            )

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")
