"""Detects raw counts, and applies --normalize to them."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._io.dataset import Dataset, Schema
from lowdim._io.missing import find_cells
from lowdim._io.report import Report
from lowdim._utils.typing import Float64Array, FloatArray, Matrix, is_sparse


def warn_of_raw_counts(values: Matrix, source: str, report: Report) -> None:
    sample = _get_leading_values(values)
    if sample.size and sample.min() >= 0 and sample.max() > 20 and not np.any(sample % 1):
        report.add_message(
            f"Warning: {source} appears to contain raw counts, so library size will dominate the "
            "distances. Pass --normalize."
        )


def compute_library_sizes(counts: Matrix, names: list[str]) -> Float64Array:
    """Returns each row's total, in which a missing value is 0. `names` are those of the columns."""
    rows, columns = find_cells(counts, lambda values: (values < 0) | np.isinf(values))
    if len(rows):
        raise ValueError(
            f"--normalize requires counts, but row {rows[0] + 1} of column {names[columns[0]]!r} "
            f"is {counts[rows[0], columns[0]]:g}"
        )
    if not is_sparse(counts):
        return np.asarray(counts.sum(axis=1, dtype=float, where=~np.isnan(counts)))
    values = np.nan_to_num(counts.data.astype(float), copy=False)
    return np.asarray(csr_array((values, counts.indices, counts.indptr), counts.shape).sum(axis=1))


def normalize_counts(data: Dataset, schema: Schema | None, report: Report) -> None:
    """Normalizes `data.features`, to the training data's target sum if there is a `schema`."""
    from lowdim.preprocessing._normalization import Normalization

    sizes = data.library_sizes
    if sizes is None:
        sizes = compute_library_sizes(data.features, data.feature_names)
    if not sizes.any():
        raise ValueError("--normalize requires counts, but no value is positive")
    if np.any(_get_leading_values(data.features) % 1 > 0):
        report.add_message(
            "Warning: --normalize expects raw counts, but the values are not integers. If they are "
            "already normalized, select the counts instead, such as with --layer."
        )
    normalization = (schema and schema.normalization) or Normalization.from_library_sizes(sizes)
    data.features, data.normalization = normalization.transform(data.features, sizes), normalization
    for name, counts in data.shown_features.items():
        data.shown_features[name] = np.asarray(normalization.transform(counts[:, None], sizes))[
            :, 0
        ]
    report.add_message(
        f"Each sample is scaled to a total of {normalization.target_sum:,.10g}, the median of "
        f"{'the training data' if schema else 'the file'}, and transformed by log(1 + x).",
        target_sum=normalization.target_sum,
    )
    if empty_count := int((sizes == 0).sum()):
        report.add_message(f"Warning: {empty_count:,} of {len(sizes):,} rows have no counts.")


def _get_leading_values(values: Matrix) -> FloatArray:
    return values.data[:100_000] if is_sparse(values) else values[:100]
