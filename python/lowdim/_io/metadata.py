"""Reads the table that --metadata names, and joins it to the samples."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from lowdim._io.columns import Column, convert_to_strings, trim_cells
from lowdim._io.dataset import Dataset
from lowdim._io.header_detection import INDEX_COLUMN, Row, deduplicate_names
from lowdim._io.matrices import convert_to_column, load_arrays
from lowdim._io.numbers import is_number
from lowdim._io.options import ReadOptions
from lowdim._io.paths import get_input_format
from lowdim._io.report import Report, format_names
from lowdim._io.tabular import read_raw_table

# Labels often contain spaces.
_SEPARATORS = "\t;,"


def read_metadata(path: Path, options: ReadOptions) -> dict[str, Column]:
    if get_input_format(path) == ".npy":
        (labels,) = load_arrays(path).values()
        if labels.ndim == 0 or labels.size != len(labels):
            raise ValueError(f"the array must have one label per sample, got shape {labels.shape}")
        return {"label": convert_to_column(labels.ravel())}
    # Of the flags that describe the main file, only --encoding applies.
    table_options = ReadOptions(path, encoding=options.encoding, skip=0)
    raw_table = read_raw_table(
        table_options, _is_header, Report(), expects_features=False, separators=_SEPARATORS
    )
    for name, cells in raw_table.columns.items():
        if pa.types.is_nested(cells.type) and name not in options.drop:
            raise ValueError(f"column {name!r} must contain scalar values: pass --drop {name!r}")
    return {name: trim_cells(cells) for name, cells in raw_table.columns.items()}


def join_metadata(
    data: Dataset, metadata: dict[str, Column], options: ReadOptions, report: Report
) -> None:
    """Matches rows by the samples' ids if `metadata` has them, or else by order."""
    if keys := _find_keys(data, metadata, options.id):
        data_key, metadata_key = keys
        indices = _match_ids(
            data.passthrough_columns[data_key], metadata[metadata_key], metadata_key
        )
        metadata = {name: cells.take(indices) for name, cells in metadata.items()}
        if metadata_key not in (options.id, options.label) or metadata_key == data_key:
            del metadata[metadata_key]
        report.add_message(f"The rows of {options.metadata} are matched by {metadata_key!r}.")
    else:
        row_count, sample_count = len(next(iter(metadata.values()))), data.features.shape[0]
        if row_count != sample_count:
            raise ValueError(
                f"the file has {row_count:,} data rows for {sample_count:,} samples: it must have "
                "a header and one row per sample. Check whether the input needs --transpose"
            )
        report.add_message(f"The rows of {options.metadata} are matched by position.")
    for name in set(options.show) & set(options.drop) & set(metadata):
        data.shown_columns.setdefault(name, metadata[name])
    metadata = {name: cells for name, cells in metadata.items() if name not in options.drop}
    columns = [*data.passthrough_columns.values(), *metadata.values()]
    data.passthrough_columns = dict(
        zip(deduplicate_names([*data.passthrough_columns, *metadata]), columns, strict=True)
    )


def _is_header(first_row: Row, other_rows: list[Row]) -> bool:
    """Treats `first_row` as data if it contains a number or a label that recurs below.

    A misdetected header is caught by the row count check.
    """
    has_recurring_label = any(
        cell and row[i : i + 1] == [cell] for i, cell in enumerate(first_row) for row in other_rows
    )
    return not first_row[0] or not (has_recurring_label or any(map(is_number, first_row)))


def _find_keys(
    data: Dataset, metadata: dict[str, Column], id_flag: str | None
) -> tuple[str, str] | None:
    """The names of the id column in `data` and in `metadata`, if both have one."""
    for data_name in (id_flag, data.id_column, *data.passthrough_columns):
        if data_name not in data.passthrough_columns:
            continue
        ids = convert_to_strings(data.passthrough_columns[data_name])
        is_declared = data_name in (id_flag, data.id_column)
        if not is_declared and len(set(ids)) < len(ids):
            continue
        # Numbers in two differently named columns may coincide by chance.
        text_ids = {sample_id for sample_id in ids if sample_id and not is_number(sample_id)}
        for name, cells in metadata.items():
            if not pa.types.is_nested(cells.type) and text_ids & set(convert_to_strings(cells)):
                return data_name, name
        # If the samples have text ids, an unnamed index in the metadata is only a row number.
        if is_declared and data_name in metadata and not (text_ids and data_name == INDEX_COLUMN):
            return data_name, data_name
    return None


def _match_ids(data_cells: Column, metadata_cells: Column, key: str) -> Column:
    """The index in `metadata_cells` of each sample's id, or null for a sample with no id."""
    ids, metadata_ids = convert_to_strings(data_cells), convert_to_strings(metadata_cells)
    counts = Counter(metadata_ids)
    if missing_ids := [sample_id for sample_id in ids if sample_id and not counts[sample_id]]:
        raise ValueError(f"column {key!r} is missing the sample ids {format_names(missing_ids)}")
    if duplicate_ids := [sample_id for sample_id in ids if sample_id and counts[sample_id] > 1]:
        raise ValueError(
            f"column {key!r} has duplicates of the sample ids {format_names(duplicate_ids)}"
        )
    indices = {sample_id: index for index, sample_id in enumerate(metadata_ids) if sample_id}
    return pa.array(map(indices.get, ids), pa.int64())
