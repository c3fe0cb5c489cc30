"""The quality of UMAP's embedding, and the effect of its parameters."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph

from lowdim import UMAP, metrics


def embed(X, y=None, **options):
    return UMAP(random_state=0, **options).fit_transform(X, y)


def measure_radius(points):
    return np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))


@pytest.mark.parametrize(
    ("dims", "threshold"), [(1, 0.95), (2, 0.98), (3, 0.985), (5, 0.985), (10, 0.985), (100, 0.985)]
)
def test_embedding_of_digits_is_trustworthy(digits, dims, threshold):
    assert metrics.trustworthiness(digits[0], embed(digits[0], n_components=dims)) > threshold


@pytest.mark.parametrize("init", ["pca", "spectral", "tswspectral", "random"])
def test_each_initialization_separates_digits(digits, init):
    assert oracles.compute_label_agreement(embed(digits[0], init=init), digits[1]) > 0.96


def test_precomputed_input_separates_digits(digits):
    X, labels = digits
    for distances in (oracles.compute_distances(X, X), kneighbors_graph(X, 14, mode="distance")):
        embedding = embed(distances, metric="precomputed")
        assert oracles.compute_label_agreement(embedding, labels) > 0.96


def test_seed_determines_embedding(blobs):
    assert_array_equal(embed(blobs), embed(blobs))
    assert not np.array_equal(embed(blobs), UMAP(random_state=1).fit_transform(blobs))


def test_n_epochs_of_zero_returns_standardized_initialization(blobs, rng):
    init = rng.normal(size=(90, 2))
    model = UMAP(init=1e9 + 7 * init, n_epochs=0).fit(blobs)
    assert model.n_epochs_ == 0
    assert_allclose(
        model.embedding_ / model.embedding_.std(),
        (init - init.mean(axis=0)) / (init - init.mean(axis=0)).std(),
        atol=1e-3,
    )


def test_min_dist_increases_spacing(digits):
    spacings = [
        np.median(oracles.find_neighbors(embed(digits[0], min_dist=min_dist), 5)[0])
        for min_dist in (0, 0.1, 0.5, 1)
    ]
    assert (np.diff(np.log(spacings)) > np.log(1.2)).all()


def test_spread_scales_embedding(digits):
    small, large = (embed(digits[0], min_dist=spread / 10, spread=spread) for spread in (1, 50))
    assert measure_radius(large) / measure_radius(small) == pytest.approx(50, rel=0.2)


@pytest.mark.parametrize("options", [{"repulsion_strength": 4}, {"negative_sample_rate": 20}])
def test_stronger_repulsion_enlarges_cluster(rng, options):
    X = rng.normal(size=(1000, 10))
    assert measure_radius(embed(X, **options)) > 1.2 * measure_radius(embed(X))


def test_labels_separate_overlapping_classes(rng):
    labels = np.arange(1500) % 3
    X = rng.normal(size=(1500, 10)) + np.eye(3, 10)[labels]
    unsupervised, supervised = (
        metrics.silhouette_score(embed(X, y), labels) for y in (None, labels)
    )
    assert unsupervised < 0.1
    assert supervised > 0.5


def test_partial_labels_generalize_to_unlabeled_samples(digits):
    X, labels = digits
    is_known = np.arange(len(X)) % 2 == 0
    embedding = embed(X, np.where(is_known, labels, -1))
    classifier = KNeighborsClassifier().fit(embedding[is_known], labels[is_known])
    assert classifier.score(embedding[~is_known], labels[~is_known]) > 0.96


@pytest.mark.parametrize("dims", [2, 5])
def test_densmap_cluster_radius_follows_spread(dims):
    X, labels = make_blobs(
        1500, 10, centers=100 * np.eye(3, 10), cluster_std=[1, 3, 9], random_state=0
    )
    plain, densmap = (
        np.log([measure_radius(embedding[labels == label]) for label in range(3)])
        for embedding in (embed(X, n_components=dims, densmap=flag) for flag in (False, True))
    )
    assert np.ptp(plain) < np.log(1.3)
    assert np.diff(densmap).min() > np.log(1.3)


@pytest.mark.parametrize("name", ["dens_lambda", "dens_frac"])
def test_densmap_without_weight_keeps_radii_equal(name):
    X, labels = make_blobs(900, 10, centers=100 * np.eye(2, 10), cluster_std=[1, 9], random_state=0)
    embedding = embed(X, densmap=True, **{name: 0})
    radii = [measure_radius(embedding[labels == label]) for label in range(2)]
    assert radii[0] == pytest.approx(radii[1], rel=0.2)


@pytest.mark.parametrize(
    "options", [{}, {"n_components": 10}, {"min_dist": 0}, {"spread": 100, "min_dist": 10}], ids=str
)
def test_transform_positions_samples_in_their_class(digits, options):
    X, labels = digits
    model = UMAP(random_state=0, **options).fit(X[::2])
    classifier = KNeighborsClassifier().fit(model.embedding_, labels[::2])
    assert classifier.score(model.transform(X[1::2]), labels[1::2]) > 0.94


@pytest.mark.parametrize("input_format", ["dense", "sparse", "precomputed"])
def test_transform_is_independent_of_batch(digits, input_format):
    X = np.hstack([digits[0][:600], np.zeros((600, 900))])
    X = {"sparse": sparse.csr_array(X), "precomputed": oracles.compute_distances(X, X[:500])}.get(
        input_format, X
    )
    metric = "precomputed" if input_format == "precomputed" else "euclidean"
    model = UMAP(metric=metric).fit(X[:500])
    expected = model.transform(X)
    assert_array_equal(expected[:500], model.embedding_)
    for rows in ([550], np.arange(599, 450, -1)):
        assert_array_equal(model.transform(X[rows]), expected[rows])


def test_novelty_detects_unseen_class(digits):
    X, labels = digits
    model = UMAP().fit(X[::2][labels[::2] != 0])
    is_novel = model.novelty(X[1::2]) > model.novelty_threshold()
    assert is_novel[labels[1::2] == 0].mean() > 0.8
    assert is_novel[labels[1::2] != 0].mean() < 0.1
