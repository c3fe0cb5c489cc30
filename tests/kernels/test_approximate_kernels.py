"""Approximate search, additional metrics and sparse input, on each instruction set."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lowdim import TSNE, NearestNeighbors, metrics


def make_samples(rng, kind, sample_count=9000):
    if kind == "noise":
        return rng.normal(size=(sample_count, 24))
    latent = (
        rng.normal(size=(sample_count, 9))
        + 4 * rng.normal(size=(30, 9))[rng.integers(30, size=sample_count)]
    )
    points = np.sin(latent @ rng.normal(size=(9, 70)) / 4)
    if kind == "uneven":
        points *= np.exp(2 * rng.normal(size=(sample_count, 1)))
    if kind == "copies":
        points[rng.permutation(sample_count)[: sample_count // 3]] = points[0]
    return points


@pytest.mark.parametrize(
    ("kind", "metric", "k", "recall"),
    [
        ("curved", "euclidean", 1, 0.95),
        ("curved", "euclidean", 90, 0.99),
        ("curved", "cosine", 15, 0.9),
        ("curved", "manhattan", 15, 0.95),
        ("noise", "euclidean", 15, 0.7),
        ("uneven", "euclidean", 15, 0.95),
        ("copies", "euclidean", 15, 0.95),
    ],
)
@pytest.mark.parametrize("is_self_query", [True, False])
def test_approximate_search_meets_recall_with_exact_distances(
    rng, kind, metric, k, recall, is_self_query
):
    points, queries = np.split(make_samples(rng, kind, 14_000), [9000])
    queries = None if is_self_query else queries
    approximate, exact = (
        NearestNeighbors(n_neighbors=k, algorithm=name, metric=metric, recall=recall)
        .fit(points)
        .kneighbors(queries)
        for name in ("approximate", "brute")
    )
    # Recall is calibrated on 512 sampled queries, so the overall recall may be slightly lower.
    assert (approximate[0] <= exact[0][:, -1:]).mean() > recall - 0.015
    assert (np.diff(approximate[0]) >= 0).all()
    assert (np.diff(np.sort(approximate[1])) > 0).all()
    distance_matrix = oracles.compute_distances(
        (points if is_self_query else queries)[::50], points, metric
    )
    assert_allclose(
        approximate[0][::50],
        np.take_along_axis(distance_matrix, approximate[1][::50], 1),
        atol=1e-12,
    )


@pytest.mark.parametrize("is_self_query", [True, False])
@pytest.mark.parametrize("k", [10, 60])
def test_approximate_neighbors_are_in_query_cluster(rng, is_self_query, k):
    labels = rng.integers(150, size=36_000)
    points = 3 * rng.normal(size=(150, 80))[labels] + rng.normal(size=(36_000, 80))
    search = NearestNeighbors(n_neighbors=k, algorithm="approximate").fit(points[:24_000])
    indices = search.kneighbors(None if is_self_query else points[24_000:], return_distance=False)
    assert (
        labels[indices] == (labels[:24_000] if is_self_query else labels[24_000:])[:, None]
    ).all()


def measure_recalls(points, k, queries=None, **options):
    approximate, exact = (
        NearestNeighbors(n_neighbors=k, algorithm=name, **options)
        .fit(points)
        .kneighbors(queries)[0]
        for name in ("approximate", "brute")
    )
    return (approximate <= exact[:, -1:]).mean(axis=1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_approximate_search_meets_recall_with_many_features(rng, metric):
    points = rng.normal(size=(9000, 400)) / (1 + np.arange(400)) ** 0.7
    assert measure_recalls(points, 15, metric=metric).mean() > 0.94


def make_text_like_vectors(rng, sample_count):
    """Unit vectors with a slowly decaying spectrum, for which the search uses 8-bit codes."""
    weights = rng.normal(size=(12, 202))
    points = np.sin(0.4 * rng.normal(size=(sample_count, 12)) @ weights)
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("is_self_query", [True, False])
def test_byte_codes_keep_neighbors_of_unusual_samples(rng, is_self_query):
    def make_groups():
        points = make_text_like_vectors(rng, 6000)
        points[:20] = 0.07 + points[:20] / 1000  # closer than 8 bits resolve
        points[20:40, 0] += 2  # clipped
        points[40:60] = points[40:60] / 2 + 0.1 * (-1) ** np.arange(202)  # overflowing
        return points

    recalls = measure_recalls(make_groups(), 10, None if is_self_query else make_groups())
    assert recalls.mean() > 0.94
    assert recalls[:20].min() == 1
    assert min(recalls[20:40].mean(), recalls[40:60].mean()) > 0.94


def test_byte_codes_keep_neighbors_that_differ_outside_the_leading_components(rng):
    points = make_text_like_vectors(rng, 9000)
    trailing_components = np.linalg.eigh(np.cov(points.T))[1][:, :20].T
    points[:70] = points[0] + 0.02 * rng.normal(size=(70, 20)) @ trailing_components
    points[:70] += 0.008 * rng.normal(size=(70, 202))
    assert measure_recalls(points, 10)[:70].mean() > 0.94


def test_approximate_search_finds_neighbors_across_cell_boundaries(rng):
    points = np.cos(np.outer(rng.uniform(0, np.pi, 9000), np.arange(1, 13)))
    assert measure_recalls(points, 15, recall=0.8).min() == 1


def test_approximate_search_keeps_small_distant_groups_together(rng):
    groups = np.repeat(1.5 * rng.normal(size=(10, 70)), 12, axis=0)
    points = np.vstack([make_samples(rng, "curved"), groups + 0.01 * rng.normal(size=groups.shape)])
    assert measure_recalls(points, 10)[9000:].min() == 1


def test_approximate_search_calibrates_on_queries_of_another_distribution(rng):
    queries = 0.7 * rng.normal(size=(5000, 70))
    assert measure_recalls(make_samples(rng, "curved"), 15, queries).mean() > 0.94


def test_approximate_search_is_exact_for_few_queries(rng):
    points, queries = np.split(make_samples(rng, "noise", 10_000), [9000])
    assert measure_recalls(points, 15, queries, recall=0.5).min() == 1


@pytest.mark.parametrize("k", [15, 3000])
def test_approximate_search_meets_recall_with_a_fill_value(rng, k):
    points = make_samples(rng, "noise", 5000)
    points[:100, 0] = -1e9
    assert measure_recalls(points, k).mean() > 0.94


def test_approximate_search_is_opt_in_and_deterministic(rng):
    points = make_samples(rng, "noise", 20_000)[:, :12]
    auto, exact, one, two = (
        NearestNeighbors(algorithm=name, recall=0.7, n_jobs=n_jobs).fit(points).kneighbors()[1]
        for name, n_jobs in [("auto", 2), ("vp_tree", 2), ("approximate", 1), ("approximate", 2)]
    )
    assert_array_equal(auto, exact)
    assert_array_equal(one, two)
    assert (one != exact).any()


@pytest.mark.parametrize("metric", ["chebyshev", "correlation"])
@pytest.mark.parametrize("feature_count", [3, 21])
def test_chebyshev_and_correlation_match_oracle(rng, metric, feature_count):
    points = rng.normal(size=(500, feature_count)) + 5
    distances, indices = NearestNeighbors(n_neighbors=9, metric=metric).fit(points).kneighbors()
    expected = oracles.find_neighbors(points, 9, metric=metric)
    assert_allclose(distances, expected[0], atol=1e-14)
    assert_array_equal(indices, expected[1])
    labels = rng.integers(3, size=500)
    distance_matrix = oracles.compute_distances(points, points, metric)
    assert_allclose(
        metrics.silhouette_samples(points, labels, metric=metric),
        oracles.compute_silhouettes(distance_matrix, labels),
        atol=1e-6,
    )


def test_correlation_metric_handles_constant_samples():
    X = [[0.1, 0.1, 0.1], [7, 7, 7], [1, 2, 4], [3, 5, 9]]
    distances, indices = NearestNeighbors(n_neighbors=2, metric="correlation").fit(X).kneighbors()
    assert indices[:, 0].tolist() == [1, 0, 3, 2]
    assert_allclose(distances, [[0, 1]] * 4, atol=1e-15)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("factor", [1, 1e-200, 1e200])
def test_sparse_affinities_match_dense(rng, metric, factor):
    dense = rng.normal(size=(203, 400)) * (rng.random((203, 400)) < 0.05) + 9 * np.eye(1, 400)
    dense[5:7], dense[9] = 0, dense[8]
    options = {"metric": metric, "perplexity": 7}
    actual = oracles.compute_core_affinities(sparse.csr_array(factor * dense), **options)
    # Zero vectors are equidistant from all other samples under the cosine metric.
    nonzero_block = np.ix_(*[np.arange(7, 203)] * 2)
    assert_allclose(
        actual[nonzero_block],
        oracles.compute_core_affinities(dense, **options)[nonzero_block],
        rtol=1e-3,
        atol=1e-9,
    )
    assert actual[5].argmax() == 6
    model = TSNE(max_iter=9, **options).fit(sparse.csr_array(factor * dense))
    assert_array_equal(model.transform(factor * dense[[6, 9, 40]]), model.embedding_[[5, 8, 40]])


@pytest.mark.parametrize("dof", [0.5, 3])
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize(
    ("method", "tolerance"), [("exact", 3e-3), ("barnes_hut", 0.04), ("fft", 0.05)]
)
@pytest.mark.parametrize("span", [0.05, 4])
def test_tsne_objective_with_dof_matches_oracle(rng, dof, dims, method, tolerance, span):
    points, embedding = rng.normal(size=(900, 4)), span * rng.normal(size=(900, dims))
    p = oracles.compute_core_affinities(points, method=method)
    w = oracles.compute_similarities(embedding, gamma=np.sqrt(dof))
    q = w**dof / (w**dof).sum()
    attraction, repulsion = (
        4 * ((c * w).sum(axis=1)[:, None] * embedding - c * w @ embedding) for c in (p, q)
    )
    actual = oracles.compute_core_objective(points, embedding, method=method, dof=dof)
    assert np.linalg.norm(actual.gradient - attraction + repulsion) < tolerance * np.linalg.norm(
        repulsion
    )
    assert actual.kl_divergence == pytest.approx(p[p > 0] @ np.log(p[p > 0] / q[p > 0]), abs=0.02)


@pytest.mark.parametrize("sample_count", [2, 13, 33, 700])
@pytest.mark.parametrize("spread", [0, 1])
def test_approximate_search_is_exact_for_small_inputs(rng, sample_count, spread):
    points = 1 + spread * rng.normal(size=(sample_count, 9))
    search = NearestNeighbors(n_neighbors=1, algorithm="approximate").fit(points)
    assert_array_equal(search.kneighbors()[1], oracles.find_neighbors(points, 1)[1])
    many = np.tile(points, (9000 // sample_count, 1))
    assert_array_equal(search.kneighbors(many)[0], 0)
