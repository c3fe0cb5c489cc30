"""Standardization and PCA."""

from typing import Literal

import numpy as np

from bench.datasets import Array
from bench.implementations.sklearn_api import import_callable
from bench.timing import TimedResult, time_call

BATCH_COUNT = 20


def run_scaler(library: str, X: Array, seed: int) -> object:
    """Returns the mean magnitude of the first 100 standardized samples."""
    estimator_class = import_callable(library, "preprocessing", "StandardScaler")
    scaler = estimator_class(with_mean=isinstance(X, np.ndarray))
    return abs(scaler.fit_transform(X)[:100]).mean()


def run_pca(
    library: str,
    X: Array,
    seed: int,
    n_components: int | None,
    method: Literal["fit", "fit_transform", "inverse_transform", "score_samples"] = "fit_transform",
) -> object:
    """Runs `method`. A fit that it requires is not timed."""
    model = import_callable(library, "decomposition", "PCA")(n_components, random_state=seed)
    if method == "fit":
        return model.fit(X).explained_variance_
    scores = model.fit_transform(X)
    if method == "fit_transform":
        return scores
    return time_call(getattr(model, method), scores if method == "inverse_transform" else X)


def run_column_major_pca(library: str, X: Array, seed: int, n_components: int) -> TimedResult:
    return time_call(run_pca, library, np.asfortranarray(X), seed, n_components)


def run_scaled_pca(library: str, X: Array, seed: int, n_components: int) -> object:
    scaler = import_callable(library, "preprocessing", "StandardScaler")()
    return run_pca(library, scaler.fit_transform(X), seed, n_components)


def run_scaled_pca_on_dataframe(
    library: str, X: Array, seed: int, n_components: int
) -> TimedResult:
    """Passes column-major integers, as `fetch_openml` returns them."""
    import pandas as pd

    frame = pd.DataFrame(np.asfortranarray(X, np.int64))
    return time_call(run_scaled_pca, library, frame, seed, n_components)


def run_pca_on_polars_frame(library: str, X: Array, seed: int, n_components: int) -> TimedResult:
    import polars as pl

    frame = pl.DataFrame({f"x{index}": column.copy() for index, column in enumerate(X.T)})
    return time_call(run_pca, library, frame, seed, n_components)


def run_incremental_pca(library: str, X: Array, seed: int, n_components: int) -> object:
    class_name = "PCA" if library == "lowdim" else "IncrementalPCA"
    model = import_callable(library, "decomposition", class_name)(n_components)
    for batch in np.array_split(X, BATCH_COUNT):
        model.partial_fit(batch)
    return model.explained_variance_
