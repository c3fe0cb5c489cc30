"""Heuristic checks that reject features which would give a misleading result.

They apply only to dense features: every reader of sparse data sets `Dataset.skip_heuristics`.
"""

import re
from collections.abc import Collection

import numpy as np

from lowdim._io.dataset import Dataset
from lowdim._io.report import format_names
from lowdim._utils.typing import FloatArray

_SAMPLE_SIZE = 2000
_LABEL_NAME = re.compile(
    r"(?i)(^|[\W_])(labels?|class(es)?|targets?|clusters?|groups?|category|species|type|digit"
    r"|batch|outcome|diagnosis|leiden|louvain)([\W_]?(id|no|code))?$|^y$"
)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|index|idx|key|no\.?|nr\.?)$|^(row|#|unnamed: \d+)$)|[a-z]I[dD]$"
)


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name) and not _LABEL_NAME.search(name))


def check_no_id_or_label_features(
    data: Dataset, kept_names: Collection[str], has_label: bool
) -> None:
    """Rejects a feature that appears to be a label or an id, unless it is in `kept_names`."""
    sample = _sample_rows(np.asarray(data.features))
    is_present = ~np.isnan(sample)
    integer_indices = np.flatnonzero(
        (np.trunc(sample) == sample).all(axis=0, where=is_present) & is_present.any(axis=0)
    )
    # Among continuous features, a rare integer column with few values is probably a class code.
    has_few_integer_columns = (
        not has_label
        and len(integer_indices) <= 2
        and len(data.feature_names) - len(integer_indices) >= 2
    )
    for index in integer_indices.tolist():
        name = data.feature_names[index]
        if name in kept_names:
            continue
        present_values = sample[is_present[:, index], index]
        if reason := _detect_id_column(data, index, present_values):
            flag = "id"
        elif reason := _detect_label_column(
            name, present_values, has_few_integer_columns, has_label
        ):
            flag = "label"
        else:
            continue
        raise ValueError(
            f"column {name!r} appears to be {'an id' if flag == 'id' else 'a label'}, because "
            f"{reason}: pass --{flag} {name!r} or --drop {name!r}, or --keep {name!r} if it is "
            "a feature"
        )


def check_no_totals_row(data: Dataset) -> None:
    """Rejects a last row that is the sum of the other rows."""
    values = np.asarray(data.features)
    is_present = ~np.isnan(values)
    row_count = len(np.trim_zeros(is_present.any(axis=1), "b"))
    if row_count < 5:
        return
    values, is_present = values[:row_count], is_present[:row_count]
    totals = values[:-1].sum(axis=0, dtype=float, where=is_present[:-1])
    # Ignore columns with few nonzeros: in a sparse table, they often equal their total by chance.
    nonzero_counts = np.count_nonzero(np.nan_to_num(_sample_rows(values[:-1])), axis=0)
    is_informative = (nonzero_counts > 2) & (totals != 0) & is_present[-1]
    if (
        is_informative.any()
        and np.isclose(values[-1], totals, rtol=1e-3, atol=0)[is_informative].all()
    ):
        raise ValueError(f"the last row, {len(values):,}, is the sum of the other rows: remove it")


def check_feature_scales(data: Dataset) -> None:
    """Rejects data in which a few high-variance features would dominate the distances."""
    if data.skip_heuristics:
        return
    sample = _sample_rows(np.asarray(data.features)).astype(float)
    stds = (sample / (abs(sample).max() or 1)).std(axis=0)
    order = np.argsort(-stds)[: np.count_nonzero(np.ptp(sample, axis=0))]
    cumulative_fractions = np.cumsum(stds[order] ** 2) / (np.sum(stds**2) or 1)
    dominant_count = int(np.searchsorted(cumulative_fractions, 0.9)) + 1
    if dominant_count > min(3, len(order) // 2) or stds[order[0]] < 10 * np.median(
        stds[order[dominant_count:]]
    ):
        return
    dominant_names = [data.feature_names[index] for index in order[:dominant_count]]
    raise ValueError(
        f"the distances would be dominated by {format_names(dominant_names)}, with "
        f"{cumulative_fractions[dominant_count - 1]:.1%} of the variance: pass --scale to "
        "standardize the features, or --no-scale to use them unscaled"
    )


def _sample_rows(values: FloatArray) -> FloatArray:
    """Samples rows in their original order. A fixed stride could alias with periodic data."""
    if len(values) <= _SAMPLE_SIZE:
        return values
    return values[
        np.sort(np.random.default_rng(0).choice(len(values), _SAMPLE_SIZE, replace=False))
    ]


def _detect_id_column(data: Dataset, index: int, sample: FloatArray) -> str | None:
    name, sample_count = data.feature_names[index], len(sample)
    if name in data.zero_padded_columns:
        return "its values have leading zeros"
    if is_id_name(name):
        return "of its name"
    if sample_count < 4 or len(np.unique(sample)) < sample_count:
        return None
    values = np.asarray(data.features[:, index], dtype=float)
    values = values[~np.isnan(values)]
    differences = np.diff(values)
    if (differences == 1).all() or (sample_count >= 10 and np.ptp(values) + 1 == len(values)):
        return "its values are consecutive integers"
    return (
        "its values are strictly increasing"
        if sample_count >= 20 and (differences > 0).all()
        else None
    )


def _detect_label_column(
    name: str, sample: FloatArray, has_few_integer_columns: bool, has_label: bool
) -> str | None:
    if _LABEL_NAME.search(name) and (
        name.lower() != "y" or 3 * len(np.unique(sample)) <= len(sample)
    ):
        return "of its name"
    is_sorted = (sample[1:] >= sample[:-1]).all()
    if has_label or not (has_few_integer_columns or is_sorted):
        return None
    class_sizes = np.unique(sample, return_counts=True)[1]
    if not 1 < len(class_sizes) <= len(sample) / 5:
        return None
    if is_sorted and len(sample) >= 20 and class_sizes.max() < 0.9 * len(sample):
        return f"the rows are sorted by its {len(class_sizes)} values"
    if has_few_integer_columns and len(class_sizes) <= 20:
        return f"it has only {len(class_sizes)} distinct integers, among real-valued features"
    return None
