"""The report and plots of a clustering, which `cluster` and `place` share."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import lowdim
from lowdim._cli.pages import Reference, save_sample_pages
from lowdim._cli.plotting import save_static_plots
from lowdim._io.columns import cast_to_text
from lowdim._io.dataset import Dataset
from lowdim._io.report import Report
from lowdim._utils.typing import FloatArray, Int64Array, Matrix, is_sparse

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

NOISE_LABEL = -1
_STORED_EMBEDDING_KEYS = ("X_umap", "umap", "X_tsne", "tsne")


def report_cluster_sizes(labels: Int64Array, report: Report) -> None:
    sizes = np.bincount(labels[labels != NOISE_LABEL])
    message = "There are no clusters."
    if sizes.any():
        smallest, largest = sizes[sizes > 0].min(), sizes.max()
        message = f"There is 1 cluster, of {largest:,} samples."
        if (count := np.count_nonzero(sizes)) > 1:
            message = f"There are {count:,} clusters, of {smallest:,} to {largest:,} samples."
    noise_count = len(labels) - int(sizes.sum())
    if noise_count:
        message += (
            f" {noise_count:,} of {len(labels):,} samples ({noise_count / len(labels):.0%}) are "
            f"noise, with the label {NOISE_LABEL}."
        )
    report.add_message(message, cluster_sizes=sizes.tolist(), noise_rows=noise_count)


def compute_adjusted_rand(labels: Int64Array, data: Dataset) -> float | None:
    """Compares `labels` with the label column, in the rows that have one. Noise is one cluster."""
    if data.label_column is None:
        return None
    true_labels = np.asarray(cast_to_text(data.select_used_cells(data.label_column)))
    if not (has_label := true_labels != "").any():
        return None
    return lowdim.metrics.adjusted_rand_score(true_labels[has_label], labels[has_label])


def plot_clusters(
    arguments: Namespace,
    data: Dataset,
    features: Matrix,
    labels: Int64Array,
    metric: str,
    report: Report,
    saved_model: SavableEstimator | None = None,
) -> None:
    """If `saved_model` predicted `labels`, they get the colors of its training data's plot."""
    if not arguments.plot:
        return
    options: dict[str, Any] = {"legend_title": "cluster", "categorical": True}
    page_options: dict[str, Any] = {"X": features, "metric": metric}
    seed = vars(arguments).get("seed", 0)
    if isinstance(saved_model, lowdim.HDBSCAN) and saved_model._training_data is not None:
        reference, points = _embed_with_reference(
            saved_model._training_data, features, metric, seed, report
        )
        options |= {"reference": reference, "reference_labels": saved_model.labels_}
        page_options = {
            "reference": Reference(reference, {"cluster": saved_model.labels_.astype(str)})
        }
    else:
        points = _choose_points(data, features, metric, seed, report)
        if isinstance(saved_model, lowdim.KMeans):
            clusters = options["reference_labels"] = np.arange(saved_model.n_clusters)
            page_options["reference"] = Reference(None, {"cluster": clusters.astype(str)})
    draw_plot = partial(lowdim.plot.scatter, points, labels, noise_label=NOISE_LABEL, **options)
    save_static_plots(arguments, draw_plot, report)
    # Text is always categorical.
    results = {"cluster": labels.astype(str)}
    save_sample_pages(
        arguments, data, points, results, report, noise_label=str(NOISE_LABEL), **page_options
    )


def _embed_with_reference(
    reference: Matrix, features: Matrix, metric: str, seed: int, report: Report
) -> tuple[FloatArray, FloatArray]:
    """Returns the plot coordinates of the training data and of the new samples."""
    if features.shape[1] <= 2:
        return _get_leading_features(reference), _get_leading_features(features)
    report.add_message("The plot shows the clusters on a UMAP of the training data.")
    report.flush()
    umap = lowdim.UMAP(metric=metric, random_state=seed).fit(reference)
    return umap.embedding_, umap.transform(features)


def _get_leading_features(features: Matrix) -> FloatArray:
    return features[:, :2].toarray() if is_sparse(features) else features[:, :2]


def _choose_points(
    data: Dataset, features: Matrix, metric: str, seed: int, report: Report
) -> FloatArray:
    """Returns the features if they can be drawn, or else a stored or new embedding."""
    sample_count, feature_count = features.shape
    if feature_count <= 2 or sample_count == 1:
        return _get_leading_features(features)
    obsm = data.annotations.get("obsm", {})
    for key in _STORED_EMBEDDING_KEYS:
        if key in obsm and obsm[key].shape[1:] in ((2,), (3,)):
            points = np.asarray(obsm[key], float)[data.is_used]
            if np.isfinite(points).all():
                report.add_message(f"The plot shows the clusters on obsm[{key!r}].")
                return points
    report.add_message("The plot shows the clusters on a UMAP of the features.")
    report.flush()
    return lowdim.UMAP(metric=metric, random_state=seed).fit_transform(features)
