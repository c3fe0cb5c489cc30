"""UMAP's layout stage alone, for a graph that another library has built."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lowdim import _core
from lowdim._utils.typing import Matrix
from lowdim._validation.arrays import to_core_matrix, validate_input
from lowdim.manifold._umap import UMAP

# The parameters of `UMAP` that only affect how it builds its own graph.
GRAPH_PARAMETERS = (
    "n_neighbors",
    "metric",
    "metric_kwds",
    "set_op_mix_ratio",
    "local_connectivity",
    "disconnection_distance",
    "precomputed_knn",
)


class GraphLayout(NamedTuple):
    embedding: NDArray[np.float32]
    a: float
    b: float


def compute_graph_layout(model: UMAP, graph: Matrix) -> GraphLayout:
    """Embeds a symmetric matrix of edge weights, with the other parameters of `model`."""
    options = model._build_options()
    weights = csr_array(graph)
    core_graph = to_core_matrix(validate_input(model, weights, sparse=True))
    with model._make_context() as context:
        embedding = _core.umap_layout(core_graph, options, context)
    if isolated_count := np.count_nonzero(weights.sum(axis=1) == weights.diagonal()):
        warnings.warn(
            f"{isolated_count} samples have no edge in the graph, so their positions are "
            "arbitrary. Recompute the graph after taking a subset",
            stacklevel=4,
        )
    curve = _core.fit_umap_curve(options)
    return GraphLayout(embedding, curve.a, curve.b)
