"""The single-cell workflow, through AnnData."""

from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.single_cell import run_workflow
from bench.quality.single_cell import WorkflowEvaluator

CASES = {
    "100,000 cells x 2,000 genes": BenchmarkCase(
        DatasetSpec("cells", 100_000),
        run_workflow,
        # umap-learn compiles additional kernels from 32,768 samples.
        (Implementation("brisc"), Implementation("scanpy", warm_up_sample_count=40_000)),
        WorkflowEvaluator,
        warm_up_sample_count=5000,
    )
}
