"""Splits the columns of a table into features and passthrough columns."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lowdim._io.columns import (
    Column,
    cast_to_text,
    convert_to_strings,
    decode_dictionary,
    is_text,
    trim_cells,
)
from lowdim._io.dataset import (
    Dataset,
    get_non_feature_names,
    require_flag_columns,
    require_model_columns,
)
from lowdim._io.header_detection import is_feature_header
from lowdim._io.numbers import (
    convert_to_floats,
    is_missing,
    is_number,
    is_numeric_type,
    is_zero_padded,
    parse_booleans,
    parse_columns,
)
from lowdim._io.options import ReadOptions
from lowdim._io.report import Report
from lowdim._io.tabular import RawTable, read_raw_table
from lowdim._io.transposition import transpose_table
from lowdim._io.vectors import expand_vectors
from lowdim._utils.cells import MAX_EXACT_INTEGER, convert_to_cells
from lowdim._utils.typing import FloatArray

# A block of a typical table is transposed within the cache.
_BLOCK_ROW_COUNT = 2048


def read_table(options: ReadOptions, model_names: Sequence[str] | None, report: Report) -> Dataset:
    raw_table = read_raw_table(options, is_feature_header, report, expects_features=True)
    if options.transpose:
        raw_table, options = transpose_table(raw_table, options)
    non_feature_names = get_non_feature_names(options)
    columns = expand_vectors(raw_table.columns, options.drop, non_feature_names)
    require_flag_columns(options, [*columns, *(set(options.drop) & set(raw_table.columns))])
    if model_names is None:
        forced_names = set(options.keep)
        candidates = _select_candidates(columns, raw_table, options)
    else:
        require_model_columns(model_names, list(columns))
        forced_names = set(model_names)
        candidates = {name: columns[name] for name in model_names}
    if not model_names:
        _check_index(columns, raw_table, forced_names | non_feature_names)

    numeric_columns = _parse_features(candidates, raw_table, options, forced_names)
    names = [name for name in candidates if name in numeric_columns]
    if not (names or options.categorical):
        raise ValueError(
            "the file has no numeric columns to use as features. Pass --sep if the delimiter was "
            "not detected, or --categorical to one-hot encode a text column"
        )
    for name in names:
        _check_cells(name, numeric_columns[name], columns[name], has_model=model_names is not None)

    passthrough_columns = {
        name: trim_cells(cells)
        for name, cells in columns.items()
        if name not in numeric_columns or name in non_feature_names
    }
    if raw_table.separator:
        for name in passthrough_columns:
            _check_quotes(name, columns[name], raw_table, len(names))

    zero_padded_columns = [
        name
        for name in names
        if is_text(columns[name])
        and not np.any(numeric_columns[name][:20] % 1)
        and is_zero_padded(columns[name])
    ]
    id_column = raw_table.id_column if raw_table.id_column in passthrough_columns else None
    row_count = len(next(iter(columns.values()), ()))
    features = _stack_columns([numeric_columns[name] for name in names], row_count)
    shown_columns = {
        name: trim_cells(cells)
        for name, cells in raw_table.columns.items()
        if name in options.show and name in options.drop
    }
    return Dataset(
        features,
        names,
        passthrough_columns,
        id_column,
        shown_columns=shown_columns,
        zero_padded_columns=zero_padded_columns,
    )


def convert_to_labels(cells: Column) -> NDArray[np.generic]:
    """Converts `cells` to an array. Numeric text becomes numbers, which can use a colormap."""
    if not is_text(cells):
        return convert_to_cells(cells)
    is_present = pc.invert(is_missing(cells.fill_null("")))
    if not is_zero_padded(cells):
        try:
            values = parse_columns({"label": cells.fill_null("")}).get("label")
        except ValueError:
            values = None
        if values is not None and np.isfinite(values[np.asarray(is_present)]).all():
            if (np.abs(values) > MAX_EXACT_INTEGER).any():
                texts = pc.if_else(is_present, cells, None)
                if pc.all(pc.match_substring_regex(texts, "^-?[0-9]+$")).as_py():
                    return np.array([text and int(text) for text in texts.to_pylist()], object)
            return values
    return np.asarray(pc.if_else(pc.equal(cells, ""), None, cells), dtype=object)


def _stack_columns(columns: list[FloatArray], row_count: int) -> FloatArray:
    """Returns a row-major matrix, which no later step needs to copy."""
    if not columns:
        return np.empty((row_count, 0))
    dtype = np.result_type(*{values.dtype for values in columns})
    matrix = np.empty((row_count, len(columns)), dtype)

    def fill_block(start: int) -> None:
        rows = slice(start, start + _BLOCK_ROW_COUNT)
        matrix[rows] = np.array([values[rows] for values in columns]).T

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(fill_block, range(0, row_count, _BLOCK_ROW_COUNT)))
    return matrix


def _select_candidates(
    columns: dict[str, Column], raw_table: RawTable, options: ReadOptions
) -> dict[str, Column]:
    """Returns the columns that may be features: those with no other role, and those of --keep."""
    excluded_names = {
        *get_non_feature_names(options),
        raw_table.id_column,
        *raw_table.index_columns,
    }
    excluded_names -= set(options.keep)
    return {name: cells for name, cells in columns.items() if name not in excluded_names}


def _parse_features(
    columns: dict[str, Column], raw_table: RawTable, options: ReadOptions, forced_names: set[str]
) -> dict[str, FloatArray]:
    """Parses the columns that are numeric or in `forced_names`, or else the boolean columns."""
    text_columns = {
        name: cells.fill_null("") if cells.null_count else cells
        for name, cells in columns.items()
        if is_text(cells)
    }
    numeric_columns = parse_columns(
        text_columns,
        decimal=options.decimal,
        prefer_point=raw_table.separator != ";",
        forced_names=forced_names,
    )
    for name, cells in columns.items():
        if name not in text_columns and (name in forced_names or is_numeric_type(cells.type)):
            numeric_columns[name] = convert_to_floats(cells)
    unparsed_names = {name for name, values in numeric_columns.items() if np.isnan(values).all()}
    has_numbers = len(numeric_columns) > len(unparsed_names)
    boolean_candidates = unparsed_names & forced_names if has_numbers else set(columns)
    for name in boolean_candidates:
        booleans = parse_booleans(decode_dictionary(columns[name]))
        if booleans is not None and not np.isnan(booleans).all():
            numeric_columns[name] = booleans
            unparsed_names.discard(name)
    # A column whose cells are all missing is not a feature.
    for name in unparsed_names - forced_names:
        if pc.all(is_missing(cast_to_text(columns[name]))).as_py():
            del numeric_columns[name]
    return numeric_columns


def _check_index(columns: dict[str, Column], raw_table: RawTable, flagged_names: set[str]) -> None:
    """Rejects a non-integer index, which is probably a feature whose name the header omits."""
    name = raw_table.id_column
    if name is None or name not in columns or name in {*flagged_names, *raw_table.index_columns}:
        return
    top_cells = [cell.strip() for cell in convert_to_strings(columns[name][:20]) if cell]
    if all(map(is_number, top_cells)) and not all(
        cell.lstrip("-").isdecimal() for cell in top_cells
    ):
        raise ValueError(
            "the first column has no name, like an index, but contains non-integers such as "
            f"{top_cells[0]}: fix the header, or pass --id {name!r} or --keep {name!r}"
        )


def _check_quotes(name: str, cells: Column, raw_table: RawTable, feature_count: int) -> None:
    """Detects an unclosed quote: a cell that contains complete rows, with all their separators."""
    if not pc.any(pc.match_substring_regex(cells, "[\r\n]")).as_py():
        return
    newline_counts = np.asarray(pc.count_substring_regex(pc.utf8_trim_whitespace(cells), "[\r\n]+"))
    separator_counts = np.asarray(pc.count_substring(cells, raw_table.separator))
    number_start_pattern = rf"(?:\Q{raw_table.separator}\E|[\r\n]) *[-+.]*[0-9]"
    number_counts = np.asarray(pc.count_substring_regex(cells, number_start_pattern))
    has_complete_rows = separator_counts == newline_counts * (len(raw_table.columns) - 1)
    has_feature_values = number_counts >= newline_counts * feature_count
    is_unclosed = (newline_counts > 0) & has_complete_rows & has_feature_values
    if is_unclosed.any():
        row = int(is_unclosed.argmax())
        raise ValueError(
            f"data row {row + 1} of column {name!r} has an unclosed quote that spans the "
            f"following rows: {cells[row].as_py()[:40]!r}"
        )


def _check_cells(name: str, values: FloatArray, cells: Column, *, has_model: bool) -> None:
    is_invalid = ~np.isfinite(values)
    if is_invalid.any():
        is_invalid &= ~np.asarray(is_missing(cast_to_text(cells)))
    if not is_invalid.any():
        return
    row = int(is_invalid.argmax())
    description = f"is {cells[row].as_py()!r}, which is not a finite number"
    other_count = is_invalid.sum() - 1
    count_suffix = f" (invalid cells below it: {other_count:,})" if other_count else ""
    flag_hint = "" if has_model else f", or pass --drop, --label, --id or --categorical {name!r}"
    raise ValueError(
        f"data row {row + 1} of column {name!r} {description}{count_suffix}: "
        f"fix or remove the value{flag_hint}"
    )
