"""Applies --missing to the features that are NaN."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lowdim._io.columns import cast_to_text
from lowdim._io.dataset import Dataset, Schema
from lowdim._io.genes import impute_missing_genes
from lowdim._io.report import Report, format_names
from lowdim._utils.typing import FloatArray, Matrix, is_sparse

type _Indices = NDArray[np.integer]


def check_no_infinity(data: Dataset) -> None:
    rows, columns = find_cells(data.features, np.isinf)
    if len(rows):
        value = data.features[rows[0], columns[0]]
        raise ValueError(
            f"row {rows[0] + 1} of column {data.feature_names[columns[0]]!r} is {value}"
        )


def resolve_missing_values(
    data: Dataset, policy: str, schema: Schema | None, report: Report
) -> None:
    """Imputes, skips or rejects the incomplete rows, in place. `policy` is --missing."""
    rows, columns = find_cells(data.features, np.isnan)
    row_count = _count_rows_above_padding(data, rows)
    data.is_used[row_count:] = False
    rows, columns = rows[rows < row_count], columns[rows < row_count]
    incomplete_rows = np.unique(rows)
    counts = np.bincount(columns)
    worst_columns = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    column_list = format_names([data.feature_names[column] for column in worst_columns])
    if policy == "error" and len(rows):
        raise ValueError(
            f"row {rows[0] + 1} of column {data.feature_names[columns[0]]!r} has a missing value, "
            f"and {len(incomplete_rows):,} rows are incomplete: pass --missing skip or impute"
        )
    if policy == "impute":
        source = _impute_medians(data, schema)
        if len(rows):
            report.add_message(
                f"Imputed {source} medians in {len(incomplete_rows):,} rows, for {column_list}.",
                imputed_rows=len(incomplete_rows),
            )
    elif 2 * len(incomplete_rows) > row_count:
        raise ValueError(
            f"{len(incomplete_rows):,} of {row_count:,} rows would be skipped for missing values "
            f"in {column_list} (most frequent first): --drop those, or pass --missing impute"
        )
    else:
        data.is_used[incomplete_rows] = False
    if skipped_count := int((~data.is_used).sum()):
        data.features = data.features[data.is_used]
        cause = (
            f"missing values in {column_list}"
            if policy == "skip" and len(rows)
            else "only empty cells"
        )
        report.add_message(
            f"Skipped {skipped_count:,} of {len(data.is_used):,} rows, whose results are empty: "
            f"they have {cause}.",
            skipped_rows=skipped_count,
        )
        if data.component_count:
            data.component_count = min(data.component_count, data.features.shape[0])


def resolve_missing_genes(data: Dataset, schema: Schema, report: Report) -> None:
    """Gives each of the model's genes that the file lacks its mean in the training data."""
    match, names = data.gene_match, schema.feature_names
    if match is None or names is None or not match.missing_genes:
        return
    description = (
        f"the file lacks {len(match.missing_genes):,} of the model's {len(names):,} genes: "
        f"{format_names(match.missing_genes)}"
    )
    if schema.means is None:
        raise ValueError(
            f"{description}. The model has no means to impute: fit it with --pca or --scale, or on "
            "the shared genes"
        )
    data.features = impute_missing_genes(data.features, match, schema.means[: len(names)])
    data.feature_names = list(names)
    report.add_message(
        f"Warning: {description}. They get the training data's mean.",
        missing_genes=match.missing_genes,
    )


def find_cells(
    features: Matrix, predicate: Callable[[FloatArray], NDArray[np.bool_]]
) -> tuple[_Indices, _Indices]:
    """The row and column indices of the values for which `predicate` is true, in row order."""
    matches = predicate(features.data if is_sparse(features) else features)
    if not matches.any():
        return np.empty(0, int), np.empty(0, int)
    if not is_sparse(features):
        rows, columns = np.nonzero(matches)
        return rows, columns
    offsets = np.flatnonzero(matches)
    return np.searchsorted(features.indptr, offsets, "right") - 1, features.indices[offsets]


def _count_rows_above_padding(data: Dataset, missing_rows: _Indices) -> int:
    """Spreadsheets pad a table with rows of empty cells, which are not incomplete samples."""
    row_count, feature_count = data.features.shape
    is_blank = np.bincount(missing_rows, minlength=row_count) == feature_count
    if is_blank[-1]:
        for cells in data.passthrough_columns.values():
            is_blank &= np.asarray(cast_to_text(cells)) == ""
    return len(np.trim_zeros(~is_blank, "b")) or row_count


def _compute_medians(features: Matrix) -> FloatArray:
    """Ignores NaN. A feature with no other value has a median of NaN."""
    if is_sparse(features):
        from sklearn.impute import SimpleImputer  # half a second

        return np.asarray(SimpleImputer(strategy="median").fit(features).statistics_, float)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanmedian(features, axis=0), float)


def _impute_medians(data: Dataset, schema: Schema | None) -> str:
    """Replaces each NaN by its feature's median, and returns the medians' source for the report."""
    rows, columns = find_cells(data.features, np.isnan)
    if schema and schema.medians is not None:
        medians, source = schema.medians, "the training data's"
    else:
        medians, source = _compute_medians(data.features), "this file's"
    if empty_names := [data.feature_names[column] for column in np.flatnonzero(np.isnan(medians))]:
        raise ValueError(
            f"--missing impute has no median for {format_names(empty_names)}: "
            "all values are missing"
        )
    if len(rows):
        data.features[rows, columns] = medians[columns]  # type: ignore[index]
    data.medians = medians
    return source
