"""With default parameters, t-SNE must preserve structure and introduce no artifacts."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

from lowdim import TSNE, HyperbolicTSNE, metrics


def embed(X, **options):
    return TSNE(random_state=0, **options).fit_transform(X)


def count_gaps(curve):
    """Counts the consecutive samples that are farther apart than 25 samples typically are."""
    typical_span = np.median(np.linalg.norm(curve[25:] - curve[:-25], axis=1))
    return (np.linalg.norm(np.diff(curve, axis=0), axis=1) > 2 * typical_span).sum()


def make_line(sample_count, direction=(1.0, 2.0, -1.0)):
    return np.outer(np.linspace(0, 1, sample_count), direction)


def make_trajectory(sample_count):
    """A smooth curve in 30 dimensions."""
    harmonics = np.arange(1, 31)
    return np.cos(np.outer(np.linspace(0, np.pi, sample_count), harmonics)) / harmonics


def test_approximate_neighbors_detach_no_sample():
    X, labels = make_blobs(30_000, 100, centers=25, random_state=1)
    embedding = embed(X, neighbors="approximate")
    centers = np.array([np.median(embedding[labels == label], axis=0) for label in range(25)])
    distances = np.linalg.norm(embedding - centers[labels], axis=1)
    assert distances.max() < 2.5 * np.median(distances)


def test_auto_neighbors_gives_the_exact_loss_on_separated_clusters():
    X, _ = make_blobs(40_000, 150, centers=100, random_state=0)
    auto, exact = (
        TSNE(random_state=0, max_iter=2, neighbors=name).fit(X) for name in ("auto", "exact")
    )
    assert auto.kl_divergence_ == pytest.approx(exact.kl_divergence_, rel=1e-3)
    assert np.median(abs(auto.embedding_ - exact.embedding_)) < 1e-3 * exact.embedding_.std()


def test_approximate_neighbors_keep_a_trajectory_continuous():
    assert count_gaps(embed(make_trajectory(8000), neighbors="approximate")) == 0


@pytest.mark.parametrize(
    "options", [{}, {"n_components": 3}, {"init": "spectral"}, {"perplexity": 10}], ids=str
)
@pytest.mark.parametrize("direction", [(1.0,), (1.0, 2.0, -1.0)])
def test_tsne_keeps_line_continuous(options, direction):
    assert count_gaps(embed(make_line(8000, direction), **options)) == 0


def test_tsne_keeps_each_graph_component_continuous():
    X = np.vstack([make_line(4000) + offset for offset in (0, 10, 20)])
    embedding = embed(kneighbors_graph(X, 90, mode="distance"), metric="precomputed")
    assert [count_gaps(curve) for curve in np.split(embedding, 3)] == [0, 0, 0]


@pytest.mark.parametrize("outlier_count", [1, 300])
@pytest.mark.parametrize("kind", ["fill value", "scattered"])
def test_outliers_do_not_break_a_trajectory(rng, outlier_count, kind):
    outliers = np.full((outlier_count, 30), 1e30)
    if kind == "scattered":
        outliers = 1e8 * rng.normal(size=outliers.shape)
    X = np.vstack([make_trajectory(8000), outliers])
    assert count_gaps(embed(X)[:8000]) == 0


def test_outliers_are_initialized_at_their_neighbors(rng):
    X = np.vstack([make_trajectory(2000), 1e8 * rng.normal(size=(20, 30))])
    embedding = embed(X, max_iter=1, learning_rate=1e-9)
    distances = np.linalg.norm(embedding[2000:, None] - embedding[:2000], axis=2).min(axis=1)
    assert distances.max() < 0.05 * embedding[:2000].std()


@pytest.mark.parametrize("estimator", [TSNE, HyperbolicTSNE])
@pytest.mark.parametrize("kind", ["by label", "origin", "one point", "one axis"])
def test_tsne_separates_equal_initial_coordinates(rng, estimator, kind):
    X, labels = make_blobs(300, 8, centers=3, random_state=0)
    init = {
        "by label": 0.2 * rng.normal(size=(3, 2))[labels],
        "origin": np.zeros((300, 2)),
        "one point": np.full((300, 2), 0.3),
        "one axis": 0.1 * rng.normal(size=(300, 1)) * [1, 0],
    }[kind]
    explicit, default = (
        estimator(metric="euclidean", init=initialization, random_state=0).fit(X)
        for initialization in (init, "auto")
    )
    assert len(np.unique(explicit.embedding_, axis=0)) == 300
    assert explicit.kl_divergence_ < default.kl_divergence_ + 0.05


@pytest.mark.parametrize("learning_rate", [10, 200, 1000])
@pytest.mark.parametrize("init", ["pca", "random"])
def test_auto_iterations_suit_the_learning_rate(learning_rate, init):
    X, _ = make_blobs(5000, 30, centers=10, cluster_std=5, random_state=0)
    expected = TSNE(random_state=0).fit(X).kl_divergence_
    model = TSNE(learning_rate=learning_rate, init=init, random_state=0).fit(X)
    assert model.kl_divergence_ < expected + 0.03


@pytest.mark.parametrize("scale", [1e-8, 10, 1e5])
def test_auto_iterations_suit_the_scale_of_the_initialization(digits, scale):
    expected = TSNE(random_state=0).fit(digits[0]).kl_divergence_
    model = TSNE(init=scale * PCA(2).fit_transform(digits[0]), random_state=0).fit(digits[0])
    assert model.kl_divergence_ < expected + 0.03


@pytest.mark.parametrize("period", [2, 4])
def test_pca_initialization_does_not_alias_with_periodic_order(rng, period):
    X = rng.normal(size=(4096 * period, 20))
    X[::period, 0] *= 6
    X[1::period, 1] *= 4
    initial = embed(X, max_iter=1, learning_rate=1e-9)
    assert abs(np.corrcoef(initial[:, 0], PCA(1).fit_transform(X)[:, 0])[0, 1]) > 0.95


@pytest.mark.parametrize(("period", "sample_size"), [(2, 1500), (3, 4000), (6, 1000)])
def test_neighbor_recall_does_not_alias_with_periodic_order(rng, period, sample_size):
    X = rng.normal(size=(6000, 20))
    X[::period, 2:] = 0
    X[::period, 0] += 50
    expected = metrics.neighbor_recall(X, X[:, :2])
    assert metrics.neighbor_recall(X, X[:, :2], sample_size=sample_size) == pytest.approx(
        expected, abs=0.04
    )


def make_documents(rng, topics):
    """Unit vectors of 10 terms, each closer to the origin than to any other sample."""
    X = np.zeros((len(topics), 900))
    for row, topic in enumerate(topics):
        X[row, 300 * topic + rng.choice(120, 10, replace=False)] = 10**-0.5
    return X


@pytest.mark.parametrize("duplicate_count", [5, 400])
@pytest.mark.parametrize("input_format", ["dense", "sparse", "manhattan", "precomputed"])
def test_duplicates_count_as_one_neighbor(rng, input_format, duplicate_count):
    X = rng.normal(size=(300, 200))

    def compute_affinities(zero_count):
        # Half of the zeros are negative, and must still count as duplicates.
        rows = np.vstack([X, np.zeros((zero_count, 200)) * (-1) ** np.c_[:zero_count]])
        rows = {
            "sparse": sparse.csr_array(rows),
            "precomputed": oracles.compute_distances(rows, rows),
        }.get(input_format, rows)
        metric = input_format if input_format in ("manhattan", "precomputed") else "euclidean"
        return oracles.compute_core_affinities(rows, metric=metric)[:300, :300] * rows.shape[0]

    assert_allclose(compute_affinities(duplicate_count), compute_affinities(1), rtol=1e-4)


@pytest.mark.parametrize("estimator", [TSNE, HyperbolicTSNE])
def test_empty_documents_do_not_collapse_the_embedding(rng, estimator):
    topics = np.arange(900) % 3
    X = sparse.csr_array(np.vstack([make_documents(rng, topics), np.zeros((150, 900))]))
    embedding = estimator(metric="euclidean", random_state=0).fit_transform(X)
    assert oracles.compute_label_agreement(embedding[:900], topics) > 0.98
    assert oracles.compute_label_agreement(embedding, np.arange(1050) >= 900) > 0.99
