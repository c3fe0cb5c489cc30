"""Reads the text format of word2vec and fastText."""

import io
import re

import pyarrow as pa
import pyarrow.csv

from lowdim._io.columns import Column
from lowdim._io.options import ReadOptions
from lowdim._io.streams import open_decompressed

WORD_COLUMN = "word"


def read_word_vectors(options: ReadOptions) -> dict[str, Column]:
    """Each line is a token and its values, below an optional line with the matrix's shape."""
    with io.TextIOWrapper(open_decompressed(options.file), options.encoding) as text:
        has_shape = re.fullmatch(r"\ufeff?\d+ \d+\s*", text.readline()) is not None
    with open_decompressed(options.file) as stream:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                skip_rows=int(has_shape), autogenerate_column_names=True, encoding=options.encoding
            ),
            pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False),
            pyarrow.csv.ConvertOptions(column_types={"f0": pa.string()}),
        )
    # fastText ends each line with a space, which gives a column of nulls.
    words, *values = (cells for cells in table.columns if not pa.types.is_null(cells.type))
    return {WORD_COLUMN: words} | {f"column{i + 1}": cells for i, cells in enumerate(values)}
