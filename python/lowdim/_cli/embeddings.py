"""The output columns, quality metrics and plots of an embedding, which several commands share."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import lowdim
from lowdim._cli.label_transfer import get_saved_labels
from lowdim._cli.pages import Reference, get_named_label, save_sample_pages
from lowdim._cli.plotting import save_static_plots
from lowdim._io.categories import read_categories
from lowdim._io.dataset import Dataset
from lowdim._io.feature_columns import convert_to_labels
from lowdim._io.report import Report
from lowdim._utils.registry import get_estimator_spec, has_poincare_output
from lowdim._utils.typing import FloatArray, Matrix

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

_RECALL_SAMPLE_SIZE = 2000


def get_coordinate_columns(model: SavableEstimator, embedding: FloatArray) -> dict[str, FloatArray]:
    """Names each axis after the model's --method, such as "tsne1" and "tsne2"."""
    method = get_estimator_spec(model).methods[0]
    return {f"{method}{axis + 1}": values for axis, values in enumerate(embedding.T)}


def report_quality(
    model: SavableEstimator, features: Matrix, embedding: FloatArray, metric: str, report: Report
) -> None:
    match get_estimator_spec(model).quality_attribute:
        case "kl_divergence_":
            divergence = model.kl_divergence_
            report.add_message(f"KL divergence: {divergence:.3f}.", kl_divergence=divergence)
        case "explained_variance_ratio_":
            variance_fraction = float(model.explained_variance_ratio_.sum())
            report.add_message(
                f"The embedding explains {variance_fraction:.1%} of the variance.",
                explained_variance=variance_fraction,
            )
    if len(embedding) > 2:
        neighbor_count = min(10, (len(embedding) - 1) // 2)
        recall = lowdim.metrics.neighbor_recall(
            features,
            embedding,
            n_neighbors=neighbor_count,
            metric=metric,
            embedded_metric="poincare" if has_poincare_output(model) else "euclidean",
            sample_size=_RECALL_SAMPLE_SIZE,
        )
        # The expected recall of a random embedding.
        chance = neighbor_count / (len(embedding) - 1)
        chance_percent = np.format_float_positional(100 * chance, 2, fractional=False, trim="-")
        report.add_message(
            f"Recall of the {neighbor_count} nearest neighbors in the embedding: {recall:.1%} "
            f"(chance level: {chance_percent}%).",
            neighbor_recall=recall,
            neighbor_recall_chance=chance,
        )


def plot_embedding(
    arguments: Namespace,
    data: Dataset,
    model: SavableEstimator,
    embedding: FloatArray,
    report: Report,
    predictions: NDArray[np.generic] | None = None,
    *,
    is_transform: bool = False,
    **page_options: Any,
) -> None:
    """Colors the samples by the transferred labels `predictions`, or else by their label column.

    If `is_transform`, the training data is drawn under them, if the model holds its embedding.
    `page_options` are those of `plot.explore`.
    """
    if not arguments.plot:
        return
    saved = get_saved_labels(model)
    labels, reference_labels, title = None, None, data.label_column
    if saved and (predictions is not None or title in (None, saved["name"])):
        # One conversion gives all of these labels the same type, and so the same colors.
        texts = np.array([*saved["classes"], ""])[saved["codes"]].tolist()
        if predictions is not None:
            texts += [label or "" for label in predictions]
        elif title:
            texts += read_categories(data.select_used_cells(title))
        reference_labels, labels = np.split(
            convert_to_labels(pa.array(texts, pa.string())), [len(saved["codes"])]
        )
        labels = labels if len(labels) else None
        title = saved["name"] + ("" if predictions is None else " (predicted)")
    elif title:
        labels = convert_to_labels(data.select_used_cells(title))

    options: dict[str, Any] = {"legend_title": title}
    if isinstance(model, lowdim.PCA):
        options["pca"] = model
    reference = None
    if is_transform and get_estimator_spec(model).is_neighbor_embedding:
        options |= {"reference": model.embedding_, "reference_labels": reference_labels}
        reference = Reference(model.embedding_)
    is_disk = has_poincare_output(model)
    draw = lowdim.plot.disk if is_disk and embedding.shape[1] == 2 else lowdim.plot.scatter
    save_static_plots(arguments, partial(draw, embedding, labels, **options), report)

    results = {}
    if predictions is not None and title and labels is not None:
        results[title] = labels
    is_named = (
        predictions is not None or get_named_label(arguments, data) or title in data.shown_columns
    )
    if reference and title and is_named and reference_labels is not None:
        reference.columns = {title: reference_labels}
    save_sample_pages(
        arguments, data, embedding, results, report, reference, disk=is_disk, **page_options
    )
