"""Writes the HTML pages that --plot names. Pages get shared, so they hold only named columns."""

from argparse import Namespace
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lowdim
from lowdim._io.dataset import Dataset
from lowdim._io.feature_columns import convert_to_labels
from lowdim._io.header_detection import deduplicate_names, normalize_name
from lowdim._io.paths import get_extension
from lowdim._io.report import Report
from lowdim._utils.typing import FloatArray, Matrix, is_sparse

type Columns = Mapping[str, NDArray[Any]]

# The exact neighbor search takes up to (samples x stored values) operations: here, a few seconds.
_MAX_SEARCH_COST = 4e12


@dataclass
class Reference:
    """The training data that is shown with new samples."""

    # None if the model has no samples. Its `columns` then only determine the colors.
    points: FloatArray | None
    columns: Columns = field(default_factory=dict)


def get_page_paths(arguments: Namespace) -> list[Path]:
    return [path for path in arguments.plot if get_extension(path) == ".html"]


def get_named_label(arguments: Namespace, data: Dataset) -> str | None:
    """Returns the label column, unless it was only detected."""
    name = arguments.label and normalize_name(arguments.label)
    return data.label_column if name == data.label_column else None


def save_pages(
    arguments: Namespace,
    points: FloatArray,
    columns: Mapping[str, Any] | None,
    report: Report,
    **options: Any,
) -> None:
    """`options` are those of `plot.explore`."""
    if not (paths := get_page_paths(arguments)):
        return
    features = options.get("X")
    if features is not None and _estimate_search_cost(features) > _MAX_SEARCH_COST:
        report.add_message(
            "The page omits each sample's nearest neighbors, which are slow to find at this size. "
            "`lowdim.plot.explore(X=...)` adds them."
        )
        del options["X"]
    page = lowdim.plot.explore(points, columns, title=arguments.file.name, **options)
    for path in paths:
        page.save(path)
        report.add_message(f"Wrote {path}.", plots=list(map(str, arguments.plot)))


def save_sample_pages(
    arguments: Namespace,
    data: Dataset,
    points: FloatArray,
    results: Columns,
    report: Report,
    reference: Reference | None = None,
    **options: Any,
) -> None:
    """The columns are `results`, and then those of --label and --show."""
    if not get_page_paths(arguments):
        return
    cells = {name: column.filter(data.is_used) for name, column in data.shown_columns.items()}
    if label := get_named_label(arguments, data):
        cells = {label: data.select_used_cells(label)} | cells
    elif data.label_column and data.label_column not in cells:
        report.add_message(f"To include {data.label_column!r} in the page, pass it to --show.")
    names = deduplicate_names([*results, *cells])
    columns: dict[str, Any] = dict(
        zip(names, [*results.values(), *map(convert_to_labels, cells.values())], strict=True)
    )
    ids: list[Hashable] = [*(np.flatnonzero(data.is_used) + 1).tolist()]
    if arguments.id and data.id_column:
        ids = data.select_used_cells(data.id_column).to_pylist()
    if results or label:
        options["color"] = names[0]
    if reference:
        columns = _append_reference(columns, len(points), reference, options.get("noise_label"))
        if reference.points is not None:
            ids += [f"reference {index + 1}" for index in range(len(reference.points))]
            points = np.vstack([points, reference.points])
    save_pages(arguments, points, columns, report, ids=ids, **options)


def _append_reference(
    columns: Columns, sample_count: int, reference: Reference, noise_label: Hashable
) -> dict[str, Any]:
    """Appends the reference's values, which may be missing, and a column that tells them apart.

    Each class has the color that it has in the reference's own page.
    """
    from lowdim.plot._colors import Classes
    from lowdim.plot._reference import parse_label_pair

    reference_count = 0 if reference.points is None else len(reference.points)
    joined: dict[str, Any] = {}
    for name, cells in columns.items():
        reference_cells = reference.columns.get(name)
        if reference_cells is None:
            missing_value = cells.dtype.type("nan") if cells.dtype.kind == "f" else None
            reference_cells = np.full(reference_count, missing_value)
        else:
            old, new = parse_label_pair(
                reference_cells, None, cells, sample_count, noise_label, categorical=None
            )
            if isinstance(old, Classes) and isinstance(new, Classes):
                joined[name] = replace(new, codes=np.append(new.codes, old.codes[:reference_count]))
                continue
        joined[name] = np.concatenate([cells, reference_cells])
    if reference_count:
        source_name = deduplicate_names([*joined, "source"])[-1]
        joined[source_name] = np.repeat(["new", "reference"], [sample_count, reference_count])
    return joined


def _estimate_search_cost(features: Matrix) -> float:
    return float(features.shape[0]) * (features.nnz if is_sparse(features) else features.size)
