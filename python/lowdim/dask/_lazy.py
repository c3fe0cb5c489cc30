"""Applies a fitted model to each block."""

import copy
import uuid
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from numpy.typing import DTypeLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from lowdim._serialization.saved_state import SavableEstimator, get_declaration
from lowdim._utils.pipelines import get_pipeline_steps
from lowdim._utils.registry import get_estimator_spec
from lowdim._utils.typing import Int64Array, Matrix, SparseMatrix, is_sparse
from lowdim.dask._blocks import (
    DaskCollection,
    DaskOrLocal,
    get_float_dtype,
    is_dask_collection,
    validate_dask_input,
)
from lowdim.dask._output import wrap_output
from lowdim.errors import InputError, Parameter
from lowdim.preprocessing import StandardScaler

_METHODS = ("transform", "inverse_transform", "predict", "novelty", "score_samples")


class _OutputType(NamedTuple):
    sample_shape: tuple[int, ...]
    dtype: DTypeLike


class DaskEstimatorMixin:
    """Must precede the in-memory estimator in the list of base classes.

    A method that is annotated with `Any` returns a lazy array for Dask input, and otherwise the
    in-memory estimator's result. A subclass must not override `transform` or `fit_transform`:
    scikit-learn would wrap the override in a conversion that computes it under `set_output`.
    """

    def transform(self, X: DaskOrLocal, *args: Any, **kwargs: Any) -> Any:
        """Transform `X` with the fitted model, block by block.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The samples.
        *args, **kwargs : object
            Passed to the in-memory estimator's `transform`. They are ignored for Dask input.

        Returns
        -------
        Dask array or ndarray of shape (n_samples, n_features_out)
            The scaled features, principal component scores, distances to the centroids, or
            embedding. It is lazy for Dask input, also as the data frame that `set_output` selects.
        """
        if not is_dask_collection(X):
            return super().transform(X, *args, **kwargs)  # type: ignore[misc]
        return wrap_output(self, apply(self, X), X)

    def fit_transform(self, X: DaskOrLocal, *args: Any, **kwargs: Any) -> Any:
        """Fit the model to `X` immediately, and transform `X` block by block.

        Parameters
        ----------
        X : Dask array, Dask data frame or in-memory matrix of shape (n_samples, n_features)
            The training data.
        *args, **kwargs : object
            Passed to `fit`, such as `y`.

        Returns
        -------
        Dask array or ndarray of shape (n_samples, n_features_out)
            The result of `transform` for all samples. It is lazy for Dask input.
        """
        if not is_dask_collection(X):
            return super().fit_transform(X, *args, **kwargs)  # type: ignore[misc]
        return self.fit(X, *args, **kwargs).transform(X)  # type: ignore[attr-defined]

    def _to_local(self) -> SavableEstimator:
        """Returns the equivalent `lowdim` estimator. Lazy arrays are computed, others shared."""
        model = self._make_local_estimator()
        model.__dict__.update(_compute_lazy_attributes(model))
        return model

    def _make_local_estimator(self) -> SavableEstimator:
        model = get_estimator_spec(self).import_class()()
        dask_parameters = set(self.get_params()) - set(model.get_params())  # type: ignore[attr-defined]
        model.__dict__.update(
            {name: value for name, value in vars(self).items() if name not in dask_parameters}
        )
        return model

    def __getstate__(self) -> dict[str, object]:
        """A lazy array's task graph may contain the training data, so its values are pickled."""
        computed = _compute_lazy_attributes(self)
        return vars(self) | {name: da.from_array(values) for name, values in computed.items()}


def _compute_lazy_attributes(model: object) -> dict[str, object]:
    return {
        name: value.compute() for name, value in vars(model).items() if is_dask_collection(value)
    }


def apply(model: BaseEstimator, X: DaskCollection, method: str = "transform") -> da.Array:
    """Call a fitted model's method lazily on each block of a Dask collection.

    Parameters
    ----------
    model : estimator or Pipeline
        A fitted lowdim estimator, such as one from `lowdim.load`, or a pipeline of them.
    X : Dask array or Dask data frame of shape (n_samples, n_features)
        The samples.
    method : str, default="transform"
        "transform", "inverse_transform", "predict", "novelty" or "score_samples".

    Returns
    -------
    Dask array of shape (n_samples, n_features_out) or (n_samples,)
        The lazy result, with the row chunks of `X`. Labels from "predict" are int32.

    Examples
    --------
    >>> import dask.array as da
    >>> import lowdim
    >>> scaler = lowdim.StandardScaler().fit([[0], [4]])
    >>> lowdim.dask.apply(scaler, da.from_array([[2], [4], [6]], chunks=2)).compute()
    array([[0.],
           [1.],
           [2.]])
    """
    if not is_dask_collection(X):
        raise InputError(
            Parameter("X"), f" must be a Dask array or data frame, got {type(X).__name__}"
        )
    if isinstance(model, Pipeline):
        steps = get_pipeline_steps(model)
        is_inverse = method == "inverse_transform"
        *earlier_steps, last_step = steps[::-1] if is_inverse else steps
        for step in earlier_steps:
            X = apply(step, X, method if is_inverse else "transform")
        return apply(last_step, X, method)
    if method not in _METHODS or not hasattr(model, method):
        raise InputError(
            f"{type(model).__name__} has no ",
            Parameter("method"),
            f" {method!r} to apply to blocks",
        )
    check_is_fitted(model)
    samples = validate_dask_input(model, X, reset=None if method == "inverse_transform" else False)
    return apply_to_blocks(model, samples, method)


def apply_to_blocks(model: BaseEstimator, samples: da.Array, method: str) -> da.Array:
    output = _get_output_type(model, method, samples)
    sample_shape, dtype = output
    sparse = is_sparse(samples._meta) and get_estimator_spec(model).preserves_sparsity
    meta = (
        samples._meta.astype(dtype) if sparse else np.empty((0,) * (1 + len(sample_shape)), dtype)
    )
    axes = "ij"[: 1 + len(sample_shape)]
    return da.blockwise(
        partial(_apply_to_block, method, output),
        axes,
        *(_broadcast_model(_copy_for_workers(model)), None),
        *(samples, "ik"),
        *(_get_block_offsets(samples), "i"),
        new_axes=dict(zip(axes[1:], sample_shape, strict=True)),
        adjust_chunks={"i": samples.chunks[0]},
        align_arrays=False,
        meta=meta,
        name=f"{method}-{uuid.uuid4().hex}",
    )


def _get_output_type(model: BaseEstimator, method: str, samples: da.Array) -> _OutputType:
    spec, input_dtype = get_estimator_spec(model), get_float_dtype(samples)
    match method:
        case _ if isinstance(model, StandardScaler):
            # A scaler whose attributes were set by hand has no `n_features_in_`.
            return _OutputType(samples.shape[1:], input_dtype)
        case "transform" if spec.is_neighbor_embedding:
            return _OutputType(model.embedding_.shape[1:], model.embedding_.dtype)
        case "transform":
            dtype = np.float64 if spec.output_geometry == "poincare" else input_dtype
            return _OutputType((len(model.get_feature_names_out()),), dtype)
        case "inverse_transform":
            return _OutputType((model.n_features_in_,), input_dtype)
        case _:
            return _OutputType((), np.int32 if method == "predict" else np.float64)


def _copy_for_workers(model: BaseEstimator) -> BaseEstimator:
    """Returns a single-threaded copy without feature names or fit-only attributes."""
    model = (
        model._make_local_estimator() if isinstance(model, DaskEstimatorMixin) else copy.copy(model)
    )
    for name in ("feature_names_in_", *get_declaration(model)._fit_only_attributes):
        vars(model).pop(name, None)
    vars(model).update(n_jobs=1, verbose=0, _sklearn_output_config={"transform": "default"})
    return model


def _broadcast_model(model: BaseEstimator) -> Delayed:
    """Persists a model that holds its training data, so that it is sent to the workers once.

    Any other model stays in the task graph, which then does not depend on this Dask cluster.
    """
    wrapped = dask.delayed(model, name=f"model-{uuid.uuid4().hex}", traverse=False)
    if not get_estimator_spec(model).holds_training_data:
        return wrapped
    # Unlike scattered data, a task is recomputed if its worker fails.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return wrapped.persist()


def _get_block_offsets(samples: da.Array) -> da.Array:
    if not np.isnan(samples.shape[0]):
        return da.from_array(np.cumsum([0, *samples.chunks[0][:-1]]), chunks=1)
    lengths = samples.map_blocks(
        _count_samples, chunks=((1,) * samples.numblocks[0], (1,)), meta=np.empty((0, 0), int)
    )[:, 0]
    return lengths.cumsum(axis=0) - lengths


def _count_samples(samples: Matrix) -> Int64Array:
    return np.full((1, 1), samples.shape[0])


def _apply_to_block(
    method: str, output: _OutputType, model: BaseEstimator, blocks: list[Matrix], offset: Int64Array
) -> NDArray[np.number] | SparseMatrix:
    sample_shape, dtype = output
    (samples,) = blocks
    if samples.shape[0] == 0:
        is_sparse_output = is_sparse(samples) and get_estimator_spec(model).preserves_sparsity
        return samples.astype(dtype) if is_sparse_output else np.empty((0, *sample_shape), dtype)
    try:
        result: Matrix = getattr(model, method)(samples)
    except InputError as error:
        raise error.map_rows(int(offset[0]).__add__) from None
    return result.astype(dtype, copy=False)
