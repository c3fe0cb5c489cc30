"""Neighbor search and t-SNE of sparse documents, and neighbor search of fingerprints."""

from functools import partial

from bench.cases.common import SKLEARN
from bench.cases.neighbors import PYNNDESCENT
from bench.cases.tsne import OPENTSNE
from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.sparse_neighbors import search_documents, search_fingerprints
from bench.implementations.tsne import run_tsne
from bench.quality.sparse_neighbors import (
    CosineRecallEvaluator,
    DocumentTsneEvaluator,
    JaccardRecallEvaluator,
)

DOCUMENTS = DatasetSpec("tfidf", 50_000)


def make_fingerprint_case(dataset_name: str) -> BenchmarkCase:
    return BenchmarkCase(
        DatasetSpec(dataset_name, 100_000, "bool"),
        partial(search_fingerprints, n_neighbors=15),
        (Implementation("FPSim2"), PYNNDESCENT),
        JaccardRecallEvaluator,
        slower_baselines=(Implementation("usearch"), SKLEARN),
    )


CASES = {
    "cosine neighbors, 50,000 TF-IDF documents, k = 15": BenchmarkCase(
        DOCUMENTS,
        partial(search_documents, n_neighbors=15),
        (Implementation("sparse_dot_topn"),),
        CosineRecallEvaluator,
        slower_baselines=(PYNNDESCENT, SKLEARN),
    ),
    "t-SNE of those documents": BenchmarkCase(
        DOCUMENTS,
        partial(run_tsne, metric="cosine"),
        (OPENTSNE,),
        DocumentTsneEvaluator,
        warm_up_sample_count=1500,
    ),
    "Jaccard neighbors, 100,000 fingerprints, k = 15": make_fingerprint_case("fingerprints"),
    "the same, with dense bits": make_fingerprint_case("dense-fingerprints"),
}
