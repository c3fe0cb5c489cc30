"""UMAP, HDBSCAN and Leiden, on untuned shapes and at ten times the usual size."""

from dataclasses import replace
from functools import partial

from bench.cases import leiden, umap
from bench.cases.edge_shapes import make_case
from bench.cases.hdbscan import FAST_HDBSCAN
from bench.datasets import DatasetSpec
from bench.datasets.untuned import SAMPLE_COUNT
from bench.harness.case import Implementation
from bench.implementations.hdbscan import run_hdbscan
from bench.implementations.leiden import run_leiden, run_leiden_on_samples
from bench.implementations.umap import run_umap
from bench.quality.checksums import (
    compute_knn_modularity,
    compute_modularity,
    compute_sampled_recall,
    get_tree_weight,
)

USUAL = DatasetSpec("mnist", SAMPLE_COUNT)
TEN_TIMES = DatasetSpec("shifted", 10 * SAMPLE_COUNT)
SHAPES = {
    "heavy tails": DatasetSpec("cauchy", SAMPLE_COUNT),
    "Likert answers": DatasetSpec("likert"),
    "one-hot": DatasetSpec("one-hot"),
    "one dominant feature": DatasetSpec("dominant-feature"),
    "mixed units": DatasetSpec("mixed-units"),
    "log-normal scale": DatasetSpec("lognormal-scale"),
    "locations": DatasetSpec("locations"),
    "noise": DatasetSpec("noise"),
    "wide noise": DatasetSpec("wide-noise"),
    "tiny": DatasetSpec("mnist", 200),
}
GRAPHS = {
    "power-law graph with communities": "power-law-communities",
    "power-law graph": "power-law",
    "grid graph": "grid",
    "complete weighted graph": "complete-graph",
}

make_umap_case = partial(make_case, run_umap, checksum=compute_sampled_recall)
make_hdbscan_case = partial(make_case, run_hdbscan, checksum=get_tree_weight)
make_leiden_case = partial(make_case, run_leiden_on_samples, checksum=compute_knn_modularity)

# umap-learn is the fastest from about 20,000 samples, unless there are very few features.
UMAP_BASELINES = {
    "locations": (umap.UMAP_LEARN, umap.MANIFOLDS_IVF),
    "noise": (umap.UMAP_LEARN, umap.MANIFOLDS_IVF),
    "wide noise": (umap.UMAP_LEARN, umap.MANIFOLDS_IVF, umap.BRISC),
    "tiny": (umap.MANIFOLDS_IVF, umap.MANIFOLDS_KMKNN, umap.BRISC),
}
UMAP_CASES = {
    **{
        f"UMAP, {shape}": make_umap_case(dataset, *UMAP_BASELINES.get(shape, [umap.UMAP_LEARN]))
        for shape, dataset in SHAPES.items()
    },
    "UMAP, 100 neighbors": make_umap_case(
        replace(USUAL, sample_count=10_000), umap.UMAP_LEARN, umap.MANIFOLDS_IVF, n_neighbors=100
    ),
    "UMAP, 10 components": make_umap_case(USUAL, umap.UMAP_LEARN, n_components=10),
}

HDBSCAN_CASES = {
    **{
        f"HDBSCAN, {shape}": make_hdbscan_case(dataset, FAST_HDBSCAN)
        for shape, dataset in SHAPES.items()
    },
    "HDBSCAN, text vectors": make_hdbscan_case(
        DatasetSpec("text-100k", SAMPLE_COUNT), FAST_HDBSCAN
    ),
    "HDBSCAN, `min_samples=200`": make_hdbscan_case(
        replace(USUAL, feature_count=5), FAST_HDBSCAN, min_samples=200
    ),
    "HDBSCAN, 10x the samples": make_hdbscan_case(TEN_TIMES, FAST_HDBSCAN),
}

BRISC = Implementation("brisc")
LEIDEN_CASES = {
    **{f"Leiden, {shape}": make_leiden_case(dataset, BRISC) for shape, dataset in SHAPES.items()},
    "Leiden, 100 neighbors": make_leiden_case(
        replace(USUAL, sample_count=10_000), BRISC, n_neighbors=100
    ),
    "Leiden, 10x the samples": make_leiden_case(TEN_TIMES, BRISC),
    **{
        f"Leiden, {title}": make_case(
            run_leiden, DatasetSpec(name), *leiden.BASELINES, checksum=compute_modularity
        )
        for title, name in GRAPHS.items()
    },
}


CASES = UMAP_CASES | HDBSCAN_CASES | LEIDEN_CASES
