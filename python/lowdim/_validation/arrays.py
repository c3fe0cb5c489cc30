"""Converts user input to the arrays that the core reads. The core validates their values."""

from collections.abc import Callable, Hashable, Sized
from functools import partial
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import (
    CoreMatrix,
    Float64Array,
    FloatArray,
    Matrix,
    MatrixLike,
    is_data_frame,
    is_polars_frame,
    is_polars_instance,
    is_sparse,
)
from lowdim.errors import Column, InputError, MessagePart, Parameter, Row

# The accepted dtypes. Any other is converted to the first.
type _DTypes = list[type[np.floating]]

_FLOAT_DTYPES: _DTypes = [np.float64, np.float32]
# The dtypes that the core converts in parallel.
_NATIVE_DTYPES = {np.dtype(code) for code in ("u1", "i4", "i8", "f4", "f8")}
# With more features, PCA may run Lanczos, whose many passes are faster on a row-major copy.
_MAX_COLUMN_MAJOR_FEATURES = 4096
# The float that NumPy converts NaT to.
_NAT_AS_FLOAT = -(2.0**63)


@overload
def validate_input(
    estimator: BaseEstimator, X: MatrixLike, *, reset: bool = ..., sparse: Literal[False] = ...
) -> FloatArray: ...
@overload
def validate_input(
    estimator: BaseEstimator, X: MatrixLike, *, reset: bool = ..., sparse: bool
) -> Matrix: ...
def validate_input(
    estimator: BaseEstimator, X: MatrixLike, *, reset: bool = True, sparse: bool = False
) -> Matrix:
    """Coerces `X`, and records or checks the estimator's feature count and names."""
    check = partial(validate_data, estimator, reset=reset, accept_sparse=sparse and "csr")
    return _coerce("X", X, check, _select_dtypes(X), estimator.n_jobs)


def check_matrix(name: str, values: ArrayLike) -> FloatArray:
    matrix = _coerce(name, values, partial(check_array, input_name=name), _select_dtypes(values), 1)
    assert not is_sparse(matrix)  # check_array rejects it
    return matrix


@overload
def validate_float_input(
    estimator: BaseEstimator, X: MatrixLike, *, reset: bool = ..., sparse: Literal[False] = ...
) -> FloatArray: ...
@overload
def validate_float_input(
    estimator: BaseEstimator, X: MatrixLike, *, reset: bool = ..., sparse: bool
) -> Matrix: ...
def validate_float_input(
    estimator: BaseEstimator, X: MatrixLike, *, reset: bool = True, sparse: bool = False
) -> Matrix:
    """Like `validate_input`, but converts every dtype except float32 to float64.

    For estimators whose output has the precision of their input.
    """
    check = partial(validate_data, estimator, reset=reset, accept_sparse=sparse and "csr")
    return _coerce("X", X, check, _FLOAT_DTYPES, estimator.n_jobs)


def validate_pca_input(estimator: BaseEstimator, X: MatrixLike, *, reset: bool = True) -> Matrix:
    """Like `validate_float_input` with `sparse`, but keeps a tall float matrix column-major."""
    check = partial(validate_data, estimator, reset=reset, accept_sparse="csr")
    return _coerce("X", X, check, _FLOAT_DTYPES, estimator.n_jobs, allow_column_major=True)


@overload
def check_float_input(
    X: MatrixLike, n_jobs: int | None, *, sparse: Literal[False] = ...
) -> FloatArray: ...
@overload
def check_float_input(X: MatrixLike, n_jobs: int | None, *, sparse: bool) -> Matrix: ...
def check_float_input(X: MatrixLike, n_jobs: int | None, *, sparse: bool = False) -> Matrix:
    """Like `validate_float_input`, for input that has no feature count or names to check."""
    check = partial(check_array, input_name="X", accept_sparse=sparse and "csr")
    return _coerce("X", X, check, _FLOAT_DTYPES, n_jobs)


def has_integer_dtype(values: MatrixLike) -> bool:
    """Whether `values` is a dense array or a DataFrame of integers, which coercion must copy."""
    dtypes = _get_column_dtypes(values)
    return bool(dtypes) and all(dtype.kind in "iu" for dtype in dtypes)


def to_core_matrix(features: Matrix) -> CoreMatrix:
    """Converts a validated CSR matrix to the core's tuple. Dense input is unchanged."""
    if not is_sparse(features):
        return features
    nonzero_count = features.indptr[-1]
    return (
        _to_column(features.data[:nonzero_count], features.dtype.type),
        _to_column(features.indices[:nonzero_count], np.int32),
        _to_column(features.indptr, np.int64),
        features.shape[1],
    )


def to_float64(values: ArrayLike, name: str = "the array") -> Float64Array:
    """Converts an array of any shape to float64, with NaT as NaN."""
    _check_polars_frame(name, values)
    return _replace_nat(np.asanyarray(values, dtype=float), values)


def check_sample_weight(weights: ArrayLike | None, sample_count: int) -> Float64Array | None:
    if weights is None:
        return None
    values = np.asarray(to_float64(weights))
    if values.ndim > 1:
        raise InputError(
            Parameter("sample_weight"),
            f" must have one value per sample, got shape {values.shape}",
        )
    return values if values.ndim else np.full(sample_count, values)


def check_not_lazy(name: str, values: object) -> None:
    if is_polars_instance(values, "LazyFrame"):
        raise InputError(Parameter(name), " is a LazyFrame: call its collect() method first")


def _check_polars_frame(name: str, values: object) -> None:
    """Checks the column types, since Polars converts dates to numbers, with a unit that varies."""
    check_not_lazy(name, values)
    for column, dtype in values.schema.items() if is_polars_frame(values) else ():
        if not dtype.is_numeric() and dtype.to_python() is not bool:
            raise InputError(
                Parameter(name), " must be numeric, but column ", Column(column), f" is {dtype}"
            )


def _to_column[T: np.number](values: NDArray[np.number], dtype: type[T]) -> NDArray[T]:
    return np.require(values, dtype, ["C", "A"])[:, None]


def _select_dtypes(values: object) -> _DTypes:
    # Dtypes of one or two bytes convert to float32 without rounding.
    is_narrow = isinstance(values, np.ndarray) and values.itemsize <= 2
    return [np.float32] if is_narrow else _FLOAT_DTYPES


def _get_column_dtypes(values: object) -> set[np.dtype]:
    if isinstance(values, np.ndarray):
        return {values.dtype}
    if is_polars_frame(values):
        return {values.clear().to_numpy().dtype}
    return set(values.dtypes) if is_data_frame(values) else set()


def _replace_nat[T: np.floating](converted: NDArray[T], original: object) -> NDArray[T]:
    """Returns `converted` with NaN where `original` has a missing datetime or timedelta."""
    dtypes = _get_column_dtypes(original)
    if dtypes and all(dtype.kind in "biuf" for dtype in dtypes):
        return converted
    if converted.dtype != np.float64 or not (converted == _NAT_AS_FLOAT).any():
        return converted
    cells = np.asarray(original)
    return np.where(cells != cells, np.nan, converted)  # NaT differs from itself


def _is_tall_column_major(matrix: FloatArray) -> bool:
    is_tall = matrix.shape[1] <= min(len(matrix), _MAX_COLUMN_MAJOR_FEATURES)
    return is_tall and matrix.dtype.kind == "f" and matrix.flags.f_contiguous


def _make_contiguous(matrix: FloatArray, dtypes: _DTypes, n_jobs: int | None) -> FloatArray:
    """Also converts the integer dtypes in `_NATIVE_DTYPES`."""
    if matrix.dtype.kind == "f" and matrix.flags.c_contiguous:
        return matrix
    with execution_context(n_jobs) as context:
        return _core.contiguous_rows(matrix, np.float32 in (dtypes[0], matrix.dtype.type), context)


def _coerce(
    name: str,
    values: MatrixLike,
    check: Callable[..., Matrix],
    dtypes: _DTypes,
    n_jobs: int | None,
    *,
    allow_column_major: bool = False,
) -> Matrix:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        row, column = np.argwhere(np.atleast_2d(values.mask))[0, :2].tolist()
        raise InputError(Parameter(name), " has a masked value at ", *_format_cell(row, column))
    _check_polars_frame(name, values)
    if is_polars_instance(values, "Series"):
        values = np.asarray(values)  # a column of arrays is a matrix, but its shape is 1-D
    input_dtypes = _get_column_dtypes(values)
    is_native = len(input_dtypes) == 1 and input_dtypes <= _NATIVE_DTYPES
    conversion = {} if is_native else {"dtype": dtypes, "order": "C"}
    try:
        matrix = check(values, ensure_all_finite=False, **conversion)
    except (TypeError, ValueError) as error:
        if description := _describe_invalid_value(values):
            raise InputError(Parameter(name), *description) from error
        raise
    if not is_sparse(matrix):
        aligned = np.require(_replace_nat(matrix, values), requirements="A")
        if allow_column_major and _is_tall_column_major(aligned):
            return aligned
        return _make_contiguous(aligned, dtypes, n_jobs)
    # A new view, since SciPy caches has_canonical_format on the matrix, which is the caller's.
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _describe_invalid_value(values: object) -> list[MessagePart] | None:
    """Describes the first non-numeric value or ragged row, or returns None."""
    if is_data_frame(values):
        for column, cells in values.items():
            for row, cell in enumerate(cells if cells.dtype.kind not in "biufc" else ()):
                if not _is_number(cell):
                    return _describe_non_numeric_cell(row, column, cell)
        return None
    if not isinstance(values, list | tuple | np.ndarray):
        return None
    if isinstance(values, np.ndarray) and (values.dtype.kind not in "OSU" or values.ndim == 0):
        return None
    for row, cells in enumerate(values):
        if isinstance(cells, str) or not isinstance(cells, Sized):
            return [" has a scalar instead of a sequence at row ", Row(row)] if row else None
        if len(cells) != len(values[0]):
            return [
                f" has {len(cells)} values in row ",
                Row(row),
                f", but {len(values[0])} in row ",
                Row(0),
            ]
        for column, cell in enumerate(values[row]):
            if isinstance(cell, str | bytes) and not _is_number(cell):
                return _describe_non_numeric_cell(row, column, str(cell))
    return None


def _describe_non_numeric_cell(row: int, column: Hashable, cell: object) -> list[MessagePart]:
    return [" must be numeric, but ", *_format_cell(row, column), f" is {cell!r}"]


def _format_cell(row: int, column: Hashable) -> list[MessagePart]:
    return ["row ", Row(row), ", column ", Column(column)]


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except TypeError, ValueError:
        return False
    return True
