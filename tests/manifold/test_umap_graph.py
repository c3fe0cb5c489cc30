"""UMAP's fuzzy graph and similarity curve against their definitions."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import curve_fit
from sklearn.neighbors import kneighbors_graph

from lowdim import UMAP

LABELS = np.arange(90) % 3


def compute_graph(X, y=None, **options):
    return UMAP(n_epochs=0, **options).fit(X, y).graph_.toarray()


@pytest.mark.parametrize(
    "options",
    [
        *({"n_neighbors": count} for count in (2, 3, 5, 40, 90)),
        *({"local_connectivity": rank} for rank in (0, 0.4, 1.5, 2, 2.75, 5, 30)),
        *({"set_op_mix_ratio": ratio} for ratio in (0, 0.3)),
        *({"disconnection_distance": distance} for distance in (2, 3)),
        *({"metric": metric} for metric in ("chebyshev", "correlation", "poincare")),
        {"local_connectivity": 1.5, "set_op_mix_ratio": 0.5, "disconnection_distance": 3},
    ],
    ids=str,
)
@pytest.mark.filterwarnings(r"ignore:\d+ samples have no edge")
def test_graph_matches_oracle(blobs, options):
    X = blobs / 20 if "metric" in options else blobs
    assert_allclose(
        compute_graph(X, **options), oracles.compute_fuzzy_graph(X, **options), atol=2e-5
    )


def test_graph_is_canonical_csr_matrix(blobs):
    graph = UMAP().fit(blobs).graph_
    assert (type(graph), graph.dtype) == (sparse.csr_matrix, np.float32)
    assert graph.has_canonical_format
    assert graph.data.min() > 0


@pytest.mark.parametrize("target_weight", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("unknown_fraction", [0, 0.4, 1])
def test_supervised_graph_matches_oracle(blobs, rng, target_weight, unknown_fraction):
    labels = np.where(rng.random(90) < unknown_fraction, -1, LABELS)
    graph = oracles.compute_fuzzy_graph(blobs, 30)
    assert_allclose(
        compute_graph(blobs, labels, n_neighbors=30, target_weight=target_weight),
        oracles.compute_supervised_graph(graph, labels, target_weight),
        atol=2e-5,
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda codes: codes.tolist(),
        lambda codes: codes[:, None],
        lambda codes: codes.astype(np.float32),
        lambda codes: np.where(codes == -1, np.nan, codes - 7),
        lambda codes: [["a", 1, ("b", 2), None][code] for code in codes],
        lambda codes: pd.Categorical.from_codes(codes, ["a", "b", "c"]),
        lambda codes: pd.Series(codes, dtype="Int64").mask(codes == -1),
    ],
    ids=["list", "column", "float", "NaN", "mixed", "categorical", "nullable"],
)
def test_graph_is_independent_of_label_format(blobs, convert):
    codes = np.arange(90) % 4 - 1
    assert_array_equal(compute_graph(blobs, convert(codes)), compute_graph(blobs, codes))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_graph_is_independent_of_input_representation(rng, metric):
    X = sparse.random_array((120, 600), density=0.05, format="csr", rng=rng)
    dense = X.toarray()
    distances = oracles.compute_distances(dense, dense, metric)
    neighbor_graph = kneighbors_graph(distances, 20, mode="distance", metric="precomputed")
    lists = oracles.find_neighbors(dense, 20, dense, metric)[::-1]
    for graph in (
        compute_graph(X, metric=metric),
        compute_graph(distances, metric="precomputed"),
        compute_graph(neighbor_graph, metric="precomputed"),
        compute_graph(rng.normal(size=(120, 2)), precomputed_knn=lists),
    ):
        assert_allclose(graph, compute_graph(dense, metric=metric), atol=1e-4)


def test_precomputed_knn_may_be_unsorted_padded_or_lack_the_sample(blobs):
    distances, indices = oracles.find_neighbors(blobs, 14)
    padding = np.ones((90, 2), int)
    for lists in [
        (indices, distances, None),
        [indices[:, ::-1].astype(np.uint16), distances[:, ::-1].tolist()],
        (np.hstack([indices, -padding]), np.hstack([distances, np.inf * padding])),
    ]:
        assert_allclose(
            compute_graph(blobs, precomputed_knn=lists), compute_graph(blobs), atol=1e-6
        )


@pytest.mark.parametrize("duplicate_count", [5, 400])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_duplicates_count_as_one_neighbor(rng, metric, duplicate_count):
    X = rng.normal(size=(100, 200))

    def compute_subgraph(zero_count):
        rows = np.vstack([X, np.zeros((zero_count, 200))])
        rows = oracles.compute_distances(rows, rows) if metric == "precomputed" else rows
        return compute_graph(rows, metric=metric)[:100, :100]

    assert_allclose(compute_subgraph(duplicate_count), compute_subgraph(1), atol=1e-5)


@pytest.mark.parametrize("spread", [0.2, 1, 4])
@pytest.mark.parametrize("ratio", [0, 0.001, 0.1, 0.25, 0.5, 0.8, 0.99, 1])
def test_curve_matches_scipy(blobs, spread, ratio):
    distances = np.linspace(0, 3 * spread, 300)
    similarities = np.exp(-np.maximum(distances / spread - ratio, 0))
    expected, _ = curve_fit(
        lambda d, a, b: 1 / (1 + a * d ** (2 * b)), distances, similarities, bounds=(0, np.inf)
    )
    model = UMAP(min_dist=ratio * spread, spread=spread, n_epochs=0).fit(blobs)
    assert_allclose([model.a_, model.b_], expected, rtol=1e-3)


def test_explicit_curve_replaces_min_dist(blobs):
    first, second = (UMAP(a=2, b=0.7, min_dist=d, random_state=0).fit(blobs) for d in (0, 0.9))
    assert (first.a_, first.b_) == (2, 0.7)
    assert_array_equal(first.embedding_, second.embedding_)
