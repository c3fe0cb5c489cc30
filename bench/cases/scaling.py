"""Growth of time and memory with the sample count."""

from functools import partial

from bench.cases.hyperbolic import ALL_NOUNS, run_cosne, run_horopca
from bench.cases.neighbors import search_90_neighbors
from bench.datasets import DatasetSpec
from bench.harness.case import Adapter, BenchmarkCase
from bench.harness.tables import ScalingCase
from bench.implementations.cluster import run_agglomerative, run_kmeans
from bench.implementations.decomposition import run_scaled_pca
from bench.implementations.metrics import run_unsupervised_metric
from bench.implementations.neighbors import search_approximate
from bench.implementations.tsne import run_tsne


def make_case(sample_count: int, adapter: Adapter, expected_complexity: str) -> ScalingCase:
    case = BenchmarkCase(DatasetSpec("shifted", sample_count), adapter)
    return ScalingCase(case, expected_complexity)


CASES = {
    "t-SNE": make_case(700_000, run_tsne, "n log n"),
    "exact neighbors": make_case(300_000, search_90_neighbors, "up to n²"),
    "approximate neighbors": make_case(
        700_000, partial(search_approximate, n_neighbors=15, recall=0.95), "n log n"
    ),
    "scale and PCA": make_case(700_000, partial(run_scaled_pca, n_components=2), "n"),
    "k-means": make_case(
        700_000,
        partial(run_kmeans, n_clusters=30, fixed_init=False, output="cluster_centers_"),
        "n a step",
    ),
    **{
        title: make_case(
            110_000,
            partial(run_agglomerative, linkage=title.lower(), output="linkage_matrix_"),
            "up to n²",
        )
        for title in ("Ward", "single", "average")
    },
    "silhouette": make_case(
        110_000, partial(run_unsupervised_metric, name="silhouette_samples"), "up to n²"
    ),
    "CO-SNE": ScalingCase(BenchmarkCase(ALL_NOUNS, run_cosne), "n log n"),
    "HoroPCA": ScalingCase(BenchmarkCase(ALL_NOUNS, run_horopca), "n"),
}
