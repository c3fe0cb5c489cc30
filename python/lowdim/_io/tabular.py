"""Reads delimited text, a workbook or a Parquet file into named columns."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lowdim._io.columns import Column
from lowdim._io.delimited import SEPARATORS, read_delimited
from lowdim._io.excel import read_workbook
from lowdim._io.header_detection import HeaderRule
from lowdim._io.options import ReadOptions
from lowdim._io.parquet import read_parquet
from lowdim._io.paths import get_input_format
from lowdim._io.report import Report
from lowdim._io.streams import check_format
from lowdim._io.word_vectors import WORD_COLUMN, read_word_vectors


@dataclass
class RawTable:
    # The columns of a text file are all strings.
    columns: dict[str, Column]
    # The column that identifies the rows by default, such as an unnamed first column.
    id_column: str | None
    # The delimiter of a text file. Empty for other formats.
    separator: str = ""
    # The columns that the file format marks as an index. By default they are not features.
    index_columns: list[str] = field(default_factory=list)
    has_header: bool = True


def read_raw_table(
    options: ReadOptions,
    header_rule: HeaderRule,
    report: Report,
    *,
    expects_features: bool,
    separators: str = SEPARATORS,
) -> RawTable:
    check_format(options.file)
    input_format = get_input_format(options.file)
    if input_format in (".parquet", ".pq"):
        columns, index_names = read_parquet(options.file)
        return RawTable(
            columns,
            index_names[0] if len(index_names) == 1 else None,
            index_columns=index_names,
        )
    if input_format == ".vec":
        return RawTable(read_word_vectors(options), WORD_COLUMN, index_columns=[WORD_COLUMN])
    if input_format in (".xlsx", ".xlsm"):
        layout, table, separator = *read_workbook(options, header_rule), ""
    else:
        try:
            layout, table, separator = read_delimited(
                options, header_rule, expects_features, separators
            )
        except (UnicodeError, pa.ArrowInvalid) as error:
            if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
                raise
            raise ValueError(
                f"the file is not valid {options.encoding} text: pass --encoding, such as cp1252 "
                "for Excel's CSV or utf-16 for its Unicode text"
            ) from error
    if layout.titles:
        report.add_message(f"Skipped title lines: {', '.join(layout.titles)}.")
    if not layout.has_header:
        report.add_message(
            "The file has no header, so the columns are named column1, column2 and so on."
        )
    # An unnamed, empty column is a margin, or the result of a trailing separator.
    columns = {
        name: cells
        for index, (name, cells) in enumerate(zip(layout.column_names, table.columns, strict=True))
        if not (name == f"column{index + 1}" and _is_blank(cells))
    }
    id_column = next(iter(columns)) if layout.has_index else None
    return RawTable(columns, id_column, separator, has_header=layout.has_header)


def _is_blank(cells: Column) -> bool:
    """Whether all cells are whitespace. The first few rule out most columns quickly."""
    return all(
        pc.all(pc.equal(pc.utf8_trim_whitespace(subset.cast(pa.string())), "")).as_py()
        for subset in (cells[:9], cells)
    )
