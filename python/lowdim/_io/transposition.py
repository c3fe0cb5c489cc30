"""Transposes a table that has a row for each feature and a column for each sample."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from lowdim._io.columns import Column, convert_to_strings
from lowdim._io.header_detection import INDEX_COLUMN, deduplicate_names, is_monotonic
from lowdim._io.heuristics import is_id_name
from lowdim._io.numbers import BOOLEANS, MISSING_MARKERS, is_number, is_numeric_type
from lowdim._io.options import ReadOptions
from lowdim._io.tabular import RawTable

_INSPECTED_CELL_COUNT = 20


def transpose_table(raw_table: RawTable, options: ReadOptions) -> tuple[RawTable, ReadOptions]:
    """Returns the transposed table, and `options` without --drop and --keep of original columns."""
    samples = {name: cells for name, cells in raw_table.columns.items() if name not in options.drop}
    name_column = _find_name_column(samples, raw_table, options)
    name_cells = samples.pop(name_column) if name_column else None
    samples = {
        name: cells for name, cells in samples.items() if name not in raw_table.index_columns
    }
    if not samples:
        raise ValueError("the file has no sample columns: pass --sep, or omit --transpose")
    if text_name := next((name for name in samples if _contains_only_text(samples[name])), None):
        raise ValueError(
            f"with --transpose each column is a sample, but {text_name!r} contains text: "
            f"pass --drop {text_name!r}"
        )
    features = _transpose_columns(list(samples.values()))
    given_names = (
        [""] * len(features) if name_cells is None else _convert_to_stripped_strings(name_cells)
    )
    id_name = name_column if name_column and name_column == options.id else INDEX_COLUMN
    ids = {id_name: pa.array(list(samples))} if raw_table.has_header else {}
    names = deduplicate_names(
        [*ids, *(name or f"column{i + 1}" for i, name in enumerate(given_names))]
    )
    columns = dict(zip(names, [*ids.values(), *features], strict=True))
    drop, keep = (
        tuple(name for name in flagged_names if name not in raw_table.columns)
        for flagged_names in (options.drop, options.keep)
    )
    transposed = RawTable(columns, next(iter(ids), None), raw_table.separator, list(ids))
    return transposed, replace(options, drop=drop, keep=keep)


def _find_name_column(
    columns: dict[str, Column], raw_table: RawTable, options: ReadOptions
) -> str | None:
    """Returns the name of the column that contains the feature names, if there is one."""
    for name in (options.id, raw_table.id_column, *raw_table.index_columns):
        if name in columns and name not in options.keep:
            return str(name)
    first_name = next(iter(columns), None)
    if first_name is None or first_name in options.keep:
        return None
    if _contains_only_text(columns[first_name]):
        return first_name
    cells = _convert_to_stripped_strings(columns[first_name][:_INSPECTED_CELL_COUNT])
    if is_id_name(first_name) or (len(cells) > 4 and is_monotonic(cells)):
        raise ValueError(
            f"column {first_name!r} may contain feature names or a sample: pass --id "
            f"{first_name!r} or --keep {first_name!r}"
        )
    return None


def _contains_only_text(cells: Column) -> bool:
    top_cells = [
        cell.lower() for cell in _convert_to_stripped_strings(cells[:_INSPECTED_CELL_COUNT])
    ]
    present_cells = [cell for cell in top_cells if cell not in MISSING_MARKERS]
    return bool(present_cells) and not any(
        is_number(cell) or cell in BOOLEANS for cell in present_cells
    )


def _convert_to_stripped_strings(cells: Column) -> list[str]:
    return [cell.strip() for cell in convert_to_strings(cells)]


def _transpose_columns(columns: list[Column]) -> list[Column]:
    types = {cells.type for cells in columns}
    if all(map(is_numeric_type, types)):
        common_type = types.pop() if len(types) == 1 else pa.float64()
    else:
        common_type = pa.large_string()
    stacked = pa.chunked_array([cells.cast(common_type) for cells in columns]).combine_chunks()
    sample_count = len(columns)
    transposed = stacked.take(np.arange(len(stacked)).reshape(sample_count, -1).T.ravel())
    return [transposed.slice(start, sample_count) for start in range(0, len(stacked), sample_count)]
