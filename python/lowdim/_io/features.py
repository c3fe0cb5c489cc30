"""Reads a feature file of any supported format, and assigns each column its role."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pyarrow.compute as pc

from lowdim._io.categories import encode_categories
from lowdim._io.columns import is_text
from lowdim._io.counts import normalize_counts
from lowdim._io.dataset import Dataset, Schema
from lowdim._io.feature_columns import read_table
from lowdim._io.h5ad import read_h5ad
from lowdim._io.header_detection import normalize_name
from lowdim._io.heuristics import check_no_id_or_label_features, check_no_totals_row
from lowdim._io.matrices import read_arrays, read_libsvm, read_matrix_market
from lowdim._io.metadata import join_metadata, read_metadata
from lowdim._io.missing import check_no_infinity, resolve_missing_genes, resolve_missing_values
from lowdim._io.options import ReadOptions
from lowdim._io.paths import TENX_FORMAT, get_input_format
from lowdim._io.report import Report, format_names
from lowdim._io.shown_columns import resolve_shown_columns
from lowdim._io.streams import check_format
from lowdim._io.tenx import read_tenx_directory

_READERS: dict[str, Callable[[ReadOptions, Sequence[str] | None, Report], Dataset]] = {
    ".npy": read_arrays,
    ".npz": read_arrays,
    ".mtx": read_matrix_market,
    ".mm": read_matrix_market,
    ".libsvm": read_libsvm,
    ".svm": read_libsvm,
    ".svmlight": read_libsvm,
    ".h5ad": read_h5ad,
    TENX_FORMAT: read_tenx_directory,
}
_FORMATS_BY_OPTION = {
    "array": [".npz"],
    "sheet": [".xlsx", ".xlsm"],
    "use_rep": [".h5ad"],
    "layer": [".h5ad"],
}
_MAX_CLASS_COUNT = 50


@contextmanager
def prefix_errors_with_path(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {error}") from error


def _read_table_during_import(
    options: ReadOptions, model_names: Sequence[str] | None, report: Report
) -> Dataset:
    """Overlaps scikit-learn's import with Arrow's GIL-free reading.

    The other readers import parts of SciPy, whose circular imports are not safe in two threads.
    """
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "sklearn")
        return read_table(options, model_names, report)


def read_features(options: ReadOptions, report: Report, schema: Schema | None = None) -> Dataset:
    """Reads `options.file`. A fitted model's `schema` determines the features and their order."""
    input_format = get_input_format(options.file)
    _check_format_options(options, input_format)
    options = _resolve_column_options(options, schema)
    model_names = schema.feature_names if schema else None
    metadata = {}
    if options.metadata:
        with prefix_errors_with_path(options.metadata):
            metadata = read_metadata(options.metadata, options)
        options = replace(options, metadata_columns=tuple(metadata))
    with prefix_errors_with_path(options.file):
        check_format(options.file)
        data = _READERS.get(input_format, _read_table_during_import)(options, model_names, report)
        if not data.features.shape[0]:
            raise ValueError("the file has no rows")
        if not (data.feature_names or options.categorical):
            raise ValueError("no feature columns remain")
        check_no_infinity(data)
        if data.feature_names and not data.skip_heuristics:
            check_no_totals_row(data)
            if model_names is None:
                check_no_id_or_label_features(data, options.keep, options.label is not None)
    if options.metadata and metadata:
        with prefix_errors_with_path(options.metadata):
            join_metadata(data, metadata, options, report)
    with prefix_errors_with_path(options.file):
        if options.normalize:
            normalize_counts(data, schema, report)
        resolve_shown_columns(data, options.show)
        if schema:
            resolve_missing_genes(data, schema, report)
        encode_categories(data, options.categorical, schema, report)
        row_count, feature_count = data.features.shape
        report.add_message(
            f"Read {row_count:,} rows and {feature_count:,} features: "
            f"{format_names(data.feature_names)}.",
            rows=row_count,
            features=data.feature_names,
        )
        resolve_missing_values(data, options.missing, schema, report)
    data.id_column = options.id or data.id_column
    data.label_column = options.label if options.label in data.passthrough_columns else None
    _choose_id_and_label(data)
    _report_passthrough_columns(data, report)
    return data


def _check_format_options(options: ReadOptions, input_format: str) -> None:
    for flag, formats in _FORMATS_BY_OPTION.items():
        if getattr(options, flag) and input_format not in formats:
            raise ValueError(f"--{flag.replace('_', '-')} applies only to {formats[0]} files")


def _resolve_column_options(options: ReadOptions, schema: Schema | None) -> ReadOptions:
    """Returns `options` with normalized column names, and with the encoding of `schema`."""
    id_name, label = (name and normalize_name(name) for name in (options.id, options.label))
    drop, keep, categorical, show = (
        tuple(dict.fromkeys(map(normalize_name, names)))
        for names in (options.drop, options.keep, options.categorical, options.show)
    )
    if schema:
        if extra_names := [name for name in categorical if name not in schema.categories]:
            raise ValueError(f"the model was not fitted with --categorical {extra_names[0]!r}")
        if options.normalize and schema.normalization is None:
            raise ValueError("the model was not fitted with --normalize")
        categorical = tuple(schema.categories)
        options = replace(options, normalize=schema.normalization is not None)
    if conflicting_names := {id_name, label, *keep, *categorical} & set(drop):
        raise ValueError(
            f"--drop {conflicting_names.pop()!r} conflicts with another flag for that column"
        )
    if repeated_names := set(keep) & set(categorical):
        raise ValueError(f"pass only one of --keep and --categorical for {repeated_names.pop()!r}")
    return replace(
        options, id=id_name, label=label, drop=drop, keep=keep, categorical=categorical, show=show
    )


def _choose_id_and_label(data: Dataset) -> None:
    """Defaults to the first text column of unique values, and the first with a few classes."""
    row_count = data.features.shape[0]
    for name in data.passthrough_columns:
        if name in (data.id_column, data.label_column) or (data.id_column and data.label_column):
            continue
        cells = data.select_used_cells(name)
        unique_count = pc.count_distinct(cells).as_py()
        if data.id_column is None and unique_count == row_count and is_text(cells):
            data.id_column = name
        elif data.label_column is None and 1 < unique_count <= min(_MAX_CLASS_COUNT, row_count / 2):
            data.label_column = name


def _report_passthrough_columns(data: Dataset, report: Report) -> None:
    report.add_fields(
        id=data.id_column, label=data.label_column, copied=list(data.passthrough_columns)
    )
    roles = {data.id_column: " (id)", data.label_column: " (label)"}
    if data.passthrough_columns:
        description = ", ".join(
            f"{name!r}{roles.get(name, '')}" for name in data.passthrough_columns
        )
        report.add_message(f"Non-feature columns copied to the output: {description}.")
