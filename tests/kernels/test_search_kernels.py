"""Every search against float64 brute force. test_simd.py repeats these on each instruction set."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import NearestNeighbors

METRICS = ["euclidean", "manhattan", "cosine"]
parametrize_algorithm = pytest.mark.parametrize("algorithm", ["brute", "vp_tree"])


def assert_kneighbors_exact(points, k, algorithm, queries=None, metric="euclidean"):
    search = NearestNeighbors(n_neighbors=k, algorithm=algorithm, metric=metric).fit(points)
    distances, indices = search.kneighbors(queries)
    true_distances, true_indices = oracles.find_neighbors(points, k, queries, metric)
    assert_array_equal(indices, true_indices)
    assert_allclose(distances, true_distances, rtol=1e-12, atol=1e-14 * (metric == "cosine"))


@parametrize_algorithm
@pytest.mark.parametrize("metric", METRICS)
@given(
    sample_count=st.integers(2, 300),
    feature_count=st.integers(3, 70),
    fraction=st.floats(0, 1),
    dtype=st.sampled_from([np.float32, np.float64]),
    queries=st.integers(0, 70),
)
def test_kneighbors_is_exact_for_any_shape(
    algorithm, metric, sample_count, feature_count, fraction, dtype, queries
):
    rng = np.random.default_rng(sample_count * feature_count)
    points = rng.normal(size=(sample_count, feature_count)).astype(dtype)
    query_points = 2 * rng.normal(size=(queries, feature_count)) if queries else None
    assert_kneighbors_exact(
        points, max(1, int(fraction * (sample_count - 1))), algorithm, query_points, metric
    )


@parametrize_algorithm
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@given(sample_count=st.integers(30, 700), feature_count=st.integers(1, 9), k=st.integers(1, 29))
def test_kneighbors_breaks_ties_by_lower_index(algorithm, metric, sample_count, feature_count, k):
    grid = (
        np.random.default_rng(sample_count)
        .integers(3, size=(sample_count, feature_count))
        .astype(float)
    )
    assert_kneighbors_exact(grid, k, algorithm, metric=metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("sample_count", "feature_count"), [(3000, 41), (6000, 201), (9500, 421)])
def test_kneighbors_is_exact_with_rotation_and_staged_pruning(
    rng, metric, sample_count, feature_count
):
    centers = 3 * rng.normal(size=(20, feature_count))
    points = (
        rng.normal(size=(sample_count, feature_count))
        + centers[rng.integers(20, size=sample_count)]
    ) / (1 + np.arange(feature_count)) ** 0.7
    assert_kneighbors_exact(points[300:], 25, "brute", points[:300], metric)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("sample_count", [33, 200])
def test_kneighbors_is_exact_with_more_features_than_samples(rng, metric, sample_count):
    points = np.round(rng.normal(size=(sample_count, 601)))
    points[5], points[7] = points[6], 1e4 * points[7]
    assert_kneighbors_exact(points, 20, "brute", metric=metric)
    queries = points.copy()
    assert_kneighbors_exact(points, 20, "brute", queries, metric)
    queries[-1] = points[0]
    assert_kneighbors_exact(points, 20, "brute", queries, metric)


@pytest.mark.parametrize(
    ("kind", "metric", "sample_count"),
    [("ties", "euclidean", 8500), ("ties", "manhattan", 8300), ("decaying", "euclidean", 8300)],
)
def test_symmetric_search_matches_search_of_queries(rng, kind, metric, sample_count):
    # No bound skips a panel of these samples, so a self-query computes each distance once.
    if kind == "ties":
        points = rng.integers(2, size=(sample_count, 40)).astype(float)
    else:
        points = rng.normal(size=(sample_count, 160)) / np.sqrt(8 + np.arange(160)) ** 1.3
    search = NearestNeighbors(n_neighbors=12, metric=metric).fit(points)
    distances, indices = search.kneighbors()
    query_distances, query_indices = search.kneighbors(points[::3], 13)
    assert_array_equal(indices[::3], query_indices[:, 1:])
    assert_array_equal(distances[::3], query_distances[:, 1:])
    expected_indices = oracles.find_neighbors(points, 13, points[::200], metric)[1]
    assert_array_equal(indices[::200], expected_indices[:, 1:])


def make_isolated_clusters(rng, kind):
    points = rng.normal(size=(2400, 8))
    match kind:
        case "fill value":
            points[rng.random(points.shape) < [0.1, 0.02, *[0.001] * 6]] = -9999
        case "nested":
            points[:, 0] += 1e7 * (np.arange(2400) < 150) + 1e3 * rng.integers(3, size=2400)
        case "bridged":  # neighbors lie on both sides of the clusters' bounding balls
            points[:, 0] += 1e4 * rng.integers(2, size=2400)
            points[:100, 0] = rng.uniform(0, 1e4, 100)
        case "log-normal scale":
            points *= np.exp(4 * rng.normal(size=(2400, 1)))
    return points


@pytest.mark.parametrize("kind", ["fill value", "nested", "bridged", "log-normal scale"])
@pytest.mark.parametrize(("metric", "k"), [("euclidean", 10), ("manhattan", 300)])
def test_kneighbors_is_exact_with_isolated_clusters(rng, kind, metric, k):
    points, queries = (make_isolated_clusters(rng, kind) for _ in range(2))
    assert_kneighbors_exact(points, k, "brute", metric=metric)
    assert_kneighbors_exact(points, k, "brute", queries, metric)


SAMPLE_TRANSFORMS = {
    "plain": lambda x: x,
    "ties": np.round,
    "sorted": lambda x: x[np.argsort(x[:, 0])],
    "offset": lambda x: (x + 1e4).astype(np.float32),
    "heavy tails": lambda x: x / np.roll(x, 1, axis=0) ** 2,
    "finer than float32": lambda x: x + 1e9 * (np.arange(len(x)) % 3)[:, None],
    "tiny": lambda x: x * 1e-30,
}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("kind", SAMPLE_TRANSFORMS)
@pytest.mark.parametrize(("feature_count", "queries"), [(1, 1), (7, 33), (70, 70), (300, 5)])
def test_kneighbors_is_exact_for_few_queries_without_index(
    rng, metric, kind, feature_count, queries
):
    X = SAMPLE_TRANSFORMS[kind](rng.normal(size=(5200 + queries, feature_count)))
    assert_kneighbors_exact(X[:-queries], 10, "auto", X[-queries:], metric)


def test_kneighbors_is_unchanged_by_lazy_index_construction(rng):
    points, queries = rng.normal(size=(6000, 20)), rng.normal(size=(200, 20))
    search = NearestNeighbors(metric="cosine").fit(points)
    first = search.kneighbors(queries)
    for _ in range(12):
        assert_array_equal(search.kneighbors(queries), first)
    assert_array_equal(first[1], oracles.find_neighbors(points, 5, queries, "cosine")[1])


@pytest.mark.parametrize("k", [5, 400])
def test_kneighbors_is_exact_for_high_dimensional_noise(rng, k):
    points = rng.normal(size=(700, 3000)).astype(np.float32)
    assert_kneighbors_exact(points, k, "brute", points[:40] + 0.1)


@parametrize_algorithm
@pytest.mark.parametrize("factor", [1e-300, 1e-20, 1e20, 1e300])
def test_kneighbors_is_scale_invariant(blobs, algorithm, factor):
    distances, indices = NearestNeighbors(algorithm=algorithm).fit(blobs * factor).kneighbors()
    true_distances, true_indices = oracles.find_neighbors(blobs, 5)
    assert_array_equal(indices, true_indices)
    assert_allclose(distances / factor, true_distances, rtol=1e-12)


@parametrize_algorithm
@pytest.mark.parametrize(("shift", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_kneighbors_is_exact_with_large_offset(blobs, algorithm, shift, dtype):
    assert_kneighbors_exact((blobs + shift).astype(dtype), 10, algorithm)


@parametrize_algorithm
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("sample_count", [90, 2600])
def test_kneighbors_is_exact_with_outlier(rng, algorithm, metric, sample_count):
    points = rng.normal(size=(sample_count, 12))
    points[7] *= 1e6
    assert_kneighbors_exact(points, 40, algorithm, metric=metric)


@parametrize_algorithm
def test_kneighbors_is_exact_below_quantizer_resolution(rng, algorithm):
    points = rng.normal(size=(900, 8)) + 1e7 * np.repeat(np.eye(3, 8), 300, axis=0)
    assert_kneighbors_exact(points, 20, algorithm)


@parametrize_algorithm
def test_kneighbors_is_exact_for_heavy_tailed_data(rng, algorithm):
    assert_kneighbors_exact(rng.standard_cauchy(size=(2500, 10)), 30, algorithm)


@parametrize_algorithm
def test_kneighbors_is_exact_for_distant_queries(blobs, rng, algorithm):
    assert_kneighbors_exact(
        blobs, 7, algorithm, rng.normal(size=(50, 6)) * np.logspace(0, 5, 50)[:, None]
    )


@parametrize_algorithm
def test_kneighbors_excludes_query_by_index_among_duplicates(rng, algorithm):
    assert_kneighbors_exact(np.tile(rng.normal(size=(7, 5)), (300, 1)), 90, algorithm)


@parametrize_algorithm
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [3, 200, 2999])
def test_kneighbors_is_exact_for_equidistant_duplicate_groups(rng, algorithm, metric, k):
    points = rng.poisson(0.3, size=(3000, 5)).astype(float)
    assert_kneighbors_exact(points, k, algorithm, metric=metric)
    assert_kneighbors_exact(points, k, algorithm, points[:50] + 0.5, metric)


@parametrize_algorithm
def test_cosine_distance_handles_zero_and_parallel_vectors(algorithm):
    v = np.array([0.1, 0.7, -0.3])
    search = NearestNeighbors(n_neighbors=4, metric="cosine", algorithm=algorithm)
    graph = search.fit([v, v, 3 * v, 0 * v, 0 * v]).kneighbors_graph(mode="distance").toarray()
    is_zero = np.arange(5) >= 3
    assert graph.min() >= 0
    assert_allclose(graph, is_zero[:, None] != is_zero, atol=1e-15)
