"""Saves the --label column with a model, and transfers it to new samples."""

import zlib
from argparse import Namespace
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import NDArray

from lowdim import _core
from lowdim._io.categories import read_categories
from lowdim._io.dataset import Dataset
from lowdim._io.header_detection import normalize_name
from lowdim._io.report import Report
from lowdim._utils.registry import get_estimator_spec
from lowdim._utils.typing import Int64Array

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

_LOW_CONFIDENCE = 0.5


class ReferenceLabels(TypedDict):
    """The labels of a model's training data. The keys are part of the model file format."""

    name: str
    classes: list[str]
    # Each training sample's index in `classes`, or -1 for a missing label.
    codes: Int64Array
    # Identifies the fit, since a refit from Python does not remove the labels.
    embedding_checksum: int


def attach_labels(model: SavableEstimator, data: Dataset, report: Report) -> None:
    """Stores the label column of `data` in `model`, if the model already reveals its samples."""
    name = data.label_column
    if name is None or not get_estimator_spec(model).is_neighbor_embedding:
        return
    labels = read_categories(data.select_used_cells(name))
    classes = sorted(set(labels) - {""})
    # Values that are mostly unique are measurements, or else they identify the samples.
    if not 0 < len(classes) <= sum(map(bool, labels)) / 2:
        report.add_message(
            f"The model omits {name!r}, whose {len(classes):,} distinct values are not classes."
        )
        return
    class_indices = {label: index for index, label in enumerate(classes)}
    model._reference_labels = ReferenceLabels(
        name=name,
        classes=classes,
        codes=np.array([class_indices.get(label, -1) for label in labels], np.int64),
        embedding_checksum=_compute_checksum(model),
    )
    report.add_message(
        f"The model includes the labels {name!r}, for `lowdim place --label`.", saved_label=name
    )


def get_saved_labels(model: SavableEstimator) -> ReferenceLabels | None:
    """Returns the labels of the training data, unless the model has been refitted since."""
    labels: ReferenceLabels | None = vars(model).get("_reference_labels")
    return labels if labels and labels["embedding_checksum"] == _compute_checksum(model) else None


def select_reference_labels(
    arguments: Namespace, model: SavableEstimator, data: Dataset, report: Report
) -> ReferenceLabels | None:
    """Returns the model's labels if --label names them. Otherwise it must name a column."""
    labels = get_saved_labels(model)
    name = arguments.label and normalize_name(arguments.label)
    if labels and labels["name"] == name:
        return labels
    if labels:
        hint = f"the model has the labels {labels['name']!r}. Pass that --label to transfer them"
    else:
        hint = (
            "the model has no labels. `lowdim map --label COLUMN --save MODEL` stores them in a "
            "t-SNE or UMAP model"
        )
    if name and name not in data.passthrough_columns:
        raise ValueError(f"--label {name!r} is not a column of {arguments.file}, and {hint}")
    if labels or (name and not get_estimator_spec(model).can_predict):
        report.add_message(f"No labels are transferred: {hint}.")
    return None


def transfer_labels(
    labels: ReferenceLabels, neighbors: _core.Neighbors, data: Dataset, report: Report
) -> dict[str, NDArray[np.generic]]:
    """Returns the output columns for the samples of `data`, given their nearest training samples.

    If the file has its own column of that name, it is kept, and scores the transferred one.
    """
    from lowdim.neighbors._label_transfer import vote_labels  # imports scikit-learn

    name = labels["name"]
    vote = vote_labels(neighbors.distances, neighbors.indices, labels["codes"])
    predictions = np.array([*labels["classes"], None], object)[vote.codes]
    column = f"{name}_predicted" if name in data.passthrough_columns else name
    uncertain_count = int((vote.confidence <= _LOW_CONFIDENCE).sum())
    report.add_message(
        f"The column {column!r} has the transferred labels. {uncertain_count:,} of "
        f"{len(predictions):,} samples have a confidence of {_LOW_CONFIDENCE} or less.",
        predicted_label=column,
        uncertain_rows=uncertain_count,
    )
    if column != name:
        true_labels = np.array(read_categories(data.select_used_cells(name)), object)
        if (has_label := true_labels != "").any():
            accuracy = float((predictions == true_labels)[has_label].mean())
            report.add_message(
                f"It agrees with {name!r} in {accuracy:.1%} of the {has_label.sum():,} samples "
                "that have a label.",
                label_accuracy=accuracy,
            )
    return {column: predictions, f"{name}_confidence": vote.confidence}


def _compute_checksum(model: SavableEstimator) -> int:
    return zlib.crc32(model.embedding_.astype("<f8").tobytes())
