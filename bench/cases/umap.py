"""UMAP, and its out-of-sample transform."""

from functools import partial

from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.umap import run_umap, run_umap_transform
from bench.quality.embedding import TransformEvaluator
from bench.quality.umap import UmapEvaluator

# Unlike the classic layout, this one stays parallel when it is seeded. It compiles additional
# kernels from 32,768 samples, so the warm-up call needs more than that.
UMAP_LEARN = Implementation(
    "umap-learn", {"compatibility_layout": False}, warm_up_sample_count=40_000
)
MANIFOLDS_IVF, MANIFOLDS_NNDESCENT, MANIFOLDS_KMKNN = (
    Implementation(
        "manifolds-rs",
        {"ann": method, "init": "pca", "n_epochs": 200},
        label=f"manifolds-rs {method}",
    )
    for method in ("ivf", "nndescent", "kmknn")
)
BRISC = Implementation("brisc", {"hogwild": True})
ALL_BASELINES = (UMAP_LEARN, MANIFOLDS_IVF, MANIFOLDS_NNDESCENT, MANIFOLDS_KMKNN, BRISC)


def make_case(dataset_name: str, sample_count: int, *baselines: Implementation) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec(dataset_name, sample_count),
        run_umap,
        baselines,
        UmapEvaluator,
        slower_baselines=tuple(other for other in ALL_BASELINES if other not in baselines),
    )


CASES = {
    "70,000 samples": make_case("mnist", 70_000, UMAP_LEARN, MANIFOLDS_IVF, BRISC),
    "784 pixels, 70,000 samples": make_case("pixels", 70_000, UMAP_LEARN, MANIFOLDS_IVF, BRISC),
    "10,000 samples": make_case("mnist", 10_000, UMAP_LEARN, MANIFOLDS_IVF, BRISC),
    "1,000 samples": make_case("mnist", 1_000, UMAP_LEARN, MANIFOLDS_IVF, MANIFOLDS_KMKNN, BRISC),
    "1,000,000 shifted digits": make_case("shifted", 1_000_000, UMAP_LEARN, MANIFOLDS_IVF),
    "100,000 text vectors, cosine, 5-D, `min_dist=0`": BenchmarkCase(
        DatasetSpec("text-100k", 100_000),
        partial(run_umap, metric="cosine", n_components=5, min_dist=0.0),
        (UMAP_LEARN, MANIFOLDS_IVF),
        UmapEvaluator,
        slower_baselines=(MANIFOLDS_NNDESCENT,),
    ),
    "`transform` of 10,000 samples": BenchmarkCase(
        DatasetSpec("mnist", 70_000), run_umap_transform, (UMAP_LEARN,), TransformEvaluator
    ),
}
