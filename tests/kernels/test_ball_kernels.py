"""Poincaré ball kernels against oracles. test_simd.py repeats these on each instruction set."""

import networkx as nx
import numpy as np
import oracles
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from sklearn.manifold import trustworthiness

import lowdim
from lowdim import _core, metrics, poincare

parametrize_max_radius = pytest.mark.parametrize("max_radius", [1e-6, 3, 14, 28])


@parametrize_max_radius
@pytest.mark.parametrize("algorithm", ["brute", "vp_tree"])
@pytest.mark.parametrize(("sample_count", "dims", "k"), [(33, 1, 32), (1500, 2, 5), (1000, 11, 70)])
def test_poincare_kneighbors_matches_oracle(rng, algorithm, sample_count, dims, k, max_radius):
    points, queries = np.split(
        oracles.sample_poincare_points(rng, sample_count + 99, dims, max_radius), [sample_count]
    )
    search = lowdim.NearestNeighbors(n_neighbors=k, metric="poincare", algorithm=algorithm)
    for query_points in (None, queries):
        distances, indices = search.fit(points).kneighbors(query_points)
        expected = oracles.find_neighbors(points, k, query_points, "poincare")
        assert_allclose(distances, expected[0], rtol=1e-6)
        assert_array_equal(indices, expected[1])


def test_poincare_search_handles_duplicates_and_radius_queries(rng):
    points = np.repeat(oracles.sample_poincare_points(rng, 7, 3, 9), 300, axis=0).astype(np.float32)
    search = lowdim.NearestNeighbors(n_neighbors=310, metric="poincare").fit(points)
    expected = oracles.find_neighbors(points, 310, metric="poincare")
    assert_array_equal(search.kneighbors()[1], expected[1])
    within = search.radius_neighbors_graph(points[::300], 11).toarray()
    assert_array_equal(within, oracles.compute_distances(points[::300], points, "poincare") <= 11)


@parametrize_max_radius
@pytest.mark.parametrize("method", ["single", "average", "complete"])
@pytest.mark.parametrize("dims", [2, 17])
def test_poincare_linkage_matches_scipy(rng, method, dims, max_radius):
    points = oracles.sample_poincare_points(rng, 700, dims, max_radius)
    points[-20:] = points[:20]
    distance_matrix = squareform(oracles.compute_distances(points, points, "poincare"))
    model = lowdim.AgglomerativeClustering(linkage=method, metric="poincare").fit(points)
    assert_allclose(
        cophenet(model.linkage_matrix_), cophenet(linkage(distance_matrix, method)), rtol=1e-6
    )


@parametrize_max_radius
def test_poincare_metrics_match_oracles(rng, max_radius):
    points = oracles.sample_poincare_points(rng, 601, 5, max_radius)
    embedding, labels = points[:, :2] / 2, rng.integers(3, size=601)
    distance_matrix = oracles.compute_distances(points, points, "poincare")
    actual = metrics.silhouette_samples(points, labels, metric="poincare")
    assert_allclose(actual, oracles.compute_silhouettes(distance_matrix, labels), atol=1e-6)
    actual = metrics.trustworthiness(
        points, embedding, metric="poincare", embedded_metric="euclidean"
    )
    assert actual == pytest.approx(
        trustworthiness(distance_matrix, embedding, metric="precomputed")
    )
    actual = metrics.neighbor_recall(points, embedding, metric="poincare")
    assert actual == pytest.approx(
        oracles.compute_recall(points, embedding, metrics=["poincare"] * 2)
    )


@pytest.mark.parametrize("metric", ["poincare", "euclidean", "manhattan", "precomputed"])
def test_distortion_matches_definition(rng, metric):
    points = oracles.sample_poincare_points(rng, 301, 5, 9)
    points[1] = points[0]
    embedding = points[:, :2] + 1e-6 * rng.random((301, 2))
    before = oracles.compute_distances(
        points, points, "poincare" if metric == "precomputed" else metric
    )
    after = oracles.compute_distances(
        embedding, embedding, "poincare" if metric == "poincare" else "euclidean"
    )
    expected = (abs(after - before)[before > 0] / before[before > 0]).mean()
    X = before if metric == "precomputed" else points
    assert metrics.distortion(X, embedding, metric=metric) == pytest.approx(expected)


@pytest.mark.parametrize("direction", ["child_parent", "undirected"])
def test_reconstruction_scores_match_oracle(rng, direction):
    graph = nx.DiGraph([*oracles.make_random_tree(rng, 150), (140, 3), (77, 50), (149, 148)])
    related = {
        node: set(nx.all_neighbors(graph, node))
        if direction == "undirected"
        else nx.descendants(graph, node)
        for node in graph
    }
    points = oracles.sample_poincare_points(rng, 150, 3, 5)
    actual = metrics.reconstruction_scores(points, list(graph.edges), direction=direction)
    assert_allclose(actual, oracles.compute_reconstruction_scores(points, related))
    model = lowdim.PoincareEmbedding(9, direction=direction, random_state=0).fit(list(graph.edges))
    assert model.n_pairs_ == sum(map(len, related.values()))
    assert oracles.compute_reconstruction_scores(model.embedding_, related)[1] > 0.97


def compute_cosne_objective(points, embedding, **options):
    core_options = lowdim.CoSNE(embedding.shape[1], **options)._build_options()
    return _core.hyperbolic_tsne_objective(points, embedding, core_options, _core.Context())


@pytest.mark.parametrize("max_radius", [1e-3, 2, 12, 24])
@pytest.mark.parametrize("gamma", [0.1, 1])
@pytest.mark.parametrize("dims", [2, 3])
def test_cosne_gradient_matches_finite_differences(rng, dims, gamma, max_radius):
    points, embedding = (
        oracles.sample_poincare_points(rng, 37, *shape) for shape in [(5, 6), (dims, max_radius)]
    )
    p = oracles.compute_affinities(points, 5, 15, "poincare")
    actual = compute_cosne_objective(points, embedding, perplexity=5, gamma=gamma)
    assert actual.kl_divergence == pytest.approx(
        oracles.compute_kl_divergence(p, embedding, "poincare", gamma), abs=2e-3
    )
    step_size = 1e-3 * min(max_radius, 10)
    numerical_gradient = np.empty_like(embedding)
    for row, axis in np.ndindex(embedding.shape):
        divergences = []
        for sign in (1, -1):
            perturbed = embedding.copy()
            perturbed[row] = poincare.mobius_add(
                embedding[row], sign * step_size / 2 * np.eye(dims)[axis]
            )
            divergences.append(oracles.compute_kl_divergence(p, perturbed, "poincare", gamma))
        numerical_gradient[row, axis] = (divergences[0] - divergences[1]) / (2 * step_size)
    assert norm(actual.gradient - numerical_gradient) < 5e-3 * norm(numerical_gradient)


@pytest.mark.parametrize("max_radius", [0.1, 6, 14, 24])
@pytest.mark.parametrize("dims", [2, 3])
def test_cosne_barnes_hut_approximates_exact_gradient(rng, dims, max_radius):
    points, embedding = (
        oracles.sample_poincare_points(rng, 3000, *shape) for shape in [(5, 6), (dims, max_radius)]
    )
    exact = compute_cosne_objective(points, embedding, method="exact")
    radial_directions = embedding / norm(embedding, axis=1, keepdims=True)

    def project_tangential(vectors):
        return vectors - radial_directions * (vectors * radial_directions).sum(
            axis=1, keepdims=True
        )

    for angle, tolerance in [(0.75, 0.05), (0.05, 0.01)]:
        tree = compute_cosne_objective(points, embedding, method="barnes_hut", angle=angle)
        error = tree.gradient - exact.gradient
        assert 0 < norm(error) < tolerance * norm(exact.gradient)
        assert norm(project_tangential(error)) < tolerance * norm(
            project_tangential(exact.gradient)
        )
        assert tree.kl_divergence == pytest.approx(exact.kl_divergence, abs=0.01)


def compute_busemann_coordinates(points, components):
    one_minus_squared_norms = 1 - (points**2).sum(axis=1, keepdims=True)
    return np.log(oracles.compute_distances(points, components) ** 2 / one_minus_squared_norms)


@pytest.mark.parametrize("k", [1, 2, 3, 6])
def test_horo_pca_preserves_busemann_coordinates_and_contracts_distances(rng, k):
    points = oracles.sample_poincare_points(rng, 301, 6, 10)
    model = lowdim.HoroPCA(k, n_init=8, random_state=0).fit(points)
    embedding = model.transform(points)
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-14)
    coordinates = compute_busemann_coordinates(
        poincare.mobius_add(-model.mean_, points), model.components_
    )
    assert_allclose(compute_busemann_coordinates(embedding, np.eye(k)), coordinates, atol=1e-7)
    before, after = (oracles.compute_distances(x, x, "poincare") for x in (points, embedding))
    assert (after <= before + 1e-7).all()

    total_variance, retained_variance = (
        (oracles.compute_distances([poincare.frechet_mean(x)], x, "poincare") ** 2).mean()
        for x in (points, embedding)
    )
    assert model.explained_variance_.sum() == pytest.approx(retained_variance)
    assert model.explained_variance_ratio_.sum() == pytest.approx(
        retained_variance / total_variance
    )
    standardized = (coordinates - coordinates.mean(axis=0)) / coordinates.std(axis=0)
    assert_allclose(model.set_params(whiten=True).transform(points), standardized, atol=1e-7)


def test_horo_pca_matches_pca_near_origin(rng):
    points = 1e-3 * rng.normal(size=(400, 6)) * [1, 1, 8, 1, 5, 1]
    actual, pca = lowdim.HoroPCA(random_state=0).fit(points), lowdim.PCA(2).fit(points)
    assert norm(actual.components_ @ pca.components_.T) ** 2 == pytest.approx(2, abs=0.01)
