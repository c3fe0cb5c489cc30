"""PCA."""

from functools import partial

import numpy as np

from bench.cases.common import INTELEX, SKLEARN, add_float32_cases
from bench.datasets import DatasetSpec
from bench.datasets.cache import Dataset, make_unlabeled_dataset, register_builders
from bench.harness.case import Adapter, BenchmarkCase, Implementation
from bench.implementations.decomposition import (
    run_pca,
    run_pca_on_polars_frame,
    run_scaled_pca,
    run_scaled_pca_on_dataframe,
)
from bench.quality.relative import ExplainedVarianceEvaluator


def make_decaying_spectrum(sample_count: int, feature_count: int) -> Dataset:
    """Gaussian samples whose variances decay as a power law, as those of text vectors do."""
    noise = np.random.default_rng(0).standard_normal((sample_count, feature_count), np.float32)
    return make_unlabeled_dataset(
        noise / np.sqrt(np.arange(1, feature_count + 1, dtype=np.float32))
    )


register_builders(
    {
        "decaying-384": partial(make_decaying_spectrum, 100_000, 384),
        "decaying-1536": partial(make_decaying_spectrum, 50_000, 1_536),
    }
)


def make_case(
    dataset_name: str,
    sample_count: int,
    adapter: Adapter,
    n_components: int,
    baselines: tuple[Implementation, ...] = (SKLEARN, INTELEX),
    dtype: str = "float64",
) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec(dataset_name, sample_count, dtype),
        partial(adapter, n_components=n_components),
        baselines,
        ExplainedVarianceEvaluator,
        seed_count=3,
    )


CASES = add_float32_cases(
    {
        "scale 784 pixels, then PCA(2)": make_case("pixels", 70_000, run_scaled_pca, 2),
        "PCA(50) of the scaled pixels": make_case("scaled", 70_000, run_pca, 50),
        "PCA(59) of the integer pixels": make_case("pixels", 70_000, run_pca, 59),
        "PCA(50), 1,000 x 30,000": make_case("wide", 1_000, run_pca, 50),
    }
) | {
    "PCA(50), sparse 20,000 x 20,000": make_case("counts", 20_000, run_pca, 50, (SKLEARN,)),
    "scale and PCA(2), from a DataFrame of integers": make_case(
        "pixels", 70_000, run_scaled_pca_on_dataframe, 2, (SKLEARN,)
    ),
    "PCA(50), 100,000 x 384, float32": make_case(
        "decaying-384", 100_000, run_pca, 50, dtype="float32"
    ),
    "PCA(50), 50,000 x 1,536, float32": make_case(
        "decaying-1536", 50_000, run_pca, 50, dtype="float32"
    ),
    "PCA(50), 50,000 TF-IDF documents": make_case(
        "tfidf", 50_000, run_pca, 50, (SKLEARN,), "float32"
    ),
    "PCA(10), from a Polars frame": make_case(
        "decaying-384", 100_000, run_pca_on_polars_frame, 10, (SKLEARN,)
    ),
}
