"""Tables and graphs of kinds on which no default or threshold was chosen."""

from functools import partial

import numpy as np
from scipy import sparse

from bench.datasets.cache import (
    Array,
    Dataset,
    DatasetSpec,
    make_unlabeled_dataset,
    register_builders,
)

SAMPLE_COUNT = 40_000


def make_likert_answers() -> Dataset:
    """Answers from 1 to 5 to 16 questions, which depend on 4 latent traits."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(SAMPLE_COUNT, 4)).repeat(4, axis=1)
    return make_unlabeled_dataset(
        np.clip(np.round(3 + traits + 0.7 * rng.normal(size=traits.shape)), 1, 5)
    )


def make_one_hot_categories() -> Dataset:
    """Four independent variables of 20 categories each."""
    categories = np.random.default_rng(0).integers(20, size=(SAMPLE_COUNT, 4))
    return make_unlabeled_dataset(np.eye(20)[categories].reshape(SAMPLE_COUNT, -1))


def make_dominant_feature() -> Dataset:
    """20 principal components of about unit variance, and a uniform feature up to a million."""
    X, labels = DatasetSpec("mnist", SAMPLE_COUNT, feature_count=20).load()
    return Dataset(np.c_[X / 1e3, 1e6 * np.random.default_rng(0).random(len(X))], labels)


def make_mixed_units() -> Dataset:
    """Principal components, each multiplied by a power of 10 from 1e-3 to 1e3."""
    X, labels = DatasetSpec("mnist", SAMPLE_COUNT, feature_count=30).load()
    return Dataset(X * 10.0 ** np.random.default_rng(0).integers(-3, 4, X.shape[1]), labels)


def make_lognormal_scale() -> Dataset:
    X, labels = DatasetSpec("mnist", SAMPLE_COUNT).load()
    return Dataset(X * np.random.default_rng(0).lognormal(0, 2, (len(X), 1)), labels)


def make_locations() -> Dataset:
    """Latitudes and longitudes with four decimals, around 2,000 cities of Zipfian sizes."""
    rng = np.random.default_rng(0)
    sizes = 1 / np.arange(1, 2001)
    cities = rng.choice(len(sizes), 100_000, p=sizes / sizes.sum())
    centers = rng.uniform((25, -125), (50, -70), (len(sizes), 2))
    offsets = 0.2 * np.sqrt(sizes[cities, None]) * rng.standard_t(3, (len(cities), 2))
    return Dataset((centers[cities] + offsets).round(4), cities)


def make_unweighted_graph(sources: Array, targets: Array, labels: Array) -> Dataset:
    is_loop = sources == targets
    edges = (sources[~is_loop], targets[~is_loop])
    graph = sparse.csr_array((np.ones(len(edges[0])), edges), (len(labels), len(labels)))
    return Dataset((graph + graph.T).sign(), labels)


def make_power_law_graph(external_fraction: float) -> Dataset:
    """A Chung-Lu graph of exponent 2.3 and mean degree 16, with 100 planted communities."""
    rng = np.random.default_rng(0)
    community_count, community_size = 100, 1000
    weights = np.arange(1, community_count * community_size + 1) ** (-1 / 1.3)
    sources, targets = rng.choice(len(weights), (2, 8 * len(weights)), p=weights / weights.sum())
    is_internal = rng.random(len(sources)) >= external_fraction
    targets += is_internal * (sources % community_count - targets % community_count)
    order = rng.permutation(len(weights))
    return make_unweighted_graph(order[sources], order[targets], order.argsort() % community_count)


def make_grid_graph() -> Dataset:
    vertices = np.arange(500 * 500).reshape(500, 500)
    sources = np.append(vertices[:-1], vertices[:, :-1])
    targets = np.append(vertices[1:], vertices[:, 1:])
    return make_unweighted_graph(sources, targets, np.zeros(vertices.size, dtype=int))


def make_complete_graph() -> Dataset:
    """The Gaussian kernel of 2,000 samples."""
    from scipy.spatial.distance import pdist, squareform

    X, labels = DatasetSpec("mnist", 2000).load()
    distances = pdist(X, "sqeuclidean")
    return Dataset(sparse.csr_array(squareform(np.exp(-5 * distances / distances.mean()))), labels)


register_builders(
    {
        "likert": make_likert_answers,
        "one-hot": make_one_hot_categories,
        "dominant-feature": make_dominant_feature,
        "mixed-units": make_mixed_units,
        "lognormal-scale": make_lognormal_scale,
        "locations": make_locations,
        "power-law-communities": partial(make_power_law_graph, external_fraction=0.3),
        "power-law": partial(make_power_law_graph, external_fraction=1),
        "grid": make_grid_graph,
        "complete-graph": make_complete_graph,
    }
)
