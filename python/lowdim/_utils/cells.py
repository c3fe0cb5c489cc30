"""Converts a column of any array or data frame library to values that print exactly."""

from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

# float64 rounds some larger integers to this value or above.
MAX_EXACT_INTEGER = 2**53 - 1


def convert_to_cells(column: Any) -> NDArray[Any]:
    """Returns an array of numbers, or of hashable objects. Times become text."""
    if isinstance(column, list | tuple):
        # NumPy would pad strings to the longest, and convert missing values to strings.
        cells = np.fromiter(column, object)
    elif hasattr(getattr(column, "dtype", None), "na_value"):
        # pandas' nullable integers would be rounded to floats.
        cells = np.asarray(column, dtype=object)
    else:
        cells = np.asarray(column)
        # These are the methods of Arrow and Polars.
        to_list = getattr(column, "to_pylist", None) or getattr(column, "to_list", None)
        if to_list and _is_lossy_conversion(column, cells):
            cells = np.fromiter(to_list(), object)
    if cells.dtype.kind in "mM":
        return np.where(np.isnat(cells), np.array(None), _format_times(cells).astype(object))
    if cells.dtype.kind in "biuf" or cells.ndim != 1:
        return cells
    cells = cells.astype(object)
    cell_types = set(map(type, cells))
    if cell_types.isdisjoint((Decimal, bytes)) and all(issubclass(t, Hashable) for t in cell_types):
        return cells
    return np.fromiter(map(_convert_object, cells), object)


def _is_lossy_conversion(column: Any, cells: NDArray[Any]) -> bool:
    """NumPy has no time zones, and gets floats for integers that include a missing value."""
    column_type = getattr(column, "type", getattr(column, "dtype", None))
    if cells.dtype.kind == "f" and "int" in str(column_type).lower():
        return bool((np.abs(cells) > MAX_EXACT_INTEGER).any())
    return bool(getattr(column_type, "tz", None) or getattr(column_type, "time_zone", None))


def _format_times(times: NDArray[Any]) -> NDArray[np.str_]:
    """Formats all of `times` in the coarsest unit that is exact for each."""
    if times.dtype.kind == "m":
        return times.astype("m8[us]").astype(object).astype(str)
    present_times = times[~np.isnat(times)]
    for unit in ("D", "s", "ms", "us"):
        if (present_times.astype(f"M8[{unit}]") == present_times).all():
            return np.datetime_as_string(times, unit)
    return np.datetime_as_string(times)


def _convert_object(cell: object) -> Hashable:
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, np.ndarray):
        # NumPy would abbreviate a long array.
        return str(cell.tolist())
    return cell if isinstance(cell, Hashable) else str(cell)
