"""Every estimator and score takes the same metrics, and agrees with precomputed distances."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from sklearn import manifold
from sklearn import metrics as sklearn_metrics

import lowdim
from lowdim import metrics


def compute_weighted_distance(a, b, weight=1):
    difference = sparse.csr_array(a - b).data if sparse.issparse(a) else a - b
    return weight * np.sqrt(abs(difference).sum())


CASES = {
    **{name: (name, {}) for name in ("sqeuclidean", "chebyshev", "correlation", "haversine")},
    **{name: (name, {}) for name in ("hamming", "jaccard", "braycurtis", "canberra", "cosine")},
    "minkowski": ("minkowski", {"p": 3}),
    "seuclidean": ("seuclidean", {"V": np.arange(1.0, 201)}),
    "function": (compute_weighted_distance, {"weight": 2}),
}


@pytest.fixture(params=CASES)
def case(request, rng):
    """A metric, its parameters, 3 clusters of 20 samples with 6% nonzeros, and their distances."""
    metric, params = CASES[request.param]
    if metric == "haversine":
        X = np.tile([[0, 3.14], [1, 0], [-1, 1]], (20, 1)) + rng.normal(0, 0.05, (60, 2))
        X[:, 1] = (X[:, 1] + np.pi) % (2 * np.pi) - np.pi
        return metric, params, X, sklearn_metrics.pairwise.haversine_distances(X)
    X = np.tile(np.kron(np.eye(3), np.ones(13)), (20, 1))
    X *= rng.uniform(1, 1.5, X.shape) * (rng.random(X.shape) < 0.85)
    # A shared feature prevents cosine distances of 1, whose order depends on rounding.
    X = np.pad(np.column_stack([X, rng.uniform(0.1, 0.2, 60)]), ((0, 0), (0, 160)))
    distances = cdist(X, X, metric, **params)
    np.fill_diagonal(distances, 0)
    return metric, params, X, distances


LABELS = np.arange(60) % 3
BAND = np.eye(305, k=1) + np.eye(305, k=3)


def list_storages(metric, X):
    """A function of sparse rows is slow, so only one test has it."""
    return [X] if callable(metric) else [X, sparse.csr_array(X)]


def test_scores_match_precomputed_distances(case, rng):
    metric, params, X, distances = case
    embedding = rng.normal(size=(60, 2))
    expected = sklearn_metrics.silhouette_samples(distances, LABELS, metric="precomputed")
    for samples in list_storages(metric, X):
        actual = metrics.silhouette_samples(samples, LABELS, metric=metric, **params)
        np.testing.assert_allclose(actual, expected, atol=1e-9)
        for score in (metrics.trustworthiness, metrics.neighbor_recall, metrics.distortion):
            actual = score(samples, embedding, metric=metric, metric_params=params)
            assert actual == pytest.approx(score(distances, embedding, metric="precomputed"))


@pytest.mark.parametrize("linkage", ["single", "average", "complete"])
def test_linkage_matches_precomputed_distances(case, linkage):
    metric, params, X, distances = case
    for connectivity in (None, BAND[:60, :60]):
        options = {"linkage": linkage, "connectivity": connectivity}
        make_model = partial(lowdim.AgglomerativeClustering, **options)
        expected = make_model(metric="precomputed").fit(distances).distances_
        for samples in list_storages(metric, X):
            model = make_model(metric=metric, metric_params=params).fit(samples)
            np.testing.assert_allclose(model.distances_, expected, rtol=1e-9)


@pytest.mark.parametrize("alpha", [1, 40])
def test_hdbscan_matches_precomputed_distances(case, alpha):
    metric, params, X, distances = case
    expected = lowdim.HDBSCAN(metric="precomputed", alpha=alpha).fit(distances)
    for samples in list_storages(metric, X):
        model = lowdim.HDBSCAN(metric=metric, metric_params=params, alpha=alpha).fit(samples)
        np.testing.assert_allclose(model.linkage_matrix_[:, 2], expected.linkage_matrix_[:, 2])
        np.testing.assert_array_equal(model.predict(sparse.csr_array(X[:3])), model.labels_[:3])


def test_hdbscan_medoids_minimize_the_weighted_distances(case):
    metric, params, X, distances = case
    model = lowdim.HDBSCAN(metric=metric, metric_params=params, store_centers="medoid")
    model.fit(list_storages(metric, X)[-1])
    members = np.flatnonzero(model.labels_ == 0)
    sums = distances[np.ix_(members, members)] @ model.probabilities_[members]
    is_medoid = (X[members] == model.medoids_[0]).all(axis=1)
    assert sums[is_medoid][0] == pytest.approx(sums.min())


def test_graphs_match_precomputed_distances(case):
    metric, params, X, distances = case
    make_umap = partial(lowdim.UMAP, n_epochs=0, random_state=0)
    expected = make_umap(metric="precomputed").fit(distances).graph_.toarray()
    for samples in list_storages(metric, X):
        graph = make_umap(metric=metric, metric_kwds=params).fit(samples).graph_
        np.testing.assert_allclose(graph.toarray(), expected, atol=1e-4)
        leiden = lowdim.Leiden(0.2, metric=metric, metric_params=params, random_state=0)
        assert metrics.adjusted_rand_score(LABELS, leiden.fit_predict(samples)) == 1


@pytest.mark.parametrize(
    "name", ["TSNE", "HyperbolicTSNE", "UMAP", "HDBSCAN", "KNeighborsTransformer"]
)
def test_models_transform_after_saving(case, name, tmp_path):
    metric, params, X, _ = case
    options = {"metric_kwds" if name == "UMAP" else "metric_params": params}
    options |= {"perplexity": 8, "max_iter": 50} if "TSNE" in name else {}
    model = getattr(lowdim, name)(metric=metric, **options).fit(list_storages(metric, X)[-1][:50])

    def apply(fitted):
        result = fitted.predict(X[50:]) if name == "HDBSCAN" else fitted.transform(X[50:])
        return result.toarray() if sparse.issparse(result) else result

    expected = apply(model)
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(apply(pickle.loads(pickle.dumps(model))), expected)
    path = tmp_path / "model.lowdim"
    if callable(metric) or metric == "seuclidean":
        with pytest.raises(ValueError, match=r"metric contains a .* use pickle"):
            lowdim.save(model, path, include_data=True)
    else:
        lowdim.save(model, path, include_data=True)
        np.testing.assert_array_equal(apply(lowdim.load(path)), expected)


@pytest.mark.parametrize("linkage", ["ward", "single", "average", "complete"])
def test_sparse_euclidean_linkage_matches_scipy(rng, linkage):
    X = sparse.random_array((300, 50), density=0.2, rng=rng, format="csr")
    X = sparse.vstack([X, X[:5]])
    tree = lowdim.AgglomerativeClustering(linkage=linkage).fit(X).linkage_matrix_
    expected = hierarchy.linkage(X.toarray(), linkage)
    np.testing.assert_allclose(
        squareform(hierarchy.cophenet(tree)), squareform(hierarchy.cophenet(expected))
    )
    model = lowdim.AgglomerativeClustering(linkage=linkage, connectivity=BAND)
    np.testing.assert_allclose(model.fit(X).distances_, model.fit(X.toarray()).distances_)


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_tied_distances_keep_the_clusters(rng, metric):
    labels = np.arange(600) % 4
    X = np.kron(np.eye(4), np.ones(8)).astype(bool)[labels] ^ (rng.random((600, 32)) < 0.04)
    for model in (lowdim.TSNE(metric=metric), lowdim.UMAP(metric=metric)):
        embedding = model.set_params(random_state=0).fit_transform(X)
        nearest = lowdim.NearestNeighbors().fit(embedding).kneighbors(return_distance=False)
        assert (labels[nearest] == labels[:, None]).mean() > 0.99
        assert manifold.trustworthiness(X, embedding, metric=metric) > 0.85
    clusters = lowdim.HDBSCAN(20, metric=metric).fit_predict(X)
    assert metrics.adjusted_rand_score(labels, clusters) > 0.95
    order = rng.permutation(600)
    shuffled = lowdim.HDBSCAN(20, metric=metric).fit_predict(X[order])
    assert metrics.adjusted_rand_score(clusters[order], shuffled) == 1


def test_sweep_takes_sparse_samples_and_metric_parameters(rng):
    X = sparse.random_array((80, 30), density=0.3, rng=rng)
    model = lowdim.AgglomerativeClustering(
        linkage="average", metric="minkowski", metric_params={"p": 3}
    )
    sweep = lowdim.sweep_clusters(model, X, [2, 5])
    score = partial(sklearn_metrics.silhouette_score, X.toarray(), metric="minkowski", p=3)
    np.testing.assert_allclose(sweep.scores["silhouette"], [score(sweep.labels[k]) for k in (2, 5)])


def test_function_receives_sparse_rows(rng):
    X = sparse.random_array((12, 9), density=0.5, rng=rng, format="csr")
    distances, _ = lowdim.NearestNeighbors(metric=compute_weighted_distance).fit(X).kneighbors(X)
    np.testing.assert_allclose(
        distances**2, np.sort(cdist(X.toarray(), X.toarray(), "cityblock"))[:, :5]
    )


def test_function_with_a_nonzero_diagonal_keeps_distances_with_their_indices():
    model = lowdim.NearestNeighbors(n_neighbors=2, metric=lambda a, b: a[0] + b[0])
    distances, indices = model.fit([[1], [2], [4], [8]]).kneighbors()
    assert indices.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    assert distances.tolist() == [[3, 5], [3, 6], [5, 6], [9, 10]]


def test_exception_of_a_function_reaches_the_caller(rng):
    with pytest.raises(ZeroDivisionError):
        lowdim.TSNE(metric=lambda a, b: 1 // 0).fit(rng.normal(size=(2000, 3)))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lowdim.TSNE(metric="minkowski", metric_params={"p": -1}), "p must be positive, got -1"),
        (lowdim.UMAP(metric="cosine", metric_kwds={"p": 1}), "metric_kwds=.* by the cosine metric"),
        (lowdim.HDBSCAN(metric="haversine"), "must have 2 features .* got 3"),
        (lowdim.HDBSCAN(metric="l0.0001"), "p=0.0001 is so small that .* overflow"),
        (lowdim.HDBSCAN(metric="seuclidean"), "requires the metric parameter V,"),
        (lowdim.HDBSCAN(metric="mahalanobis"), "requires the metric parameter VI,"),
        (lowdim.Leiden(metric="jacard"), "'jaccard'.* got 'jacard'"),
        (lowdim.Leiden(metric=lambda a, b: np.nan), "metric must return finite distances"),
        (lowdim.Leiden(metric=lambda a, b: -1), "not negative, got -1"),
        (lowdim.Leiden(metric="braycurtis"), "infinite between sample . and its negation"),
        (lowdim.AgglomerativeClustering(metric="jaccard"), "ward linkage, got jaccard"),
        (lowdim.KMeans(2, metric="jaccard"), "got 'jaccard'"),
    ],
)
def test_invalid_metric_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.vstack([np.eye(3), -np.eye(3)]))


def test_haversine_refuses_degrees():
    model = lowdim.NearestNeighbors(n_neighbors=1, metric="haversine")
    model.fit(np.radians([[0, 10], [-90, -180], [90, 360]], dtype=np.float32))
    with pytest.raises(ValueError, match=r"must be in radians .* row 1 has 48\.9"):
        model.kneighbors([[0, 0], [48.9, 2.4]])


@pytest.mark.parametrize("metric", ["dice", "sokalsneath"])
def test_all_zero_samples_are_at_distance_zero(metric):
    model = lowdim.NearestNeighbors(n_neighbors=2, metric=metric).fit([[0, 0], [0, 0], [1, 0]])
    assert model.kneighbors()[0].tolist() == [[0, 1], [0, 1], [1, 1]]


def test_radius_can_be_a_zero_dimensional_array():
    model = lowdim.NearestNeighbors().fit([[0], [1], [5]])
    assert model.radius_neighbors([[0]], np.array(2.0))[1][0].tolist() == [0, 1]


def test_silhouette_takes_a_sparse_distance_matrix(rng):
    X = rng.integers(4, size=(60, 2))
    distances = sparse.csr_array(cdist(X, X))
    actual = metrics.silhouette_samples(distances, LABELS, metric="precomputed")
    np.testing.assert_allclose(actual, sklearn_metrics.silhouette_samples(X, LABELS))
    with pytest.raises(ValueError, match=r"diagonal .* got 1 at row 0"):
        metrics.silhouette_score(distances + sparse.eye_array(60), LABELS, metric="precomputed")


@pytest.mark.slow
@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_sparse_linkage_beyond_the_matrix_budget_matches_dense(rng, linkage):
    X = rng.normal(size=(18_000, 2))
    model = lowdim.AgglomerativeClustering(linkage=linkage)
    np.testing.assert_allclose(model.fit(sparse.csr_array(X)).distances_, model.fit(X).distances_)
