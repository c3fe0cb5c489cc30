"""`lowdim cluster`: clusters a file's samples."""

from argparse import Namespace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import lowdim
from lowdim._cli.arguments import build_read_options
from lowdim._cli.clusters import (
    NOISE_LABEL,
    compute_adjusted_rand,
    plot_clusters,
    report_cluster_sizes,
)
from lowdim._cli.methods import build_estimator, get_metric
from lowdim._cli.outputs import Results, save_model, write_results
from lowdim._cli.preprocessing import build_preprocessing_steps, densify_if_required, fit_steps
from lowdim._io.dataset import Dataset
from lowdim._io.features import read_features
from lowdim._io.report import JsonValue, Report, to_json_float
from lowdim._utils.typing import Int64Array, Matrix

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

# The silhouette takes quadratic time, so it is estimated from a sample unless it selects k.
_SILHOUETTE_SAMPLE_SIZE = 20_000
# 1 - silhouette is the ratio of within-cluster to between-cluster distance. A sweep is flat unless
# the best k lowers that ratio by this fraction of the other k's median.
_MIN_RELATIVE_IMPROVEMENT = 0.05


class _Clustering(NamedTuple):
    k: int
    labels: Int64Array
    # NaN if it is undefined.
    silhouette: float


def run_command(arguments: Namespace, report: Report) -> None:
    data = read_features(build_read_options(arguments), report)
    metric, ks = get_metric(arguments), arguments.k or ()
    model = build_estimator(arguments, metric, **({"n_clusters": ks[0]} if ks else {}))
    _check_sample_count(arguments, model, data.features.shape[0])
    steps = build_preprocessing_steps(arguments, data, metric, report)

    with report.measure_time("Clustering"):
        features = densify_if_required(model, fit_steps(steps, data.features))
        if len(ks) > 1:
            sweep = lowdim.sweep_clusters(model, features, ks)
            clusterings = [
                _Clustering(k, sweep.labels[k], silhouette)
                for k, silhouette in zip(ks, sweep.scores["silhouette"], strict=True)
            ]
        else:
            labels = model.fit_predict(features)
            k = ks[0] if ks else int(labels.max()) + 1
            clusterings = [_Clustering(k, labels, _estimate_silhouette(features, labels, metric))]
    # An undefined silhouette ranks below all the others, which are at least -1.
    best = max(clusterings, key=lambda clustering: np.nan_to_num(clustering.silhouette, nan=-2))
    report.add_fields(method=arguments.method, k=best.k)
    _report_scores(clusterings, data, report)
    columns: dict[str, np.ndarray] = {"": best.labels}
    if len(ks) > 1:
        _report_choice(best, clusterings, report)
        columns |= {f"_k{clustering.k}": clustering.labels for clustering in clusterings}
        model.set_params(n_clusters=best.k)
        if arguments.save:
            model.fit(features)
    report_cluster_sizes(best.labels, report)
    if isinstance(model, lowdim.Leiden):
        report.add_message(f"Modularity: {model.modularity_:.3f}.", modularity=model.modularity_)
    if isinstance(model, lowdim.HDBSCAN):
        columns |= {"_probability": model.probabilities_, "_outlier_score": model.outlier_scores_}

    results = Results(model, cluster_columns=columns, steps=steps, features=features)
    write_results(arguments, data, results, report)
    if arguments.save:
        save_model(arguments, data, [*steps, model], report)
    plot_clusters(arguments, data, features, best.labels, metric, report)


def _check_sample_count(arguments: Namespace, model: SavableEstimator, sample_count: int) -> None:
    counts = {
        "-k": arguments.k and arguments.k[-1],
        "--min-cluster-size": model.get_params().get("min_cluster_size"),
        "--min-samples": arguments.min_samples,
    }
    for flag, count in counts.items():
        if count and count > sample_count:
            raise ValueError(
                f"{flag} {count} exceeds the {sample_count} samples in {arguments.file}"
            )


def _estimate_silhouette(features: Matrix, labels: Int64Array, metric: str) -> float:
    """Excludes noise."""
    clustered_indices = np.flatnonzero(labels != NOISE_LABEL)
    indices = np.random.default_rng(0).permutation(clustered_indices)[:_SILHOUETTE_SAMPLE_SIZE]
    if not 1 < len(np.unique(labels[indices])) < len(indices):
        return np.nan
    return lowdim.metrics.silhouette_score(features[indices], labels[indices], metric=metric)


def _report_scores(clusterings: list[_Clustering], data: Dataset, report: Report) -> None:
    scores: list[dict[str, JsonValue]] = []
    for k, labels, silhouette in clusterings:
        message = f"k = {k}: " + (
            "no silhouette" if np.isnan(silhouette) else f"silhouette {silhouette:.3f}"
        )
        scores.append({"k": k, "silhouette": to_json_float(silhouette)})
        if (adjusted_rand := compute_adjusted_rand(labels, data)) is not None:
            scores[-1]["adjusted_rand"] = adjusted_rand
            message += f", adjusted Rand index against the labels {adjusted_rand:.3f}"
        report.add_message(f"{message}.", scores=scores)


def _report_choice(best: _Clustering, clusterings: list[_Clustering], report: Report) -> None:
    report.add_message(
        f"The clusters are those of k = {best.k}, which has the highest silhouette score.",
        silhouette_is_flat=False,
    )
    others = [score for k, _, score in clusterings if k != best.k and not np.isnan(score)]
    if not others:
        return
    median = np.median(others)
    if best.silhouette - median <= _MIN_RELATIVE_IMPROVEMENT * (1 - median):
        report.add_message(
            f"Warning: the silhouette is too flat to choose k: {best.silhouette:.3f} at "
            f"k = {best.k}, against a median of {median:.3f} for the others. --method leiden and "
            "--method hdbscan need no -k.",
            silhouette_is_flat=True,
        )
