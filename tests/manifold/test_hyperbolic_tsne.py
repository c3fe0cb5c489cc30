"""End-to-end tests of CO-SNE, hyperbolic t-SNE and HoroPCA."""

import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr
from sklearn.base import clone

from lowdim import TSNE, CoSNE, HoroPCA, HyperbolicTSNE, PoincareEmbedding, metrics

parametrize_estimator = pytest.mark.parametrize("estimator_class", [CoSNE, HyperbolicTSNE, HoroPCA])


@pytest.fixture(scope="module")
def tree_embedding():
    edges = oracles.make_random_tree(np.random.default_rng(0), 1000)
    return PoincareEmbedding(direction="undirected", random_state=0).fit_transform(edges)


def compute_scores(points, embedding, metric="poincare"):
    """Recall, and the rank correlations of radii and of pairwise distances."""
    pairs = (
        oracles.compute_distances(points, points, "poincare"),
        oracles.compute_distances(embedding, embedding, metric),
    )
    return (
        oracles.compute_recall(points, embedding, metrics=["poincare", metric]),
        spearmanr(oracles.compute_radii(points), np.linalg.norm(embedding, axis=1)).statistic,
        spearmanr(*map(squareform, pairs)).statistic,
    )


def assert_preserves_neighbors_and_depth(points, min_recall, min_distance_correlation, **options):
    recall, radii, pairs = compute_scores(
        points, CoSNE(random_state=0, **options).fit_transform(points)
    )
    assert recall >= min_recall
    assert radii >= 0.98
    assert pairs >= min_distance_correlation
    # Negative controls: each satisfies one criterion and must fail the other.
    angles = np.exp(2j * np.pi * np.random.default_rng(0).random(len(points)))
    shuffled = (np.linalg.norm(points, axis=1) * angles).view(float).reshape(-1, 2)
    recall, radii, _ = compute_scores(points, shuffled)
    assert recall < min_recall / 2 and radii >= 0.98  # noqa: PT018
    euclidean_embedding = TSNE(metric="poincare", perplexity=20, random_state=0).fit_transform(
        points
    )
    assert compute_scores(points, euclidean_embedding, "euclidean")[1] < 0.9


@pytest.mark.parametrize("method", ["exact", "barnes_hut"])
@pytest.mark.parametrize("dims", [2, 3])
def test_cosne_preserves_neighbors_and_depth_of_tree(tree_embedding, dims, method):
    assert_preserves_neighbors_and_depth(tree_embedding, 0.5, 0.8, n_components=dims, method=method)


@pytest.mark.parametrize(
    ("name", "recall", "pairs"),
    [("phylo-tree", 0.75, 0.781), ("bio-diseasome", 0.62, 0.734), ("ca-CSphd", 0.53, 0.845)],
)
def test_cosne_preserves_neighbors_and_depth_of_published_embeddings(
    data_directory, name, recall, pairs
):
    points = np.load(data_directory / "hierarchies" / f"{name}.npy")
    assert_preserves_neighbors_and_depth(points, recall, pairs, perplexity=20)


@pytest.mark.parametrize(
    ("name", "max_distortion"),
    [("smalltree", 0.2), ("phylo-tree", 0.13), ("bio-diseasome", 0.145), ("ca-CSphd", 0.15)],
)
@pytest.mark.parametrize("seed", range(5))
def test_horo_pca_has_low_distortion_on_published_embeddings(
    data_directory, name, max_distortion, seed
):
    points = np.load(data_directory / "hierarchies" / f"{name}.npy")
    assert (
        metrics.distortion(points, HoroPCA(random_state=seed).fit_transform(points))
        <= max_distortion
    )


def test_horo_pca_improves_on_initialization(tree_embedding):
    fitted, initial = (
        metrics.distortion(
            tree_embedding, HoroPCA(random_state=0, **options).fit_transform(tree_embedding)
        )
        for options in ({}, {"n_init": 1, "max_iter": 1})
    )
    assert fitted < 0.9 * initial


def test_cosne_depth_controls_radius_preservation(tree_embedding):
    errors = [
        abs(
            oracles.compute_radii(CoSNE(depth=depth, random_state=0).fit_transform(tree_embedding))
            - oracles.compute_radii(tree_embedding)
        ).mean()
        for depth in (1, 0.1, 0)
    ]
    assert errors[0] < 1e-8 < errors[1] < errors[2]


@pytest.mark.parametrize("dims", [2, 3])
def test_hyperbolic_tsne_embeds_euclidean_features(digits, dims):
    model = HyperbolicTSNE(dims, metric="euclidean", random_state=0).fit(digits[0])
    assert (
        oracles.compute_recall(digits[0], model.embedding_, metrics=["euclidean", "poincare"])
        > 0.55
    )
    assert np.linalg.norm(model.embedding_.astype(np.float32), axis=1).max() < 1


@pytest.mark.parametrize("max_iter", [1, "auto"])
def test_cosne_kl_divergence_matches_returned_embedding(tree_embedding, max_iter):
    model = CoSNE(max_iter=max_iter, perplexity=10, random_state=0).fit(tree_embedding)
    p = oracles.compute_core_affinities(tree_embedding, metric="poincare", perplexity=10)
    expected = oracles.compute_kl_divergence(p, model.embedding_, "poincare", 0.1)
    assert model.kl_divergence_ == pytest.approx(expected, abs=0.01)
    assert_allclose(
        oracles.compute_radii(model.embedding_), oracles.compute_radii(tree_embedding), rtol=1e-9
    )


def test_cosne_uses_explicit_initialization(tree_embedding):
    initial = 0.01 * tree_embedding[:, :2]
    embedding, mirrored = (
        CoSNE(init=x, max_iter=3).fit_transform(tree_embedding) for x in (initial, -initial)
    )
    assert_allclose(embedding, -mirrored, atol=1e-2)


def generate_degenerate_inputs():
    rng = np.random.default_rng(0)
    yield "constant", np.full((40, 4), 0.25)
    yield "origin", np.zeros((40, 4))
    yield "duplicates", np.repeat(oracles.sample_poincare_points(rng, 7, 4, 9), 300, axis=0)
    yield "two rows", oracles.sample_poincare_points(rng, 2, 4, 3)
    yield "a line", np.outer(np.linspace(-0.999, 0.999, 50), [0.6, 0.8])
    yield "tiny", oracles.sample_poincare_points(rng, 90, 4, 1e-20)
    yield "boundary", oracles.sample_poincare_points(rng, 1500, 4, 35)
    yield "float32", oracles.sample_poincare_points(rng, 90, 4, 15).astype(np.float32)


@parametrize_estimator
@pytest.mark.filterwarnings("ignore:perplexity 30 is too large")
@pytest.mark.parametrize(
    "points", [pytest.param(x, id=name) for name, x in generate_degenerate_inputs()]
)
def test_embedding_of_degenerate_input_stays_inside_ball(estimator_class, points):
    before = points.copy()
    model = estimator_class(random_state=0)
    assert np.linalg.norm(model.fit_transform(points), axis=1).max() < 1
    assert np.isfinite(
        model.explained_variance_ratio_ if estimator_class is HoroPCA else model.kl_divergence_
    ).all()
    assert_array_equal(points, before)


@pytest.mark.parametrize("estimator_class", [CoSNE, HyperbolicTSNE])
def test_embedding_groups_duplicates(estimator_class):
    embedding = estimator_class(random_state=0).fit_transform(
        dict(generate_degenerate_inputs())["duplicates"]
    )
    nearest = oracles.find_neighbors(embedding, 1, metric="poincare")[1][:, 0]
    assert (nearest // 300 == np.arange(2100) // 300).mean() > 0.99


@parametrize_estimator
def test_clone_and_pickle_reproduce_embedding(estimator_class, tree_embedding):
    model = estimator_class(random_state=0).set_output(transform="pandas")
    embedding = model.fit_transform(tree_embedding[:200])
    assert list(embedding) == [f"{estimator_class.__name__.lower()}{axis}" for axis in (0, 1)]
    for copy in (clone(model), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.fit_transform(tree_embedding[:200]), embedding)


@parametrize_estimator
@pytest.mark.parametrize(
    ("row", "message"),
    [([0, 1], r"row 57 of X has norm 1,.*poincare.exp\(0, f"), ([np.nan, 0], "NaN at row 57")],
)
def test_fit_reports_index_of_invalid_sample(estimator_class, row, message, rng):
    points = oracles.sample_poincare_points(rng, 99, 2, 3)
    points[57] = row
    with pytest.raises(ValueError, match=message):
        estimator_class().fit(points)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CoSNE(1), "n_components must be 2 or 3, got 1"),
        (CoSNE(gamma=0), "gamma must be from 0.01 to 100, got 0"),
        (CoSNE(depth=2), "depth must be from 0 to 1, got 2"),
        (CoSNE(method="fft"), "got fft"),
        (CoSNE(init=np.ones((99, 2))), "row 0 of init has norm 1.414"),
        (CoSNE(max_iter=5, n_iter=5), "pass only one"),
        (HyperbolicTSNE(metric="euclidean", depth=1), "depth must be 0 unless metric is poincare"),
        (HoroPCA(4), "n_components must be from 1 to n_features=3, got 4"),
        (HoroPCA(n_init=0), "n_init must be positive, got 0"),
    ],
)
def test_fit_rejects_invalid_parameters(model, message, rng):
    with pytest.raises(ValueError, match=message):
        model.fit(oracles.sample_poincare_points(rng, 99, 3, 3))


def test_neighbor_recall_rejects_euclidean_embedding_as_poincare(tree_embedding):
    with pytest.raises(ValueError, match='embedded_metric="euclidean"'):
        metrics.neighbor_recall(tree_embedding, 9 * tree_embedding[:, :2], metric="poincare")
