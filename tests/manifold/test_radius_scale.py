"""The `radius_scale` of CO-SNE and hyperbolic t-SNE."""

import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from lowdim import CoSNE, HyperbolicTSNE, PoincareEmbedding, load, poincare, save
from lowdim.metrics import neighbor_recall, reconstruction_scores

EDGES = oracles.make_random_tree(np.random.default_rng(1), 400)


@pytest.fixture(scope="module")
def points():
    return PoincareEmbedding(random_state=0).fit_transform(EDGES)


@pytest.fixture(scope="module")
def unscaled(points):
    return CoSNE(random_state=0).fit(points)


def get_directions(points):
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_scale_multiplies_radii_and_preserves_directions(points, unscaled, scale):
    model = CoSNE(radius_scale=scale, random_state=0).fit(points)
    assert (unscaled.radius_scale_, model.radius_scale_) == (1, scale)
    assert_allclose(poincare.radius(model.embedding_), scale * poincare.radius(points), rtol=1e-5)
    assert_allclose(get_directions(model.embedding_), get_directions(unscaled.embedding_))
    assert model.kl_divergence_ == unscaled.kl_divergence_


def test_auto_scale_improves_precision_and_recall(points, unscaled):
    embedding = CoSNE(radius_scale="auto", random_state=0).fit_transform(points)
    assert reconstruction_scores(unscaled.embedding_, EDGES).mean_average_precision < 0.5
    assert reconstruction_scores(embedding, EDGES).mean_average_precision > 0.95
    recalls = [
        neighbor_recall(points, result, metric="poincare")
        for result in (unscaled.embedding_, embedding)
    ]
    assert recalls[1] > 1.3 * recalls[0]
    assert spearmanr(poincare.radius(points), poincare.radius(embedding)).statistic > 0.9999


def test_auto_scale_is_independent_of_thread_count(points):
    first, second = (
        CoSNE(radius_scale="auto", max_iter=50, random_state=0, n_jobs=count).fit_transform(points)
        for count in (1, 2)
    )
    assert_array_equal(first, second)


def test_auto_scale_leaves_points_of_a_disk_nearly_unscaled(rng):
    disk = oracles.sample_poincare_points(rng, 300, 2, 4)
    assert CoSNE(radius_scale="auto", random_state=0).fit(disk).radius_scale_ < 1.3


@pytest.mark.parametrize("max_radius", [0, 1e-20, 16, 32])
def test_auto_scale_survives_rounding_to_15_digits(points, max_radius):
    radii = poincare.radius(points)[:, None]
    samples = get_directions(points) * np.tanh(max_radius * radii / radii.max() / 2)
    embedding = CoSNE(radius_scale="auto", max_iter=50, random_state=0).fit_transform(samples)
    rounded = np.char.mod("%.15g", embedding).astype(float)
    assert poincare.radius(embedding).max() < 33.05
    assert_allclose(poincare.radius(rounded), poincare.radius(embedding), atol=0.1)


def test_auto_scale_accepts_euclidean_features(blobs):
    model = HyperbolicTSNE(metric="euclidean", perplexity=10, radius_scale="auto", random_state=0)
    embedding = model.fit_transform(blobs)
    recall = oracles.compute_recall(blobs, embedding, metrics=["euclidean", "poincare"])
    assert 1 <= model.radius_scale_ <= 3
    assert recall > 0.6


def test_transform_applies_scale_and_survives_saving(points, tmp_path):
    training, queries = points[:350], points[350:]
    model, reference = (CoSNE(radius_scale=s, random_state=0).fit(training) for s in ("auto", 1))
    result = model.transform(queries)
    expected_radii = model.radius_scale_ * poincare.radius(queries)
    assert_allclose(poincare.radius(result), expected_radii, atol=0.02)
    assert_allclose(get_directions(result), get_directions(reference.transform(queries)), atol=1e-4)
    assert_array_equal(model.transform(training), model.embedding_)
    save(model, tmp_path / "model", include_data=True)
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.radius_scale_ == model.radius_scale_ > 2
        assert_array_equal(copy.set_params(radius_scale=1).transform(queries), result)
    distant_query = get_directions(queries[:1]) * np.tanh(15)
    assert np.linalg.norm(model.transform(distant_query)) < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius_scale": 0}, "radius_scale must be positive, got 0"),
        ({"radius_scale": np.nan}, "radius_scale must be positive"),
        ({"radius_scale": "large"}, "radius_scale must be a number"),
        ({"radius_scale": 9}, r'must be at most 2\.\d+ .* got 9.*radius_scale="auto"'),
        ({"radius_scale": 99, "depth": 0, "max_iter": 50}, "must be at most .* got 99"),
    ],
)
def test_fit_rejects_invalid_scale(points, options, message):
    with pytest.raises(ValueError, match=message):
        CoSNE(**options).fit(points)
