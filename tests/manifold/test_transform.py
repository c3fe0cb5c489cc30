"""Out-of-sample `transform` and novelty scores."""

import gc
import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline

from lowdim import PCA, TSNE, CoSNE, HyperbolicTSNE, KMeans, StandardScaler, metrics, poincare

ESTIMATORS = {
    "2-D": TSNE(random_state=0),
    "3-D": TSNE(3, random_state=0),
    "cosine, heavy tails": TSNE(metric="cosine", dof=0.6, random_state=0),
    "disk": HyperbolicTSNE(metric="euclidean", random_state=0),
    "ball": HyperbolicTSNE(3, metric="euclidean", random_state=0),
}


@pytest.fixture(scope="module")
def train_test(digits):
    order = np.random.default_rng(0).permutation(1797)
    return [(digits[0][part], digits[1][part]) for part in np.split(order, [1400])]


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request, train_test):
    return ESTIMATORS[request.param].fit(train_test[0][0])


def test_transform_preserves_class_neighbors(model, train_test):
    (_, labels), (new, new_labels) = train_test
    before = model.embedding_.copy()
    transformed = model.transform(new)
    metric = "poincare" if isinstance(model, HyperbolicTSNE) else "euclidean"
    nearest = oracles.find_neighbors(model.embedding_, 1, transformed, metric)[1][:, 0]
    assert (labels[nearest] == new_labels).mean() > 0.97
    assert transformed.dtype == before.dtype
    assert_array_equal(model.embedding_, before)


def test_transform_and_novelty_are_independent_of_batch(model, train_test):
    new = train_test[1][0]
    for method in (model.transform, model.novelty):
        expected_output = method(np.vstack([new, 1e9 * new[:1]]))[:-1]
        assert_array_equal(method(new[::-1])[::-1], expected_output)
        assert_array_equal(
            np.concatenate([method(row[None]) for row in new[:20]]), expected_output[:20]
        )


def test_novelty_is_high_for_outliers(model, train_test, rng):
    new = train_test[1][0]
    assert np.median(model.novelty(new)) == pytest.approx(1.05, abs=0.1)
    scrambled = model.novelty(rng.permuted(new, axis=1))
    assert (scrambled > np.quantile(model.novelty(new), 0.99)).mean() > 0.9


def test_novelty_is_the_ratio_of_mean_distances(blobs, rng):
    new = 3 * rng.normal(size=(9, 6))
    training_distances, (distances, nearest) = (
        oracles.find_neighbors(blobs, 15)[0],
        oracles.find_neighbors(blobs, 15, new),
    )
    expected = distances.mean(axis=1) / training_distances[nearest].mean(axis=(1, 2))
    assert_allclose(TSNE(perplexity=9).fit(blobs).novelty(new), expected)


def test_transform_maps_training_sample_to_first_duplicate(blobs):
    rows = np.vstack([blobs, np.repeat(blobs[:2], 40, axis=0)])
    model = TSNE(perplexity=9).fit(rows)
    assert_array_equal(model.transform(rows), model.embedding_[[*range(90), *[0] * 40, *[1] * 40]])
    assert_allclose(model.novelty(rows[:9]), TSNE(perplexity=9).fit(blobs).novelty(rows[:9]))


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_novelty_of_discrete_data_is_finite(rng, metric):
    X = rng.integers(4, size=(3000, 3)) * 0.1
    queries = np.vstack([X[:50].astype(np.float32), [[3.0, 3.0, 3.0]]])
    if metric == "precomputed":
        X, queries = oracles.compute_distances(X, X), oracles.compute_distances(queries, X)
    novelty = TSNE(metric=metric, max_iter=1).fit(X).novelty(queries)
    assert novelty[:50].max() < 1.2
    assert 10 < novelty[50] < 50


def test_novelty_is_finite_if_saved_spacings_count_duplicates(rng):
    X = rng.integers(4, size=(3000, 3)) * 0.1
    model, legacy_model = (TSNE(max_iter=1).fit(X) for _ in range(2))
    legacy_model._reference.mean_neighbor_distances = np.zeros(3000)
    assert_array_equal(legacy_model.novelty(X + 0.01), model.novelty(X + 0.01))


@pytest.mark.parametrize("input_format", [np.asarray, sparse.csr_array])
def test_duplicates_do_not_attract_new_samples(rng, input_format):
    X, new = np.split(np.hstack([rng.normal(size=(230, 10)), np.zeros((230, 300))]), [200])
    one, many = (
        TSNE(random_state=0).fit(input_format(np.vstack([X, np.zeros((count, 310))])))
        for count in (1, 99)
    )
    one.embedding_ = many.embedding_[:201].copy()
    assert_allclose(many.transform(new), one.transform(new))
    assert_allclose(many.novelty(new), one.novelty(new))


@pytest.mark.parametrize("input_format", [np.asarray, sparse.csr_array])
def test_novelty_threshold_is_the_training_percentile(rng, input_format):
    X = np.hstack([rng.normal(size=(500, 10)), np.zeros((500, 300))])
    distances, indices = oracles.find_neighbors(X, 15)
    scores = distances.mean(axis=1) / distances[indices].mean(axis=(1, 2))
    threshold = TSNE(max_iter=1).fit(input_format(X)).novelty_threshold()
    assert threshold == pytest.approx(np.quantile(scores, 0.95, method="higher"))


def test_novelty_threshold_of_a_subsample_suits_new_samples(rng):
    X, new = np.split(rng.normal(size=(12_000, 10)), [9000])
    model = TSNE(metric="cosine", max_iter=1).fit(X)
    assert (model.novelty(new) > model.novelty_threshold()).mean() == pytest.approx(0.05, abs=0.02)


def test_novelty_threshold_needs_the_training_data(blobs):
    model = TSNE(perplexity=9, metric="precomputed").fit(oracles.compute_distances(blobs, blobs))
    with pytest.raises(ValueError, match="novelty_threshold needs the training data"):
        model.novelty_threshold()


def test_transform_assigns_midpoint_to_one_cluster(blobs):
    model = TSNE(perplexity=9, random_state=0).fit(blobs)
    transformed = model.transform((blobs[:30] + blobs[30:60]) / 2)
    max_neighbor_distance = oracles.find_neighbors(model.embedding_, 5)[0].max()
    assert oracles.find_neighbors(model.embedding_, 1, transformed)[0].max() < max_neighbor_distance


@pytest.mark.parametrize("dims", [2, 3])
def test_cosne_transform_preserves_radius(rng, dims):
    fitted, new = np.split(oracles.sample_poincare_points(rng, 1200, 5, 14), [1000])
    model = CoSNE(dims, random_state=0).fit(fitted)
    transformed = model.transform(new)
    assert_allclose(poincare.radius(transformed), poincare.radius(new), rtol=1e-8)
    true_indices, embedded_indices = (
        oracles.find_neighbors(x, 10, y, "poincare")[1]
        for x, y in [(fitted, new), (model.embedding_, transformed)]
    )
    recall = (true_indices[:, :, None] == embedded_indices[:, None]).any(axis=2).mean()
    assert recall > metrics.neighbor_recall(fitted, model.embedding_, metric="poincare") - 0.08
    with pytest.raises(ValueError, match="row 0 of X has norm"):
        model.transform(np.ones((1, 5)))


def test_precomputed_transform_matches_feature_input(blobs, rng):
    new = blobs + 0.3 * rng.normal(size=blobs.shape)
    initialization = blobs[:, :2] / 100
    feature_model = TSNE(perplexity=9, init=initialization).fit(blobs)
    model = TSNE(perplexity=9, init=initialization, metric="precomputed").fit(
        oracles.compute_distances(blobs, blobs)
    )
    model.embedding_ = feature_model.embedding_
    graph = NearestNeighbors().fit(blobs).kneighbors_graph(new, 20, mode="distance")
    for distances in (oracles.compute_distances(new, blobs), graph):
        assert_allclose(model.transform(distances), feature_model.transform(new), atol=1e-3)
    with pytest.raises(ValueError, match="Negative values"):
        model.transform(-graph)


def test_fit_copies_training_data(blobs):
    rows, new = blobs.copy(), blobs + 0.1
    model = TSNE(perplexity=9).fit(rows)
    expected = model.transform(new)
    rows[:] = 0
    copy = pickle.loads(pickle.dumps(model))
    del model, rows
    gc.collect()
    assert_array_equal(copy.transform(new), expected)


def test_pipeline_predict_recovers_classes(train_test):
    steps = StandardScaler(), PCA(50), TSNE(random_state=0), KMeans(10, random_state=0)
    pipeline = make_pipeline(*steps).fit(train_test[0][0])
    assert metrics.adjusted_rand_score(train_test[1][1], pipeline.predict(train_test[1][0])) > 0.7
