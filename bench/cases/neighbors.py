"""Exact and approximate neighbor search, of all samples among themselves."""

from functools import partial

from bench.cases.common import CKDTREE, FAISS, INTELEX, JIT_WARM_UP_SAMPLE_COUNT, SKLEARN
from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.neighbors import search_approximate, search_exact
from bench.quality.neighbors import RecallEvaluator, WorstCaseRecallEvaluator

PYNNDESCENT = Implementation("pynndescent", warm_up_sample_count=JIT_WARM_UP_SAMPLE_COUNT)
FAISS_IVF = Implementation("faiss", label="faiss IVF")
HNSWLIB = Implementation("hnswlib")
ANN_SEARCH = Implementation("ann-search")
BRISC = Implementation("brisc")
SHIFTED_DIGITS = DatasetSpec("shifted", 1_000_000)
TEXT_VECTORS = DatasetSpec("text-100k", 100_000)

search_90_neighbors = partial(search_exact, n_neighbors=90, output="indices")


def make_approximate_case(
    dataset: DatasetSpec, n_neighbors: int, recall: float, baseline: Implementation
) -> BenchmarkCase:
    """`recall` is lowdim's option, and should be close to the recall that `baseline` reaches."""
    return BenchmarkCase(
        dataset,
        partial(search_approximate, n_neighbors=n_neighbors),
        (baseline,),
        RecallEvaluator,
        implementation=Implementation("lowdim", {"recall": recall}),
        slower_baselines=tuple(
            other
            for other in (PYNNDESCENT, FAISS_IVF, HNSWLIB, ANN_SEARCH, BRISC)
            if other != baseline
        ),
    )


EXACT_CASES = {
    "MNIST, 70,000 x 50": BenchmarkCase(
        DatasetSpec("mnist", 70_000),
        search_90_neighbors,
        (INTELEX,),
        RecallEvaluator,
        slower_baselines=(SKLEARN, FAISS),
    ),
    '`"vp_tree"`, Swiss roll, 200,000 x 3': BenchmarkCase(
        DatasetSpec("roll", 200_000),
        search_90_neighbors,
        (CKDTREE,),
        RecallEvaluator,
        implementation=Implementation("lowdim", {"algorithm": "vp_tree"}),
    ),
} | {
    title: BenchmarkCase(
        DatasetSpec(name, 50_000),
        partial(search_exact, n_neighbors=15, output="indices"),
        (SKLEARN,),
        RecallEvaluator,
    )
    for title, name in {
        "noise, 50,000 x 20, k = 15": "noise-20",
        "the same with -9999 in 2% of one feature": "fill-value",
    }.items()
}

APPROXIMATE_CASES = {
    "1,000,000 shifted digits, k = 15": make_approximate_case(
        SHIFTED_DIGITS, 15, 0.985, PYNNDESCENT
    ),
    "the same, k = 90": make_approximate_case(SHIFTED_DIGITS, 90, 0.95, FAISS_IVF),
    "100,000 text vectors, k = 15": make_approximate_case(TEXT_VECTORS, 15, 0.94, PYNNDESCENT),
    "the same text vectors, k = 90": make_approximate_case(TEXT_VECTORS, 90, 0.95, HNSWLIB),
}

# With the default `recall`. Here k excludes the sample itself, which a search cannot miss.
WORST_RECALL_CASES = {
    f"{description}, k = {k}": BenchmarkCase(
        dataset, partial(search_approximate, n_neighbors=k + 1), evaluator=WorstCaseRecallEvaluator
    )
    for description, dataset in {
        "100 Gaussian clusters, 100,000 x 50": DatasetSpec("clusters-100k", 100_000),
        "MNIST pixels, 70,000 x 784": DatasetSpec("pixels", 70_000),
        "text vectors, 100,000 x 384": TEXT_VECTORS,
    }.items()
    for k in (15, 90)
}
