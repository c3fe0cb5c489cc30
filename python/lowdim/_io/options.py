"""The options of the file readers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# The value of `sep` for columns that are aligned by runs of spaces and tabs.
WHITESPACE = "whitespace"


@dataclass(frozen=True)
class ReadOptions:
    """A field with no comment has the meaning of the command-line flag of the same name."""

    file: Path

    # File syntax. None means autodetect.
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    skip: int | None = None

    # The matrix to read, in a file that has several.
    sheet: str | None = None
    array: str | None = None
    use_rep: str | None = None
    layer: str | None = None
    transpose: bool = False

    id: str | None = None
    label: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    missing: Literal["skip", "impute", "error"] = "skip"
    direction: str | None = None
    weight: str | None = None
    no_weights: bool = False
    normalize: bool = False
    # Whether the file may lack the column `label`, as new samples that a model will label do.
    is_label_optional: bool = False

    metadata: Path | None = None
    # The column names of `metadata`. `read_features` derives them for the other readers.
    metadata_columns: tuple[str, ...] = ()

    # Whether the features may be the principal components that an .h5ad file stores.
    allow_stored_pca: bool = False
    # Whether the caller's result is a PCA of the features. If so, an .h5ad file gives its highly
    # variable genes, and no reader sets `Dataset.component_count`.
    is_pca_input: bool = False
