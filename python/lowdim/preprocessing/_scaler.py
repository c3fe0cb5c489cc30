from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator
from lowdim._utils.context import execution_context
from lowdim._utils.statistics import Moments, compute_moments, merge_moments
from lowdim._utils.typing import Float64Array, Matrix, MatrixLike, is_sparse
from lowdim._validation.arrays import (
    check_float_input,
    check_sample_weight,
    has_integer_dtype,
    to_core_matrix,
    validate_float_input,
)
from lowdim._validation.parameters import check_bool
from lowdim.errors import InputError, Parameter


class StandardScaler(OneToOneFeatureMixin, TransformerMixin, SavableEstimator):  # type: ignore[misc]
    """Standardization of each feature to mean 0 and variance 1.

    NaN is ignored in `fit`, and stays NaN in `transform`.

    Parameters
    ----------
    copy : bool, default=True
        Ignored: the input is never modified.
    with_mean : bool, default=True
        Whether to subtract the mean. It must be False for sparse input.
    with_std : bool, default=True
        Whether to divide by the standard deviation.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,), dtype float64, or None
        The mean of each feature. None if `with_mean` and `with_std` are both False.
    var_ : ndarray of shape (n_features,), dtype float64, or None
        The population variance of each feature. None if `with_std` is False.
    scale_ : ndarray of shape (n_features,), dtype float64, or None
        The standard deviation, or 1 for a constant feature. None if `with_std` is False.
    n_samples_seen_ : int, float or ndarray of shape (n_features,)
        The number of samples, or their total weight. An array if NaN makes it differ by feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    Notes
    -----
    The attributes may be set manually. `transform` reads `mean_` and `scale_`, and `partial_fit`
    continues from `n_samples_seen_`, `mean_` and `var_`.

    Examples
    --------
    >>> from lowdim import StandardScaler
    >>> scaler = StandardScaler().fit([[0, 10], [2, 30]])
    >>> scaler.mean_, scaler.scale_
    (array([ 1., 20.]), array([ 1., 10.]))
    >>> scaler.transform([[3, 10]])
    array([[ 2., -1.]])
    """

    _fitted_attributes = ("mean_", "var_", "scale_", "n_samples_seen_")
    _private_attributes = ("_moments",)

    def __init__(
        self,
        *,
        copy: bool = True,
        with_mean: bool = True,
        with_std: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Compute the mean and variance of each feature.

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
        self._fit_statistics(X, sample_weight, is_first_batch=True)
        return self

    def fit_transform(
        self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Compute the mean and variance of each feature, and standardize `X`.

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
        {ndarray, sparse matrix} of shape (n_samples, n_features)
            A new matrix, which is sparse if `X` is. The dtype is float32 for float32 `X`, and
            otherwise float64.
        """
        features = self._fit_statistics(X, sample_weight, is_first_batch=True)
        return self._apply_scaling(features, inverse=False, in_place=has_integer_dtype(X))

    def partial_fit(
        self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the statistics with one batch. The result equals one `fit` on all batches so far.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The batch.
        y : object, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._fit_statistics(X, sample_weight, is_first_batch=not hasattr(self, "n_samples_seen_"))
        return self

    def transform(self, X: MatrixLike, copy: bool | None = None) -> Matrix:
        """Standardize `X`: subtract `mean_`, and divide by `scale_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        copy : bool or None, default=None
            Ignored: the input is never modified.

        Returns
        -------
        {ndarray, sparse matrix} of shape (n_samples, n_features)
            A new matrix, which is sparse if `X` is. The dtype is float32 for float32 `X`, and
            otherwise float64.
        """
        check_is_fitted(self)
        features = validate_float_input(self, X, reset=False, sparse=True)
        return self._apply_scaling(features, inverse=False, in_place=has_integer_dtype(X))

    def inverse_transform(self, X: MatrixLike, copy: bool | None = None) -> Matrix:
        """Undo the standardization: multiply by `scale_`, and add `mean_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The standardized samples.
        copy : bool or None, default=None
            Ignored: the input is never modified.

        Returns
        -------
        {ndarray, sparse matrix} of shape (n_samples, n_features)
            A new matrix, which is sparse if `X` is. The dtype is float32 for float32 `X`, and
            otherwise float64.
        """
        check_is_fitted(self)
        # The feature names are not checked, since scaled data may have none.
        features = check_float_input(X, self.n_jobs, sparse=True)
        return self._apply_scaling(features, inverse=True, in_place=False)

    def _fit_statistics(
        self, X: MatrixLike, sample_weight: ArrayLike | None, *, is_first_batch: bool
    ) -> Matrix:
        """Updates the statistics, and returns the validated `X`."""
        features = validate_float_input(self, X, reset=is_first_batch, sparse=True)
        self._check_options(features)
        weights = check_sample_weight(sample_weight, features.shape[0])
        self._update_statistics(
            compute_moments(features, weights, self.n_jobs), is_first_batch=is_first_batch
        )
        return features

    def _check_options(self, features: Matrix) -> None:
        check_bool("with_std", self.with_std)
        if check_bool("with_mean", self.with_mean) and is_sparse(features):
            raise InputError("sparse X cannot be centered: pass ", Parameter("with_mean"), "=False")

    def _update_statistics(self, batch_moments: Moments, *, is_first_batch: bool) -> None:
        self._moments: Moments = (
            batch_moments
            if is_first_batch
            else merge_moments(self._get_moments(len(batch_moments.means)), batch_moments)
        )
        moments = _core.ColumnMoments(*self._moments)
        center, scale = self.with_mean, self.with_std
        self.mean_ = moments.mean if center or scale else None
        self.var_ = moments.variance if scale else None
        self.scale_ = moments.scale() if scale else None
        sample_counts = (
            moments.count if np.any(moments.count % 1) else moments.count.astype(np.int64)
        )
        self.n_samples_seen_ = sample_counts if np.ptp(sample_counts) else sample_counts[0]

    def _get_moments(self, feature_count: int) -> Moments:
        """Reads the public attributes. `_moments` has the ones that the options leave as None."""
        stored = getattr(self, "_moments", Moments(*np.zeros((3, feature_count))))
        names = ("n_samples_seen_", "mean_", "var_")
        return Moments(*map(self._get_vector, names, stored, strict=True))

    def _get_vector(self, name: str, default: Float64Array) -> Float64Array:
        """Returns attribute `name` in the shape of `default`, or `default` if it is None."""
        if not hasattr(self, name):
            raise NotFittedError(f"this StandardScaler has no {name}: set it, or call fit")
        if (values := getattr(self, name)) is None:
            return default
        if np.size(values) not in (1, len(default)):
            raise InputError(
                Parameter("X"), f" has {len(default)} features, but {name} has {np.size(values)}"
            )
        return np.full(len(default), np.ravel(values), float)

    def _apply_scaling(self, features: Matrix, *, inverse: bool, in_place: bool) -> Matrix:
        """`in_place` overwrites `features`, so it must be a copy of the caller's array."""
        feature_count = vars(self).get("n_features_in_") or features.shape[1]
        mean, scale = np.zeros(feature_count), np.ones(feature_count)
        if self.with_mean:
            mean = self._get_vector("mean_", mean)
        if self.with_std:
            scale = self._get_vector("scale_", scale)
        scaling = _core.Scaling(mean, scale, inverse)
        with execution_context(self.n_jobs) as context:
            if in_place and not is_sparse(features):
                _core.standardize_in_place(features, scaling, context)
                return features
            values = _core.standardize(to_core_matrix(features), scaling, context)
        if not is_sparse(features):
            return values
        structure = (features.indices[: len(values)].copy(), features.indptr.copy())
        return type(features)((values.ravel(), *structure), features.shape)

    def _get_private_state(self) -> dict[str, object]:
        counts, means, variances = self._moments
        return {"moments": {"counts": counts, "means": means, "variances": variances}}

    def _set_private_state(self, state: dict[str, Any]) -> None:
        moments = state["moments"]
        self._moments = Moments(moments["counts"], moments["means"], moments["variances"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "mean_") or hasattr(self, "scale_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = not self.with_mean
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
