"""HDBSCAN."""

from importlib import import_module

import numpy as np

from bench.datasets import Array
from bench.implementations.sklearn_api import import_callable
from bench.resources import get_thread_count
from bench.timing import TimedResult, time_call

MIN_CLUSTER_SIZE = 50
MIN_SAMPLES = 10


def run_hdbscan(library: str, X: Array, seed: int, min_samples: int = MIN_SAMPLES) -> TimedResult:
    """Returns the spanning tree's weight, followed by the labels."""
    if library == "fast-hdbscan":
        # Its min_samples does not count the sample itself.
        model = import_module("fast_hdbscan").HDBSCAN(
            min_cluster_size=MIN_CLUSTER_SIZE, min_samples=min_samples - 1
        )
    else:
        model = import_callable(library, "cluster", "HDBSCAN")(
            MIN_CLUSTER_SIZE, min_samples, n_jobs=get_thread_count()
        )
    labels, seconds = time_call(model.fit_predict, X)
    match library:
        case "lowdim":
            heights = model.linkage_matrix_[:, 2]
        case "fast-hdbscan":
            heights = model._min_spanning_tree[:, 2]
        case _:
            heights = model._single_linkage_tree_["value"]
    return TimedResult(np.append(heights.sum(dtype=float), np.asarray(labels)), seconds)
