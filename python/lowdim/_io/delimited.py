"""Reads delimited text as strings."""

import csv
import io
import re
from dataclasses import dataclass, field
from itertools import islice
from statistics import mode

import pyarrow as pa
import pyarrow.csv

from lowdim._io.header_detection import PREVIEW_ROW_COUNT, HeaderRule, Layout, Row, detect_layout
from lowdim._io.numbers import is_number
from lowdim._io.options import WHITESPACE, ReadOptions
from lowdim._io.streams import open_decompressed
from lowdim._io.vectors import is_vector

SEPARATORS = "\t;|, "
_QUOTED = r'"(?:[^"]|"")*"'
_ALIGNED_CELL = re.compile(rf"{_QUOTED}(?!\S)|\S+", re.ASCII)
_CELL_WITH_QUOTE = re.compile(rf'(?<![^ ])(?:({_QUOTED})|"[^ ]*)(?![^ ])')
_LIBSVM_LINE = re.compile(r"[-+.\d]+( qid:\d+)?( +\d+:[-+.\deE]+)+\s*(#.*)?", re.DOTALL)


@dataclass(order=True)
class _SeparatorScore:
    """How well a separator splits the preview rows. The fields compare lexicographically."""

    has_vectors: bool
    is_regular: bool
    # The percentage of usable cells: numbers in a feature table, or any cell in other tables.
    usable_percentage: int
    # The rows that have the most common column count. Empty unless `is_regular`.
    regular_rows: list[Row] = field(compare=False)


def read_delimited(
    options: ReadOptions, header_rule: HeaderRule, expects_features: bool, separators: str
) -> tuple[Layout, pa.Table, str]:
    """Returns the layout, the table of strings, and the separator that the table was split by."""
    skip_count = options.skip or 0
    with io.TextIOWrapper(open_decompressed(options.file), options.encoding, newline="") as text:
        lines = list(islice(text, skip_count, skip_count + 10))
        lines += text.readlines(2**19)[: 4 * PREVIEW_ROW_COUNT]
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    if any("\0" in line for line in lines):
        raise UnicodeError  # NUL bytes indicate UTF-16 or a binary file.
    if expects_features and not options.sep:
        _check_delimited(lines)
    separator = options.sep or _choose_separator(lines, expects_features, separators)
    rows, line_offsets = _split_rows(lines, separator)
    layout = detect_layout(rows, options.header, options.skip is None, header_rule)
    column_count = len(layout.column_names)
    if (
        expects_features
        and not options.sep
        and separator == ","
        and column_count == 2
        and layout.titles
        and not layout.has_header
    ):
        raise ValueError(
            "the comma may be a column delimiter or a decimal separator: pass --sep , or --sep ';'"
        )
    ragged_rows = []
    source, encoding = open_decompressed(options.file), options.encoding
    if separator in (" ", WHITESPACE):
        with io.TextIOWrapper(source, encoding) as text:
            content = b"".join(_normalize_line(line, separator).encode() for line in text)
        source, encoding, separator = pa.BufferReader(content), "utf-8", " "

    def handle_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(separator, "").strip(' \t"\x1a'):
            ragged_rows.append(row)
        return "skip"

    with source as stream:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                skip_rows=skip_count + line_offsets[layout.first_data_row],
                column_names=layout.column_names,
                encoding=encoding,
                # Each block has a fixed cost for each column.
                block_size=min(max(2**22, 4096 * column_count), 2**30),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=handle_ragged_row
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.column_names, pa.string())
            ),
        )
    if ragged_rows:
        raise ValueError(
            f"the line {ragged_rows[0].text[:60]!r} has {ragged_rows[0].actual_columns} cells "
            f"delimited by {separator!r}, but the table has {column_count} columns: fix "
            "or remove the line, or pass --sep"
        )
    return layout, table, separator


def _check_delimited(lines: list[str]) -> None:
    """Rejects Matrix Market and libsvm text, which would be misparsed as a numeric table."""
    if lines and lines[0].startswith("%%MatrixMarket"):
        raise ValueError("the file is in Matrix Market format: change its extension to .mtx")
    data_lines = [line for line in lines if not line.startswith("#")][:3]
    if data_lines and all(map(_LIBSVM_LINE.fullmatch, data_lines)):
        raise ValueError(
            "the file is in libsvm format: change its extension to .libsvm, or pass --sep"
        )


def _normalize_line(line: str, separator: str) -> str:
    """Rewrites a line as valid CSV with single spaces between its cells.

    A quote that is not closed on the same line is literal, as in the tokens of word vectors.
    """
    line = line.removeprefix("\ufeff").rstrip("\r\n")
    if separator == WHITESPACE:
        line = " ".join(_ALIGNED_CELL.findall(line))
    if '"' in line:
        line = _CELL_WITH_QUOTE.sub(lambda cell: cell[1] or _quote_cell(cell[0]), line)
    return line + "\n"


def _quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _split_rows(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """Returns the rows parsed from `lines`, and the number of lines before each row."""
    csv.field_size_limit(2**31 - 1)
    if separator in (" ", WHITESPACE):
        lines, separator = [_normalize_line(line, separator) for line in lines], " "
    reader = csv.reader(lines, delimiter=separator)
    rows: list[Row] = []
    line_offsets = [0]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        line_offsets.append(reader.line_num)
    return rows, line_offsets


def _choose_separator(lines: list[str], expects_features: bool, separators: str) -> str:
    """Returns the separator with the highest `_SeparatorScore`.

    It prefers a consistent column count, and then the highest fraction of numeric cells.
    General-purpose sniffers would split 1,5;2,5 at its commas.
    """
    scores = {
        separator: _score_separator(lines, separator, expects_features) for separator in separators
    }
    best = max(scores, key=scores.__getitem__)
    is_conclusive = scores[best].has_vectors or (best != " " and scores[best].usable_percentage)
    if is_conclusive or " " not in separators:
        return best
    whitespace_score = _score_separator(lines, WHITESPACE, expects_features)
    if not whitespace_score.usable_percentage:
        return best
    aligned_rows, spaced_rows = whitespace_score.regular_rows, scores[" "].regular_rows
    # Spaces also occur in text, where they can split off numbers, as in "person 0,5". They do not
    # then split the header or the other ids alike, whereas the true separator does.
    if alternatives := [
        separator
        for separator, score in scores.items()
        if score.usable_percentage
        and len(score.regular_rows) > max(len(aligned_rows), len(spaced_rows))
    ]:
        return max(alternatives, key=scores.__getitem__)
    # Runs of spaces are either padding or empty cells. Choose the interpretation that gives more
    # rows the same column count.
    is_aligned = aligned_rows != spaced_rows and len(aligned_rows) >= len(spaced_rows)
    return WHITESPACE if is_aligned else best


def _score_separator(lines: list[str], separator: str, expects_features: bool) -> _SeparatorScore:
    rows = [row for row in _split_rows(lines[:PREVIEW_ROW_COUNT], separator)[0] if any(row)] or [[]]
    column_count = mode(map(len, rows[::-1]))
    complete_rows = [row for row in rows if len(row) == column_count]
    is_regular = column_count > 1 and 2 * len(complete_rows) >= len(rows)
    regular_rows = complete_rows if is_regular else []
    if not expects_features:
        return _SeparatorScore(False, is_regular, 100 * is_regular, regular_rows)
    has_vectors = 2 * sum(any(map(is_vector, row[:200])) for row in complete_rows) >= len(rows)
    cells = [cell for row in regular_rows for cell in row[:200] if cell]
    numeric_percentage = 100 * sum(map(is_number, cells)) // max(len(cells), 1)
    return _SeparatorScore(has_vectors, is_regular, numeric_percentage, regular_rows)
