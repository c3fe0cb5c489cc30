"""Map-reduce over the blocks of a Dask array. Dask handles scheduling, transfers and retries."""

import copy
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, TypeIs

import dask
import dask.array as da
import numpy as np
from distributed import get_client
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import (
    Float64Array,
    FloatArray,
    FloatDType,
    Int64Array,
    Matrix,
    MatrixLike,
)
from lowdim._validation.arrays import check_float_input, to_core_matrix
from lowdim.errors import Column, InputError, Parameter

if TYPE_CHECKING:
    import dask.dataframe as dd

# A LazyFrame from `transform` has its Dask array under this name, for the next step of a pipeline.
POLARS_SOURCE_ATTRIBUTE = "_lowdim_dask_array"


class DaskCollection(Protocol):
    """A Dask array or data frame."""

    def compute(self) -> object: ...


type DaskOrLocal = DaskCollection | MatrixLike


@dataclass
class Block[Features: Matrix = FloatArray]:
    index: int
    features: Features
    weights: Float64Array | None
    # This block's entry of `block_arguments`.
    argument: Int64Array | None = None


@dataclass
class _PartialResult[Value]:
    """The result of consecutive blocks. An error's global row index needs all earlier sizes."""

    sizes: list[int]
    value: Value | None = None
    error: InputError | None = None


def is_dask_collection(X: object) -> TypeIs[DaskCollection]:
    return bool(dask.is_dask_collection(getattr(X, POLARS_SOURCE_ATTRIBUTE, X)))


def validate_dask_input(
    estimator: BaseEstimator, X: DaskCollection, *, reset: bool | None
) -> da.Array:
    """Returns `X` as a Dask array that is chunked only along its rows.

    Unless `reset` is None, it also records or checks the estimator's feature count and names.
    """
    samples = _convert_frame(X) if is_dask_frame(X) else getattr(X, POLARS_SOURCE_ATTRIBUTE, X)
    if not isinstance(samples, da.Array) or samples.ndim != 2 or samples.dtype.kind not in "biuf":
        raise InputError(
            Parameter("X"), f" must be a 2-D array or a data frame of real numbers, got {samples!r}"
        )
    if np.isnan(samples.shape[1]):
        raise InputError(
            Parameter("X"), " has an unknown number of features: call X.compute_chunk_sizes()"
        )
    if reset is not None:
        validate_data(
            estimator, _make_empty_input(X, samples.shape[1]), reset=reset, skip_check_array=True
        )
    return samples if samples.numblocks[1] == 1 else samples.rechunk({1: -1})


def _make_empty_input(X: Any, feature_count: int) -> object:
    """Returns an in-memory input with the features of `X`, and no samples."""
    if hasattr(X, POLARS_SOURCE_ATTRIBUTE):
        return X.collect_schema().to_frame()
    return X._meta if is_dask_frame(X) else np.empty((0, feature_count))


def is_dask_frame(values: object) -> TypeGuard[dd.DataFrame | dd.Series]:
    """Avoids importing `dask.dataframe`, which requires pandas and Arrow."""
    return hasattr(values, "to_dask_array")


def _convert_frame(frame: dd.DataFrame | dd.Series) -> da.Array:
    columns = list(frame.dtypes.items()) if frame.ndim == 2 else []
    for name, dtype in columns:
        if dtype.kind not in "biuf":
            raise InputError(
                Parameter("X"), " must be numeric, but column ", Column(name), f" is {dtype}"
            )
    is_float32 = frame.ndim == 2 and all(dtype == np.float32 for _, dtype in columns)
    return frame.astype(np.float32 if is_float32 else np.float64).to_dask_array()


def get_float_dtype(samples: da.Array) -> FloatDType:
    return np.dtype(np.float32 if samples.dtype == np.float32 else np.float64)


def with_chunk_sizes(samples: da.Array, sizes: list[int]) -> da.Array:
    return da.Array(
        samples.dask, samples.name, (tuple(sizes), samples.chunks[1]), meta=samples._meta
    )


def check_finite(features: Matrix) -> None:
    """For passes that only select samples, in which no other call validates the values."""
    with execution_context(1) as context:
        _core.check_table(to_core_matrix(features), context)


class Blocks:
    def __init__(
        self, samples: da.Array, sample_weight: DaskOrLocal | None = None, *, sparse: bool = False
    ) -> None:
        self.samples = samples
        self.sparse = sparse
        # The row count of each block. If Dask does not know them, the first pass sets them.
        self.sizes: list[int] | None = (
            None if np.isnan(samples.shape[0]) else list(samples.chunks[0])
        )
        self._weights = None if sample_weight is None else self._align_weights(sample_weight)

    def map_reduce[Value](
        self,
        mapper: Callable[[Block[Any]], Value],
        reducer: Callable[[Value, Value], Value],
        block_arguments: list[Int64Array] | None = None,
    ) -> Value:
        """Maps each block and reduces in a fixed order, so retries are bitwise reproducible.

        `mapper` receives sparse features only if `sparse` was set.
        `block_arguments` has one value per block, which is sent only with that block's task.
        """
        block_count = self.samples.numblocks[0]
        argument_array = (
            None
            if block_arguments is None
            else da.from_array(np.fromiter(block_arguments, object)[:, None], 1, name=False)
        )
        block_results = da.map_blocks(
            partial(_map_block, mapper, self.sparse),
            self.samples,
            self._weights,
            argument_array,
            name=f"lowdim-{uuid.uuid4().hex}",
            chunks=((1,) * block_count, (1,)),
            meta=np.empty((0, 0), object),
        )
        merge = partial(_reduce_results, reducer)
        reduced = da.reduction(
            block_results, merge, merge, dtype=object, split_every=8, meta=np.empty((), object)
        )
        result: _PartialResult[Value] = dask.compute(reduced)[0].item()
        if result.error is not None:
            raise result.error
        if result.value is None:
            if any(result.sizes):
                raise InputError(Parameter("sample_weight"), " must not be all zero")
            raise InputError(Parameter("X"), " has 0 samples")
        self.sizes = result.sizes
        return result.value

    def persist_if_fits(self) -> Blocks:
        """Persists the blocks for repeated passes if they need at most a third of worker memory."""
        try:
            workers = get_client().scheduler_info(n_workers=-1)["workers"].values()
        except ValueError:
            return self
        memory_budget = sum(worker["memory_limit"] or 0 for worker in workers) / 3
        if (
            self.sizes is None
            or sum(self.sizes) * self.samples.shape[1] * self.samples.itemsize > memory_budget
        ):
            return self
        persisted = copy.copy(self)
        persisted.samples = self.samples.persist()
        return persisted

    def get_sizes(self) -> list[int]:
        if self.sizes is None:
            self.sizes = list(self.samples.copy().compute_chunk_sizes().chunks[0])
        return self.sizes

    def _align_weights(self, sample_weight: DaskOrLocal) -> da.Array:
        values: da.Array | float = (
            sample_weight.to_dask_array() if is_dask_frame(sample_weight) else sample_weight
        )
        self.samples = with_chunk_sizes(self.samples, self.get_sizes())
        sample_count = self.samples.shape[0]
        weights = da.full(sample_count, values) if np.ndim(values) == 0 else da.asarray(values)
        if np.isnan(weights.shape[0]):
            weights = weights.copy().compute_chunk_sizes()
        if weights.shape != (sample_count,):
            raise InputError(
                Parameter("sample_weight"),
                f" must have shape ({sample_count},), got {weights.shape}",
            )
        return weights.rechunk((self.samples.chunks[0],))[:, None]


def _map_block[Value](
    mapper: Callable[[Block[Matrix]], Value],
    sparse: bool,
    samples: Matrix,
    weight_column: NDArray[np.number] | None,
    argument: NDArray[np.object_] | None,
    block_id: tuple[int, int] = (0, 0),
) -> NDArray[np.object_]:
    result: _PartialResult[Value] = _PartialResult([samples.shape[0]])
    weights = None if weight_column is None else np.asarray(weight_column, float).ravel()
    if samples.shape[0] and (weights is None or weights.any()):
        try:
            features = check_float_input(samples, n_jobs=1, sparse=sparse)
            result.value = mapper(
                Block(block_id[0], features, weights, None if argument is None else argument[0, 0])
            )
        except ValueError as error:
            # A copy, since the traceback would keep the block in memory.
            parts = error.parts if isinstance(error, InputError) else [str(error)]
            result.error = InputError(*parts)
    return np.full((1, 1), result, object)


def _reduce_results[Value](
    reducer: Callable[[Value, Value], Value], results: NDArray[np.object_], **_: object
) -> NDArray[np.object_]:
    def merge_pair(
        left: _PartialResult[Value], right: _PartialResult[Value]
    ) -> _PartialResult[Value]:
        error = right.error and right.error.map_rows(sum(left.sizes).__add__)
        values = [result.value for result in (left, right) if result.value is not None]
        value = reduce(reducer, values) if values else None
        return _PartialResult(left.sizes + right.sizes, value, left.error or error)

    return np.full((1, 1), reduce(merge_pair, results.ravel()), object)
