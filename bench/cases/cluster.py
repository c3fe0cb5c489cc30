"""k-means, agglomerative clustering and clustering metrics."""

from dataclasses import replace
from functools import partial

from bench.cases.common import FASTCLUSTER, INTELEX, SKLEARN, add_float32_cases
from bench.datasets import DatasetSpec
from bench.harness.case import LOWDIM, BenchmarkCase, Implementation
from bench.implementations.cluster import run_agglomerative, run_cluster_study, run_kmeans
from bench.implementations.metrics import run_unsupervised_metric
from bench.quality.relative import InertiaEvaluator, LinkageEvaluator, MaxDifferenceEvaluator

MNIST = DatasetSpec("mnist59", 70_000, "float64")
# The distance matrix of 70,000 samples would take 20 GB.
FASTCLUSTER_LOW_MEMORY = Implementation("fastcluster", {"low_memory": True})


def make_linkage_case(linkage: str, sample_count: int, *baselines: Implementation) -> BenchmarkCase:
    return BenchmarkCase(
        replace(MNIST, sample_count=sample_count),
        partial(run_agglomerative, linkage=linkage, output="linkage_matrix_"),
        baselines,
        LinkageEvaluator if baselines else None,
    )


KMEANS_CASES = add_float32_cases(
    {
        f"{description}, k = {k}": BenchmarkCase(
            MNIST,
            partial(run_kmeans, n_clusters=k, fixed_init=fixed_init, output="cluster_centers_"),
            (SKLEARN, INTELEX),
            InertiaEvaluator,
            seed_count=seed_count,
        )
        for description, fixed_init in [("given centers", True), ("with seeding", False)]
        # With few clusters, both the time and the inertia vary widely with the initialization.
        for k, seed_count in [(10, 30), (256, 3)]
    }
)

LINKAGE_CASES = {
    "Ward": make_linkage_case("ward", 70_000, FASTCLUSTER_LOW_MEMORY),
    **{
        f"{linkage}, 20,000 samples": make_linkage_case(linkage, 20_000, FASTCLUSTER)
        for linkage in ("single", "average", "complete")
    },
    **{
        linkage: make_linkage_case(linkage, 70_000) for linkage in ("single", "average", "complete")
    },
    **{
        title: replace(make_linkage_case("single", 50_000), dataset=DatasetSpec(name, 50_000))
        for title, name in {
            "single, noise, 50,000 x 20": "noise-20",
            "the same in five distant clusters": "distant-clusters",
        }.items()
    },
}

SWEEP_CASE = BenchmarkCase(
    DatasetSpec("pixels", 20_000, "float64"),
    run_cluster_study,
    (Implementation("scikit-learn", label="fastcluster + scikit-learn"),),
    MaxDifferenceEvaluator,
    implementation=Implementation("lowdim", {"use_sweep": True}),
)

METRIC_CASES = {
    "silhouette": BenchmarkCase(
        MNIST,
        partial(run_unsupervised_metric, name="silhouette_samples"),
        (SKLEARN,),
        MaxDifferenceEvaluator,
    ),
    "the cluster study on 20,000 samples, by `sweep_clusters`": SWEEP_CASE,
    "the same as a plain loop": replace(SWEEP_CASE, implementation=LOWDIM),
    "the sweep on 70,000 samples": replace(
        SWEEP_CASE, dataset=DatasetSpec("pixels", 70_000, "float64"), baselines=(), evaluator=None
    ),
}
