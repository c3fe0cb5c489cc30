"""Stores cluster labels in an AnnData."""

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from pandas import Categorical


def make_categorical(labels: NDArray[np.signedinteger]) -> Categorical:
    """Noise is a category, since scanpy's `paga` needs a group for each cell."""
    names = [str(label) for label in range(labels.max() + 1)] + ["-1"] * bool(labels.min() < 0)
    return Categorical.from_codes(labels % len(names), names)


def write_clusters(
    adata: AnnData, key: str, clusters: Categorical, record: dict[str, object]
) -> None:
    adata.obs[key] = clusters
    adata.uns[key] = record
    adata.uns.pop(f"{key}_colors", None)  # scanpy's palette for the previous clusters
