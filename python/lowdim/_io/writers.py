"""Writes a command's output table as CSV, TSV or Parquet."""

import gzip
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from lowdim._io.columns import Column, is_text
from lowdim._io.header_detection import deduplicate_names
from lowdim._io.paths import get_extension
from lowdim._io.report import Report
from lowdim._utils.atomic_write import write_atomically

_FORMULA = r"^\s*[-=+@]\s*\S"
_SIGNED_NUMBER = r"^[-+](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def write_table(
    path: Path,
    passthrough_columns: Mapping[str, Column],
    results: Mapping[str, NDArray[np.generic]],
    has_result: NDArray[np.bool_],
    report: Report,
) -> None:
    """Writes the `passthrough_columns` arrays, which have every input row, and then `results`.

    `results` has only the rows for which `has_result` is true. The other rows get nulls.
    """
    result_indices = pa.array(has_result.cumsum() - 1, mask=~has_result)
    # A float32 that is written as float64 round-trips exactly at either precision.
    result_arrays = [
        np.asarray(values, float) if values.dtype.kind == "f" else values
        for values in results.values()
    ]
    names = deduplicate_names([*passthrough_columns, *results])
    columns = [
        *passthrough_columns.values(),
        *(pa.array(values).take(result_indices) for values in result_arrays),
    ]
    extension = get_extension(path)
    with write_atomically(path) as file:
        if extension == ".parquet":
            from pyarrow import parquet

            parquet.write_table(pa.table(columns, names), file)
        else:
            table = pa.table(
                list(map(_escape_formulas, columns)), _escape_formulas(pa.array(names)).to_pylist()
            )
            write_options = pyarrow.csv.WriteOptions(delimiter="\t" if ".tsv" in extension else ",")
            is_compressed = extension.endswith(".gz")
            with gzip.GzipFile("", "wb", 6, file) if is_compressed else nullcontext(file) as stream:
                pyarrow.csv.write_csv(table, stream, write_options)
    report.add_message(f"Wrote {path}.", output=str(path), columns=names)


def _escape_formulas(cells: Column) -> Column:
    """Prevents CSV injection: prefixes an apostrophe to text that a spreadsheet would evaluate."""
    if pa.types.is_binary(cells.type):
        cells = cells.cast(pa.string())
    if not is_text(cells):
        return cells
    is_formula = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _SIGNED_NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
