from typing import Any, Self

import dask.array as da
from numpy.typing import ArrayLike

import lowdim
from lowdim._utils.statistics import (
    Moments,
    Scatter,
    compute_moments,
    compute_scatter,
    merge_moments,
    merge_scatters,
)
from lowdim._utils.typing import Matrix
from lowdim.dask._blocks import (
    Block,
    Blocks,
    DaskCollection,
    DaskOrLocal,
    get_float_dtype,
    is_dask_collection,
    validate_dask_input,
)
from lowdim.dask._lazy import DaskEstimatorMixin, apply


class StandardScaler(DaskEstimatorMixin, lowdim.StandardScaler):
    """Standardization of each feature of a Dask collection to mean 0 and variance 1.

    `fit` makes one pass over the blocks of a Dask array or data frame, and `transform` is lazy.
    In-memory data is accepted too. NaN is ignored in `fit`, and stays NaN in `transform`.

    Parameters
    ----------
    copy : bool, default=True
        Ignored: the input is never modified.
    with_mean : bool, default=True
        Whether to subtract the mean. It must be False for sparse input.
    with_std : bool, default=True
        Whether to divide by the standard deviation.
    n_jobs : int or None, default=None
        The maximum number of threads on the client, where None and -1 mean all available cores.
        Each block is one single-threaded task.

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

    See Also
    --------
    lowdim.StandardScaler : The in-memory estimator.

    Examples
    --------
    >>> import dask.array as da
    >>> from lowdim.dask import StandardScaler
    >>> X = da.from_array([[0, 10], [2, 30]], chunks=(1, 2))
    >>> StandardScaler().fit_transform(X).compute()
    array([[-1., -1.],
           [ 1.,  1.]])
    """

    def inverse_transform(self, X: DaskOrLocal, copy: bool | None = None) -> Any:
        """Undo the standardization: multiply by `scale_`, and add `mean_`.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The standardized samples.
        copy : bool or None, default=None
            Ignored: the input is never modified.

        Returns
        -------
        Dask array or in-memory matrix of shape (n_samples, n_features)
            The samples in their original units. It is lazy for Dask input.
        """
        return (
            apply(self, X, "inverse_transform")
            if is_dask_collection(X)
            else super().inverse_transform(X)
        )

    def _fit_statistics(
        self, X: DaskOrLocal, sample_weight: ArrayLike | da.Array | None, *, is_first_batch: bool
    ) -> Matrix | da.Array:
        if not is_dask_collection(X):
            return super()._fit_statistics(X, sample_weight, is_first_batch=is_first_batch)
        samples = validate_dask_input(self, X, reset=is_first_batch)
        self._check_options(samples._meta)
        blocks = Blocks(samples, sample_weight, sparse=True)
        self._update_statistics(
            blocks.map_reduce(_compute_block_moments, merge_moments), is_first_batch=is_first_batch
        )
        return samples


class PCA(DaskEstimatorMixin, lowdim.PCA):
    """Exact principal component analysis (PCA) of a Dask array or data frame.

    `fit` makes one pass over the blocks, in which each task needs 24 * n_features² bytes, and
    `transform` is lazy. In-memory data is accepted too.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        The number of components, or the fraction of the variance to exceed. None keeps
        min(n_samples, n_features). "mle" estimates the number by Minka's method, and requires
        n_samples >= n_features.
    whiten : bool, default=False
        Whether to scale each score to variance 1. A component with zero variance scores 0.
    n_jobs : int or None, default=None
        The maximum number of threads on the client, where None and -1 mean all available cores.
        Each block is one single-threaded task.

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
    lowdim.PCA : The in-memory estimator.

    Examples
    --------
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.dask import PCA
    >>> X = da.from_array(load_iris().data, chunks=(50, 4))
    >>> model = PCA(2).fit(X)
    >>> model.explained_variance_ratio_.round(3)
    array([0.925, 0.053])
    >>> model.transform(X).chunks
    ((50, 50, 50), (2,))
    """

    def fit(self, X: DaskOrLocal, y: object = None) -> Self:
        """Find the principal components of `X`, in one pass over its blocks.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit_blocks(X, is_first_batch=True) if is_dask_collection(X) else super().fit(X)

    def partial_fit(self, X: DaskOrLocal, y: object = None) -> Self:
        """Update the model with one batch. The result equals one `fit` on all batches so far.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The batch. The first one needs at least `n_components` samples.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not is_dask_collection(X):
            return super().partial_fit(X)
        return self._fit_blocks(X, is_first_batch=not self.__sklearn_is_fitted__())

    def inverse_transform(self, X: DaskCollection | ArrayLike) -> Any:
        """Reconstruct samples from their principal component scores.

        Parameters
        ----------
        X : Dask array, Dask data frame or array-like of shape (n_samples, n_components)
            The scores, as `transform` returns them.

        Returns
        -------
        Dask array or ndarray of shape (n_samples, n_features)
            The reconstructions, which are lazy for Dask input. The dtype is float32 for float32
            `X`, and otherwise float64.
        """
        return (
            apply(self, X, "inverse_transform")
            if is_dask_collection(X)
            else super().inverse_transform(X)
        )

    def score_samples(self, X: DaskOrLocal) -> Any:
        """Compute each sample's log-likelihood under the probabilistic PCA model.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        Dask array or ndarray of shape (n_samples,), dtype float64
            The log-likelihoods, which are lazy for Dask input.
        """
        return (
            apply(self, X, "score_samples") if is_dask_collection(X) else super().score_samples(X)
        )

    def _fit_blocks(self, X: DaskCollection, *, is_first_batch: bool) -> Self:
        self._build_options()
        samples = validate_dask_input(self, X, reset=is_first_batch)
        scatter = Blocks(samples, sparse=True).map_reduce(_compute_block_scatter, merge_scatters)
        self._update_statistics(scatter, get_float_dtype(samples), is_first_batch=is_first_batch)
        return self


def _compute_block_moments(block: Block[Matrix]) -> Moments:
    return compute_moments(block.features, block.weights, 1)


def _compute_block_scatter(block: Block[Matrix]) -> Scatter:
    return compute_scatter(block.features, 1)
