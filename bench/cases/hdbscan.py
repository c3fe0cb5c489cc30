"""HDBSCAN, on the leading principal components of images."""

from bench.cases.common import JIT_WARM_UP_SAMPLE_COUNT, SKLEARN
from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.hdbscan import run_hdbscan
from bench.quality.hdbscan import HdbscanEvaluator

FAST_HDBSCAN = Implementation("fast-hdbscan", warm_up_sample_count=JIT_WARM_UP_SAMPLE_COUNT)


def make_case(
    dataset_name: str, sample_count: int, feature_count: int, *slower_baselines: Implementation
) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec(dataset_name, sample_count, feature_count=feature_count),
        run_hdbscan,
        (FAST_HDBSCAN,),
        HdbscanEvaluator,
        slower_baselines=slower_baselines,
    )


CASES = {
    "70,000 x 2": make_case("mnist", 70_000, 2, SKLEARN),
    "70,000 x 10": make_case("mnist", 70_000, 10, SKLEARN),
    "70,000 x 50": make_case("mnist", 70_000, 50, SKLEARN),
    "1,000,000 x 2": make_case("shifted", 1_000_000, 2),
    "1,000,000 x 5": make_case("shifted", 1_000_000, 5),
    "100,000 x 50, 100 separate clusters": make_case("clusters-100k", 100_000, 50),
}
