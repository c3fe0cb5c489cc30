"""Each stage of UMAP against its oracle. test_simd.py repeats these on each instruction set."""

import numpy as np
import oracles
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import UMAP

# One for each padded dimension of the kernels.
DIMS = [1, 2, 3, 5, 10, 20, 40, 100]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_graph_matches_oracle(blobs, metric):
    graph = UMAP(metric=metric, n_epochs=0).fit(blobs).graph_.toarray()
    assert_array_equal(graph, graph.T)
    assert_allclose(graph, oracles.compute_fuzzy_graph(blobs, metric=metric), atol=1e-5)


def compute_attraction_gradient(graph, embedding, a, b):
    """Central differences of -Σ w log q over each point's edges, with the other points fixed."""
    sources, targets = graph.nonzero()
    differences = embedding[sources] - embedding[targets]

    def compute_losses(shift):
        losses = graph.data * np.log1p(a * norm(differences + shift, axis=1) ** (2 * b))
        return np.bincount(sources, losses)

    shifts = 1e-6 * np.eye(embedding.shape[1])
    return np.transpose([compute_losses(shift) - compute_losses(-shift) for shift in shifts]) / 2e-6


def measure_first_step(points, init, **options):
    """Returns the unoptimized model, and the displacement of each point in one iteration."""
    before, after = (
        UMAP(n_components=init.shape[1], init=init, n_epochs=count, random_state=0, **options).fit(
            points
        )
        for count in (0, 1)
    )
    return before, after.embedding_ - before.embedding_.astype(float)


def compute_cosines(first, second):
    return (first * second).sum(axis=1) / norm(first, axis=1) / norm(second, axis=1)


@pytest.mark.parametrize("dims", DIMS)
@pytest.mark.parametrize(
    "curve", [{}, {"min_dist": 2, "spread": 3}, {"a": 0.01, "b": 1.5}], ids=str
)
def test_attraction_follows_gradient(blobs, rng, dims, curve):
    model, step = measure_first_step(
        blobs, rng.normal(size=(90, dims)), repulsion_strength=0, **curve
    )
    gradient = compute_attraction_gradient(
        model.graph_, model.embedding_.astype(float), model.a_, model.b_
    )
    # Adam normalizes each point's step, which amplifies the error where the forces cancel.
    is_significant = norm(gradient, axis=1) > 0.2 * np.median(norm(gradient, axis=1))
    assert compute_cosines(step, -gradient)[is_significant].min() > 0.995


@pytest.mark.parametrize("dims", DIMS)
@pytest.mark.filterwarnings("ignore:2 samples have no edge")
def test_repulsion_moves_disconnected_pair_apart(rng, dims):
    model, step = measure_first_step(
        np.eye(2), rng.normal(size=(2, dims)), n_neighbors=2, disconnection_distance=1
    )
    assert compute_cosines(step, model.embedding_ - model.embedding_[::-1]).min() > 0.995


@pytest.mark.parametrize("dims", DIMS)
@pytest.mark.parametrize("densmap", [False, True])
def test_embedding_separates_blobs(blobs, dims, densmap):
    embedding = UMAP(n_components=dims, densmap=densmap, random_state=0).fit_transform(blobs)
    assert (embedding.shape, embedding.dtype) == ((90, dims), np.float32)
    assert oracles.compute_label_agreement(embedding, np.arange(90) // 30) > 0.95
