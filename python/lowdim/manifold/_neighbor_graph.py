"""Neighbor graphs in the form that scanpy stores: UMAP's graph stage alone, and Jaccard weights."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from lowdim import _core
from lowdim._utils.typing import MatrixLike
from lowdim._validation.arrays import to_core_matrix
from lowdim._validation.metrics import MetricLike, MetricParams
from lowdim.manifold._umap import UMAP, convert_graph

# Bounds the temporary matrices, which have a neighbor list for each edge.
_JACCARD_BLOCK_ENTRY_COUNT = 2**20
_ISOLATED_PSEUDOCOUNT = 0.1


class NeighborGraph(NamedTuple):
    distances: csr_matrix[np.float32]
    connectivities: csr_matrix[np.float32]
    n_neighbors: int


def compute_neighbor_graph(
    X: MatrixLike,
    n_neighbors: int = 15,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    metric_kwds: MetricParams = None,
) -> NeighborGraph:
    model = UMAP(n_neighbors, metric=metric, metric_kwds=metric_kwds, n_jobs=n_jobs, random_state=0)
    options = model._build_options()
    samples = to_core_matrix(model._validate_training_data(X, options.metric))
    with model._make_context() as context:
        graph = _core.neighbor_graph(samples, options.n_neighbors, options.metric, context)
    return NeighborGraph(
        convert_graph(graph.distances), convert_graph(graph.connectivities), graph.n_neighbors
    )


def compute_jaccard_weights(distances: csr_matrix[np.float32]) -> csr_matrix[np.float32]:
    """Weights each edge by the Jaccard index of its endpoints' neighbor sets, as PhenoGraph does.

    An edge that has only one direction in `distances` gets half of that weight.
    """
    structure = (distances.indices, distances.indptr)
    adjacency = csr_array((np.ones(distances.nnz, np.int8), *structure), distances.shape, copy=True)
    adjacency.sort_indices()
    degrees = np.diff(adjacency.indptr)
    sources, targets = np.repeat(np.arange(len(degrees)), degrees), adjacency.indices
    shared_counts = np.empty(len(targets), np.float32)
    block_size = max(1, _JACCARD_BLOCK_ENTRY_COUNT // max(1, int(degrees.max())))
    for start in range(0, len(targets), block_size):
        block = slice(start, start + block_size)
        intersections = adjacency[sources[block]].multiply(adjacency[targets[block]])
        shared_counts[block] = np.diff(intersections.indptr)
    # A sample with no edge would be a cluster of its own, and have an arbitrary UMAP position.
    is_isolated = np.ones(len(degrees), bool)
    is_isolated[sources[shared_counts > 0]] = is_isolated[targets[shared_counts > 0]] = False
    shared_counts[is_isolated[sources]] = _ISOLATED_PSEUDOCOUNT
    weights = shared_counts / (degrees[sources] + degrees[targets] - shared_counts) / 2
    directed = csr_matrix((weights.astype(np.float32), targets, adjacency.indptr), distances.shape)
    return directed + directed.T
