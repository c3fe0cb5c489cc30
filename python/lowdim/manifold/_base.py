"""The base class of the estimators that embed a neighbor graph and transform new samples."""

from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lowdim import _core
from lowdim._serialization.saved_state import SavableEstimator, SavedState
from lowdim._utils.context import execution_context
from lowdim._utils.typing import CoreMatrix, Float64Array, FloatArray, Matrix, MatrixLike, is_sparse
from lowdim._validation.arrays import validate_input
from lowdim._validation.metrics import CoreMetric, densify_for_search
from lowdim.manifold._reference import CoreTransformer, ReferenceData


class EmbeddingOptions(Protocol):
    metric: CoreMetric


class EmbeddedQueries(NamedTuple):
    embedding: FloatArray
    novelty: Float64Array
    # The nearest training samples. Empty unless they were requested.
    neighbors: _core.Neighbors


class BaseNeighborEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SavableEstimator):  # type: ignore[misc]
    """A subclass has the parameters `metric`, `random_state`, `verbose` and `n_jobs`.

    It defines `_reference_class`, `_build_options` and `fit`.
    """

    _fitted_attributes: ClassVar[tuple[str, ...]] = (
        "embedding_",
        "sample_indices_",  # set by the Dask subclass, which is saved as the in-memory class
    )
    _private_attributes = ("_reference",)
    _reference_class: ClassVar[type[ReferenceData]]

    embedding_: FloatArray
    # None before `fit`, and in a model that was saved with include_data=False.
    _reference: ReferenceData | None = None

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Sets `embedding_` and `_reference`."""
        raise NotImplementedError

    def fit_transform(self, X: MatrixLike, y: object = None) -> FloatArray:
        """Fit the embedding of `X`, and return it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data. If `metric` is "precomputed", a square matrix of distances, or a
            sparse one with each sample's distances to its neighbors.
        y : array-like of shape (n_samples,), default=None
            Class labels for supervised `UMAP`, where -1, None and NaN are unknown. The other
            estimators ignore them.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            `embedding_`: float32, or float64 in hyperbolic space.
        """
        return self.fit(X, y).embedding_

    def transform(self, X: MatrixLike) -> FloatArray:
        """Embed new samples in the fitted embedding, independently of each other.

        Each sample is positioned near its nearest training samples, however distant they are: use
        `novelty` to detect outliers. A duplicate of a training sample gets the position of its
        first occurrence. `embedding_` does not change.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features)
            The new samples. If `metric` is "precomputed", their distances to the training samples,
            of shape (n_queries, n_samples).

        Returns
        -------
        ndarray of shape (n_queries, n_components)
            The out-of-sample embedding, with the dtype of `embedding_`.
        """
        return self._embed_queries(X).embedding

    def novelty(self, X: MatrixLike) -> Float64Array:
        """Score how unlike the training data each new sample is.

        The score is the mean distance to the 15 nearest training samples, divided by the same
        quantity for those samples. Above `novelty_threshold()`, a sample is more novel than 95% of
        the training data, and its position is less reliable.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features)
            The new samples. If `metric` is "precomputed", their distances to the training samples,
            of shape (n_queries, n_samples).

        Returns
        -------
        ndarray of shape (n_queries,), dtype float64
            The novelty scores, which are about 1 for typical samples.
        """
        queries = self._validate_queries(X)
        with self._make_context() as context:
            return np.asarray(self._get_transformer(context).novelty(queries, context))

    def novelty_threshold(self) -> float:
        """Return the novelty score that 5% of the training samples exceed.

        `metric` must not be "precomputed".

        Returns
        -------
        float
            The 95th percentile of the leave-one-out scores of at most 4,096 training samples.
        """
        with self._make_context() as context:
            return self._get_transformer(context).novelty_threshold(context)

    def _embed_queries(self, X: MatrixLike, *, keep_neighbors: bool = False) -> EmbeddedQueries:
        """Returns the results of `transform` and `novelty`, from one neighbor search."""
        queries = self._validate_queries(X)
        with self._make_context() as context:
            transformer = self._get_transformer(context)
            embed = transformer.place_with_neighbors if keep_neighbors else transformer.place
            result = embed(queries, context)
        embedding = result.embedding.astype(self.embedding_.dtype)
        return EmbeddedQueries(embedding, result.novelty, result.neighbors)

    def _build_options(self) -> EmbeddingOptions:
        """Validates the parameters, and converts them for the core."""
        raise NotImplementedError

    def _make_context(self) -> AbstractContextManager[_core.Context]:
        return execution_context(self.n_jobs, verbose=bool(self.verbose))

    def _validate_training_data(self, X: MatrixLike, metric: CoreMetric) -> Matrix:
        return densify_for_search(validate_input(self, X, sparse=True), metric)

    def _copy_training_data(self, samples: Matrix, metric: CoreMetric) -> Matrix | None:
        """Returns the `data` of `_reference`, which must not change with the caller's array."""
        if metric == _core.Metric.precomputed:
            return None
        if is_sparse(samples):
            return samples.copy()
        with self._make_context() as context:
            return _core.contiguous_rows(samples, samples.dtype == np.float32, context)

    def _validate_queries(self, X: MatrixLike) -> CoreMatrix:
        reference = self._get_reference()
        return reference.convert_queries(validate_input(self, X, reset=False, sparse=True))

    def _get_transformer(self, context: _core.Context) -> CoreTransformer:
        return self._get_reference().get_transformer(self.embedding_, context)

    def _get_reference(self) -> ReferenceData:
        check_is_fitted(self)
        if self._reference is None:
            raise ValueError(
                "this model was saved with include_data=False, so it lacks the training data that "
                "transform and novelty require"
            )
        return self._reference

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def _get_private_state(self) -> dict[str, object]:
        return {"reference": None if self._reference is None else self._reference.export_state()}

    def _set_private_state(self, state: dict[str, Any]) -> None:
        saved = state["reference"]
        self._reference = None if saved is None else self._reference_class.from_state(saved)

    def _has_training_data(self) -> bool:
        return self._reference is not None and self._reference.data is not None

    def _redact_state(self, state: SavedState) -> None:
        if self._has_training_data():
            state.private_state["reference"] = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        tags.input_tags.sparse = True
        return tags
