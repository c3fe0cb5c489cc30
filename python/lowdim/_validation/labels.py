"""Encoding of labels of any type."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from lowdim._utils.typing import Int64Array, LabelsLike
from lowdim._validation.arrays import check_not_lazy
from lowdim.errors import InputError, Parameter, Row


def is_missing(label: object) -> bool:
    # NaN differs from itself, and comparing pandas' NA returns NA instead of a bool.
    return label is None or not isinstance(same := label == label, bool | np.bool_) or not same


def encode_labels(name: str, labels: LabelsLike) -> Int64Array:
    """Returns an integer code for each label. Codes are equal if and only if the labels are."""
    values = _to_vector(name, labels)
    if values.dtype.kind in "biu":
        return values.astype(np.int64, copy=False)
    codes, first_indices = _encode_by_first_index(values)
    for label, index in first_indices.items():
        if is_missing(label):
            raise InputError(Parameter(name), " is missing at row ", Row(index), f": got {label!r}")
    return codes


def encode_partial_labels(
    name: str, labels: LabelsLike, sample_count: int
) -> tuple[Int64Array, list[Hashable]]:
    """Returns the codes, which are -1 for a missing label or -1, and the other distinct labels."""
    values = _to_vector(name, labels)
    if len(values) != sample_count:
        raise InputError(
            Parameter(name), f" has {len(values)} labels, but X has {sample_count} samples"
        )
    codes, first_indices = _encode_by_first_index(values)
    classes = [label for label in first_indices if not is_missing(label) and label != -1]
    is_known = np.isin(codes, [first_indices[label] for label in classes])
    return np.where(is_known, codes, -1), classes


def _to_vector(name: str, labels: LabelsLike) -> NDArray[np.generic]:
    check_not_lazy(name, labels)
    # A list may mix types, which NumPy would convert to strings.
    values: NDArray[np.generic]
    if isinstance(labels, list | tuple) and not _is_nested(labels):
        values = np.fromiter(labels, np.object_)
    else:
        values = np.asarray(labels)
    if values.shape[1:] not in [(), (1,)] or values.ndim == 0:
        raise InputError(
            Parameter(name), f" must have one value per sample, got shape {values.shape}"
        )
    return values.ravel()


def _encode_by_first_index(values: NDArray[np.generic]) -> tuple[Int64Array, dict[Hashable, int]]:
    first_indices: dict[Hashable, int] = {}
    codes = np.fromiter(
        map(first_indices.setdefault, values.tolist(), range(len(values)), strict=True), np.int64
    )
    return codes, first_indices


def _is_nested(labels: Sequence[object]) -> bool:
    return len(labels) > 0 and isinstance(labels[0], list | np.ndarray)
