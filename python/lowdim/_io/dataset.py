"""The dataset that the readers return, and the feature schema saved with a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lowdim._io.columns import Column
from lowdim._io.genes import GeneMatch, match_genes
from lowdim._io.options import ReadOptions
from lowdim._io.report import format_names
from lowdim._utils.typing import Float64Array, FloatArray, Matrix, Transformer

if TYPE_CHECKING:
    from lowdim.preprocessing._normalization import Normalization


@dataclass
class Dataset:
    # Dense or sparse, with NaN for a missing value until `resolve_missing_values` has run.
    features: Matrix
    feature_names: list[str]
    # The columns that are copied to the output. They include the skipped rows.
    passthrough_columns: dict[str, Column] = field(default_factory=dict)
    id_column: str | None = None
    label_column: str | None = None
    # The columns of --show, with the skipped rows. A reader adds those that it would discard.
    shown_columns: dict[str, Column] = field(default_factory=dict)
    # The genes of --show, which need not be features. --normalize applies to them.
    shown_features: dict[str, FloatArray] = field(default_factory=dict)
    # The names of the features whose values have leading zeros in the file.
    zero_padded_columns: list[str] = field(default_factory=list)
    # True if the file format identifies the features, so that the heuristic checks are unnecessary.
    skip_heuristics: bool = False
    # The default number of principal components, which --pca overrides.
    component_count: int | None = None
    # The categories of each one-hot encoded column. Their indicators are the last features.
    categories: dict[str, list[str]] = field(default_factory=dict)
    # The median of each feature, set by --missing impute.
    medians: FloatArray | None = None
    # Each input row's total count, from a reader whose features may be a subset of the genes.
    library_sizes: Float64Array | None = None
    # Set by --normalize, and already applied to `features`.
    normalization: Normalization | None = None
    # The elements obs, var, obsm, varm and uns of an .h5ad file, for writing a copy of it.
    annotations: dict[str, Any] = field(default_factory=dict)
    # The index in var of each feature, if a model is being fitted to the genes of an .h5ad file.
    gene_indices: NDArray[np.intp] | None = None
    # Set by `select_model_genes`. The features then omit the missing genes until they are imputed.
    gene_match: GeneMatch | None = None
    # For each input row, whether it is in `features`.
    is_used: NDArray[np.bool_] = field(init=False)

    def __post_init__(self) -> None:
        self.is_used = np.ones(self.features.shape[0], dtype=bool)

    def select_used_cells(self, name: str) -> Column:
        """Returns a passthrough column without its skipped rows, so aligned with `features`."""
        return self.passthrough_columns[name].filter(self.is_used)

    def select_model_genes(self, model_names: Sequence[str]) -> None:
        """Keeps the features that a model has, in its order. A few of them may be missing."""
        self.gene_match = match_genes(self.feature_names, model_names, "the file")
        self.features = self.features[:, self.gene_match.query_indices]
        self.feature_names = [self.feature_names[index] for index in self.gene_match.query_indices]


@dataclass
class Schema:
    """The feature encoding of a model's training data, which is also applied to new samples."""

    # Excludes the indicators of `categories`. None if the model has no feature names.
    feature_names: list[str] | None
    categories: dict[str, list[str]]
    medians: FloatArray | None
    normalization: Normalization | None
    # The mean of each feature after normalization, if the model determines it.
    means: FloatArray | None = None


def attach_schema(estimator: Transformer, data: Dataset) -> None:
    """Stores the schema of `data` in the estimator's attributes, which `lowdim.save` writes."""
    vars(estimator).update(
        feature_names_in_=np.array(data.feature_names, dtype=object),
        _input_categories=data.categories,
        _input_medians=data.medians,
        _input_normalization=data.normalization,
    )


def detach_schema(estimator: Transformer) -> Schema:
    """Removes and returns what `attach_schema` stored, or the names from a fit on a DataFrame."""
    state = vars(estimator)
    names, categories = state.pop("feature_names_in_", None), state.pop("_input_categories", {})
    if names is not None:
        names = list(names[: len(names) - sum(map(len, categories.values()))])
    return Schema(
        names,
        categories,
        state.pop("_input_medians", None),
        state.pop("_input_normalization", None),
    )


def get_non_feature_names(options: ReadOptions) -> set[str]:
    """Returns the column names given to --id, --label and --categorical."""
    return {name for name in (options.id, options.label, *options.categorical) if name is not None}


def require_flag_columns(options: ReadOptions, column_names: Collection[str]) -> None:
    """Checks that each flag names one of `column_names`, or a column of --metadata."""
    require_columns("--keep", options.keep, column_names)
    available = dict.fromkeys([*column_names, *options.metadata_columns])
    require_non_feature_columns(options, available)
    require_columns("--drop", options.drop, available)


def require_non_feature_columns(options: ReadOptions, column_names: Collection[str]) -> None:
    require_columns("--id", [options.id], column_names)
    if not options.is_label_optional:
        require_columns("--label", [options.label], column_names)
    require_columns("--categorical", options.categorical, column_names)


def require_columns(
    flag: str, required_names: Sequence[str | None], column_names: Collection[str]
) -> None:
    for name in required_names:
        if name is not None and name not in column_names:
            raise ValueError(
                f"{flag} {name!r} is not a column; the columns are "
                f"{format_names(list(column_names))}"
            )


def require_model_columns(model_names: Sequence[str], column_names: Sequence[str]) -> None:
    available_names = set(column_names)
    if missing_names := [name for name in model_names if name not in available_names]:
        raise ValueError(
            f"the model's columns {format_names(missing_names)} are missing; "
            f"the file has {format_names(column_names)}"
        )


def get_column_indices(model_names: Sequence[str], column_names: Sequence[str]) -> list[int]:
    """Returns the index in `column_names` of each of `model_names`."""
    require_model_columns(model_names, column_names)
    indices = {name: index for index, name in enumerate(column_names)}
    return [indices[name] for name in model_names]
