import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import manifold
from sklearn import metrics as reference

from lowdim import NearestNeighbors, metrics

DISPERSIONS = ["silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"]
LABELS = np.arange(90) // 30


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(
    pairs=st.lists(st.tuples(st.integers(-2, 3), st.integers(0, 4))),
    average=st.sampled_from(["arithmetic", "geometric", "min", "max"]),
)
def test_agreement_scores_match_sklearn(pairs, average):
    a, b = np.array(pairs, dtype=int).reshape(-1, 2).T
    assert metrics.adjusted_rand_score(a, b) == pytest.approx(reference.adjusted_rand_score(a, b))
    assert metrics.normalized_mutual_info_score(a, b, average_method=average) == pytest.approx(
        reference.normalized_mutual_info_score(a, b, average_method=average), abs=1e-12
    )


def test_adjusted_rand_pair_counts_do_not_overflow():
    rows = np.arange(400_000)
    assert metrics.adjusted_rand_score(rows % 2, rows % 4) == pytest.approx(
        0.4999981249882812, abs=1e-16
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", "a", "c"],
        [1, "1", 1, (2, 3)],
        np.array([0.5, 1.5, 0.5, 2]),
        np.array([2**63, 1, 2**63, 2], dtype=np.uint64),
        np.array([[7], [8], [7], [9]]),
        pd.Series(["5", "0", "5", "4"], dtype="category"),
        np.array(["2020", "2021", "2020", "2022"], dtype="datetime64[Y]"),
    ],
)
def test_adjusted_rand_accepts_any_label_type(labels):
    assert metrics.adjusted_rand_score(labels, [0, 1, 0, 2]) == 1


@pytest.mark.parametrize("name", DISPERSIONS)
@pytest.mark.parametrize("k", [2, 10, 600])
def test_dispersion_scores_match_sklearn(digits, rng, name, k):
    labels = rng.integers(k, size=1797) if k != 10 else digits[1]
    assert getattr(metrics, name)(digits[0], labels) == pytest.approx(
        getattr(reference, name)(digits[0], labels), abs=1e-7
    )


@pytest.mark.parametrize("name", DISPERSIONS)
@pytest.mark.parametrize(
    ("factor", "shift", "dtype"),
    [(1e-20, 0, "f4"), (1e20, 0, "f4"), (1, 1e9, "f8"), (1, 1e4, "f4")],
)
def test_dispersion_scores_are_invariant_to_scale_and_offset(blobs, name, factor, shift, dtype):
    score = getattr(metrics, name)
    actual = score((blobs * factor + shift).astype(dtype), LABELS)
    assert actual == pytest.approx(score(blobs, LABELS), rel=1e-4 if dtype == "f4" else 1e-7)


def test_precomputed_silhouette_matches_oracle(blobs):
    distance_matrix = oracles.compute_distances(blobs, blobs)
    assert_allclose(
        metrics.silhouette_samples(distance_matrix, LABELS, metric="precomputed"),
        oracles.compute_silhouettes(distance_matrix, LABELS),
    )
    with pytest.raises(ValueError, match=r"diagonal .* must be 0, got 1 at row 0"):
        metrics.silhouette_score(distance_matrix + 1, LABELS, metric="precomputed")


def test_subsampled_silhouette_matches_sklearn(digits):
    options = {"sample_size": 300, "random_state": 3}
    assert metrics.silhouette_score(*digits, **options) == pytest.approx(
        reference.silhouette_score(*digits, **options)
    )


def test_silhouette_is_zero_for_identical_samples():
    assert not metrics.silhouette_samples(np.ones((600, 3)), np.arange(600) % 2).any()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
@pytest.mark.parametrize("k", [1, 5, 60])
def test_embedding_scores_match_oracles(rng, metric, k):
    points = rng.normal(size=(301, 7))
    embedding = points[:, :2]
    X = oracles.compute_distances(points, points) if metric == "precomputed" else points
    options = {"n_neighbors": k, "metric": metric}
    assert metrics.trustworthiness(X, embedding, **options) == pytest.approx(
        manifold.trustworthiness(X, embedding, **options), abs=1e-12
    )
    true_indices = oracles.find_neighbors(
        points, k, metric=metric.replace("precomputed", "euclidean")
    )[1]
    is_shared = true_indices[:, :, None] == oracles.find_neighbors(embedding, k)[1][:, None]
    assert metrics.neighbor_recall(X, embedding, **options) == is_shared.sum() / true_indices.size
    recalls, indices = metrics.neighbor_recall_samples(
        X, embedding, return_neighbors=True, **options
    )
    np.testing.assert_array_equal(recalls, is_shared.sum(axis=(1, 2)) / k)
    np.testing.assert_array_equal(indices, true_indices)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sample_recalls_of_sparse_input_match_dense(rng, metric):
    points = rng.normal(size=(200, 30)) * (rng.random((200, 30)) < 0.4)
    embedding = points @ rng.normal(size=(30, 2))
    np.testing.assert_array_equal(
        metrics.neighbor_recall_samples(sparse.csr_array(points), embedding, metric=metric),
        metrics.neighbor_recall_samples(points, embedding, metric=metric),
    )


def test_sample_recalls_accept_a_neighbor_graph_with_enough_entries(blobs):
    graph = NearestNeighbors(n_neighbors=10).fit(blobs).kneighbors_graph(mode="distance")
    np.testing.assert_array_equal(
        metrics.neighbor_recall_samples(graph, blobs[:, :2], metric="precomputed"),
        metrics.neighbor_recall_samples(blobs, blobs[:, :2]),
    )
    with pytest.raises(ValueError, match="has 10 neighbors, but n_neighbors is 11"):
        metrics.neighbor_recall_samples(graph, blobs[:, :2], metric="precomputed", n_neighbors=11)


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "poincare"])
def test_subsampled_neighbor_recall_matches_full_recall(rng, metric):
    # Samples 2i and 2i + 1 are mirror images with equal recalls, and each stratum is such a pair.
    points = np.repeat(rng.normal(size=(300, 5)) / 10, 2, axis=0) * (-1) ** np.c_[:600]
    embedding = points[:, :2]
    true_indices, embedded_indices = (
        oracles.find_neighbors(points, 10, metric=metric)[1],
        oracles.find_neighbors(embedding, 10)[1],
    )
    recalls = (true_indices[:, :, None] == embedded_indices[:, None]).any(axis=2).mean(axis=1)
    options = {"metric": metric, "embedded_metric": "euclidean"}
    sampled = metrics.neighbor_recall(points, embedding, sample_size=300, **options)
    assert abs(sampled - recalls.mean()) < 1e-12
    full_recall = metrics.neighbor_recall(points, embedding, sample_size=9999, **options)
    assert full_recall == pytest.approx(recalls.mean())


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("distances", "message"), [(np.ones((20, 500)), "square"), (np.eye(20) - 1, "Negative")]
)
def test_sample_recalls_reject_invalid_distances(rng, convert, distances, message):
    with pytest.raises(ValueError, match=message):
        metrics.neighbor_recall_samples(
            convert(distances), rng.normal(size=(20, 2)), metric="precomputed"
        )


def test_embedding_scores_are_one_for_identity_with_ties(rng):
    points = rng.integers(4, size=(200, 2))
    assert metrics.trustworthiness(points, points) == metrics.neighbor_recall(points, points) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: metrics.silhouette_score(x, np.zeros(90)), "89 distinct values, got 1"),
        (lambda x: metrics.davies_bouldin_score(x, np.arange(90)), "distinct values, got 90"),
        (lambda x: metrics.calinski_harabasz_score(x, [0, 1]), "2 values for 90 samples"),
        (lambda x: metrics.silhouette_score(x, x), r"got shape \(90, 6\)"),
        (lambda x: metrics.silhouette_score(x * np.nan, LABELS), "NaN at row 0"),
        (lambda x: metrics.adjusted_rand_score([0, 1], [0]), "2 values, but labels_pred has 1"),
        (
            lambda x: metrics.adjusted_rand_score([0, 1], [0, np.nan]),
            "labels_pred is missing at row 1",
        ),
        (lambda x: metrics.trustworthiness(x, x, n_neighbors=45), "from 1 to 44 for 90 samples"),
        (lambda x: metrics.neighbor_recall(x, x[:9]), "9 samples, but X has 90"),
    ],
)
def test_metrics_reject_invalid_input(blobs, call, message):
    with pytest.raises(ValueError, match=message):
        call(blobs)
