"""K-means, linkage and silhouettes against SciPy and naive oracles, repeated on each SIMD level."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from lowdim import AgglomerativeClustering, KMeans
from lowdim.metrics import silhouette_samples

METRICS = ["euclidean", "manhattan", "cosine"]
NON_WARD_LINKAGES = ["single", "average", "complete"]
LINKAGES = [("ward", "euclidean")] + [
    (linkage, metric) for linkage in NON_WARD_LINKAGES for metric in METRICS
]
parametrize_linkage = pytest.mark.parametrize(("linkage", "metric"), LINKAGES)


def make_clustered_samples(sample_count, feature_count, spread=3):
    rng = np.random.default_rng(sample_count * feature_count)
    centers = spread * rng.normal(size=(7, feature_count))
    return (
        rng.normal(size=(sample_count, feature_count)) + centers[rng.integers(7, size=sample_count)]
    ) / np.sqrt(1 + np.arange(feature_count))


def assert_linkage_matches_scipy(points, linkage, metric):
    actual = AgglomerativeClustering(linkage=linkage, metric=metric).fit(points).linkage_matrix_
    expected = hierarchy.linkage(
        squareform(oracles.compute_distances(points, points, metric), checks=False), linkage
    )
    assert_array_equal(actual[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(actual[:, 2], expected[:, 2], rtol=1e-9, atol=1e-14)


def assert_each_merge_is_a_closest_pair(points, linkage, metric):
    is_precomputed = metric == "precomputed"
    distance_matrix = oracles.compute_distances(
        points, points, "manhattan" if is_precomputed else metric
    )
    model = AgglomerativeClustering(linkage=linkage, metric=metric)
    tree = model.fit(distance_matrix if is_precomputed else points).linkage_matrix_
    members = {row: [row] for row in range(len(points))}

    def compute_linkage_distance(a, b):
        if linkage == "ward":
            centroid_distance = np.linalg.norm(points[a].mean(axis=0) - points[b].mean(axis=0))
            return centroid_distance * np.sqrt(2 / (1 / len(a) + 1 / len(b)))
        return {"single": np.min, "average": np.mean, "complete": np.max}[linkage](
            distance_matrix[np.ix_(a, b)]
        )

    cluster_distances = {
        (a, b): compute_linkage_distance([a], [b]) for a in members for b in range(a)
    }
    for node, (a, b, height, size) in enumerate(tree, len(points)):
        assert cluster_distances[b, a] == pytest.approx(height, abs=1e-12)
        assert min(cluster_distances.values()) == pytest.approx(height, abs=1e-12)
        union = members.pop(a) + members.pop(b)
        cluster_distances = {
            pair: value
            for pair, value in cluster_distances.items()
            if a not in pair and b not in pair
        }
        cluster_distances |= {
            (node, other): compute_linkage_distance(union, indices)
            for other, indices in members.items()
        }
        members[node] = union
        assert len(union) == size


@parametrize_linkage
@given(
    sample_count=st.integers(2, 400),
    feature_count=st.integers(3, 40),
    spread=st.sampled_from([0, 3, 100]),
)
def test_linkage_matches_scipy_for_any_shape(linkage, metric, sample_count, feature_count, spread):
    assert_linkage_matches_scipy(
        make_clustered_samples(sample_count, feature_count, spread), linkage, metric
    )


@parametrize_linkage
@pytest.mark.parametrize("feature_count", [3, 40])
def test_linkage_matches_scipy_for_large_input(linkage, metric, feature_count):
    assert_linkage_matches_scipy(make_clustered_samples(4500, feature_count), linkage, metric)


@pytest.mark.parametrize("linkage", ["ward", "single", "average", "complete"])
def test_linkage_resolves_clusters_below_float32_precision(rng, linkage):
    points = rng.normal(size=(600, 5)) + 1e7 * np.repeat(np.eye(3, 5), 200, axis=0) * [
        1,
        2,
        4,
        0,
        0,
    ]
    actual = AgglomerativeClustering(linkage=linkage).fit(points).linkage_matrix_
    assert_allclose(actual, hierarchy.linkage(points, linkage), rtol=1e-7)


@pytest.mark.parametrize("linkage", NON_WARD_LINKAGES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_precomputed_linkage_reads_upper_triangle_with_hubs(rng, linkage, dtype):
    points = rng.normal(size=(700, 60)) * rng.uniform(0.2, 1, size=(700, 1))
    upper = np.triu(oracles.compute_distances(points, points)).astype(dtype)
    actual = (
        AgglomerativeClustering(linkage=linkage, metric="precomputed").fit(upper).linkage_matrix_
    )
    expected = hierarchy.linkage(squareform(upper, checks=False), linkage)
    assert_allclose(hierarchy.cophenet(actual), hierarchy.cophenet(expected), rtol=1e-12)


@pytest.mark.parametrize(
    ("linkage", "metric"), LINKAGES + [(linkage, "precomputed") for linkage in NON_WARD_LINKAGES]
)
@pytest.mark.parametrize("kind", ["grid", "copies", "line", "equidistant"])
def test_linkage_merges_closest_pair_with_ties(rng, linkage, metric, kind):
    points = {
        "grid": np.indices((5, 5)).reshape(2, -1).T,
        "copies": rng.integers(3, size=(70, 3)),
        "line": np.arange(40)[:, None] * [1, 0],
        "equidistant": np.eye(40),
    }[kind]
    assert_each_merge_is_a_closest_pair(points + 1.0, linkage, metric)


def run_lloyd(points, centers, weights, iteration_count):
    for _ in range(iteration_count):
        members = (
            oracles.compute_distances(points, centers).argmin(axis=1)
            == np.arange(len(centers))[:, None]
        ) * weights
        if not members.any(axis=1).all():
            return None
        centers = members @ points / members.sum(axis=1, keepdims=True)
    return centers


# The last Lloyd iteration can leave a cluster empty.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    sample_count=st.integers(200, 1500),
    feature_count=st.integers(1, 40),
    k=st.integers(1, 100),
    iteration_count=st.integers(1, 25),
)
def test_kmeans_matches_lloyd_oracle(sample_count, feature_count, k, iteration_count):
    points = make_clustered_samples(sample_count, feature_count)
    weights = np.random.default_rng(k).uniform(0.1, 2, size=sample_count)
    model = KMeans(k, init=points[:k], max_iter=iteration_count, tol=0).fit(
        points, sample_weight=weights
    )
    distance_matrix = oracles.compute_distances(points, model.cluster_centers_)
    assert_array_equal(model.labels_, distance_matrix.argmin(axis=1))
    assert_allclose(model.transform(points), distance_matrix, atol=1e-12)
    assert model.inertia_ == pytest.approx(weights @ distance_matrix.min(axis=1) ** 2)
    if (expected := run_lloyd(points, points[:k], weights, iteration_count)) is not None:
        assert_allclose(model.cluster_centers_, expected, atol=1e-10)


@pytest.mark.parametrize("feature_count", [512, 513, 1100])
def test_kmeans_matches_lloyd_oracle_in_high_dimensions(rng, feature_count):
    points = rng.normal(size=(700, 3)) @ rng.normal(size=(3, feature_count))
    weights = rng.uniform(0.1, 2, size=700)
    model = KMeans(5, init=points[:5], max_iter=4, tol=0).fit(points, sample_weight=weights)
    assert_allclose(model.cluster_centers_, run_lloyd(points, points[:5], weights, 4), atol=1e-10)


def test_kmeans_predict_resolves_near_ties(rng):
    centers = rng.normal(size=(70, 9))
    pairs = rng.integers(70, size=(2, 4000))
    points = centers[pairs].mean(axis=0) + 1e-11 * rng.normal(size=(4000, 9))
    model = KMeans(70, init=centers).fit(centers)
    assert_array_equal(
        model.predict(points),
        oracles.compute_distances(points, model.cluster_centers_).argmin(axis=1),
    )


@pytest.mark.parametrize("metric", METRICS)
@given(
    sample_count=st.integers(20, 900),
    feature_count=st.integers(2, 40),
    k=st.integers(2, 19),
    spread=st.sampled_from([0, 3, 1e6]),
)
def test_silhouette_samples_matches_oracle(metric, sample_count, feature_count, k, spread):
    points = make_clustered_samples(
        sample_count, feature_count, 3 if metric == "cosine" else spread
    )
    labels = oracles.compute_distances(points, points[:k]).argmin(axis=1)
    expected = oracles.compute_silhouettes(
        oracles.compute_distances(points, points, metric), labels
    )
    assert_allclose(silhouette_samples(points, labels, metric=metric), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("sample_count", "feature_count", "k"),
    [(1100, 2, 3), (1200, 2, 3), (600, 2500, 4), (4200, 3, 1500), (4200, 3, 2100)],
)
def test_silhouette_samples_matches_oracle_across_block_sizes(rng, sample_count, feature_count, k):
    points = rng.normal(size=(sample_count, feature_count)).astype(np.float32)
    points[:, 0] *= 300
    labels = rng.permutation(sample_count) % k
    expected = oracles.compute_silhouettes(oracles.compute_distances(points, points), labels)
    assert_allclose(silhouette_samples(points, labels), expected, atol=1e-6)


@pytest.mark.parametrize("factor", [1e-30, 1, 1e30])
@pytest.mark.parametrize(("feature_count", "k"), [(3, 5), (1500, 40)])
def test_kmeans_transform_is_accurate_in_float32(rng, factor, feature_count, k):
    points = (factor * (100 + rng.normal(size=(200, feature_count)))).astype(np.float32)
    model = KMeans(k, random_state=0).fit(points)
    expected = oracles.compute_distances(points, model.cluster_centers_)
    assert_allclose(model.transform(points), expected, rtol=1e-6)
    assert_array_equal(model.predict(points), expected.argmin(axis=1))
