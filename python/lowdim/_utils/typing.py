"""Type aliases and protocols that several modules share."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, Self, TypeIs

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse import issparse

if TYPE_CHECKING:
    import polars as pl

type FloatArray = NDArray[np.floating]
type Float64Array = NDArray[np.float64]
type Int64Array = NDArray[np.int64]
type FloatDType = np.dtype[np.floating]
type RandomStateLike = int | np.random.RandomState | None


class SparseMatrix(Protocol):
    """A SciPy sparse array or matrix. Validated input is always in CSR format."""

    data: FloatArray
    indices: NDArray[np.integer]
    indptr: NDArray[np.integer]
    shape: tuple[int, int]
    dtype: FloatDType
    nnz: int
    has_canonical_format: bool

    def __init__(self, arrays: object, shape: tuple[int, int] = ..., /) -> None: ...
    def __getitem__(self, key: object, /) -> Self: ...
    def astype(self, dtype: DTypeLike, *, copy: bool = ...) -> Self: ...
    def copy(self) -> Self: ...
    def mean(self, axis: int) -> FloatArray: ...
    def sum_duplicates(self) -> None: ...
    def toarray(self) -> FloatArray: ...
    def tocsr(self) -> Self: ...


# Validated samples, of shape (n_samples, n_features).
type Matrix = FloatArray | SparseMatrix
# Samples as the caller gives them.
type MatrixLike = ArrayLike | SparseMatrix
# Samples as the core reads them: dense, or CSR's values, indices, row offsets and column count.
type CoreMatrix = FloatArray | tuple[FloatArray, NDArray[np.int32], Int64Array, int]


class DataFrame(Protocol):
    """The part of pandas' DataFrame that is read. pandas is an optional dependency."""

    dtypes: Iterable[np.dtype]

    def items(self) -> Iterable[tuple[Hashable, NDArray[np.generic]]]: ...
    def itertuples(self, index: bool, name: None) -> Iterable[tuple[Hashable, ...]]: ...


class NetworkxGraph(Protocol):
    nodes: Iterable[Hashable]

    def edges(self, data: str = ..., default: float = ...) -> Iterable[tuple[Hashable, ...]]: ...
    def is_directed(self) -> bool: ...


# Pairs of hashable nodes, or triples that end in a weight.
type EdgesLike = Iterable[Iterable[Hashable]] | DataFrame | pl.DataFrame | NetworkxGraph
# (child, parent) or (child, parent, length), as a file has them.
type NamedEdges = list[tuple[str, str]] | list[tuple[str, str, float]]
# One label of any hashable type for each sample.
type LabelsLike = ArrayLike | Sequence[Hashable]


class Estimator(Protocol):
    """The scikit-learn interface that every estimator has."""

    def get_params(self, deep: bool = ...) -> dict[str, object]: ...
    def set_params(self, **parameters: object) -> Self: ...


class Transformer(Estimator, Protocol):
    n_features_in_: int

    def fit_transform(self, X: MatrixLike, /) -> Matrix: ...
    def transform(self, X: MatrixLike, /) -> Matrix: ...


class Clusterer(Estimator, Protocol):
    def fit_predict(self, X: MatrixLike, /) -> NDArray[np.integer]: ...


def is_sparse(values: object) -> TypeIs[SparseMatrix]:
    """`scipy.sparse.issparse`, with a return type that narrows its argument."""
    return bool(issparse(values))


def is_data_frame(values: object) -> TypeIs[DataFrame]:
    return hasattr(values, "itertuples")


def is_polars_instance(values: object, class_name: str) -> bool:
    """Polars is an optional dependency, so it is not imported."""
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(values, getattr(polars, class_name))


def is_polars_frame(values: object) -> TypeIs[pl.DataFrame]:
    return is_polars_instance(values, "DataFrame")


def is_networkx_graph(values: object) -> TypeIs[NetworkxGraph]:
    return hasattr(values, "is_directed") and hasattr(values, "nodes")
