"""Generated datasets."""

from functools import partial

import numpy as np
from scipy import sparse

from bench.datasets.cache import Dataset, make_unlabeled_dataset, register_builders


def make_swiss_roll() -> Dataset:
    from sklearn import datasets

    return Dataset(*datasets.make_swiss_roll(200_000, noise=0.05, random_state=0))


def make_gaussian_clusters(sample_count: int, feature_count: int, cluster_count: int) -> Dataset:
    from sklearn.datasets import make_blobs

    return Dataset(*make_blobs(sample_count, feature_count, centers=cluster_count, random_state=0))


def make_gaussian_noise(sample_count: int, feature_count: int) -> Dataset:
    rng = np.random.default_rng(0)
    return make_unlabeled_dataset(rng.normal(size=(sample_count, feature_count)))


def make_cauchy_noise() -> Dataset:
    return make_unlabeled_dataset(np.random.default_rng(0).standard_cauchy((100_000, 20)))


def make_noise_with_fill_value() -> Dataset:
    """The noise of "noise-20", with -9999 in one feature of 2% of the samples."""
    X, labels = make_gaussian_noise(50_000, 20)
    X[np.random.default_rng(1).random(len(X)) < 0.02, 3] = -9999
    return Dataset(X, labels)


def make_distant_clusters() -> Dataset:
    """The noise of "noise-20", split into five clusters that are 60,000 deviations apart."""
    rng = np.random.default_rng(1)
    X = make_gaussian_noise(50_000, 20).X
    labels = rng.integers(5, size=len(X))
    return Dataset(X + 1e4 * rng.normal(size=(5, 20))[labels], labels)


def make_chain() -> Dataset:
    """Collinear samples with increasing spacing, so only one pair at a time is mutually nearest."""
    return make_unlabeled_dataset(np.outer(np.arange(20_000) ** 1.5, [0.6, 0.8]))


def make_gene_counts(cell_count: int, gene_count: int, dense: bool = False) -> Dataset:
    """Log counts as in single-cell RNA sequencing: 30 cell types, and about 5% nonzeros."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-4, 1.4, gene_count) * rng.lognormal(0, 0.7, (30, gene_count))
    cell_types = rng.integers(30, size=cell_count)
    blocks = (np.log1p(rng.poisson(rates[batch])) for batch in np.array_split(cell_types, 50))
    counts = sparse.vstack([sparse.csr_array(block) for block in blocks])
    return Dataset(counts.toarray() if dense else counts, cell_types)


register_builders(
    {
        "roll": make_swiss_roll,
        "clusters": partial(make_gaussian_clusters, 20_000, 30, cluster_count=500),
        "clusters-100k": partial(make_gaussian_clusters, 100_000, 50, cluster_count=100),
        "noise": partial(make_gaussian_noise, 20_000, 50),
        "noise-20": partial(make_gaussian_noise, 50_000, 20),
        "fill-value": make_noise_with_fill_value,
        "distant-clusters": make_distant_clusters,
        "wide-noise": partial(make_gaussian_noise, 3_000, 5_000),
        "cauchy": make_cauchy_noise,
        "chain": make_chain,
        "counts": partial(make_gene_counts, 20_000, 20_000),
        "wide": partial(make_gene_counts, 1_000, 30_000, dense=True),
    }
)
