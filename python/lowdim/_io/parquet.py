"""Reads a Parquet file or directory."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lowdim._io.columns import Column
from lowdim._io.header_detection import INDEX_COLUMN, deduplicate_names

# Arrow's string kernels and CSV writer do not support these types.
_REPLACEMENT_TYPES = {
    pa.null(): pa.string(),
    pa.string_view(): pa.large_string(),
    pa.binary_view(): pa.binary(),
}


def read_parquet(path: Path) -> tuple[dict[str, Column], list[str]]:
    """Returns the columns, and the names of those that are levels of a pandas index."""
    import pyarrow.parquet

    table = _read_directory(path) if path.is_dir() else pyarrow.parquet.ParquetFile(path).read()
    levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    # A RangeIndex is stored as metadata, which in a directory describes no single file.
    if levels and isinstance(levels[0], dict):
        table, levels = (table, []) if path.is_dir() else _insert_range_index(table, levels[0])
    stored_names = table.column_names
    names = deduplicate_names(
        re.sub(r"^(__index_level_\d+__)?$", INDEX_COLUMN, name) for name in stored_names
    )
    index_names = [
        name
        for name, stored_name in zip(names, stored_names, strict=True)
        if stored_name in ("", *levels)
    ]
    return dict(zip(names, map(_convert_type, table.columns), strict=True)), index_names


def _read_directory(path: Path) -> pa.Table:
    import pyarrow.dataset as ds

    # As dictionaries, integer partition keys are categories and not features.
    partitioning = ds.HivePartitioning.discover(infer_dictionary=True)
    dataset = ds.dataset(path, format="parquet", partitioning=partitioning)
    fragments = sorted(
        dataset.get_fragments(), key=lambda fragment: _get_natural_key(fragment.path)
    )
    if not fragments:
        raise ValueError("the directory contains neither Parquet files nor a 10x matrix.mtx")
    # Arrow would use the first file's schema, and drop the columns that only others have.
    schemas = [dataset.schema, *(fragment.physical_schema for fragment in fragments)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return ds.FileSystemDataset(fragments, schema, dataset.format, dataset.filesystem).to_table()


def _get_natural_key(path: str) -> list[str | int]:
    """Sorts part.2 before part.10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path)]


def _insert_range_index(table: pa.Table, description: dict[str, Any]) -> tuple[pa.Table, list[str]]:
    name, start, step = description["name"], description["start"], description["step"]
    values = range(start, description["stop"], step)
    is_default = (name, start, step) == (None, 0, 1)
    if is_default or len(values) != len(table):
        return table, []
    name = "" if name is None or str(name) in table.column_names else str(name)
    return table.add_column(0, name, pa.array(np.array(values))), [name]


def _convert_type(cells: Column) -> Column:
    if isinstance(cells.type, pa.UuidType):
        return pa.array([value and str(value) for value in cells.to_pylist()], pa.string())
    if isinstance(cells.type, pa.JsonType | pa.FixedShapeTensorType):
        cells = cells.combine_chunks().storage
    replacement = _REPLACEMENT_TYPES.get(cells.type)
    return cells.cast(replacement) if replacement else cells
