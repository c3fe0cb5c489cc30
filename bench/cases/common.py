"""Baselines and helpers that several tables use."""

from dataclasses import replace

from bench.harness.case import BenchmarkCase, Implementation

SKLEARN = Implementation("scikit-learn")
INTELEX = Implementation("intelex")
FAISS = Implementation("faiss")
CKDTREE = Implementation("cKDTree")
FASTCLUSTER = Implementation("fastcluster")

AVX2_ENVIRONMENT = {"LOWDIM_SIMD": "avx2"}
# For pynndescent and h2pack, which need more samples to load all the code of the timed call.
JIT_WARM_UP_SAMPLE_COUNT = 10_000


def add_float32_cases(cases: dict[str, BenchmarkCase]) -> dict[str, BenchmarkCase]:
    """Follows each case with a copy whose input is float32."""
    expanded = {}
    for title, case in cases.items():
        expanded[title] = case
        expanded[f"{title}, float32"] = replace(
            case, dataset=replace(case.dataset, dtype="float32")
        )
    return expanded
