"""Writes a copy of an .h5ad file with a command's results added."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lowdim._io.dataset import Dataset
from lowdim._io.feature_columns import convert_to_labels
from lowdim._io.header_detection import INDEX_COLUMN
from lowdim._io.report import Report
from lowdim._utils.atomic_write import write_atomically
from lowdim._utils.typing import FloatArray


@dataclass
class AnnDataEntries:
    """Entries to add to an AnnData. The arrays of `obs` and `obsm` omit the skipped rows."""

    # Floats stay numeric. Integers and strings become categories of strings, as in scanpy.
    obs: dict[str, NDArray[np.generic]] = field(default_factory=dict)
    obsm: dict[str, FloatArray] = field(default_factory=dict)
    var: dict[str, FloatArray] = field(default_factory=dict)
    varm: dict[str, FloatArray] = field(default_factory=dict)
    uns: dict[str, Mapping[str, object]] = field(default_factory=dict)


def write_h5ad_copy(
    path: Path, input_path: Path, data: Dataset, entries: AnnDataEntries, report: Report
) -> None:
    """`data` was read from `input_path`. A skipped row gets missing values."""
    import h5py  # type: ignore[import-untyped]
    from anndata.io import write_elem

    additions = _build_additions(data, entries)
    elements = {name: element.copy() for name, element in data.annotations.items()}
    added_keys, replaced_keys = [], []
    for name, values in additions.items():
        for key, value in values.items():
            added_keys.append(f"{name}[{key!r}]")
            replaced_keys += added_keys[-1:] * (key in elements[name])
            elements[name][key] = value
    if "X_pca" in entries.obsm and "PCs" not in entries.varm:
        elements["varm"].pop("PCs", None)  # the loadings of the previous scores
    for key in entries.obs:
        elements["uns"].pop(f"{key}_colors", None)  # scanpy's palette for the previous categories

    # HDF5 edits the bytes in memory, so the input is never open for writing, and the matrices keep
    # their compression. All the annotations are rewritten, since older formats interlink them.
    content = io.BytesIO(input_path.read_bytes())
    with h5py.File(content, "r+") as file:
        for name, element in elements.items():
            try:
                write_elem(file, name, element)
            except ValueError:
                # A key such as "CD4/CD8" requires this encoding, which older readers lack.
                write_elem(file, name, element, compat="0.14")
    with write_atomically(path) as output_file:
        output_file.write(content.getbuffer())
    report.add_message(
        f"Wrote {path}, a copy of {input_path} with {', '.join(added_keys)}.",
        output=str(path),
        keys=added_keys,
    )
    if replaced_keys:
        report.add_message(f"In the copy, these replace the input's {', '.join(replaced_keys)}.")


def _build_additions(data: Dataset, entries: AnnDataEntries) -> dict[str, Mapping[str, object]]:
    """Maps each element's name to its new entries, which have a row for each input row."""
    row_indices = np.where(data.is_used, data.is_used.cumsum() - 1, -1)
    metadata = {
        name: _convert_to_annotation(convert_to_labels(cells), np.arange(len(cells)))
        for name, cells in data.passthrough_columns.items()
        if name != INDEX_COLUMN and name not in data.annotations["obs"]
    }
    results = {
        key: _convert_to_annotation(values, row_indices) for key, values in entries.obs.items()
    }
    obsm = {
        key: np.where(data.is_used[:, None], values[row_indices], np.nan)
        for key, values in entries.obsm.items()
    }
    return {
        "obs": metadata | results,
        "obsm": obsm,
        "var": entries.var,
        "varm": entries.varm,
        "uns": entries.uns,
    }


def _convert_to_annotation(values: NDArray[np.generic], row_indices: NDArray[np.intp]) -> object:
    """Returns `values[row_indices]` as a column of obs, with a missing value for the index -1."""
    from pandas import Categorical

    if values.dtype.kind == "f":
        return np.where(row_indices >= 0, values[row_indices], np.nan)
    return Categorical(values).rename_categories(str).take(row_indices, allow_fill=True)
