"""The registry of dataset builders, and the cache of their outputs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.paths import CACHE_DIRECTORY

type Array = NDArray[Any]

ALL_SAMPLES = sys.maxsize


class Dataset(NamedTuple):
    # Dense samples, a CSR matrix, or (child, parent) edges.
    X: Array
    labels: Array


_BUILDERS: dict[str, Callable[[], Dataset]] = {}


def register_builders(builders: dict[str, Callable[[], Dataset]]) -> None:
    _BUILDERS.update(builders)


def make_unlabeled_dataset(X: Array) -> Dataset:
    return Dataset(X, np.zeros(len(X), dtype=int))


def ensure_cached(name: str) -> Path:
    """Builds the dataset unless it is cached, and returns the path of its file."""
    path = CACHE_DIRECTORY / f"{name}.npz"
    if not path.exists():
        X, labels = _BUILDERS[name]()
        arrays = {"points": X}
        if sparse.issparse(X):
            arrays = {key: getattr(X, key) for key in ("data", "indices", "indptr", "shape")}
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        np.savez(path, allow_pickle=False, labels=labels, **arrays)
    return path


def load_labels(name: str) -> Array:
    return np.asarray(np.load(ensure_cached(name))["labels"])


@dataclass(frozen=True)
class DatasetSpec:
    """The first `sample_count` samples and `feature_count` features of a named dataset."""

    name: str
    sample_count: int = ALL_SAMPLES
    dtype: str = "float32"
    feature_count: int | None = None

    def load(self) -> Dataset:
        archive = np.load(ensure_cached(self.name))
        if "points" in archive:
            X = np.array(archive["points"][: self.sample_count], self.dtype, order="C")
        else:
            csr_arrays = (archive["data"], archive["indices"], archive["indptr"])
            X = sparse.csr_matrix(csr_arrays, archive["shape"], self.dtype)[: self.sample_count]
        if self.feature_count is not None:
            X = X[:, : self.feature_count].copy()
        return Dataset(X, archive["labels"][: self.sample_count])
