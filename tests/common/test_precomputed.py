"""Precomputed distances and connectivity graphs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.neighbors import kneighbors_graph

from lowdim import HDBSCAN, TSNE, UMAP, AgglomerativeClustering, metrics

LABELS = np.arange(90) // 30
LINKAGES = ["ward", "single", "average", "complete"]


def make_linkage_consumer(method, connectivity=None):
    model = AgglomerativeClustering(metric="precomputed", linkage=method, connectivity=connectivity)
    return lambda distances: model.fit(distances).linkage_matrix_


def make_embedding_consumer(score):
    embedding = np.sin(np.arange(180.0) ** 2).reshape(90, 2)
    return lambda distances: score(distances, embedding, metric="precomputed")


CONSUMERS = {
    **{method: make_linkage_consumer(method) for method in LINKAGES},
    **{f"connected {m}": make_linkage_consumer(m, sparse.eye_array(90, k=1)) for m in LINKAGES},
    "umap": lambda X: UMAP(metric="precomputed", n_epochs=0).fit(X).graph_.toarray(),
    "hdbscan": lambda X: HDBSCAN(metric="precomputed").fit(X).probabilities_,
    "silhouette": lambda X: metrics.silhouette_samples(X, LABELS, metric="precomputed"),
    "trustworthiness": make_embedding_consumer(metrics.trustworthiness),
    "neighbor_recall": make_embedding_consumer(metrics.neighbor_recall),
    "distortion": make_embedding_consumer(metrics.distortion),
}


@pytest.mark.parametrize("consume", CONSUMERS.values(), ids=CONSUMERS)
@pytest.mark.parametrize(
    ("dtype", "scale", "error"),
    [("f8", 1, 2e-16), ("f4", 0.01, 3e-7), ("f8", 0.01, 3e-7), ("f4", 1e8, 10)],
)
def test_negative_rounding_errors_are_read_as_zero(blobs, rng, consume, dtype, scale, error):
    blobs[:8] = blobs[0]
    distances = (scale * squareform(pdist(blobs))).astype(dtype)
    perturbed = (distances - (distances == 0) * error * rng.random((90, 90))).astype(dtype)
    assert_array_equal(consume(perturbed), consume(distances))
    assert perturbed.min() < 0


@pytest.mark.parametrize(
    "consume", [*CONSUMERS.values(), TSNE(metric="precomputed").fit], ids=[*CONSUMERS, "tsne"]
)
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_negative_distances_are_rejected(blobs, consume, scale):
    distances = scale * squareform(pdist(blobs))
    distances[0, 0], distances[3, 5] = -1e-16 * scale, -0.1 * scale
    with pytest.raises(ValueError, match=r"Negative values .* row 3, column 5"):
        consume(distances)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_precomputed_ward_matches_scipy(rng, metric, scale):
    distances = pdist(rng.normal(size=(300, 4)), metric)
    model = AgglomerativeClustering(metric="precomputed").fit(scale * squareform(distances))
    assert_allclose(model.linkage_matrix_ / [1, 1, scale, 1], linkage(distances, "ward"))


def test_precomputed_ward_with_connectivity_matches_feature_input(rng):
    X = rng.normal(size=(200, 3))
    model = AgglomerativeClustering(connectivity=kneighbors_graph(X, 6))
    expected = model.fit(X).linkage_matrix_
    model.set_params(metric="precomputed").fit(squareform(pdist(X)))
    assert_allclose(model.linkage_matrix_, expected)


@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize("sparse_format", ["csr", "csc", "coo", "bsr"])
def test_stored_zeros_in_connectivity_are_not_edges(blobs, method, sparse_format):
    chain = np.eye(90, k=1)
    graph = sparse.csr_array(np.ones((90, 90)))
    graph.data = chain.ravel()
    graph = graph.asformat(sparse_format)
    trees = [
        AgglomerativeClustering(linkage=method, connectivity=connectivity)
        .fit(blobs)
        .linkage_matrix_
        for connectivity in (graph, chain)
    ]
    assert_array_equal(*trees)
    assert graph.nnz == 90 * 90
