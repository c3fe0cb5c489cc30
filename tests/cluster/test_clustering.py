import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score

from lowdim import AgglomerativeClustering, KMeans, NearestNeighbors, sweep_clusters

LINKAGES = ["ward", "single", "average", "complete"]
parametrize_linkage = pytest.mark.parametrize("linkage", LINKAGES)
parametrize_clusterer = pytest.mark.parametrize(
    "model",
    [KMeans(3, random_state=0), *(AgglomerativeClustering(3, linkage=name) for name in LINKAGES)],
    ids=["k-means", *LINKAGES],
)


@parametrize_clusterer
@pytest.mark.parametrize(
    ("factor", "shift", "dtype"),
    [(1e-20, 0, "f4"), (1e20, 0, "f4"), (1e-200, 0, "f8"), (1, 1e9, "f8"), (1, 1e4, "f4")],
)
def test_fit_predict_is_invariant_to_scale_and_offset(blobs, model, factor, shift, dtype):
    actual = model.fit_predict((blobs * factor + shift).astype(dtype))
    assert_array_equal(actual, model.fit_predict(blobs))


@pytest.mark.parametrize("model", [AgglomerativeClustering(4), KMeans(4, random_state=0)])
def test_fit_predict_isolates_outlier(blobs, model):
    labels = model.fit_predict(np.vstack([blobs, blobs[:1] * 1e6]))
    assert adjusted_rand_score(labels, np.arange(91) // 30) == 1


@parametrize_clusterer
def test_fit_predict_groups_duplicates(rng, model):
    groups = np.arange(30_000) % 3
    assert adjusted_rand_score(model.fit_predict(rng.normal(size=(3, 5))[groups]), groups) == 1


@pytest.mark.parametrize("tol", [0, 1e-4, 0.05])
@pytest.mark.parametrize("k", [10, 70])
def test_kmeans_matches_sklearn(digits, rng, k, tol):
    points = digits[0] + rng.normal(size=digits[0].shape)
    actual, expected = (
        estimator_class(k, init=points[:k], tol=tol).fit(points)
        for estimator_class in (KMeans, cluster.KMeans)
    )
    assert_array_equal(actual.labels_, expected.labels_)
    assert_allclose(actual.cluster_centers_, expected.cluster_centers_, atol=1e-10)
    assert actual.n_iter_ == expected.n_iter_
    assert actual.score(points[::2]) == pytest.approx(expected.score(points[::2]))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_kmeans_initialization_matches_sklearn_inertia(digits, init):
    actual, expected = (
        np.mean(
            [
                estimator_class(30, init=init, n_init=1, max_iter=1, random_state=seed)
                .fit(digits[0])
                .inertia_
                for seed in range(30)
            ]
        )
        for estimator_class in (KMeans, cluster.KMeans)
    )
    assert actual < 1.01 * expected


def test_kmeans_n_init_keeps_lowest_inertia(digits):
    inertias = [KMeans(20, n_init=n, random_state=0).fit(digits[0]).inertia_ for n in (1, 3, 20)]
    assert inertias[0] >= inertias[1] >= inertias[2] != inertias[0]


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_kmeans_ignores_zero_weight_samples(blobs, init):
    model = KMeans(2, init=init, random_state=0).fit(blobs, sample_weight=np.arange(90) < 60)
    centers = model.cluster_centers_[model.labels_[[0, 30]]]
    assert_allclose(centers, [blobs[:30].mean(axis=0), blobs[30:60].mean(axis=0)])


def test_kmeans_warns_on_too_few_distinct_samples(rng):
    points = np.tile(rng.normal(size=(3, 4)), (10, 1))
    with pytest.warns(ConvergenceWarning, match="only 3 of the 5 clusters"):
        model = KMeans(5, random_state=0).fit(points)
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ < 1e-25


@pytest.mark.parametrize("outlier_value", [1e3, 1e25])
def test_kmeans_relocates_empty_cluster(blobs, outlier_value):
    model = KMeans(3, init=[blobs[0], blobs[30], np.full(6, outlier_value)]).fit(blobs)
    assert adjusted_rand_score(model.labels_, np.arange(90) // 30) == 1


def test_cosine_kmeans_clusters_by_direction(blobs, rng):
    points = np.vstack([blobs * rng.lognormal(sigma=3, size=(90, 1)), np.zeros((20, 6))])
    model = KMeans(4, metric="cosine", n_init=5, random_state=0).fit(points)
    assert adjusted_rand_score(model.labels_, np.arange(110) // 30) == 1
    assert_array_equal(model.predict(points), model.labels_)
    cluster_indices = model.labels_[[0, 30, 60]]
    assert_allclose(np.linalg.norm(model.cluster_centers_[cluster_indices], axis=1), 1)
    distances = oracles.compute_distances(blobs, model.cluster_centers_[cluster_indices], "cosine")
    assert_allclose(model.transform(points)[:90, cluster_indices], distances)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())


@pytest.mark.parametrize(("fit_dtype", "query_dtype"), [("f4", "f8"), ("f8", "f4")])
def test_kmeans_predict_accepts_other_dtype(blobs, fit_dtype, query_dtype):
    model = KMeans(3, random_state=0).fit(blobs.astype(fit_dtype))
    assert model.cluster_centers_.dtype == fit_dtype
    assert_array_equal(model.predict(blobs.astype(query_dtype)), model.labels_)


@pytest.mark.parametrize("linkage", LINKAGES[1:])
def test_precomputed_linkage_matches_scipy(blobs, linkage):
    distances = oracles.compute_distances(blobs, blobs)
    distances.flags.writeable = False
    model = AgglomerativeClustering(metric="precomputed", linkage=linkage).fit(distances)
    assert_allclose(model.linkage_matrix_, hierarchy.linkage(blobs, linkage))


@parametrize_linkage
def test_agglomerative_cut_matches_sklearn_and_scipy(blobs, linkage):
    actual, expected = (
        estimator_class(None, linkage=linkage, distance_threshold=2.5).fit(blobs)
        for estimator_class in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert actual.n_clusters_ == expected.n_clusters_
    assert adjusted_rand_score(actual.labels_, expected.labels_) == 1
    assert_array_equal(actual.children_, np.sort(expected.children_, axis=1))
    assert_allclose(actual.distances_, expected.distances_)
    assert (
        adjusted_rand_score(
            actual.cut(7), hierarchy.fcluster(actual.linkage_matrix_, 7, "maxclust")
        )
        == 1
    )


@parametrize_linkage
def test_cut_returns_exactly_k_clusters_with_ties(linkage):
    model = AgglomerativeClustering(linkage=linkage).fit(np.arange(6)[:, None])
    assert [len(set(model.cut(k))) for k in range(1, 7)] == [1, 2, 3, 4, 5, 6]


@parametrize_linkage
def test_linkage_matches_scipy_on_long_neighbor_chain(linkage):
    points = np.arange(1500.0)[:, None] ** 2.01
    assert_allclose(
        AgglomerativeClustering(linkage=linkage).fit(points).linkage_matrix_,
        hierarchy.linkage(points, linkage),
    )


@parametrize_linkage
def test_agglomerative_connectivity_matches_sklearn(rng, linkage):
    points = rng.normal(size=(300, 3))
    graph = NearestNeighbors(n_neighbors=6).fit(points[:, :2]).kneighbors_graph()
    actual, expected = (
        estimator_class(5, linkage=linkage, connectivity=graph, compute_distances=True).fit(points)
        for estimator_class in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert_allclose(actual.distances_, expected.distances_)
    assert adjusted_rand_score(actual.labels_, expected.labels_) == 1


@parametrize_linkage
def test_agglomerative_warns_and_merges_disconnected_components(blobs, linkage):
    model = AgglomerativeClustering(
        3, linkage=linkage, connectivity=lambda x: oracles.compute_distances(x, x) < 3.6
    )
    with pytest.warns(UserWarning, match="3 connected components"):
        labels = model.fit_predict(blobs * 0.5 + np.repeat(20 * np.eye(3, 6), 30, axis=0))
    assert_array_equal(labels, np.arange(90) // 30)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KMeans(0), "n_clusters must be positive, got 0"),
        (KMeans(91), "n_samples=90 must be at least n_clusters=91"),
        (KMeans(init=np.zeros((8, 5))), r"init must have shape \(8, 6\), got \(8, 5\)"),
        (KMeans(init="first"), "init must be one of"),
        (KMeans(n_init=0), "n_init must be positive"),
        (KMeans(tol=-1), "tol must be finite and not negative"),
        (KMeans(metric="manhattan"), "metric must be one of"),
        (AgglomerativeClustering(91), "n_clusters must be from 1 to n_samples=90, got 91"),
        (AgglomerativeClustering(distance_threshold=1), "exactly one of"),
        (AgglomerativeClustering(None, distance_threshold=-1), "must not be negative"),
        (AgglomerativeClustering(metric="cosine"), "euclidean for ward"),
        (AgglomerativeClustering(linkage="median"), "linkage must be one of"),
        (AgglomerativeClustering(connectivity=np.eye(3)), r"shape \(90, 90\), got \(3, 3\)"),
    ],
)
def test_fit_rejects_invalid_parameters(blobs, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(blobs)


def test_kmeans_rejects_negative_sample_weight(blobs):
    with pytest.raises(ValueError, match="not negative, got -1 at row 4"):
        KMeans().fit(blobs, sample_weight=3.0 - np.arange(90))


def test_sweep_clusters_matches_separate_fits(digits):
    points, true_labels = (
        digits[0][:700] + np.random.default_rng(0).random((700, 64)),
        digits[1][:700].astype(str),
    )
    models = [
        AgglomerativeClustering(),
        KMeans(random_state=1),
        KMeans(metric="cosine", random_state=1),
        cluster.BisectingKMeans(random_state=1),
    ]
    ks = [9, 2, 5, 14]
    for model, sweep in zip(models, sweep_clusters(models, points, ks, true_labels), strict=True):
        assert not hasattr(model, "labels_")
        labels = [model.set_params(n_clusters=k).fit_predict(points) for k in ks]
        metric = getattr(model, "metric", "euclidean")
        expected_scores = {
            "silhouette": [
                silhouette_score(points, predicted, metric=metric) for predicted in labels
            ],
            "adjusted_rand": [adjusted_rand_score(true_labels, predicted) for predicted in labels],
        }
        assert_array_equal([sweep.labels[k] for k in ks], labels)
        assert sweep.best_k == {
            name: ks[np.argmax(values)] for name, values in expected_scores.items()
        }
        for name, values in expected_scores.items():
            assert_allclose(sweep.scores[name], values, atol=1e-7)


def test_sweep_clusters_validates_k_and_accepts_one_cluster(blobs):
    sweep = sweep_clusters(KMeans(random_state=0), blobs, range(1, 6))
    assert np.isnan(sweep.scores["silhouette"][0])
    assert sweep.best_k == {"silhouette": 3}
    with pytest.raises(ValueError, match=r"from 1 to 90, got \[2, 91\]"):
        sweep_clusters(KMeans(), blobs, [2, 91])
