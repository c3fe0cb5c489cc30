"""The Poincaré embeddings that were published with HoroPCA, and the closure of an edge list."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from bench.datasets.cache import Array, Dataset, make_unlabeled_dataset, register_builders

NODE_COUNTS = {"smalltree": 40, "phylo-tree": 344, "bio-diseasome": 516, "ca-CSphd": 1025}


def load_published_embedding(name: str) -> Dataset:
    if "LOWDIM_DATA" not in os.environ:
        raise SystemExit(f"dataset {name!r} needs the LOWDIM_DATA variable: see docs/speed.md")
    path = Path(os.environ["LOWDIM_DATA"]) / "hierarchies" / f"{name}.npy"
    return make_unlabeled_dataset(np.load(path))


def compute_ancestors(edges: Array) -> list[set[int]]:
    """Returns each node's ancestors: the transitive closure of the (child, parent) `edges`."""
    parents: list[list[int]] = [[] for _ in range(edges.max() + 1)]
    for child, parent in edges.tolist():
        parents[child].append(parent)

    def collect_ancestors(node: int) -> set[int]:
        return set(parents[node]).union(*map(collect_ancestors, parents[node]))

    return [collect_ancestors(node) for node in range(len(parents))]


register_builders({name: partial(load_published_embedding, name) for name in NODE_COUNTS})
