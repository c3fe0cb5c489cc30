import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import spearmanr
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from lowdim import TSNE, NearestNeighbors

parametrize_method = pytest.mark.parametrize("method", ["auto", "exact", "barnes_hut", "fft"])
BLOB_LABELS = np.repeat([0, 1, 2], 30)


@pytest.mark.parametrize(
    "options",
    [
        {"perplexity": 30, "n_iter": 1000, "method": "barnes_hut"},
        {"perplexity": 20, "n_iter": 500, "initialization": "pca"},
        {"perplexity": 20, "n_iter": 500, "initialization": "pca", "method": "fft"},
    ],
)
def test_tsne_accepts_tutorial_parameters(options):
    points, _ = make_swiss_roll(1000, noise=0.05, random_state=0)
    model = TSNE(n_components=2, learning_rate=200, n_jobs=-1, random_state=42, **options)
    assert trustworthiness(points, model.fit_transform(points)) > 0.998
    assert (model.n_iter_, model.learning_rate_) == (options["n_iter"], 200)


@pytest.mark.parametrize("init", ["pca", "random"])
def test_tsne_meets_quality_thresholds_on_digits(digits, init):
    model = TSNE(init=init, random_state=0).fit(digits[0])
    assert model.kl_divergence_ < 0.77
    assert oracles.compute_recall(digits[0], model.embedding_) > 0.575


@pytest.mark.parametrize("feature_count", [6, 300])
def test_default_initialization_matches_pca(rng, feature_count):
    points = rng.normal(size=(5000, feature_count)) / (1 + np.arange(feature_count))
    points = points @ np.linalg.qr(rng.normal(size=(feature_count, feature_count)))[0] + 50
    initialization = TSNE(max_iter=1, learning_rate=1e-9).fit_transform(points)
    for actual, expected in zip(initialization.T, PCA(2).fit_transform(points).T, strict=True):
        assert abs(spearmanr(actual, expected).statistic) > 0.995


def test_explicit_initialization_is_used_and_not_modified(blobs, rng):
    initialization = rng.normal(size=(90, 2))
    initialization.flags.writeable = False
    embedding = TSNE(
        perplexity=10, init=initialization, max_iter=1, learning_rate=1e-3
    ).fit_transform(blobs)
    assert 0 < abs(embedding - initialization).max() < 1e-3


def test_learning_rate_uses_sklearn_units(blobs, rng):
    initialization = rng.normal(size=(90, 2))
    options = {"perplexity": 10, "method": "exact"}
    embedding = TSNE(init=initialization, max_iter=1, learning_rate=10, **options).fit_transform(
        blobs
    )
    gains = (initialization - embedding) / (
        10 * oracles.compute_core_objective(blobs, initialization, **options).gradient
    )
    assert 0.79 < gains.min() < gains.max() < 1.21


@pytest.mark.parametrize("max_iter", [1, 4, 250])
def test_kl_divergence_matches_returned_embedding(blobs, max_iter):
    model = TSNE(perplexity=10, max_iter=max_iter, random_state=0).fit(blobs)
    expected = oracles.compute_kl_divergence(
        oracles.compute_affinities(blobs, 10, 30), model.embedding_
    )
    assert model.kl_divergence_ == pytest.approx(expected, abs=1e-3)
    assert model.n_iter_ == max_iter


@pytest.mark.parametrize(
    "options", [{"min_grad_norm": 1e-2}, {"n_iter_without_progress": 0, "min_grad_norm": 0}]
)
def test_tsne_stops_early_on_convergence(blobs, options):
    assert (
        TSNE(perplexity=25, max_iter=50_000, random_state=0, **options).fit(blobs).n_iter_ < 20_000
    )


def test_random_state_determines_embedding(blobs):
    def fit(seed):
        return TSNE(perplexity=10, random_state=seed).fit_transform(blobs)

    assert_array_equal(fit(1), fit(np.random.RandomState(1)))
    assert not np.array_equal(fit(1), fit(2))
    assert not np.array_equal(fit(None), fit(None))


def test_tsne_accepts_and_validates_precomputed_distances(blobs):
    distances = oracles.compute_distances(blobs, blobs)
    distances.flags.writeable = False
    embedding = TSNE(perplexity=10, metric="precomputed", random_state=0).fit_transform(distances)
    assert oracles.compute_label_agreement(embedding, BLOB_LABELS) == 1
    with pytest.raises(ValueError, match=r"square matrix .* got 90 x 6"):
        TSNE(metric="precomputed").fit(abs(blobs))
    with pytest.raises(ValueError, match="distance at row 0, column"):
        TSNE(metric="precomputed").fit(-distances)


@parametrize_method
def test_tsne_is_finite_for_constant_input(method):
    embedding = TSNE(perplexity=10, method=method).fit_transform(np.full((40, 4), 2.5))
    assert np.isfinite(embedding).all()


@parametrize_method
def test_tsne_groups_duplicates(rng, method):
    labels = np.arange(2100) % 7
    embedding = TSNE(method=method, random_state=0).fit_transform(rng.normal(size=(7, 5))[labels])
    centers = [np.median(embedding[labels == label], axis=0) for label in range(7)]
    assert_array_equal(oracles.compute_distances(embedding, centers).argmin(axis=1), labels)


@parametrize_method
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize(("sample_count", "perplexity"), [(2, 1), (3, 1), (12, 11 / 3), (31, 10)])
def test_tsne_lowers_perplexity_for_few_samples(rng, method, dims, sample_count, perplexity):
    model = TSNE(dims, method=method, random_state=0)
    with pytest.warns(UserWarning, match=f"perplexity 30 is too large for {sample_count} samples"):
        embedding = model.fit_transform(rng.normal(size=(sample_count, 1)))
    assert model.perplexity_ == pytest.approx(perplexity)
    assert embedding.shape == (sample_count, dims)
    assert np.isfinite(embedding).all()
    assert 0 <= model.kl_divergence_ < 0.2


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: x * 1e-20,
        lambda x: (x * 1e20).astype(np.float32),
        lambda x: x + 1e9,
        lambda x: (x + 1e4).astype(np.float32),
        lambda x: np.vstack([x, x[:1] * 1e6]),
    ],
    ids=["tiny", "huge", "shifted", "shifted float32", "far row"],
)
def test_tsne_preserves_clusters_under_scale_offset_and_outlier(blobs, transform):
    model = TSNE(perplexity=10, random_state=0)
    embedding = model.fit_transform(transform(blobs))[:90]
    assert oracles.compute_label_agreement(embedding, BLOB_LABELS) == 1
    assert (
        oracles.compute_recall(blobs, embedding)
        > oracles.compute_recall(blobs, model.fit_transform(blobs)) - 0.04
    )


@pytest.mark.parametrize("method", ["auto", "barnes_hut", "fft"])
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("kind", ["one ulp", "one point", "line", "far", "geometric"])
def test_tsne_is_finite_for_degenerate_initializations(rng, method, dims, kind):
    initialization = rng.normal(size=(3000, dims)).astype(np.float32)
    initialization = {
        "one ulp": 1 + np.finfo(np.float32).eps * (initialization > 0),
        "one point": 0 * initialization,
        "line": initialization * np.eye(1, dims),
        "far": initialization * np.where(np.arange(3000) < 3, 1e12, 1)[:, None],
        "geometric": np.sign(initialization) * np.logspace(-40, 14, 3000)[:, None],
    }[kind]
    model = TSNE(dims, method=method, init=initialization, max_iter=12).fit(
        rng.normal(size=(3000, 4))
    )
    assert np.isfinite(model.embedding_).all()
    assert np.isfinite(model.kl_divergence_)


def test_tsne_does_not_collapse_on_noise(rng):
    points = rng.normal(size=(1000, 50))
    embedding = TSNE(early_exaggeration=50, max_iter=1000, random_state=0).fit_transform(points)
    assert len(np.unique(embedding, axis=0)) == 1000
    assert oracles.compute_recall(points, embedding) > 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"perplexity": -3}, "perplexity must be positive, got -3"),
        ({"perplexity": np.nan}, "perplexity must be positive, got nan"),
        ({"perplexity": "30"}, "perplexity must be a number, got '30'"),
        ({"n_components": 4}, "n_components must be 1, 2 or 3, got 4"),
        ({"n_components": 2.0}, "n_components must be an integer"),
        ({"early_exaggeration": 0.5}, "early_exaggeration must be from 1"),
        ({"learning_rate": 0}, "learning_rate must be positive, got 0"),
        ({"learning_rate": np.inf}, "learning_rate must be finite"),
        ({"max_iter": 0}, "max_iter must be positive, got 0"),
        ({"max_iter": 300, "n_iter": 300}, "max_iter and n_iter are aliases"),
        ({"init": "pca", "initialization": "pca"}, "init and initialization are aliases"),
        ({"init": "umap"}, "init must be one of"),
        ({"init": np.zeros((90, 3))}, r"init must have shape \(90, 2\), got \(90, 3\)"),
        ({"init": np.full((90, 2), np.nan)}, "init contains NaN at row 0"),
        ({"init": np.full((90, 2), 1e30)}, "init must be within"),
        ({"angle": 1.5}, "angle must be from 0 to 1, got 1.5"),
        ({"min_grad_norm": -1}, "min_grad_norm must not be negative"),
        ({"method": "fast"}, "method must be one of .* got 'fast'"),
        ({"metric": 2}, "metric must be one of"),
    ],
)
def test_tsne_rejects_invalid_parameters(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        TSNE(**options).fit(blobs)


def test_exact_method_rejects_input_exceeding_memory():
    with pytest.raises(ValueError, match=r"method exact needs 24000\.2 GB"):
        TSNE(method="exact").fit(np.zeros((1_000_000, 1)))


def test_tsne_meets_quality_thresholds_on_mnist(mnist):
    images, labels = mnist
    model = TSNE(random_state=0).fit(PCA(50, random_state=0).fit_transform(images.astype(float)))
    nearest = NearestNeighbors(n_neighbors=1).fit(model.embedding_).kneighbors()[1][:, 0]
    assert model.kl_divergence_ < 2.79
    assert (labels[nearest] == labels).mean() > 0.96
