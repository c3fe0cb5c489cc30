"""One-hot encodes the columns that --categorical names."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lowdim._io.columns import Column, convert_to_strings
from lowdim._io.dataset import Dataset, Schema
from lowdim._io.header_detection import normalize_name
from lowdim._io.numbers import MISSING_MARKERS, normalize_integer_names
from lowdim._io.report import Report, format_names
from lowdim._utils.typing import FloatArray, is_sparse

_MAX_CATEGORY_COUNT = 1000
# "none" is a common category.
_MISSING_CATEGORIES = set(MISSING_MARKERS) - {"none"}


def encode_categories(
    data: Dataset, column_names: Sequence[str], schema: Schema | None, report: Report
) -> None:
    """Appends a feature "column=value" for each category, which is NaN if the cell is missing."""
    blocks: list[FloatArray] = []
    for name in column_names:
        values = read_categories(data.passthrough_columns[name])
        observed_categories = sorted(set(values) - {""})
        categories = schema.categories[name] if schema else observed_categories
        if not 0 < len(categories) <= _MAX_CATEGORY_COUNT:
            raise ValueError(
                f"--categorical {name!r} must have 1 to {_MAX_CATEGORY_COUNT:,} distinct values, "
                f"got {len(categories):,}"
            )
        if unknown_categories := sorted(set(observed_categories) - set(categories)):
            report.add_message(
                f"Warning: column {name!r} has categories that are not in the training data, "
                f"which are encoded as all zeros: {format_names(unknown_categories)}."
            )
        category_indices = {category: index for index, category in enumerate(categories)}
        codes = np.array([category_indices.get(value, -1) for value in values])
        # float32 is exact for indicators, and does not promote the dtype of the other features.
        indicators = (codes[:, None] == np.arange(len(categories))).astype(np.float32)
        indicators[[not value for value in values]] = np.nan
        blocks.append(indicators)
        data.feature_names = [
            *data.feature_names,
            *(f"{name}={category}" for category in categories),
        ]
        data.categories[name] = categories
    if not blocks:
        return
    if is_sparse(data.features):
        data.features = sparse.hstack([data.features, *blocks], format="csr")
    else:
        data.features = np.hstack([data.features, *blocks])


def read_categories(cells: Column) -> list[str]:
    """Returns each cell as text that is independent of the file format, or "" if missing."""
    texts = [normalize_name(cell) for cell in convert_to_strings(cells)]
    texts = [text.lower() if text.lower() in ("true", "false") else text for text in texts]
    names = normalize_integer_names(
        {text for text in texts if text.lower() not in _MISSING_CATEGORIES}
    )
    return [names.get(text, "") for text in texts]
