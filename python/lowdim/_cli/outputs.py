"""Writes the files that -o and --save name."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import lowdim
from lowdim._cli.embeddings import get_coordinate_columns
from lowdim._io.dataset import Dataset, attach_schema
from lowdim._io.h5ad_writer import AnnDataEntries, write_h5ad_copy
from lowdim._io.paths import get_extension
from lowdim._io.report import Report
from lowdim._io.representations import get_scale_column
from lowdim._io.writers import write_table
from lowdim._utils.registry import get_estimator_spec
from lowdim._utils.typing import FloatArray, Matrix, Transformer

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

# The parameters whose fitted values are recorded in `uns`. scanpy's `ingest` reads a and b.
_FITTED_PARAMETERS = ("a", "b", "perplexity")


@dataclass
class Results:
    """The arrays have a row for each sample that was not skipped."""

    model: SavableEstimator
    embedding: FloatArray | None = None
    # Each key is a suffix: of "cluster" in a table, and of the method's key in an .h5ad file.
    cluster_columns: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)
    other_columns: dict[str, NDArray[np.generic]] = field(default_factory=dict)
    # The preprocessing steps that were fitted to these samples, and the output of the last.
    steps: Sequence[Transformer] = ()
    features: Matrix | None = None


def write_results(arguments: Namespace, data: Dataset, results: Results, report: Report) -> None:
    if get_extension(arguments.output) == ".h5ad":
        entries = _build_anndata_entries(data, results)
        write_h5ad_copy(arguments.output, arguments.file, data, entries, report)
        return
    columns = {f"cluster{suffix}": values for suffix, values in results.cluster_columns.items()}
    if results.embedding is not None:
        columns |= get_coordinate_columns(results.model, results.embedding)
    columns |= results.other_columns
    write_table(arguments.output, data.passthrough_columns, columns, data.is_used, report)


def save_model(
    arguments: Namespace, data: Dataset, steps: list[Transformer], report: Report
) -> None:
    """`steps` is the preprocessing steps and the estimator, all fitted to `data`."""
    attach_schema(steps[0], data)
    includes_data = get_estimator_spec(steps[-1]).holds_training_data
    model = steps[0]
    if steps[1:]:
        from sklearn.pipeline import make_pipeline

        model = make_pipeline(*steps)
    lowdim.save(model, arguments.save, include_data=includes_data)
    warning = ""
    if includes_data:
        warning = " It contains the training data, and is as sensitive as the input."
    report.add_message(
        f"Wrote {arguments.save}.{warning}", model=str(arguments.save), holds_data=includes_data
    )


def _build_anndata_entries(data: Dataset, results: Results) -> AnnDataEntries:
    """Uses the keys of `lowdim.anndata`, which are scanpy's."""
    model = results.model
    spec = get_estimator_spec(model)
    key = "agglomerative" if spec.method_parameter else spec.methods[0]
    entries = AnnDataEntries(uns={key: _build_record(model)})
    entries.obs = {key + suffix: values for suffix, values in results.cluster_columns.items()}
    entries.obs |= results.other_columns
    if results.embedding is not None:
        entries.obsm[f"X_{key}"] = results.embedding

    pca_steps = [step for step in (*results.steps, model) if isinstance(step, lowdim.PCA)]
    is_gene_pca = len(pca_steps) == 1 and data.gene_indices is not None and not data.categories
    has_stored_pca = not data.annotations["obsm"].keys().isdisjoint({"X_pca", "pca"})
    if is_gene_pca and (key == "pca" or not has_stored_pca):
        # As in scanpy, the components are kept, so that later commands start from them.
        (pca,) = pca_steps
        entries.obsm.setdefault("X_pca", np.asarray(results.features))
        entries.uns["pca"] = _build_record(pca)
        entries.varm["PCs"] = np.zeros((len(data.annotations["var"]), pca.n_components_))
        entries.varm["PCs"][data.gene_indices] = pca.components_.T
        if results.steps and isinstance(scaler := results.steps[0], lowdim.StandardScaler):
            entries.uns["pca"] = {
                **entries.uns["pca"],
                "params": {"zero_center": True, "scale": True},
            }
            deviations = np.ones(len(data.annotations["var"]))
            deviations[data.gene_indices] = scaler.scale_
            entries.var[get_scale_column("pca")] = deviations
    return entries


def _build_record(model: SavableEstimator) -> dict[str, object]:
    """Returns the model's entry in `uns`."""
    if isinstance(model, lowdim.PCA):
        return {
            "params": {"zero_center": True},
            "variance": model.explained_variance_,
            "variance_ratio": model.explained_variance_ratio_,
        }
    spec = get_estimator_spec(model)
    names = {*spec.command_parameters, spec.method_parameter, "n_clusters"}
    parameters = {name: value for name, value in model.get_params().items() if name in names}
    parameters |= {name: vars(model).get(f"{name}_") for name in _FITTED_PARAMETERS}
    # None is not supported by older .h5ad readers, and a RandomState by any.
    storable = {
        name: value
        for name, value in parameters.items()
        if isinstance(value, str | int | float | np.number)
    }
    modularity = {"modularity": model.modularity_} if isinstance(model, lowdim.Leiden) else {}
    return {"params": storable, **modularity}
