"""UMAP, and its out-of-sample transform."""

from importlib import import_module
from typing import Any

import numpy as np

from bench.datasets import Array
from bench.datasets.mnist import TRAINING_FRACTION
from bench.resources import get_thread_count
from bench.timing import TimedResult, time_call

NEIGHBOR_COUNT = 15
MIN_DIST = 0.1


def make_estimator(library: str, seed: int, **options: Any) -> Any:
    options.setdefault("n_neighbors", NEIGHBOR_COUNT)
    match library:
        case "manifolds-rs":
            import manifolds_rs

            return manifolds_rs.UMAP(seed=seed, **options)
        case "umap-learn":
            umap = import_module("umap")
            return umap.UMAP(random_state=seed, n_jobs=get_thread_count(), **options)
        case "lowdim":
            import lowdim

            return lowdim.UMAP(random_state=seed, n_jobs=get_thread_count(), **options)
    raise ValueError(f"library {library!r} has no UMAP estimator")


def make_brisc_cells(X: Array) -> Any:
    brisc, polars = import_module("brisc"), import_module("polars")
    return brisc.SingleCell(
        obs=polars.DataFrame({"name": np.arange(len(X)).astype(str)}),
        var=polars.DataFrame({"name": ["unused"]}),
        obsm={"pca": X},
        num_threads=get_thread_count(),
    )


def time_brisc(X: Array, seed: int, **options: Any) -> TimedResult:
    """brisc supports only Euclidean distances and two components."""
    cells = make_brisc_cells(X)

    def compute_embedding() -> object:
        graph = cells.neighbors(num_neighbors=NEIGHBOR_COUNT, seed=seed)
        return graph.umap(seed=seed, **options).obsm["umap"]

    return time_call(compute_embedding)


def run_umap(
    library: str, X: Array, seed: int, min_dist: float = MIN_DIST, **options: object
) -> TimedResult:
    if library == "brisc":
        return time_brisc(X, seed, min_dist=min_dist, **options)
    return time_call(make_estimator(library, seed, min_dist=min_dist, **options).fit_transform, X)


def run_umap_transform(library: str, X: Array, seed: int, **options: object) -> TimedResult:
    """Fits on the training samples, and times the first `transform` call on the others."""
    training_samples, queries = np.split(X, [round(TRAINING_FRACTION * len(X))])
    model = make_estimator(library, seed, min_dist=MIN_DIST, **options).fit(training_samples)
    positions, seconds = time_call(model.transform, queries)
    return TimedResult(np.vstack([model.embedding_, np.asarray(positions)]), seconds)
