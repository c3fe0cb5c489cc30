"""Graph and sparse input, and the advanced parameters of t-SNE."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import eigh, subspace_angles
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from lowdim import TSNE, HyperbolicTSNE, metrics


def fit_tsne(points, **options):
    return TSNE(random_state=0, **options).fit(points)


def test_several_perplexities_give_the_mean_affinities(blobs):
    expected = (
        sum(oracles.compute_affinities(blobs, perplexity, 60) for perplexity in (3, 20, 9)) / 3
    )
    assert_allclose(
        oracles.compute_core_affinities(blobs, perplexity=[3, 20, 9]), expected, 2e-3, 1e-9
    )
    with pytest.warns(UserWarning, match="perplexity 500 is too large for 90 samples"):
        assert_allclose(fit_tsne(blobs, perplexity=(5, 500)).perplexity_, [5, 89 / 3])


def test_uniform_affinities_match_symmetrized_knn_graph(blobs):
    graph = kneighbors_graph(blobs, 12).toarray()
    actual = oracles.compute_core_affinities(blobs, perplexity=12, affinities="uniform")
    assert_allclose(actual, (graph + graph.T) / (2 * graph.sum()), rtol=1e-6)


@pytest.mark.parametrize("with_self", [False, True])
def test_precomputed_graph_affinities_match_oracle(blobs, with_self):
    graph = kneighbors_graph(blobs, 50, mode="distance", include_self=with_self)
    actual = oracles.compute_core_affinities(graph, metric="precomputed", perplexity=9)
    assert_allclose(actual, oracles.compute_affinities(blobs, 9, 27), rtol=2e-3, atol=1e-9)


def test_tsne_lowers_perplexity_for_low_degree_graph(digits):
    graph = kneighbors_graph(digits[0], 15, mode="distance")
    before = graph.copy()
    with pytest.warns(UserWarning, match="too large for the neighbors in the graph; using 5"):
        embedding = fit_tsne(graph, metric="precomputed").embedding_
    assert oracles.compute_recall(digits[0], embedding) > 0.5
    assert oracles.compute_label_agreement(embedding, digits[1]) > 0.97
    assert_array_equal(graph.indices, before.indices)


def test_tsne_accepts_graph_with_varying_degree(blobs):
    graph = radius_neighbors_graph(blobs, 3.5, mode="distance")
    assert graph.getnnz(axis=1).min() < 3 < 20 < graph.getnnz(axis=1).max()
    assert oracles.compute_core_affinities(
        graph, metric="precomputed", perplexity=4
    ).sum() == pytest.approx(1)
    embedding = fit_tsne(graph, metric="precomputed", perplexity=4).embedding_
    assert oracles.compute_label_agreement(embedding, np.arange(90) // 30) == 1


@pytest.mark.parametrize("estimator_class", [TSNE, HyperbolicTSNE])
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_tsne_accepts_sparse_features(digits, estimator_class, metric):
    X = sparse.hstack([sparse.csr_array(digits[0][:600]), sparse.coo_array((600, 3000))])
    embedding = estimator_class(metric=metric, random_state=0).fit_transform(X)
    assert oracles.compute_label_agreement(embedding, digits[1][:600]) > 0.95


def test_approximate_neighbors_preserve_embedding_quality(rng):
    points = rng.normal(size=(8000, 30)) * np.linspace(1, 0.2, 30)
    exact, approximate = (
        fit_tsne(points, neighbors=name).embedding_ for name in ("exact", "approximate")
    )
    assert (exact != approximate).any()
    assert (
        metrics.neighbor_recall(points, approximate) > metrics.neighbor_recall(points, exact) - 0.01
    )


def test_spectral_initialization_matches_laplacian_eigenvectors(rng):
    points = rng.random((500, 2)) * [1.5, 1]
    p = oracles.compute_core_affinities(points, perplexity=15)
    expected = eigh(p, np.diag(p.sum(axis=1)))[1][:, -3:-1]
    initialization = fit_tsne(
        points, perplexity=15, init="spectral", max_iter=1, learning_rate=1e-9
    ).embedding_
    assert (
        subspace_angles(initialization - initialization.mean(0), expected - expected.mean(0)).max()
        < 0.1
    )


def test_late_exaggeration_and_heavy_tails_tighten_clusters(digits):
    baseline, *others = (
        metrics.silhouette_score(fit_tsne(digits[0], **options).embedding_, digits[1])
        for options in ({}, {"late_exaggeration": 3}, {"dof": 0.6})
    )
    assert min(others) > baseline + 0.02


def test_callback_receives_embedding_and_can_stop_fit(blobs):
    callback_states = []
    model = fit_tsne(
        blobs,
        perplexity=9,
        callback_every=7,
        callback=lambda *state: callback_states.append(state) or len(callback_states) == 3,
    )
    assert [iteration for iteration, *_ in callback_states] == [7, 14, 21]
    assert (model.n_iter_, model.kl_divergence_) == callback_states[-1][:2]
    assert_array_equal(model.embedding_, callback_states[-1][2])
    assert (callback_states[0][2] != callback_states[-1][2]).all()
    model_with_callback = fit_tsne(blobs, perplexity=9, callback=lambda *state: state[2].fill(0))
    assert_array_equal(model_with_callback.embedding_, fit_tsne(blobs, perplexity=9).embedding_)
    with pytest.raises(ZeroDivisionError):
        fit_tsne(blobs, perplexity=9, callback=lambda *_: 1 / 0)


def test_warm_start_resumes_optimization(digits):
    model = fit_tsne(digits[0], warm_start=True)
    first, divergence = model.embedding_, model.kl_divergence_
    assert model.fit(digits[0]).kl_divergence_ < divergence
    assert oracles.compute_recall(first, model.embedding_) > 0.8
    with pytest.raises(ValueError, match=r"init must have shape \(500, 2\)"):
        model.fit(digits[0][:500])


def test_negative_roundoff_in_a_graph_is_zero(blobs):
    graph = kneighbors_graph(np.vstack([blobs, blobs[:9]]), 30, mode="distance")
    rounded = graph.copy()
    rounded.data[graph.data < 1e-6] = -2e-16
    graph.data[graph.data < 1e-6] = 0
    expected, actual = (fit_tsne(x, metric="precomputed", perplexity=9) for x in (graph, rounded))
    assert_array_equal(actual.embedding_, expected.embedding_)


def make_graph_with_value(value):
    return sparse.csr_array(np.array([[0, 1, 0], [1, 0, value], [0, 2, 0.0]]))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (None, {"metric": "jacard"}, "or a function, got 'jacard'"),
        (None, {"perplexity": []}, "at least one value"),
        (None, {"perplexity": [5, -1]}, "perplexity must be positive, got -1"),
        (None, {"dof": 0}, "dof must be from 0.1 to 100, got 0"),
        (None, {"late_exaggeration": 0}, "late_exaggeration must be from 1"),
        (None, {"callback": 3}, "callback must be a function"),
        (None, {"callback_every": 0}, "callback_every must be positive"),
        (None, {"neighbors": "annoy"}, "neighbors must be one of"),
        (
            make_graph_with_value(-1),
            {"metric": "precomputed"},
            "distance at row 1, column 2 of X is -1",
        ),
        (make_graph_with_value(np.nan), {"metric": "precomputed"}, "NaN at row 1, column 2"),
        (make_graph_with_value(1)[:2], {"metric": "precomputed"}, "square matrix.* got 2 x 3"),
        (
            make_graph_with_value(1),
            {"metric": "precomputed", "init": "pca"},
            "init must not be pca",
        ),
        (sparse.eye_array(3), {"metric": "precomputed"}, "row 0 .* has no neighbor"),
    ],
)
def test_tsne_rejects_invalid_input(blobs, X, options, message):
    with pytest.raises(ValueError, match=message):
        fit_tsne(blobs if X is None else X, **options)
