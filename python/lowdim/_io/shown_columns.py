"""Collects the columns and genes that --show names. Showing one never changes the features."""

from collections.abc import Sequence

import pyarrow as pa

from lowdim._io.columns import Column
from lowdim._io.dataset import Dataset, require_columns
from lowdim._io.report import format_names
from lowdim._utils.typing import FloatArray, Matrix, is_sparse


def extract_column(matrix: Matrix, index: int) -> FloatArray:
    column = matrix[:, [index]]
    return (column.toarray() if is_sparse(column) else column).ravel()


def extract_features(
    matrix: Matrix, feature_names: Sequence[str], shown_names: Sequence[str]
) -> dict[str, FloatArray]:
    """Returns the columns of `matrix` that are in `shown_names`."""
    return {
        name: extract_column(matrix, feature_names.index(name))
        for name in shown_names
        if name in feature_names
    }


def resolve_shown_columns(data: Dataset, shown_names: Sequence[str]) -> None:
    """Makes `data.shown_columns` hold exactly `shown_names`, before any row is skipped."""
    features = extract_features(data.features, data.feature_names, shown_names)
    columns: dict[str, Column] = {
        name: pa.array(values) for name, values in (features | data.shown_features).items()
    }
    columns |= data.passthrough_columns | data.shown_columns
    if "obs" not in data.annotations:
        require_columns("--show", shown_names, dict.fromkeys([*columns, *data.feature_names]))
    elif unknown_names := [name for name in shown_names if name not in columns]:
        raise ValueError(
            f"--show {unknown_names[0]!r} is neither a gene nor a column of obs, whose columns are "
            f"{format_names(list(data.annotations['obs']))}"
        )
    data.shown_columns = {name: columns[name] for name in shown_names}
