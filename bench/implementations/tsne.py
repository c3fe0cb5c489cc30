"""t-SNE, and its out-of-sample transform."""

import numpy as np

from bench.datasets import Array
from bench.datasets.mnist import TRAINING_FRACTION
from bench.implementations.sklearn_api import import_callable, prepare_input
from bench.resources import get_thread_count
from bench.timing import TimedResult, time_call

SINGLE_QUERY_COUNT = 50


def run_tsne(
    library: str,
    X: Array,
    seed: int,
    n_components: int = 2,
    perplexity: float | None = None,
    **options: object,
) -> TimedResult:
    if perplexity is not None:
        options["perplexity"] = float(perplexity) if library == "manifolds-rs" else perplexity
    common_options = {"random_state": seed, "n_jobs": get_thread_count()}
    match library:
        case "manifolds-rs":
            import manifolds_rs

            embed = manifolds_rs.TSNE(n_components, seed=seed, **options).fit_transform
        case "openTSNE":
            import openTSNE

            options["negative_gradient_method"] = "bh" if n_components == 3 else "auto"
            embed = openTSNE.TSNE(n_components, **common_options, **options).fit
        case "h2pack":
            import tsne_h2pack

            embed = tsne_h2pack.TSNE(n_components, **common_options, **options).fit_transform
        case _:
            if library != "lowdim" and options.get("metric") == "precomputed":
                options["init"] = "random"  # the default, PCA, needs features
            estimator_class = import_callable(library, "manifold", "TSNE")
            embed = estimator_class(n_components, **common_options, **options).fit_transform
    return time_call(embed, prepare_input(X, options.get("metric")))


def run_transform(library: str, X: Array, seed: int, single_queries: bool = False) -> TimedResult:
    """Fits on the training samples, and times one `transform` call on the others.

    With `single_queries`, a call transforms one sample, and the neighbor index is already built.
    """
    training_samples, queries = np.split(X, [round(TRAINING_FRACTION * len(X))])
    options = {"random_state": 0, "n_jobs": get_thread_count()}
    if library == "openTSNE":
        import openTSNE

        model = embedding = openTSNE.TSNE(**options).fit(training_samples)
    else:
        model = import_callable(library, "manifold", "TSNE")(**options).fit(training_samples)
        embedding = model.embedding_
    batches = [queries]
    if single_queries:
        model.transform(queries[:1])
        batches = np.split(queries[:SINGLE_QUERY_COUNT], SINGLE_QUERY_COUNT)
    positions, seconds = time_call(lambda: np.vstack([model.transform(batch) for batch in batches]))
    return TimedResult(np.vstack([embedding, np.asarray(positions)]), seconds / len(batches))
