"""Detects the title lines, the header and the first data row from a table's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

from lowdim._io.numbers import BOOLEANS, MISSING_MARKERS, is_number
from lowdim._io.vectors import is_vector

type Row = list[str]
# Returns whether a row is the header of the rows below it, or None if that is ambiguous.
type HeaderRule = Callable[[Row, list[Row]], bool | None]
# The name that an unnamed index column gets.
INDEX_COLUMN = "index"
# The number of leading rows that layout detection inspects.
PREVIEW_ROW_COUNT = 60
_TEXT_COLUMN_NAME = re.compile(r"(?i)(.*[\W_])?(id|name|sample|gene|label|class|group)s?")


@dataclass
class Layout:
    # The index of the first data row among the preview rows.
    first_data_row: int
    titles: list[str]
    column_names: list[str]
    has_header: bool
    # Whether the first column is unnamed, like an index written by pandas or R.
    has_index: bool


def detect_layout(
    rows: list[Row], header: bool | None, allow_titles: bool, header_rule: HeaderRule
) -> Layout:
    """Detects the layout of `rows`. `allow_titles` permits title lines above the table."""
    nonempty_rows = {index: row for index, row in enumerate(rows) if any(row)}
    if not nonempty_rows:
        raise ValueError("the file is empty")
    row_indices, rows = list(nonempty_rows), list(nonempty_rows.values())
    # On a tie, the later rows determine the mode.
    width, used_width = mode(map(len, rows[::-1])), mode(map(_get_used_width, rows[::-1]))
    title_count = 0
    while (
        allow_titles
        and title_count + 1 < len(rows)
        and _is_title(rows[title_count], rows[title_count + 1], width, used_width)
    ):
        title_count += 1
    first_row, other_rows = rows[title_count], rows[title_count + 1 :]
    header_cells = (
        ["", *first_row] if len(first_row) == width - 1 and used_width == width else first_row
    )
    if header is None:
        header = header_rule(header_cells, other_rows)
    if header is None:
        raise ValueError(
            f"the first row, {_format_row(first_row)}, may be a header or data: "
            "pass --header or --no-header"
        )
    for title in rows[:title_count]:
        if 2 * sum(map(is_number, title)) > (used_width if header else 0):
            raise ValueError(
                f"the line {_format_row(title)} is neither a title nor a complete row of {width} "
                "cells: fix it, or pass --skip with the number of lines above the table"
            )
    if header and not other_rows:
        raise ValueError("the file has no rows below the header")
    header_cells = header_cells if header else [""] * width
    if _get_used_width(header_cells) > width or len(header_cells) < used_width:
        raise ValueError(
            f"the header, {_format_row(first_row)}, has {len(first_row)} cells, but the data rows "
            f"have {width}: fix it, or pass --sep or --skip"
        )
    header_cells = (header_cells + [""] * width)[:width]
    names = [name or f"column{index + 1}" for index, name in enumerate(header_cells)]
    first_used_column = next(
        (
            index
            for index in range(width)
            if any(_get_cell(row, index) for row in rows[title_count:])
        ),
        0,
    )
    has_index = header and header_cells[first_used_column] in ("", "Unnamed: 0")
    if has_index:
        names[first_used_column] = INDEX_COLUMN
    titles = [_format_row(title) for title in rows[:title_count]]
    # A row of empty cells is data with missing values, unless it is above the table.
    first_data_row = row_indices[title_count] + header if header or title_count else 0
    return Layout(first_data_row, titles, deduplicate_names(names), header, has_index)


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Normalizes `names`, and appends .1, .2 and so on to duplicates."""
    counts: Counter[str] = Counter()
    unique_names = []
    for base_name in map(normalize_name, names):
        name = base_name
        while counts[name]:
            name = f"{base_name}.{counts[base_name]}"
            counts[base_name] += 1
        counts[name] += 1
        unique_names.append(name)
    return unique_names


def normalize_name(name: str) -> str:
    """Strips `name` and applies Unicode NFC, so that both encodings of an accent compare equal."""
    return unicodedata.normalize("NFC", name.strip())


def is_feature_header(first_row: Row, other_rows: list[Row]) -> bool | None:
    """The `HeaderRule` for a table of features."""
    columns = [[_get_cell(row, index) for row in other_rows] for index in range(len(first_row))]
    numeric_indices = [index for index, cells in enumerate(columns) if _is_mostly_numeric(cells)]
    top_cells = [
        first_row[index]
        for index in numeric_indices
        if first_row[index].lower() not in MISSING_MARKERS
    ]
    numbers = [cell for cell in top_cells if is_number(cell)]
    is_range = len(numbers) > 1 and numbers == [str(index) for index in range(len(numbers))]
    if not numeric_indices:
        return not any(is_number(cell) or is_vector(cell) for cell in first_row) and not all(
            cell.lower() in BOOLEANS for cell in first_row[1:] or first_row
        )
    if len(numbers) < len(top_cells) and (2 * len(numbers) <= len(top_cells) or is_range):
        return True
    if not first_row[0] and all(columns[0]):
        return True if is_range or numbers == ["0"] else None
    if len(numbers) < len(top_cells) or not top_cells:
        return None
    rows = [[_get_cell(row, index) for index in numeric_indices] for row in other_rows]
    rows_are_unordered = not any(map(is_monotonic, rows[:3]))
    rows_are_non_integer = not any(all(map(str.isdecimal, row)) for row in rows)
    if is_range and len(numbers) > 2 and (rows_are_unordered or rows_are_non_integer):
        return True
    # A monotonic first row may be a header of years, doses or wavelengths.
    is_integer = all(map(str.isdecimal, numbers))
    is_sequence = is_monotonic(numbers) and (is_integer or len(numbers) > 4) and len(numbers) > 1
    differs_in_order = is_sequence and len(numbers) > 3 and rows_are_unordered
    differs_in_format = is_sequence and is_integer and rows_are_non_integer
    differs_in_text = is_sequence and any(
        index not in numeric_indices and cell not in cells and 3 * len(set(cells)) < len(cells)
        for index, (cell, cells) in enumerate(zip(first_row, columns, strict=True))
    )
    has_name = any(
        index not in numeric_indices and _is_column_name(cell, cells)
        for index, (cell, cells) in enumerate(zip(first_row, columns, strict=True))
    )
    return None if differs_in_order or differs_in_format or differs_in_text or has_name else False


def _is_column_name(top_cell: str, cells: list[str]) -> bool:
    """Whether `top_cell` looks like the name of a text column, such as "sample" above "s1"."""
    if top_cell in cells or top_cell.lower() in MISSING_MARKERS:
        return False
    has_digit = [any(map(str.isdecimal, cell)) for cell in (top_cell, *cells)]
    return bool(_TEXT_COLUMN_NAME.fullmatch(top_cell)) or (all(has_digit[1:]) and not has_digit[0])


def _is_title(row: Row, next_row: Row, width: int, used_width: int) -> bool:
    if len(row) == width - 1 and _get_used_width(row) > 1 and any(map(is_number, next_row)):
        return False  # R's header omits the index column
    if len(row) < used_width or _get_used_width(row) > width:
        return True
    return _get_used_width(row) < used_width and 2 * sum(map(bool, row)) <= max(used_width, 2)


def _is_mostly_numeric(cells: list[str]) -> bool:
    present_cells = [cell for cell in cells if cell.lower() not in MISSING_MARKERS]
    return 2 * sum(map(is_number, present_cells)) > len(present_cells)


def is_monotonic(cells: Row) -> bool:
    """Whether the cells are numbers that strictly increase or decrease."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _get_used_width(row: Row) -> int:
    return next((index for index in range(len(row), 0, -1) if row[index - 1]), 0)


def _get_cell(row: Row, index: int) -> str:
    return row[index] if index < len(row) else ""


def _format_row(row: Row) -> str:
    text = ", ".join(filter(None, row))
    return repr(text if len(text) < 60 else text[:57] + "...")
