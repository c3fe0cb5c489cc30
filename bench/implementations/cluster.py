"""k-means, agglomerative clustering, and the cluster study of the manual."""

from typing import Literal

import numpy as np
from scipy import sparse

from bench.datasets import Array, load_labels
from bench.implementations.sklearn_api import import_callable, prepare_input
from bench.timing import TimedResult, time_call

STUDY_CLUSTER_COUNTS = range(2, 11)


def run_kmeans(
    library: str,
    X: Array,
    seed: int,
    n_clusters: int,
    fixed_init: bool = True,
    output: Literal["cluster_centers_", "inertia_", "predict", "transform"] = "inertia_",
    **parameters: object,
) -> object:
    """Returns the attribute `output` of a fit, or times the method `output` after a short fit.

    With `fixed_init`, all libraries start from the same random samples instead of k-means++.
    """
    n_clusters = min(n_clusters, X.shape[0])  # the warm-up call has fewer samples
    options: dict[str, object] = {"n_init": 1, **parameters}
    if fixed_init:
        centers = X[np.random.default_rng(seed).choice(X.shape[0], n_clusters, replace=False)]
        options["init"] = sparse.csr_array(centers).toarray() if sparse.issparse(X) else centers
    else:
        options["random_state"] = seed
    estimator_class = import_callable(library, "cluster", "KMeans")
    if output in ("predict", "transform"):
        model = estimator_class(n_clusters, max_iter=3, **options).fit(X)
        return time_call(getattr(model, output), X)
    return getattr(estimator_class(n_clusters, **options).fit(X), output)


def compute_fastcluster_linkage(
    X: Array, linkage: str, metric: str = "euclidean", low_memory: bool = False
) -> Array:
    """Avoids the distance matrix if `low_memory` is set, or where that is faster."""
    import fastcluster
    from scipy.spatial.distance import squareform

    if metric == "precomputed":
        return np.asarray(fastcluster.linkage(squareform(X, checks=False), linkage))
    uses_vectors = low_memory or linkage == "single" or (linkage == "ward" and X.shape[1] < 10)
    build = fastcluster.linkage_vector if uses_vectors else fastcluster.linkage
    return np.asarray(build(X, linkage, metric.replace("manhattan", "cityblock")))


def run_agglomerative(
    library: str,
    X: Array,
    seed: int,
    linkage: str,
    metric: str = "euclidean",
    output: Literal["linkage_matrix_", "distances_"] = "distances_",
    connectivity_neighbors: int | None = None,
    low_memory: bool = False,
    star_connectivity: bool = False,
) -> TimedResult:
    X = prepare_input(X, metric)
    if library == "fastcluster":
        matrix, seconds = time_call(compute_fastcluster_linkage, X, linkage, metric, low_memory)
        return TimedResult(np.asarray(matrix)[:, 2] if output == "distances_" else matrix, seconds)
    options: dict[str, object] = {"linkage": linkage, "metric": metric}
    if output == "distances_":
        options["compute_distances"] = True
    if connectivity_neighbors is not None:
        from lowdim import NearestNeighbors

        index = NearestNeighbors(n_neighbors=connectivity_neighbors).fit(X)
        options["connectivity"] = index.kneighbors_graph()
    if star_connectivity:
        n = len(X)
        options["connectivity"] = sparse.csr_array(
            (np.ones(n), (np.arange(n), np.zeros(n, int))), (n, n)
        )
    estimator_class = import_callable(library, "cluster", "AgglomerativeClustering")
    return time_call(lambda: getattr(estimator_class(**options).fit(X), output))


def run_cluster_study(library: str, pixels: Array, seed: int, use_sweep: bool = False) -> Array:
    """Runs PCA, then Ward and k-means for each cluster count, and scores every clustering.

    Returns only Ward's adjusted Rand indices and silhouettes, since k-means is randomized.
    """
    X = import_callable(library, "decomposition", "PCA")(0.85).fit_transform(pixels)
    true_labels = load_labels("pixels")[: len(X)].astype(str)
    return (
        run_cluster_sweep(X, true_labels)
        if use_sweep
        else run_cluster_loop(library, X, true_labels)
    )


def run_cluster_sweep(X: Array, true_labels: Array) -> Array:
    from lowdim import AgglomerativeClustering, KMeans, sweep_clusters

    models = [AgglomerativeClustering(), KMeans(random_state=42)]
    ward = sweep_clusters(models, X, STUDY_CLUSTER_COUNTS, true_labels)[0]
    return np.column_stack([ward.scores["adjusted_rand"], ward.scores["silhouette"]])


def run_cluster_loop(library: str, X: Array, true_labels: Array) -> Array:
    from scipy.cluster.hierarchy import fcluster

    if library == "lowdim":
        ward_class = import_callable(library, "cluster", "AgglomerativeClustering")
        ward = [ward_class(k).fit_predict(X) for k in STUDY_CLUSTER_COUNTS]
    else:
        linkage_matrix = compute_fastcluster_linkage(X, "ward", low_memory=True)
        ward = [fcluster(linkage_matrix, k, "maxclust") for k in STUDY_CLUSTER_COUNTS]
    kmeans_class = import_callable(library, "cluster", "KMeans")
    kmeans = [kmeans_class(k, random_state=42).fit_predict(X) for k in STUDY_CLUSTER_COUNTS]
    rand_score = import_callable(library, "metrics", "adjusted_rand_score")
    silhouette_score = import_callable(library, "metrics", "silhouette_score")
    scores = [
        (rand_score(true_labels, labels), silhouette_score(X, labels)) for labels in ward + kmeans
    ]
    return np.array(scores[: len(ward)])
