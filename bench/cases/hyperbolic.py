"""CO-SNE, HoroPCA and the Poincaré embedding of a graph."""

from functools import partial

from bench.datasets import ALL_SAMPLES, DatasetSpec
from bench.datasets.hierarchies import NODE_COUNTS
from bench.datasets.wordnet import NOUN_COUNT
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.hyperbolic import run_hierarchy, run_hyperbolic_estimator
from bench.quality.hyperbolic import (
    DistortionEvaluator,
    HierarchyEvaluator,
    HyperbolicTsneEvaluator,
    ReconstructionEvaluator,
)

# JAX recompiles for each input shape.
HYPERBOLIX = Implementation("hyperbolix", warm_up_sample_count=ALL_SAMPLES)
GENSIM = Implementation("gensim")
ALL_NOUNS = DatasetSpec("noun-points", NOUN_COUNT, "float64")
NOUN_SUBSET = DatasetSpec("noun-points", 10_000, "float64")
HIERARCHIES = {
    f"{name}, {node_count:,} samples": DatasetSpec(name, node_count, "float64")
    for name, node_count in NODE_COUNTS.items()
}

run_cosne = partial(run_hyperbolic_estimator, class_name="CoSNE")
run_horopca = partial(run_hyperbolic_estimator, class_name="HoroPCA")

COSNE_CASES = {
    **{
        title: BenchmarkCase(
            dataset, partial(run_cosne, perplexity=20), (HYPERBOLIX,), HyperbolicTsneEvaluator
        )
        for title, dataset in HIERARCHIES.items()
        if dataset.sample_count > 100
    },
    "all 82,115 nouns": BenchmarkCase(ALL_NOUNS, run_cosne, evaluator=HyperbolicTsneEvaluator),
    "10,000 nouns": BenchmarkCase(NOUN_SUBSET, run_cosne, evaluator=HyperbolicTsneEvaluator),
    "the same with exact repulsion": BenchmarkCase(
        NOUN_SUBSET, partial(run_cosne, method="exact"), evaluator=HyperbolicTsneEvaluator
    ),
}

HOROPCA_CASES = {
    **{
        title: BenchmarkCase(dataset, run_horopca, (HYPERBOLIX,), DistortionEvaluator)
        for title, dataset in HIERARCHIES.items()
    },
    "all nouns": BenchmarkCase(ALL_NOUNS, run_horopca, evaluator=DistortionEvaluator),
}

GRAPH_EMBEDDING_CASES = {
    title: BenchmarkCase(
        DatasetSpec(dataset_name, dtype="int64"),
        partial(
            run_hyperbolic_estimator, class_name="PoincareEmbedding", n_components=n_components
        ),
        (GENSIM,),
        ReconstructionEvaluator,
    )
    for title, dataset_name, n_components in [
        ("1,182 mammals, 5-d", "mammals", 5),
        ("82,115 nouns, 10-d", "nouns", 10),
    ]
}

HIERARCHY_CASES = {
    title: BenchmarkCase(
        DatasetSpec(dataset_name, dtype="int64"), run_hierarchy, evaluator=HierarchyEvaluator
    )
    for title, dataset_name in [
        ("4,017 animals", "animals"),
        ("10,699 artifacts", "artifacts"),
        ("82,115 nouns", "nouns"),
    ]
}
