"""Simulated single-cell RNA sequencing data, with related and rare cell types."""

import numpy as np
from scipy import sparse

from bench.datasets.cache import Dataset, register_builders

_CELL_COUNT = 100_000
_GENE_COUNT = 2000


def make_cells() -> Dataset:
    """Normalized log counts of 20 types in 5 lineages. Three types have only 0.2% of the cells."""
    rng = np.random.default_rng(0)

    def draw_fold_changes(count: int, gene_fraction: float) -> np.ndarray:
        shape = count, _GENE_COUNT
        return np.where(rng.random(shape) < gene_fraction, rng.lognormal(0, 1.3, shape), 1)

    lineages = rng.lognormal(-2.3, 1.3, _GENE_COUNT) * draw_fold_changes(5, 0.25)
    rates = np.tile(lineages, (4, 1)) * draw_fold_changes(20, 0.03)
    frequencies = np.append(0.994 * rng.dirichlet(np.full(17, 5)), [0.002] * 3)
    cell_types = rng.choice(20, _CELL_COUNT, p=frequencies)
    blocks = []
    for batch in np.array_split(cell_types, 100):
        counts = rng.poisson(rates[batch] * rng.lognormal(0, 0.35, (len(batch), 1)))
        normalized = 500 * counts / counts.sum(axis=1, keepdims=True)
        blocks.append(sparse.csr_array(np.log1p(normalized, dtype=np.float32)))
    return Dataset(sparse.vstack(blocks), cell_types)


register_builders({"cells": make_cells})
