"""Fits a neighbor embedding to a subsample, and transforms the other samples on the workers."""

from operator import add
from typing import Any, Self

import numpy as np
from scipy import sparse

from lowdim import _core
from lowdim._utils.registry import get_class_spec
from lowdim._utils.typing import Int64Array, Matrix
from lowdim._validation.parameters import check_int, draw_seed
from lowdim.dask._blocks import (
    Block,
    Blocks,
    DaskOrLocal,
    check_finite,
    is_dask_collection,
    validate_dask_input,
)
from lowdim.dask._lazy import DaskEstimatorMixin, apply
from lowdim.errors import InputError, Parameter
from lowdim.manifold._base import BaseNeighborEmbedding


class SubsampledEmbedding(DaskEstimatorMixin, BaseNeighborEmbedding):
    """Must precede the in-memory estimator in the list of base classes.

    A subclass defines a constructor that stores `sample_size`, and `_take_labels` if it uses `y`.
    """

    sample_size: int

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted([*get_class_spec(cls).import_class()._get_param_names(), "sample_size"])

    def fit(self, X: DaskOrLocal, y: object = None) -> Self:
        """Fit the embedding of a random subsample of Dask input, or of all in-memory input.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The training data.
        y : array-like, Dask array or Dask series of shape (n_samples,), default=None
            Class labels for supervised `UMAP`, where -1, None and NaN are unknown. Only the
            subsample's are used. `TSNE` ignores them.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not is_dask_collection(X):
            self.__dict__.pop("sample_indices_", None)
            return super().fit(X, y)
        if self._build_options().metric == _core.Metric.precomputed:
            raise InputError(Parameter("metric"), ' must not be "precomputed" for Dask input')
        if check_int("sample_size", self.sample_size) < 2:
            raise InputError(
                Parameter("sample_size"), f" must be at least 2, got {self.sample_size}"
            )
        blocks = Blocks(validate_dask_input(self, X, reset=True), sparse=True)
        offsets = np.cumsum([0, *blocks.get_sizes()])
        rng = np.random.default_rng(draw_seed(self.random_state))
        sample_indices = np.sort(
            rng.choice(offsets[-1], min(self.sample_size, offsets[-1]), replace=False)
        )
        parts = blocks.map_reduce(_take_samples, add, _split_by_block(sample_indices, offsets))
        subsample = sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)
        labels = None if y is None else self._take_labels(y, sample_indices, offsets[-1])
        try:
            super().fit(subsample, labels)
        except InputError as error:
            raise error.map_rows(sample_indices.__getitem__) from None
        # Restores the feature names, which the subsample lacks.
        validate_dask_input(self, X, reset=True)
        self.sample_indices_ = sample_indices
        return self

    def novelty(self, X: DaskOrLocal) -> Any:
        """Score how unlike the training data each new sample is.

        The score is the mean distance to the 15 nearest training samples, divided by the same
        quantity for those samples. Above `novelty_threshold()`, a sample is more novel than 95% of
        the training data, and its position is less reliable.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The new samples.

        Returns
        -------
        Dask array or ndarray of shape (n_samples,), dtype float64
            The novelty scores, which are about 1 for typical samples. They are lazy for Dask input.
        """
        return apply(self, X, "novelty") if is_dask_collection(X) else super().novelty(X)

    def _take_labels(self, y: object, sample_indices: Int64Array, sample_count: int) -> object:
        """Returns the subsample's `y`, or None if the estimator ignores it."""
        return None


def _split_by_block(sample_indices: Int64Array, offsets: Int64Array) -> list[Int64Array]:
    parts = np.split(sample_indices, np.searchsorted(sample_indices, offsets[1:-1]))
    return [part - offset for part, offset in zip(parts, offsets, strict=False)]


def _take_samples(block: Block[Matrix]) -> list[Matrix]:
    check_finite(block.features)
    return [block.features[block.argument]]
