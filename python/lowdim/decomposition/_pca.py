from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator, SavedState
from lowdim._utils.context import execution_context
from lowdim._utils.statistics import Scatter, compute_scatter, merge_scatters
from lowdim._utils.typing import (
    FloatArray,
    FloatDType,
    Matrix,
    MatrixLike,
    RandomStateLike,
    is_sparse,
)
from lowdim._validation.arrays import (
    check_float_input,
    to_core_matrix,
    validate_float_input,
    validate_pca_input,
)
from lowdim._validation.parameters import check_bool, check_choice, check_int
from lowdim.errors import InputError, Parameter

_SOLVERS = dict.fromkeys(["auto", "full", "covariance_eigh", "arpack", "randomized"])


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SavableEstimator):  # type: ignore[misc]
    """Principal component analysis (PCA) of dense or sparse data, exact up to rounding.

    The data is centered but not scaled. Sparse data is centered implicitly.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        The number of components, or the fraction of the variance to exceed. None keeps
        min(n_samples, n_features). "mle" estimates the number by Minka's method, and requires
        n_samples >= n_features.
    whiten : bool, default=False
        Whether to scale each score to variance 1. A component with zero variance scores 0.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Other Parameters
    ----------------
    copy : bool, default=True
        Ignored: the input is never modified. It and the following exist for compatibility with
        scikit-learn.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        Ignored: the shape of the input determines the solver, and every solver is exact.
    tol : float, default=0.0
        Ignored.
    iterated_power : int or "auto", default="auto"
        Ignored.
    n_oversamples : int, default=10
        Ignored.
    power_iteration_normalizer : str, default="auto"
        Ignored.
    random_state : int, RandomState or None, default=None
        Ignored: the result is deterministic.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The orthonormal principal axes, by descending variance. The fitted arrays are float32 for
        float32 input whose variances are in its range, and otherwise float64.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each axis, with n_samples - 1 degrees of freedom.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        `explained_variance_` divided by the total variance.
    singular_values_ : ndarray of shape (n_components,)
        The leading singular values of the centered data.
    mean_ : ndarray of shape (n_features,)
        The mean of each feature.
    noise_variance_ : float
        The mean variance of the discarded components, or 0 if there are none.
    n_components_ : int
        The number of components kept.
    n_samples_ : int
        The number of training samples.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.StandardScaler : Scale features that are in different units first.
    lowdim.dask.PCA : PCA of data that does not fit in memory.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import PCA
    >>> X = load_iris().data
    >>> model = PCA(n_components=2).fit(X)
    >>> model.explained_variance_ratio_.round(3)
    array([0.925, 0.053])
    >>> model.transform(X[:1]).round(2)
    array([[-2.68,  0.32]])
    >>> PCA(n_components=0.99).fit(X).n_components_
    3
    """

    _fitted_attributes = (
        "components_",
        "mean_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
        "n_components_",
        "n_samples_",
        "noise_variance_",
    )
    _private_attributes = ("_scatter",)
    _fit_only_attributes = ("_scatter",)

    def __init__(
        self,
        n_components: float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Find the principal components of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: MatrixLike, y: object = None) -> FloatArray:
        """Find the principal components of `X`, and project `X` onto them.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The principal component scores. The dtype is float32 for float32 `X`, and otherwise
            float64.
        """
        return self._project(self._fit(X))

    def partial_fit(self, X: MatrixLike, y: object = None) -> Self:
        """Update the model with one batch. The result equals one `fit` on all batches so far.

        It stores the covariance matrix, of 8 * n_features² bytes, and can follow `fit` only if that
        solver formed the matrix. A model from `lowdim.load` has it only if it was saved with
        `include_data=True`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The batch. The first one needs at least `n_components` samples.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._build_options()
        is_first_batch = not self.__sklearn_is_fitted__()
        features = validate_float_input(self, X, reset=is_first_batch, sparse=True)
        self._update_statistics(
            compute_scatter(features, self.n_jobs), features.dtype, is_first_batch=is_first_batch
        )
        return self

    def transform(self, X: MatrixLike) -> FloatArray:
        """Project `X` onto the principal components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The principal component scores. The dtype is float32 for float32 `X`, and otherwise
            float64.
        """
        check_is_fitted(self)
        return self._project(validate_pca_input(self, X, reset=False))

    def inverse_transform(self, X: ArrayLike) -> FloatArray:
        """Reconstruct samples from their principal component scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            The scores, as `transform` returns them.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The reconstructions. The dtype is float32 for float32 `X`, and otherwise float64.
        """
        check_is_fitted(self)
        with execution_context(self.n_jobs) as context:
            scores = check_float_input(X, self.n_jobs)
            return _core.pca_inverse_transform(scores, self._make_projection(self.whiten), context)

    def get_covariance(self) -> FloatArray:
        """Compute the covariance of the probabilistic PCA model (Tipping and Bishop, 1999).

        Returns
        -------
        ndarray of shape (n_features, n_features)
            A matrix with `explained_variance_` along the components, and `noise_variance_` in all
            other directions. It has the dtype of `components_`.
        """
        return self._compute_covariance_power(1)

    def get_precision(self) -> FloatArray:
        """Compute the inverse of the covariance of the probabilistic PCA model.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The precision matrix, with the dtype of `components_`.

        Raises
        ------
        ValueError
            If the covariance is singular.
        """
        return self._compute_covariance_power(-1)

    def score_samples(self, X: MatrixLike) -> FloatArray:
        """Compute each sample's log-likelihood under the probabilistic PCA model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,), dtype float64
            The log-likelihoods.
        """
        check_is_fitted(self)
        matrix = to_core_matrix(validate_float_input(self, X, reset=False, sparse=True))
        with execution_context(self.n_jobs) as context:
            model = self._make_projection(whiten=True)
            return _core.pca_score_samples(matrix, model, self.noise_variance_, context)

    def score(self, X: MatrixLike, y: object = None) -> float:
        """Compute the mean log-likelihood of `X` under the probabilistic PCA model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : object, default=None
            Ignored.

        Returns
        -------
        float
            The mean of `score_samples`.
        """
        return float(self.score_samples(X).mean())

    def _compute_covariance_power(self, power: int) -> FloatArray:
        check_is_fitted(self)
        has_all_components = self.n_components_ == self.n_features_in_
        min_eigenvalue = (
            self.explained_variance_[-1] if has_all_components else self.noise_variance_
        )
        if power < 0 and min_eigenvalue == 0:
            raise ValueError("the model's covariance is singular: reduce n_components")
        noise_term = 0 if has_all_components else self.noise_variance_**power
        component_term = (
            self.components_.T * (self.explained_variance_**power - noise_term) @ self.components_
        )
        return np.asarray(
            component_term + noise_term * np.eye(len(component_term), dtype=component_term.dtype)
        )

    def _build_options(self) -> _core.PcaOptions:
        check_choice("svd_solver", self.svd_solver, _SOLVERS)
        check_bool("whiten", self.whiten)
        n_components: object = self.n_components
        if isinstance(n_components, str) and n_components == "mle":
            return _core.PcaOptions(_core.PcaMle())
        if isinstance(n_components, Integral):
            return _core.PcaOptions(check_int("n_components", n_components))
        if not isinstance(n_components, Real | None):
            raise InputError(
                Parameter("n_components"),
                f" must be an integer, a fraction, 'mle' or None, got {n_components!r}",
            )
        return _core.PcaOptions(None if n_components is None else float(n_components))

    def _fit(self, X: MatrixLike) -> Matrix:
        options = self._build_options()
        features = validate_pca_input(self, X)
        with execution_context(self.n_jobs) as context:
            if is_sparse(features) or features.flags.c_contiguous:
                result = _core.pca(to_core_matrix(features), options, context)
            else:
                result = _core.pca_column_major(features.T, options, context)
        self._set_fitted_attributes(result, features.dtype)
        return features

    def _update_statistics(
        self, scatter: Scatter, dtype: FloatDType, *, is_first_batch: bool
    ) -> None:
        merged = _core.Scatter(
            *(scatter if is_first_batch else merge_scatters(self._scatter, scatter))
        )
        with execution_context(self.n_jobs) as context:
            self._set_fitted_attributes(
                _core.pca_of_scatter(merged, self._build_options(), context), dtype
            )

    def _set_fitted_attributes(self, result: _core.PcaResult, dtype: FloatDType) -> None:
        variance = result.explained_variance
        limits = np.finfo(dtype)
        if np.any((variance > limits.max) | ((variance > 0) & (variance < limits.tiny))):
            dtype = np.dtype(np.float64)  # the variances overflow or underflow float32
        self.components_ = result.components.astype(dtype)
        self.mean_ = result.mean.astype(dtype)
        self.explained_variance_ = variance.astype(dtype)
        self.explained_variance_ratio_ = (variance / (result.total_variance or 1)).astype(dtype)
        self.singular_values_ = np.sqrt(variance * (result.n_samples - 1)).astype(dtype)
        self.n_components_, self.n_samples_ = len(variance), result.n_samples
        discarded_count = min(self.n_samples_, self.n_features_in_) - self.n_components_
        self.noise_variance_ = (
            result.residual_variance / discarded_count if discarded_count else 0.0
        )
        self._scatter = Scatter(result.n_samples, result.mean, result.scatter.matrix)

    def _make_projection(self, whiten: bool) -> _core.Projection:
        variances = self.explained_variance_ if whiten else np.empty(0)
        return _core.Projection(
            np.ascontiguousarray(self.components_, float), self.mean_, variances
        )

    def _project(self, features: Matrix) -> FloatArray:
        projection = self._make_projection(self.whiten)
        with execution_context(self.n_jobs) as context:
            if is_sparse(features) or features.flags.c_contiguous:
                return _core.pca_transform(to_core_matrix(features), projection, context)
            return _core.pca_transform_column_major(features.T, projection, context)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _get_private_state(self) -> dict[str, object]:
        sample_count, mean, matrix = self._scatter
        return {"scatter": {"sample_count": sample_count, "mean": mean, "matrix": matrix}}

    def _set_private_state(self, state: dict[str, Any]) -> None:
        scatter = state["scatter"]
        self._scatter = Scatter(scatter["sample_count"], scatter["mean"], scatter["matrix"])

    def _redact_state(self, state: SavedState) -> None:
        if "scatter" in state.private_state:
            # For a feature that is nonzero in one sample, the matrix's column is that sample.
            state.private_state["scatter"]["matrix"] = np.empty((0, 0))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
