"""The benchmarks' inputs, each built once and cached. Importing this registers every builder."""

from bench.datasets import (
    cells,
    documents,
    fingerprints,
    hierarchies,
    mnist,
    synthetic,
    untuned,
    wordnet,
)
from bench.datasets.cache import (
    ALL_SAMPLES,
    Array,
    Dataset,
    DatasetSpec,
    ensure_cached,
    load_labels,
)

__all__ = [
    "ALL_SAMPLES",
    "Array",
    "Dataset",
    "DatasetSpec",
    "cells",
    "documents",
    "ensure_cached",
    "fingerprints",
    "hierarchies",
    "load_labels",
    "mnist",
    "synthetic",
    "untuned",
    "wordnet",
]
