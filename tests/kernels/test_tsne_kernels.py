"""Each stage of t-SNE against its oracle. test_simd.py repeats these on each instruction set."""

import numpy as np
import oracles
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import TSNE

parametrize_dims = pytest.mark.parametrize("dims", [1, 2, 3])


def compute_repulsion_error(points, embedding, **options):
    """The gradient's error, relative to the norm of the repulsive term."""
    attraction, repulsion = oracles.compute_forces(
        oracles.compute_core_affinities(points, **options), embedding
    )
    gradient = oracles.compute_core_objective(points, embedding, **options).gradient
    return norm(gradient - attraction - repulsion) / norm(repulsion)


def make_clustered_embedding(rng, sample_count, dims, span):
    centers = rng.uniform(-0.4, 0.4, size=(12, dims))
    spread = 0.04 * rng.normal(size=(sample_count, dims))
    return (span * (centers[rng.integers(12, size=sample_count)] + spread)).astype(np.float32)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize(
    ("perplexity", "method", "k"), [(1.5, "auto", 5), (11, "auto", 33), (20, "exact", 89)]
)
def test_affinities_match_oracle(blobs, metric, perplexity, method, k):
    actual = oracles.compute_core_affinities(
        blobs, perplexity=perplexity, method=method, metric=metric
    )
    assert_array_equal(actual, actual.T)
    assert_allclose(
        actual, oracles.compute_affinities(blobs, perplexity, k, metric), rtol=2e-3, atol=1e-9
    )


@pytest.mark.parametrize("factor", [1e-20, 1e20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_affinities_ignore_scale(blobs, factor, dtype):
    scaled = oracles.compute_core_affinities((blobs * factor).astype(dtype), perplexity=10)
    assert_allclose(
        scaled, oracles.compute_core_affinities(blobs, perplexity=10), rtol=1e-3, atol=1e-9
    )


def test_affinities_match_oracle_with_outlier(blobs):
    blobs[0] *= 1e6
    actual = oracles.compute_core_affinities(blobs, perplexity=20, method="exact")
    assert_allclose(actual, oracles.compute_affinities(blobs, 20, 89), rtol=2e-3, atol=1e-9)


def test_precomputed_distances_give_the_same_affinities(blobs):
    actual = oracles.compute_core_affinities(
        oracles.compute_distances(blobs, blobs), metric="precomputed", perplexity=9
    )
    assert_allclose(actual, oracles.compute_affinities(blobs, 9, 27), rtol=2e-3, atol=1e-9)


@parametrize_dims
@pytest.mark.parametrize("sample_count", [17, 33, 90])
def test_tsne_gradient_matches_finite_differences(blobs, rng, sample_count, dims):
    points, embedding = blobs[:sample_count], 3 * rng.normal(size=(sample_count, dims))
    p = oracles.compute_affinities(points, 5, sample_count - 1)
    actual = oracles.compute_core_objective(points, embedding, perplexity=5, method="exact")
    differences = [
        oracles.compute_kl_divergence(p, embedding + step)
        - oracles.compute_kl_divergence(p, embedding - step)
        for step in 1e-5 * np.eye(sample_count * dims).reshape(-1, sample_count, dims)
    ]
    assert norm(actual.gradient.ravel() - np.divide(differences, 2e-5)) < 1e-3 * norm(
        actual.gradient
    )
    assert actual.kl_divergence == pytest.approx(
        oracles.compute_kl_divergence(p, embedding), abs=1e-3
    )


@parametrize_dims
@pytest.mark.parametrize(("angle", "bound"), [(0, 2e-3), (0.2, 5e-3), (0.5, 0.03)])
def test_barnes_hut_repulsion_approximates_exact_sum(rng, dims, angle, bound):
    embedding = make_clustered_embedding(rng, 1501, dims, 60)
    assert compute_repulsion_error(embedding, embedding, method="barnes_hut", angle=angle) < bound


@parametrize_dims
@pytest.mark.parametrize(("span", "bound"), [(1e-4, 2e-3), (1, 2e-3), (2.5, 5e-3), (40, 0.04)])
def test_fft_repulsion_approximates_exact_sum(rng, dims, span, bound):
    embedding = make_clustered_embedding(rng, 1501, dims, span) * np.float32([1, 0.4, 0.7][:dims])
    assert compute_repulsion_error(embedding, embedding, method="fft") < bound


def test_attraction_includes_all_edges_of_hubs(rng):
    points = rng.normal(size=(900, 200))
    points[:3] *= 0.01
    assert (
        compute_repulsion_error(
            points, make_clustered_embedding(rng, 900, 2, 5), method="barnes_hut", angle=0
        )
        < 2e-3
    )


@parametrize_dims
@pytest.mark.parametrize("method", ["auto", "exact", "barnes_hut", "fft"])
def test_tsne_reaches_reference_kl_divergence(digits, dims, method):
    points, labels = digits[0][:700], digits[1][:700]
    model = TSNE(dims, method=method, random_state=0).fit(points)
    p = oracles.compute_core_affinities(points, method=method)
    assert model.kl_divergence_ == pytest.approx(
        oracles.compute_kl_divergence(p, model.embedding_), abs=0.01
    )
    # The reference KL divergences are openTSNE's.
    assert model.kl_divergence_ < {1: 0.781, 2: 0.472, 3: 0.418}[dims] + 0.01
    assert oracles.compute_label_agreement(model.embedding_, labels) > 0.97
