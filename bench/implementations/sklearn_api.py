"""Access to the libraries that share scikit-learn's API."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from bench.datasets import Array

INTELEX_MODULES = ("cluster", "decomposition", "manifold", "neighbors")


def get_module_name(library: str, sklearn_module: str) -> str:
    match library:
        case "lowdim":
            return "lowdim.metrics" if sklearn_module == "metrics" else "lowdim"
        case "intelex" if sklearn_module in INTELEX_MODULES:
            return f"sklearnex.{sklearn_module}"
        case "intelex" | "scikit-learn":
            return f"sklearn.{sklearn_module}"
    raise ValueError(f"library {library!r} has no equivalent of sklearn.{sklearn_module}")


def import_callable(library: str, sklearn_module: str, name: str) -> Callable[..., Any]:
    """Returns the library's equivalent of the estimator or function `sklearn.<module>.<name>`."""
    function: Callable[..., object] = getattr(
        import_module(get_module_name(library, sklearn_module)), name
    )
    return function


def prepare_input(X: Array, metric: object) -> Array:
    """Returns the distance matrix of `X` if `metric` is "precomputed", and otherwise `X`."""
    if metric != "precomputed":
        return X
    from sklearn.metrics import pairwise_distances

    return np.asarray(pairwise_distances(X))
