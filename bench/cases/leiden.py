"""Leiden clustering of fuzzy 15-neighbor graphs."""

from dataclasses import replace

from bench.datasets.graphs import register_fuzzy_graph
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.leiden import run_leiden
from bench.quality.modularity import ModularityEvaluator

# Two iterations are what scanpy recommends for igraph, and the default of igraph itself.
BASELINES = (
    Implementation("igraph", {"n_iterations": 2}),
    Implementation("libreville", {"n_iterations": 2}),
    Implementation("brisc"),
)
MNIST_CASE = BenchmarkCase(
    register_fuzzy_graph("mnist", 70_000), run_leiden, BASELINES, ModularityEvaluator, seed_count=3
)

CASES = {
    "70,000 vertices": MNIST_CASE,
    "1,000,000 vertices": replace(
        MNIST_CASE, dataset=register_fuzzy_graph("shifted", 1_000_000), seed_count=1
    ),
}
