"""Reads .h5ad files, and chooses their features as scanpy does."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from lowdim._io.columns import decode_dictionary
from lowdim._io.counts import compute_library_sizes, warn_of_raw_counts
from lowdim._io.dataset import (
    Dataset,
    get_column_indices,
    require_columns,
    require_non_feature_columns,
)
from lowdim._io.header_detection import INDEX_COLUMN, deduplicate_names
from lowdim._io.options import ReadOptions
from lowdim._io.report import Report
from lowdim._io.representations import (
    N_PCS,
    find_pca_key,
    get_default_component_count,
    get_default_mask,
    get_expression_matrix,
    get_obsm,
    get_variable_mask,
)
from lowdim._io.shown_columns import extract_features
from lowdim._utils.optional_dependencies import require_extra

if TYPE_CHECKING:
    from anndata import AnnData


def read_h5ad(options: ReadOptions, model_names: Sequence[str] | None, report: Report) -> Dataset:
    require_extra("anndata", "anndata")
    import anndata

    try:
        adata = anndata.read_h5ad(options.file)
    except (OSError, KeyError, TypeError) as error:
        raise ValueError(f"the file is not a valid .h5ad file ({error})") from error
    adata = adata.T if options.transpose else adata
    require_non_feature_columns(
        options, [*adata.obs.columns, INDEX_COLUMN, *options.metadata_columns]
    )
    pca_key = find_pca_key(adata) if _should_use_stored_pca(options, adata, model_names) else None
    key = options.use_rep or pca_key or "X"
    if key == "X":
        data = _build_expression_dataset(adata, options, model_names, report)
    elif options.normalize:
        raise ValueError(f"--normalize applies to genes, so it cannot be used with --use-rep {key}")
    else:
        values = get_obsm(adata, key)
        data = Dataset(values, [f"{key}[{index}]" for index in range(values.shape[1])])
        require_columns("--drop", options.drop, options.metadata_columns)
        if model_names is not None:
            data.features, data.feature_names = (
                values[:, get_column_indices(model_names, data.feature_names)],
                list(model_names),
            )
        report.add_message(f"The features are from obsm[{key!r}].")
    data.skip_heuristics = True
    data.annotations = {name: dict(getattr(adata, name)) for name in ("obsm", "varm", "uns")}
    data.annotations |= {"obs": adata.obs, "var": adata.var}
    if options.id not in adata.obs or options.metadata:
        data.id_column, data.passthrough_columns[INDEX_COLUMN] = (
            INDEX_COLUMN,
            decode_dictionary(pa.array(adata.obs_names)),
        )
    for name in (options.id, options.label, *options.categorical):
        if name is not None and name in adata.obs:
            data.passthrough_columns[name] = decode_dictionary(pa.array(adata.obs[name]))
    _add_shown_columns(data, adata, options, report)
    return data


def _add_shown_columns(data: Dataset, adata: AnnData, options: ReadOptions, report: Report) -> None:
    """As in scanpy's plots, genes are from `raw` if there is one, since X may be scaled."""
    data.shown_columns = {
        name: decode_dictionary(pa.array(adata.obs[name]))
        for name in options.show
        if name in adata.obs
    }
    names = [name for name in options.show if name not in adata.obs]
    use_raw = adata.raw is not None and not (options.layer or options.normalize)
    source = adata.raw if use_raw else adata
    genes = deduplicate_names(map(str, source.var_names))
    if not set(names).isdisjoint(genes):
        matrix = get_expression_matrix(source, options.layer)
        data.shown_features = extract_features(matrix, genes, names)
        if use_raw:
            report.add_message("The genes of --show are from raw.X.")


def _should_use_stored_pca(
    options: ReadOptions, adata: AnnData, model_names: Sequence[str] | None
) -> bool:
    selects_genes = model_names or options.layer or options.drop or options.normalize
    return options.allow_stored_pca and not selects_genes and adata.n_vars > N_PCS


def _build_expression_dataset(
    adata: AnnData, options: ReadOptions, model_names: Sequence[str] | None, report: Report
) -> Dataset:
    genes = deduplicate_names(map(str, adata.var_names))
    require_columns("--drop", options.drop, [*genes, *options.metadata_columns])
    source = f"layers[{options.layer!r}]" if options.layer else "X"
    matrix = get_expression_matrix(adata, options.layer)
    # A library size is the total of all the genes, including those that are not features.
    library_sizes = compute_library_sizes(matrix, genes) if options.normalize else None
    if model_names is not None:
        report.add_message(f"The features are from {source}.")
        data = Dataset(matrix, genes, library_sizes=library_sizes)
        data.select_model_genes(model_names)
        return data
    needs_pca = options.use_rep is None and (options.is_pca_input or adata.n_vars > N_PCS)
    is_highly_variable = get_variable_mask(adata, get_default_mask(adata)) if needs_pca else None
    mask = ~np.isin(genes, options.drop) & (
        True if is_highly_variable is None else is_highly_variable
    )
    values = matrix if mask.all() else matrix[:, mask]
    qualifier = "" if is_highly_variable is None else "the highly variable genes of "
    report.add_message(f"The features are {qualifier}{source}.")
    if not options.normalize:
        warn_of_raw_counts(values, source, report)
    component_count = (
        get_default_component_count(values.shape)
        if needs_pca and not options.is_pca_input
        else None
    )
    names = [gene for gene, is_selected in zip(genes, mask, strict=True) if is_selected]
    return Dataset(
        values,
        names,
        component_count=component_count,
        library_sizes=library_sizes,
        gene_indices=np.flatnonzero(mask),
    )
