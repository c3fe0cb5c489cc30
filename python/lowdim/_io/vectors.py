"""Expands a column of vectors, which are Arrow lists or text such as "[0.1, 0.2]"."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim._io.columns import Column, is_text
from lowdim._io.numbers import convert_to_floats, is_missing, is_numeric_type
from lowdim._utils.typing import FloatArray

# Two or more numbers, as JSON, Python or NumPy prints them.
_ELEMENT = r"(?:np\.\w+\()?(?:[-+]?(?:[0-9.][-+0-9.eE]*|inf)|nan|NaN|null|None)\)?"
_VECTOR = re.compile(rf"\[\s*{_ELEMENT}(?:[,\s]+{_ELEMENT})+\s*\]")
_INSPECTED_CELL_COUNT = 20


def is_vector(cell: str) -> bool:
    return _VECTOR.fullmatch(cell) is not None


def expand_vectors(
    columns: dict[str, Column], dropped_names: Collection[str], non_feature_names: Collection[str]
) -> dict[str, Column]:
    """Replaces each column of vectors by one column for each element, and omits dropped ones."""
    expanded: dict[str, Column] = {}
    for name, cells in columns.items():
        if name in dropped_names:
            continue
        if name not in non_feature_names and is_text(cells) and _contains_vector_text(cells):
            cells = _parse_vectors(name, cells)
        if pa.types.is_nested(cells.type):
            elements = _stack_vectors(name, cells).T
            expanded |= {f"{name}[{i}]": pa.array(values) for i, values in enumerate(elements)}
        else:
            expanded[name] = cells
    return {name: cells for name, cells in expanded.items() if name not in dropped_names}


def _contains_vector_text(cells: Column) -> bool:
    # Fast path: most columns are numeric, which the first cell shows.
    if not len(cells) or (cells[0].as_py() or "").removeprefix("-")[:1].isdecimal():
        return False
    if not pc.any(pc.match_substring(cells, "[")).as_py():
        return False
    present_cells = cells.filter(pc.invert(is_missing(cells.fill_null(""))))[:_INSPECTED_CELL_COUNT]
    vector_count = sum(is_vector(cell.strip()) for cell in present_cells.to_pylist())
    return 2 * vector_count > len(present_cells)


def _parse_vectors(name: str, cells: Column) -> Column:
    cells = pc.if_else(is_missing(cells.fill_null("")), None, cells.cast(pa.large_string()))
    if pc.any(pc.match_substring(cells, "...")).as_py():
        raise ValueError(
            f"the vectors of column {name!r} were truncated with '...' when they were written: "
            f"write them as lists, or pass --drop {name!r}"
        )
    cells = pc.replace_substring_regex(cells, r"np\.\w+\(|\)", "")
    cells = pc.replace_substring_regex(cells, "null|None", "nan")
    cells = pc.ascii_trim(pc.replace_substring(cells, ",", " "), "[] \t\r\n")
    try:
        return pc.ascii_split_whitespace(cells).cast(pa.large_list(pa.float64()))
    except pa.ArrowInvalid as error:
        raise ValueError(f"column {name!r} must contain vectors of numbers: {error}") from error


def _stack_vectors(name: str, cells: Column) -> FloatArray:
    """A null vector becomes a row of NaN."""
    element_type = getattr(cells.type, "value_type", pa.null())
    is_numeric = is_numeric_type(element_type) or pa.types.is_boolean(element_type)
    present_cells = cells.drop_null() if is_numeric else pa.array([], pa.list_(element_type))
    lengths = pc.unique(pc.list_value_length(present_cells)).to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        raise ValueError(
            f"column {name!r} must contain scalars or numeric vectors of equal length: "
            f"pass --drop {name!r}"
        )
    values = convert_to_floats(pc.list_flatten(present_cells)).reshape(len(present_cells), -1)
    if not cells.null_count:
        return values
    matrix = np.full((len(cells), lengths[0]), np.nan, values.dtype)
    matrix[np.asarray(cells.is_valid())] = values
    return matrix
