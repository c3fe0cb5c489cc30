"""Every task on unusual input shapes, distributions and options."""

from collections.abc import Mapping
from functools import partial

from bench.cases.common import AVX2_ENVIRONMENT, CKDTREE, FAISS, FASTCLUSTER, INTELEX, SKLEARN
from bench.datasets import DatasetSpec
from bench.harness.case import Adapter, BenchmarkCase, Implementation
from bench.implementations.cluster import run_agglomerative, run_kmeans
from bench.implementations.decomposition import (
    run_column_major_pca,
    run_incremental_pca,
    run_pca,
    run_scaler,
)
from bench.implementations.hyperbolic import run_poincare_distances
from bench.implementations.interfaces import run_native_stage
from bench.implementations.metrics import (
    run_supervised_metric,
    run_trustworthiness,
    run_unsupervised_metric,
)
from bench.implementations.neighbors import search_exact, search_radius
from bench.implementations.tsne import run_tsne
from bench.quality.checksums import (
    ChecksumFunction,
    compute_leading_score_magnitude,
    compute_mean,
    compute_trustworthiness,
)
from bench.resources import make_thread_limits

MANIFOLDS = Implementation("manifolds-rs", {"approx": "qd"})
# Slower than manifolds-rs at these sizes, except with few features.
H2PACK = Implementation("h2pack", {"knn_method": "faiss"})
NUMPY = Implementation("NumPy")
SINGLE_THREAD = make_thread_limits(1)

select_float32 = partial(DatasetSpec, dtype="float32")
select_float64 = partial(DatasetSpec, dtype="float64")


def make_case(
    adapter: Adapter,
    dataset: DatasetSpec,
    *baselines: Implementation,
    checksum: ChecksumFunction = compute_mean,
    environment: Mapping[str, str] | None = None,
    **options: object,
) -> BenchmarkCase:
    """`options` are keyword arguments for `adapter`."""
    return BenchmarkCase(
        dataset,
        partial(adapter, **options),
        baselines,
        checksum=checksum,
        environment=environment or {},
        seed_count=1,
        warm_up_sample_count=min(1600, max(dataset.sample_count // 3, 100)),
        repeat_seconds=1.0,
    )


make_tsne_case = partial(make_case, run_tsne, checksum=compute_trustworthiness)
make_search_case = partial(make_case, search_exact, n_neighbors=15, output="distances")
make_pca_case = partial(make_case, run_pca, checksum=compute_leading_score_magnitude)
make_kmeans_case = partial(make_case, run_kmeans)
make_linkage_case = partial(make_case, run_agglomerative)
make_silhouette_case = partial(make_case, run_unsupervised_metric, name="silhouette_samples")

TSNE_CASES = {
    "t-SNE, 100 samples": make_tsne_case(select_float32("mnist", 100), INTELEX, MANIFOLDS),
    "t-SNE, perplexity 5": make_tsne_case(
        select_float32("mnist", 15_000), INTELEX, MANIFOLDS, perplexity=5
    ),
    "t-SNE, perplexity 500": make_tsne_case(
        select_float32("mnist", 5_000), INTELEX, perplexity=500
    ),
    "t-SNE, 2 features": make_tsne_case(
        select_float32("mnist", 15_000, feature_count=2), INTELEX, H2PACK
    ),
    "t-SNE, 5,000 features": make_tsne_case(
        select_float32("wide", 1_000, feature_count=5_000), INTELEX, MANIFOLDS
    ),
    "t-SNE, duplicates": make_tsne_case(select_float32("copies", 10_000), INTELEX, H2PACK),
    "t-SNE, heavy tails": make_tsne_case(select_float32("cauchy", 10_000), INTELEX, H2PACK),
    "t-SNE, cosine": make_tsne_case(
        select_float32("pixels", 5_000), INTELEX, MANIFOLDS, metric="cosine"
    ),
    "t-SNE, Manhattan": make_tsne_case(select_float64("mnist", 5_000), INTELEX, metric="manhattan"),
    "t-SNE, precomputed": make_tsne_case(
        select_float64("mnist", 3_000), INTELEX, metric="precomputed"
    ),
    "t-SNE, sparse": make_tsne_case(select_float32("counts", 2_000), INTELEX),
    "t-SNE, one thread": make_tsne_case(
        select_float32("mnist", 8_000), INTELEX, MANIFOLDS, environment=SINGLE_THREAD
    ),
}

NEIGHBOR_CASES = {
    "neighbors, 2 features": make_search_case(
        select_float64("shifted", 700_000, feature_count=2), CKDTREE
    ),
    "neighbors, 6 features": make_search_case(
        select_float64("shifted", 200_000, feature_count=6), CKDTREE
    ),
    "neighbors, 5,000 features of noise": make_search_case(
        select_float32("wide-noise", 3_000), SKLEARN, INTELEX, FAISS
    ),
    "neighbors, heavy tails": make_search_case(select_float32("cauchy", 30_000), INTELEX, FAISS),
    "neighbors, 300 queries": make_search_case(
        select_float32("shifted", 700_000), INTELEX, FAISS, query_count=300
    ),
    "neighbors, k = 1,000": make_search_case(
        select_float32("mnist", 10_000), INTELEX, FAISS, n_neighbors=1000
    ),
    "neighbors, Manhattan": make_search_case(
        select_float64("mnist", 15_000), SKLEARN, INTELEX, metric="manhattan"
    ),
    "neighbors, Chebyshev": make_search_case(
        select_float64("mnist", 10_000), SKLEARN, INTELEX, CKDTREE, metric="chebyshev"
    ),
    "neighbors, correlation": make_search_case(
        select_float64("pixels", 3_000), SKLEARN, metric="correlation"
    ),
    "neighbors, cosine, AVX2": make_search_case(
        select_float32("pixels", 10_000),
        SKLEARN,
        INTELEX,
        metric="cosine",
        environment=AVX2_ENVIRONMENT,
    ),
    "neighbors in a radius": make_case(
        search_radius, select_float64("mnist", 30_000), SKLEARN, radius=1300
    ),
}

DECOMPOSITION_CASES = {
    "scaler": make_case(run_scaler, select_float32("shifted", 700_000), SKLEARN),
    "scaler, sparse": make_case(run_scaler, select_float64("counts", 20_000), SKLEARN),
    "PCA, 700,000 samples": make_pca_case(
        select_float64("shifted", 700_000), SKLEARN, INTELEX, n_components=10
    ),
    "PCA, 5,000 features of noise": make_pca_case(
        select_float32("wide-noise", 3_000), SKLEARN, INTELEX, n_components=20
    ),
    "PCA, every component": make_pca_case(
        select_float64("wide-noise", 3_000, feature_count=1_500),
        SKLEARN,
        INTELEX,
        n_components=None,
    ),
    "PCA, sparse": make_pca_case(
        select_float32("counts", 20_000, feature_count=2_000), SKLEARN, n_components=30
    ),
    "PCA, column-major": make_case(
        run_column_major_pca,
        select_float64("scaled", 70_000, feature_count=200),
        SKLEARN,
        INTELEX,
        checksum=compute_leading_score_magnitude,
        n_components=10,
    ),
    "PCA, AVX2": make_pca_case(
        select_float64("scaled", 30_000),
        SKLEARN,
        INTELEX,
        n_components=30,
        environment=AVX2_ENVIRONMENT,
    ),
    "PCA, 2,000 samples": make_pca_case(
        select_float64("mnist59", 2_000), SKLEARN, INTELEX, n_components=2
    ),
    "PCA in 20 batches": make_case(
        run_incremental_pca, select_float64("scaled", 20_000), SKLEARN, n_components=10
    ),
    "PCA, `inverse_transform`": make_case(
        run_pca,
        select_float64("scaled", 70_000),
        SKLEARN,
        n_components=50,
        method="inverse_transform",
    ),
    "PCA, `score_samples`": make_case(
        run_pca, select_float64("scaled", 30_000), SKLEARN, n_components=50, method="score_samples"
    ),
}

KMEANS_CASES = {
    "k-means, 2 features": make_kmeans_case(
        select_float64("shifted", 700_000, feature_count=2), SKLEARN, INTELEX, n_clusters=8
    ),
    "k-means, 5,000 features of noise": make_kmeans_case(
        select_float32("wide-noise", 3_000), SKLEARN, INTELEX, n_clusters=20
    ),
    "k-means, heavy tails": make_kmeans_case(
        select_float64("cauchy", 100_000), SKLEARN, INTELEX, n_clusters=30
    ),
    "k-means, k = 2,000": make_kmeans_case(
        select_float32("mnist", 30_000), SKLEARN, INTELEX, n_clusters=2000
    ),
    "k-means, one thread": make_kmeans_case(
        select_float32("shifted", 100_000),
        SKLEARN,
        INTELEX,
        n_clusters=30,
        environment=SINGLE_THREAD,
    ),
    "k-means, predict": make_kmeans_case(
        select_float32("shifted", 700_000), SKLEARN, INTELEX, n_clusters=100, output="predict"
    ),
    "k-means, transform": make_kmeans_case(
        select_float32("shifted", 300_000), SKLEARN, n_clusters=100, output="transform"
    ),
}

LINKAGE_CASES = {
    "Ward, heavy tails": make_linkage_case(
        select_float64("cauchy", 8_000), FASTCLUSTER, linkage="ward"
    ),
    "Ward, a chain": make_linkage_case(
        select_float64("chain", 10_000), FASTCLUSTER, linkage="ward"
    ),
    "Ward, duplicates": make_linkage_case(
        select_float64("copies", 8_000), FASTCLUSTER, linkage="ward"
    ),
    "Ward, connectivity": make_linkage_case(
        select_float64("mnist", 20_000), SKLEARN, linkage="ward", connectivity_neighbors=10
    ),
    "single, 5,000 features of noise": make_linkage_case(
        select_float64("wide-noise", 1_500), FASTCLUSTER, linkage="single"
    ),
    "average, noise": make_linkage_case(
        select_float64("noise", 8_000), FASTCLUSTER, linkage="average"
    ),
    "average, Manhattan": make_linkage_case(
        select_float64("mnist", 8_000), FASTCLUSTER, linkage="average", metric="manhattan"
    ),
    "average, precomputed": make_linkage_case(
        select_float64("mnist", 8_000), FASTCLUSTER, linkage="average", metric="precomputed"
    ),
    "single, precomputed noise": make_linkage_case(
        select_float64("noise", 8_000), FASTCLUSTER, linkage="single", metric="precomputed"
    ),
    "complete, cosine": make_linkage_case(
        select_float64("mnist", 8_000), FASTCLUSTER, linkage="complete", metric="cosine"
    ),
}

METRIC_CASES = {
    "silhouette, 5,000 features": make_silhouette_case(
        select_float32("wide-noise", 3_000), SKLEARN
    ),
    "silhouette, cosine, 2,000 clusters": make_silhouette_case(
        select_float64("mnist", 15_000), SKLEARN, cluster_count=2000, metric="cosine"
    ),
    "silhouette, precomputed": make_silhouette_case(
        select_float64("mnist", 8_000), SKLEARN, metric="precomputed"
    ),
    "Calinski-Harabasz": make_case(
        run_unsupervised_metric,
        select_float64("shifted", 700_000),
        SKLEARN,
        name="calinski_harabasz_score",
    ),
    "Davies-Bouldin": make_case(
        run_unsupervised_metric,
        select_float64("shifted", 700_000),
        SKLEARN,
        name="davies_bouldin_score",
        cluster_count=300,
    ),
    "adjusted Rand, text labels": make_case(
        run_supervised_metric,
        select_float64("shifted", 700_000),
        SKLEARN,
        name="adjusted_rand_score",
        label_dtype=str,
    ),
    "mutual information": make_case(
        run_supervised_metric,
        select_float64("shifted", 700_000),
        SKLEARN,
        name="normalized_mutual_info_score",
        label_dtype=int,
    ),
    "trustworthiness": make_case(run_trustworthiness, select_float64("pixels", 6_000), SKLEARN),
    "distances in the ball": make_case(
        run_poincare_distances, select_float64("mnist", 5_000), NUMPY
    ),
}


def make_native_case(
    stage: str, sample_count: int, baseline_adapter: Adapter, *baselines: Implementation
) -> BenchmarkCase:
    dataset = select_float32("shifted", sample_count)
    return make_case(
        run_native_stage, dataset, *baselines, stage=stage, baseline_adapter=baseline_adapter
    )


NATIVE_CASES = {
    "C++, tsne": make_native_case("tsne", 6_000, run_tsne, INTELEX, MANIFOLDS),
    "C++, pca": make_native_case(
        "pca", 400_000, partial(run_pca, n_components=2, method="fit"), SKLEARN, INTELEX
    ),
    "C++, kmeans": make_native_case(
        "kmeans", 400_000, partial(run_kmeans, n_clusters=8, fixed_init=False), SKLEARN, INTELEX
    ),
    "C++, ward": make_native_case(
        "ward", 9_000, partial(run_agglomerative, linkage="ward"), FASTCLUSTER
    ),
    "C++, silhouette": make_native_case(
        "silhouette", 12_000, partial(run_unsupervised_metric, name="silhouette_samples"), SKLEARN
    ),
}

CASES = (
    TSNE_CASES
    | NEIGHBOR_CASES
    | DECOMPOSITION_CASES
    | KMEANS_CASES
    | LINKAGE_CASES
    | METRIC_CASES
    | NATIVE_CASES
)
