"""With default parameters, UMAP must preserve structure and introduce no artifacts."""

import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import cosine_similarity

from lowdim import UMAP, metrics


def embed(X, **options):
    return UMAP(random_state=0, **options).fit_transform(X)


def count_discontinuities(curve):
    """Counts the runs of indices where 20 consecutive samples span 8 times the median length."""
    lengths = np.linalg.norm(curve[20:] - curve[:-20], axis=1)
    indices = np.flatnonzero(lengths > 8 * np.median(lengths))
    return int(1 + (np.diff(indices) > 60).sum()) if len(indices) else 0


def test_approximate_neighbors_detach_no_sample():
    X, labels = make_blobs(40_000, 150, centers=20, random_state=0)
    embedding = embed(X)
    centers = np.array([np.median(embedding[labels == label], axis=0) for label in range(20)])
    distances = np.linalg.norm(embedding - centers[labels], axis=1)
    assert distances.max() < 4 * np.median(distances)


@pytest.mark.parametrize("seed", range(3))
def test_line_is_continuous(rng, seed):
    X = 1e-6 * rng.normal(size=(10_000, 3))
    X[:, 0] += np.linspace(0, 1, 10_000)
    assert count_discontinuities(UMAP(random_state=seed).fit_transform(X)) <= 1


def test_outlier_does_not_break_trajectory(rng):
    X = np.vstack([rng.normal(size=(10_000, 30)).cumsum(axis=0), np.full(30, 999_999_999.0)])
    assert count_discontinuities(embed(X)[:-1]) <= 1


@pytest.mark.parametrize("fill_value", [9.96921e36, -3.4028235e38])
@pytest.mark.parametrize("densmap", [False, True])
def test_clusters_separate_beside_float32_fill_values(rng, fill_value, densmap):
    labels = np.arange(1000) % 8
    X = (10 * rng.normal(size=(8, 5))[labels] + rng.normal(size=(1000, 5))).astype(np.float32)
    X[:30] = fill_value
    assert oracles.compute_label_agreement(embed(X, densmap=densmap)[30:], labels[30:]) > 0.99


@pytest.mark.parametrize("learning_rate", [0.3, 3])
def test_explicit_learning_rate_converges(learning_rate):
    X, _ = make_blobs(3000, 30, centers=10, cluster_std=5, random_state=0)
    embedding = embed(X, learning_rate=learning_rate, init="random")
    assert metrics.neighbor_recall(X, embedding) > 0.85 * metrics.neighbor_recall(X, embed(X))


@pytest.mark.parametrize("kind", ["by label", "one point", "one ulp apart", "line", "outliers"])
def test_degenerate_initialization_separates_samples(rng, kind):
    X, labels = make_blobs(300, 8, centers=3, random_state=0)
    init = {
        "by label": rng.normal(size=(3, 2))[labels],
        "one point": np.full((300, 2), 0.3),
        "one ulp apart": 1 + np.spacing(np.float32(1)) * np.c_[:300] * [1, 0],
        "line": rng.normal(size=(300, 1)) * [1, 0],
        "outliers": rng.normal(size=(300, 2)) * np.where(np.c_[:300] < 3, 1e9, 1),
    }[kind]
    embedding = embed(X, init=init)
    assert len(np.unique(embedding, axis=0)) == 300
    assert oracles.compute_label_agreement(embedding, labels) == 1
    assert metrics.neighbor_recall(X, embedding) > 0.85 * metrics.neighbor_recall(X, embed(X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_empty_documents_do_not_collapse_the_embedding(rng, metric):
    """Under the Euclidean metric, an empty document is nearer to each than most real neighbors."""
    topics = np.arange(1500) % 5
    X = np.zeros((1600, 2000))
    for row, topic in enumerate(topics):
        X[row, 400 * topic + rng.choice(150, 12, replace=False)] = 12**-0.5
    embedding = embed(sparse.csr_array(X), metric=metric)
    assert metrics.silhouette_score(embedding[:1500], topics) > 0.4


def test_precomputed_distances_may_have_negative_rounding_errors():
    X, labels = make_blobs(90, 6, centers=3, random_state=1)
    distances = 1 - cosine_similarity(X)
    distances[0, 0] = -2e-16
    assert oracles.compute_label_agreement(embed(distances, metric="precomputed"), labels) == 1


def test_novelty_of_discrete_training_data_is_low(rng):
    X = rng.integers(0, 4, (6000, 3)) * 0.1
    assert UMAP(random_state=0).fit(X).novelty(X.astype(np.float32)).max() < 2


@pytest.mark.parametrize("intrinsic_dims", [2, 8])
def test_approximate_graph_has_every_near_neighbor(rng, intrinsic_dims):
    X = rng.uniform(size=(30_000, intrinsic_dims)) @ rng.normal(size=(intrinsic_dims, 20))
    graph = UMAP(n_epochs=0).fit(X).graph_
    distances, indices = KDTree(X).query(X[:1000], range(2, 16))
    is_found = np.take_along_axis((graph[:1000] > 0).toarray(), indices, axis=1)
    assert is_found.mean() > 0.95
    assert is_found[distances < 0.59 * distances[:, -1:]].all()


@pytest.mark.parametrize("options", [{}, {"n_neighbors": 30}, {"metric": "cosine"}], ids=str)
def test_approximate_transform_is_independent_of_batch_and_of_the_kept_index(rng, options):
    X, queries = np.split(rng.normal(size=(35_000, 20)).astype(np.float32), [30_000])
    original = X.astype(np.float64)
    model = UMAP(n_epochs=2, random_state=0, **options).fit(X)
    X[:] = 0
    expected = model.transform(queries)
    assert_array_equal(model.transform(queries[:7]), expected[:7])
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(queries[::3]), expected[::3])
    assert_array_equal(model.transform(original), model.embedding_)


def test_approximate_transform_of_many_features_is_independent_of_batch(rng):
    samples = rng.normal(size=(36_000, 300)).astype(np.float32) / np.arange(1, 301) ** 0.5
    X, queries = np.split(samples, [30_000])
    model = UMAP(n_epochs=2, random_state=0).fit(X)
    batches = [model.transform(batch) for batch in np.split(queries, 300)]
    assert_array_equal(np.vstack(batches), model.transform(queries))


@pytest.mark.parametrize("seed", range(8))
def test_no_sample_is_ejected_from_noise(rng, seed):
    embedding = UMAP(random_state=seed).fit_transform(rng.normal(size=(3000, 50)))
    radii = np.linalg.norm(embedding - np.median(embedding, axis=0), axis=1)
    assert radii.max() < 2 * np.median(radii)


def test_small_component_stays_near_spectral_embedding(rng):
    X = np.vstack([rng.normal(size=(5000, 10)), 100 + rng.normal(size=(20, 10))])
    embedding = embed(X, init="spectral")
    radii = np.linalg.norm(embedding - np.median(embedding, axis=0), axis=1)
    assert radii[:5000].max() < radii[5000:].min() < 10 * np.median(radii)
