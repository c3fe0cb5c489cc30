"""t-SNE, on moderate and large datasets, and its out-of-sample transform."""

from dataclasses import replace
from functools import partial

from bench.cases.common import AVX2_ENVIRONMENT, INTELEX, JIT_WARM_UP_SAMPLE_COUNT, SKLEARN
from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.tsne import run_transform, run_tsne
from bench.quality.embedding import SampledTsneEvaluator, TransformEvaluator, TsneEvaluator

OPENTSNE = Implementation("openTSNE")
H2PACK_FAISS, H2PACK_PYNNDESCENT = (
    Implementation(
        "h2pack",
        {"knn_method": method},
        label=f"h2pack {method}",
        warm_up_sample_count=JIT_WARM_UP_SAMPLE_COUNT,
    )
    for method in ("faiss", "pynndescent")
)
MANIFOLDS_FFT, MANIFOLDS_QD, MANIFOLDS_BARNES_HUT = (
    Implementation("manifolds-rs", {"approx": method}, label=f"manifolds-rs {method}")
    for method in ("fft_3k", "qd", "barnes_hut")
)
TREE_BASELINES = (MANIFOLDS_QD, MANIFOLDS_BARNES_HUT, SKLEARN)
ALL_BASELINES = (
    H2PACK_FAISS,
    H2PACK_PYNNDESCENT,
    INTELEX,
    OPENTSNE,
    MANIFOLDS_FFT,
    *TREE_BASELINES,
)


def make_case(dataset_name: str, sample_count: int, *baselines: Implementation) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec(dataset_name, sample_count),
        run_tsne,
        baselines,
        TsneEvaluator,
        slower_baselines=tuple(other for other in ALL_BASELINES if other not in baselines),
    )


def make_3d_case(sample_count: int) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec("mnist", sample_count),
        partial(run_tsne, n_components=3),
        (H2PACK_FAISS,),
        TsneEvaluator,
        slower_baselines=(H2PACK_PYNNDESCENT, OPENTSNE),
    )


def make_large_case(sample_count: int) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec("shifted", sample_count),
        run_tsne,
        (H2PACK_FAISS,),
        SampledTsneEvaluator,
        slower_baselines=(H2PACK_PYNNDESCENT,),
    )


MNIST_CASE = make_case("mnist", 70_000, H2PACK_FAISS, OPENTSNE)

CASES = {
    "70,000 samples": MNIST_CASE,
    "the same with AVX2": replace(
        MNIST_CASE,
        implementation=Implementation("lowdim", label="lowdim AVX2", environment=AVX2_ENVIRONMENT),
    ),
    "70,000 samples of 784 pixels": make_case("pixels", 70_000, H2PACK_FAISS, H2PACK_PYNNDESCENT),
    "10,000 samples": make_case("mnist", 10_000, H2PACK_FAISS, MANIFOLDS_QD),
    "1,000 samples": make_case("mnist", 1_000, INTELEX, OPENTSNE, SKLEARN),
    "3-D, 70,000 samples": make_3d_case(70_000),
    "3-D, 10,000 samples": make_3d_case(10_000),
    '`"barnes_hut"`, 70,000 rows': replace(
        MNIST_CASE,
        implementation=Implementation("lowdim", {"method": "barnes_hut"}),
        baselines=(INTELEX,),
        slower_baselines=TREE_BASELINES,
    ),
    '`"exact"`, 1,000 rows': BenchmarkCase(
        DatasetSpec("mnist", 1_000), partial(run_tsne, method="exact"), (SKLEARN,), TsneEvaluator
    ),
    "20,000 text vectors of 384": make_case("text", 20_000, H2PACK_FAISS),
    "Swiss roll, 20,000 samples": make_case("roll", 20_000, H2PACK_FAISS),
    "500 clusters of 40 samples": make_case("clusters", 20_000, H2PACK_FAISS),
    "noise, 20,000 x 50": make_case("noise", 20_000, H2PACK_FAISS),
    "70,000 samples with a planted cluster of 20": make_case("rare", 70_000, H2PACK_FAISS),
}

LARGE_CASES = {
    "100,000 samples": make_large_case(100_000),
    "1,000,000 samples": make_large_case(1_000_000),
    "200,000 x 784 pixels": replace(
        make_large_case(200_000), dataset=DatasetSpec("shifted-pixels", 200_000)
    ),
    "5,000,000 samples": BenchmarkCase(
        DatasetSpec("shifted-5m", 5_000_000), run_tsne, evaluator=SampledTsneEvaluator
    ),
}

TRANSFORM_CASES = {
    "10,000 samples, including the index": BenchmarkCase(
        MNIST_CASE.dataset, run_transform, (OPENTSNE,), TransformEvaluator
    ),
    "one more sample": BenchmarkCase(
        MNIST_CASE.dataset, partial(run_transform, single_queries=True)
    ),
}
