"""Classifies the columns of the metadata as categorical, continuous or free text."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Protocol

from numpy.typing import NDArray

from lowdim._utils.cells import MAX_EXACT_INTEGER, convert_to_cells
from lowdim._utils.typing import FloatArray, LabelsLike
from lowdim._validation.labels import is_missing
from lowdim.plot._colors import Classes, parse_labels

# A column of strings is free text if it has more distinct values than the maximum, or more than
# the minimum and than half of its length.
_MIN_TEXT_DISTINCT_COUNT = 20
_MAX_CLASS_COUNT = 5000
_MIN_MEAN_WORD_COUNT = 3


class ColumnarFrame(Protocol):
    """A data frame of pandas or Polars, or an Arrow table."""

    @property
    def columns(self) -> Iterable[Any]: ...
    def __getitem__(self, name: Any, /) -> Any: ...


type MetadataLike = Mapping[Any, LabelsLike] | ColumnarFrame
# Free text has the empty string for a missing value.
type Column = Classes | FloatArray | list[str]


@dataclass
class Table:
    columns: dict[str, Column] = field(default_factory=dict)
    color_name: str | None = None
    # The name and the cells of the column whose terms name the clusters.
    text_name: str | None = None
    documents: list[str] = field(default_factory=list)


def parse_metadata(
    metadata: MetadataLike | None,
    sample_count: int,
    color: Hashable,
    text: Hashable,
    noise_label: Hashable,
) -> Table:
    raw_columns = _collect_columns(metadata)
    table = Table(
        color_name=_check_column_name("color", color, raw_columns),
        text_name=_check_column_name("text", text, raw_columns),
    )
    for name, raw_column in raw_columns.items():
        if isinstance(raw_column, Classes):
            # `lowdim place` fixes the order of the classes, and so their colors.
            table.columns[name] = raw_column
            table.color_name = table.color_name or name
            continue
        cells = convert_to_cells(raw_column)
        if cells.shape != (sample_count,):
            raise ValueError(
                f"column {name!r} of metadata must have one value for each of the {sample_count} "
                f"samples, got shape {cells.shape}"
            )
        is_categorical = str(getattr(raw_column, "dtype", "")) == "category"
        if name != table.color_name and (
            name == table.text_name or (not is_categorical and _is_free_text(cells))
        ):
            texts = table.columns[name] = format_cells(cells.tolist())
            if table.text_name is None and _is_prose(texts):
                table.text_name = name
        else:
            if table.color_name is None:
                table.color_name = name
            coloring = parse_labels(
                cells,
                sample_count,
                noise_label if name == table.color_name else None,
                categorical=is_categorical or None,
            )
            assert coloring is not None  # It is None only without labels.
            table.columns[name] = coloring
        if name == table.text_name:
            table.documents = format_cells(cells.tolist())
    return table


def format_cells(cells: Iterable[object]) -> list[str]:
    return [c if isinstance(c, str) else "" if is_missing(c) else str(c) for c in cells]


def _collect_columns(metadata: object) -> dict[str, object]:
    if metadata is None:
        return {}
    if hasattr(metadata, "items") and getattr(metadata, "ndim", 2) == 2:
        named_columns = list(metadata.items())
    elif hasattr(metadata, "columns") and hasattr(metadata, "__getitem__"):
        names = getattr(metadata, "column_names", metadata.columns)
        named_columns = [(name, metadata[name]) for name in names]
    else:
        raise TypeError(
            "metadata must be a data frame or a mapping of names to columns, such as "
            f'{{"label": labels}}, got {type(metadata).__name__}'
        )
    columns: dict[str, object] = {}
    for name, column in named_columns:
        if str(name) in columns:
            raise ValueError(f"metadata has more than one column named {str(name)!r}")
        columns[str(name)] = column
    return columns


def _check_column_name(parameter: str, name: Hashable, columns: Mapping[str, object]) -> str | None:
    if name is None:
        return None
    if not isinstance(name, Hashable):
        raise TypeError(f"{parameter} must be a column name, got {type(name).__name__}")
    if str(name) not in columns:
        raise ValueError(f"{parameter}={name!r} is not among metadata's columns: {list(columns)}")
    return str(name)


def _is_free_text(cells: NDArray[Any]) -> bool:
    if cells.dtype.kind in "bf":
        return False
    if cells.dtype.kind in "iu":
        return max(int(cells.max()), -int(cells.min())) > MAX_EXACT_INTEGER
    values = set(cells)
    if all(isinstance(value, Real) or is_missing(value) for value in values):
        return any(isinstance(v, Integral) and abs(int(v)) > MAX_EXACT_INTEGER for v in values)
    return len(values) > min(max(len(cells) / 2, _MIN_TEXT_DISTINCT_COUNT), _MAX_CLASS_COUNT)


def _is_prose(texts: list[str]) -> bool:
    word_count = sum(text.count(" ") + 1 for text in texts if text)
    return word_count >= _MIN_MEAN_WORD_COUNT * max(len(texts) - texts.count(""), 1)
