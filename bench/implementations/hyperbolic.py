"""Estimators and distances in the Poincaré ball."""

import numpy as np

from bench.datasets import Array
from bench.datasets.hierarchies import compute_ancestors
from bench.resources import get_thread_count
from bench.timing import TimedResult, time_call

# Limits epochs times pairs: gensim's default of 50 epochs would take about 25 minutes on the nouns.
GENSIM_PAIR_BUDGET = 750_000


def run_hyperbolic_estimator(
    library: str, X: Array, seed: int, class_name: str, n_components: int = 2, **options: object
) -> object:
    match library:
        case "hyperbolix":
            import jax
            from hyperbolix import decomposition, manifolds

            jax.config.update("jax_enable_x64", True)
            manifold = manifolds.Poincare(dtype=np.float64)
            model = getattr(decomposition, class_name)(manifold, n_components, **options)
            return np.asarray(model.fit_transform(jax.numpy.asarray(X), 1.0, jax.random.key(seed)))
        case "gensim":
            return train_gensim_embedding(X, n_components, seed)
    import lowdim

    options |= {"random_state": seed, "n_jobs": get_thread_count()}
    return getattr(lowdim, class_name)(n_components, **options).fit_transform(X)


def run_hierarchy(library: str, edges: Array, seed: int) -> Array:
    """Fits as `lowdim hierarchy` does. Returns each node's 10-d point, and then its 2-d one."""
    from lowdim._cli.arguments import HIERARCHY_PERPLEXITY

    points = np.asarray(run_hyperbolic_estimator(library, edges, seed, "PoincareEmbedding", 10))
    disk = run_hyperbolic_estimator(
        library, points, seed, "CoSNE", perplexity=HIERARCHY_PERPLEXITY, radius_scale="auto"
    )
    return np.hstack([points, np.asarray(disk)])


def train_gensim_embedding(edges: Array, n_components: int, seed: int) -> Array:
    """Trains for up to 50 epochs, with no burn-in and gensim's default of 10 negatives."""
    from gensim.models.poincare import PoincareModel

    ancestors = compute_ancestors(edges)
    nodes = range(len(ancestors))
    pairs = [(node, ancestor) for node in nodes for ancestor in ancestors[node]]
    model = PoincareModel(pairs, size=n_components, burn_in=0, seed=seed)
    model.train(epochs=min(50, GENSIM_PAIR_BUDGET // len(pairs)), print_every=10**9)
    return np.array([model.kv.vectors[model.kv.key_to_index[node]] for node in nodes])


def run_poincare_distances(library: str, X: Array, seed: int) -> TimedResult:
    points = X / (1.1 * np.linalg.norm(X, axis=1).max())
    if library == "lowdim":
        from lowdim import poincare

        return time_call(poincare.pairwise_distances, points, points)
    from sklearn.metrics import pairwise_distances

    scales = 1 - np.square(points).sum(axis=1)
    return time_call(
        lambda: 2 * np.arcsinh(pairwise_distances(points) / np.sqrt(np.outer(scales, scales)))
    )
