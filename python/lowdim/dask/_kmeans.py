from dataclasses import replace
from functools import partial
from operator import add
from typing import Any, NamedTuple, Self

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

import lowdim
from lowdim import _core
from lowdim._utils.statistics import Moments, compute_moments, merge_moments
from lowdim._utils.typing import Float64Array, FloatArray, Matrix
from lowdim._validation.parameters import draw_seed
from lowdim.cluster._kmeans import check_centroids
from lowdim.dask._blocks import (
    Block,
    Blocks,
    DaskOrLocal,
    get_float_dtype,
    is_dask_collection,
    validate_dask_input,
    with_chunk_sizes,
)
from lowdim.dask._clusters import (
    Centroids,
    ClusterMoments,
    TopKSamples,
    merge_cluster_moments,
    merge_top_k,
    select_top_k,
)
from lowdim.dask._lazy import DaskEstimatorMixin, apply, apply_to_blocks
from lowdim.dask._seeding import build_coreset
from lowdim.errors import InputError, Parameter

# Momentum in Lloyd's iterations eliminates about two thirds of the passes.
_MOMENTUM = 0.8


class _FirstPass(NamedTuple):
    clusters: ClusterMoments
    features: Moments


class KMeans(DaskEstimatorMixin, lowdim.KMeans):
    """k-means clustering of a Dask array or data frame, with one pass per Lloyd iteration.

    With an array `init`, the result equals the in-memory one. Otherwise four passes of `k-means||`
    build a weighted coreset, which the client clusters with `init` and `n_init`: a callable `init`
    receives the coreset. Lloyd's algorithm continues from those centroids, with momentum. In-memory
    data is accepted too.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        The initialization. An array of centroids has shape (n_clusters, n_features). A function is
        called as `init(X, n_clusters, random_state=random_state)`, and returns one.
    n_init : int or "auto", default="auto"
        The number of runs on the coreset, of which the one with the lowest inertia is kept. For
        Dask input, "auto" is 4 if `init` is "k-means++", and otherwise 10.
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
        The maximum number of threads on the client, where None and -1 mean all available cores.
        Each block is one single-threaded task.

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
    labels_ : Dask array of shape (n_samples,), dtype int32
        The lazy index of each training sample's centroid. It is an ndarray for in-memory input.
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
    lowdim.KMeans : The in-memory estimator.

    Examples
    --------
    >>> import dask.array as da
    >>> from lowdim.dask import KMeans
    >>> X = da.from_array([[0, 0], [0, 2], [10, 0], [10, 2]], chunks=(2, 2))
    >>> model = KMeans(2, init=[[1, 1], [9, 1]]).fit(X)
    >>> model.cluster_centers_
    array([[ 0.,  1.],
           [10.,  1.]])
    >>> model.labels_.compute()
    array([0, 0, 1, 1], dtype=int32)
    """

    def fit(
        self,
        X: DaskOrLocal,
        y: object = None,
        sample_weight: ArrayLike | da.Array | None = None,
    ) -> Self:
        """Cluster `X`.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.
        sample_weight : array-like or Dask array of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not is_dask_collection(X):
            return super().fit(X, y, sample_weight)
        options = self._build_options()
        samples = validate_dask_input(self, X, reset=True)
        options.check(samples.shape[1])
        blocks = Blocks(samples, sample_weight, sparse=True).persist_if_fits()
        if isinstance(self.init, str) or callable(self.init):
            initial_centroids, momentum = self._initialize_centroids(blocks, options), _MOMENTUM
        else:
            initial_centroids, momentum = check_centroids(self.init), 0
        centroids = self._run_lloyd(blocks, self._make_centroids(initial_centroids), momentum)
        self.cluster_centers_ = centroids.values.astype(get_float_dtype(blocks.samples))
        self.inertia_, sizes = self._compute_inertia_and_sizes(blocks)
        self._warn_if_empty_clusters(int(np.count_nonzero(sizes)))
        self.labels_ = apply_to_blocks(
            self, with_chunk_sizes(samples, blocks.get_sizes()), "predict"
        )
        return self

    def fit_predict(
        self, X: DaskOrLocal, y: object = None, sample_weight: ArrayLike | da.Array | None = None
    ) -> Any:
        """Cluster `X`, and return the labels.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The training data.
        y : object, default=None
            Ignored.
        sample_weight : array-like or Dask array of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        Dask array or ndarray of shape (n_samples,), dtype int32
            `labels_`, which is lazy for Dask input.
        """
        return self.fit(X, y, sample_weight).labels_

    def predict(self, X: DaskOrLocal) -> Any:
        """Assign each sample to its nearest centroid.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        Dask array or ndarray of shape (n_samples,), dtype int32
            Indices into `cluster_centers_`, which are lazy for Dask input.
        """
        return apply(self, X, "predict") if is_dask_collection(X) else super().predict(X)

    def score(
        self,
        X: DaskOrLocal,
        y: object = None,
        sample_weight: ArrayLike | da.Array | None = None,
    ) -> float:
        """Compute the negative inertia of `X` immediately, in one pass over its blocks.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The samples.
        y : object, default=None
            Ignored.
        sample_weight : array-like or Dask array of shape (n_samples,), default=None
            Non-negative weights. None means 1 for every sample.

        Returns
        -------
        float
            Minus the weighted sum of squared distances, or of cosine distances, to the nearest
            centroids.
        """
        if not is_dask_collection(X):
            return super().score(X, y, sample_weight)
        check_is_fitted(self)
        return -self._compute_inertia_and_sizes(
            Blocks(validate_dask_input(self, X, reset=False), sample_weight, sparse=True)
        )[0]

    def _initialize_centroids(self, blocks: Blocks, options: _core.KMeansOptions) -> FloatArray:
        samples, weights = build_coreset(
            blocks, self.n_clusters, self.metric, draw_seed(self.random_state)
        )
        options.n_init = options.n_init or (4 if self.init == "k-means++" else 10)
        # Pad by repetition. n_samples < n_clusters is rejected after the samples are counted.
        indices = np.arange(max(len(weights), self.n_clusters)) % len(weights)
        return self._run_restarts(samples[indices], options, weights[indices]).cluster_centers

    def _run_lloyd(self, blocks: Blocks, centroids: Centroids, momentum: float) -> Centroids:
        clusters, moments = blocks.map_reduce(
            partial(_compute_first_pass, centroids), _merge_first_passes
        )
        if (sample_count := sum(blocks.get_sizes())) < self.n_clusters:
            raise InputError(
                f"n_samples={sample_count} must be at least ",
                Parameter("n_clusters"),
                f"={self.n_clusters}",
            )
        previous_means, self.n_iter_ = None, 1
        while True:
            means = self._update_centroids(blocks, centroids, clusters)
            tolerance = self._compute_shift_limit(moments.variances, clusters)
            shift = means.values - centroids.values
            if np.square(shift).sum() <= tolerance or self.n_iter_ == self.max_iter:
                return means
            # Skip momentum if it opposes the shift, or if an empty cluster was relocated.
            velocity = 0 * shift if previous_means is None else means.values - previous_means.values
            use_momentum = momentum and clusters.weights.all() and np.vdot(shift, velocity) > 0
            centroids = (
                self._make_centroids(means.values + momentum * velocity) if use_momentum else means
            )
            clusters = blocks.map_reduce(centroids.compute_moments, merge_cluster_moments)
            previous_means, self.n_iter_ = means, self.n_iter_ + 1

    def _compute_shift_limit(self, variances: Float64Array, clusters: ClusterMoments) -> float:
        """The in-memory rule for `tol`, which distant samples do not inflate."""
        total, within = variances.sum(), clusters.sums_of_squares.sum() / clusters.weights.sum()
        variance = within if total > 100 * self.n_clusters * within else total
        # Under the cosine metric, the core's normalized samples have one extra feature.
        return float(self.tol * variance / (len(variances) + (self.metric == "cosine")))

    def _make_centroids(self, values: FloatArray) -> Centroids:
        values = np.asarray(values, float)
        return Centroids(normalize(values) if self.metric == "cosine" else values, self.metric)

    def _update_centroids(
        self, blocks: Blocks, centroids: Centroids, clusters: ClusterMoments
    ) -> Centroids:
        """Relocates each empty cluster to one of the samples farthest from their centroids."""
        empty_clusters = np.flatnonzero(clusters.weights == 0)
        if not len(empty_clusters):
            return self._make_centroids(centroids.get_means(clusters))
        reducer = partial(merge_top_k, len(empty_clusters))
        farthest = blocks.map_reduce(
            partial(_select_farthest, centroids, len(empty_clusters)), reducer
        )
        if len(farthest.samples):
            # Recompute, since subtracting distant samples from a mean causes cancellation.
            mapper = partial(_compute_moments_without, centroids, farthest.sources)
            clusters = blocks.map_reduce(mapper, merge_cluster_moments)
        values = centroids.get_means(clusters)
        values[empty_clusters[: len(farthest.samples)]] = farthest.samples
        return self._make_centroids(values)

    def _compute_inertia_and_sizes(self, blocks: Blocks) -> tuple[float, Float64Array]:
        totals = blocks.map_reduce(
            partial(
                _compute_block_inertia_and_sizes, Centroids(self.cluster_centers_, self.metric)
            ),
            add,
        )
        return float(totals[0]), totals[1:]


def _compute_first_pass(centroids: Centroids, block: Block[Matrix]) -> _FirstPass:
    clusters = centroids.compute_moments(block)
    samples = normalize(block.features) if centroids.metric == "cosine" else block.features
    return _FirstPass(clusters, compute_moments(samples, None, 1))


def _merge_first_passes(first: _FirstPass, second: _FirstPass) -> _FirstPass:
    return _FirstPass(
        merge_cluster_moments(first.clusters, second.clusters),
        merge_moments(first.features, second.features),
    )


def _compute_moments_without(
    centroids: Centroids, sources: NDArray[np.intp], block: Block[Matrix]
) -> ClusterMoments:
    weights = np.ones(block.features.shape[0]) if block.weights is None else block.weights.copy()
    weights[sources[sources[:, 0] == block.index, 1]] = 0
    if weights.any():
        return centroids.compute_moments(replace(block, weights=weights))
    zeros = np.zeros(len(centroids.values))
    return ClusterMoments(zeros, np.zeros_like(centroids.values), zeros)


def _select_farthest(centroids: Centroids, count: int, block: Block[Matrix]) -> TopKSamples:
    assignment = centroids.assign(block)
    is_eligible = (assignment.costs > 0) & (True if block.weights is None else block.weights > 0)
    return select_top_k(block, np.where(is_eligible, -assignment.costs, np.inf), count)


def _compute_block_inertia_and_sizes(centroids: Centroids, block: Block[Matrix]) -> Float64Array:
    assignment = centroids.assign(block)
    return np.append(
        assignment.inertia, np.bincount(assignment.labels, minlength=len(centroids.values))
    )
