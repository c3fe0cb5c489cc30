"""The Arrow type of a table's column, and conversions that all the readers use."""

import pyarrow as pa
import pyarrow.compute as pc

type Column = pa.Array | pa.ChunkedArray


def is_text(cells: Column) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def cast_to_text(cells: Column) -> Column:
    """Casts a column of any scalar type to strings, with "" for null."""
    return cells.cast(pa.string()).fill_null("")


def convert_to_strings(cells: Column) -> list[str]:
    """Returns the cells as Python strings, with "" for null."""
    return list(cast_to_text(cells).to_pylist())


def decode_dictionary(cells: Column) -> Column:
    """Decodes a dictionary-encoded array. Other arrays are returned unchanged."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def trim_cells(cells: Column) -> Column:
    """Decodes a passthrough column, and strips the whitespace around its cells."""
    cells = decode_dictionary(cells)
    return pc.utf8_trim_whitespace(cells) if is_text(cells) else cells
