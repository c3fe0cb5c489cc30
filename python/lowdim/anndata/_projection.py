"""Expresses query cells in the representation of a reference, with genes matched by name."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from pandas import Index

from lowdim._io.genes import GeneMatch, impute_missing_genes, match_genes
from lowdim._io.representations import (
    N_PCS,
    find_pca_key,
    get_expression_matrix,
    get_obsm,
    get_scale_column,
)
from lowdim._utils.typing import FloatArray, Matrix, is_sparse
from lowdim.anndata._pca import get_pca_keys
from lowdim.errors import InputError, Parameter


class SharedSpace(NamedTuple):
    reference: Matrix
    query: Matrix
    # The reference's genes that the query lacks.
    missing_genes: list[str]
    # If the space is the reference's PCA: its key in `obsm`, and all of the query's scores.
    pca_key: str | None = None
    pca_scores: FloatArray | None = None


def project_query(adata: AnnData, reference: AnnData, params: Mapping[str, Any]) -> SharedSpace:
    """`params` are those of the reference's neighbor graph, which select the representation."""
    use_rep, n_pcs, layer = params.get("use_rep"), params.get("n_pcs"), params.get("layer")
    if use_rep == "X" or n_pcs == 0 or (use_rep is None and reference.n_vars <= N_PCS):
        return _match_expression(adata, reference, layer)
    if use_rep is None and layer is not None:
        raise InputError(
            "the reference's graph is on principal components that were not stored: call "
            f"pca(adata_ref, layer={layer!r}), and then neighbors without layer"
        )
    key = use_rep or find_pca_key(reference)
    if key is None:
        raise InputError(Parameter("adata_ref"), " has no principal components: call pca on it")
    reference_values = _densify(get_obsm(reference, key, n_pcs))
    loadings_key, _ = get_pca_keys(key)
    if loadings_key in reference.varm:
        scores, missing_genes = _project_genes(adata, reference, key)
        return SharedSpace(reference_values, scores[:, :n_pcs], missing_genes, key, scores)
    if key in ("X_pca", "pca"):
        raise InputError(
            Parameter("adata_ref"), f" has no loadings in varm[{loadings_key!r}]: call pca on it"
        )
    # A learned representation, such as scVI's, which the caller has computed for both.
    shape = adata.obsm[key].shape if key in adata.obsm else None
    if shape is None or shape[1:] != reference.obsm[key].shape[1:]:
        raise InputError(
            Parameter("adata"),
            f" must have obsm[{key!r}] with {reference.obsm[key].shape[1]} columns, since the "
            f"reference's graph is on it, got {'none' if shape is None else f'shape {shape}'}",
        )
    return SharedSpace(reference_values, _densify(get_obsm(adata, key, n_pcs)), [])


def _match_expression(adata: AnnData, reference: AnnData, layer: str | None) -> SharedSpace:
    _check_scaling(adata, reference)
    reference_values = get_expression_matrix(reference, layer)
    values, match = _select_genes(adata, reference.var_names, layer)
    query = impute_missing_genes(values, match, np.ravel(reference_values.mean(axis=0)))
    return SharedSpace(reference_values, query, match.missing_genes)


def _project_genes(adata: AnnData, reference: AnnData, key: str) -> tuple[FloatArray, list[str]]:
    """A missing gene takes the reference's mean, and so adds nothing to a score."""
    _check_scaling(adata, reference)
    loadings_key, record_key = get_pca_keys(key)
    params = reference.uns.get(record_key, {}).get("params", {})
    layer = params.get("layer")
    loadings = np.nan_to_num(np.asarray(reference.varm[loadings_key], dtype=np.float64))
    if params.get("scale") and (scale_column := get_scale_column(record_key)) in reference.var:
        loadings /= reference.var[scale_column].to_numpy()[:, None]
    is_used = loadings.any(axis=1)
    loadings = loadings[is_used]
    reference_values = get_expression_matrix(reference, layer, is_used)
    reference_scores = _densify(get_obsm(reference, key))

    # AnnData does not store the PCA's mean, and the reference may be a subset of the fitted cells.
    rows = np.random.default_rng(0).permutation(reference.n_obs)[:1000]
    offsets = reference_values[rows] @ loadings - reference_scores[rows]
    if not np.linalg.norm(offsets.std(axis=0)) <= 0.05 * np.linalg.norm(
        reference_scores.std(axis=0)
    ):
        raise InputError(
            Parameter("adata_ref"),
            f" has expression values that do not give its obsm[{key!r}], so they or the scores "
            "have changed since the PCA. Call pca on it again",
        )
    values, match = _select_genes(adata, reference.var_names[is_used], layer)
    is_present, _, missing_genes = match
    scores = values @ loadings[is_present] - offsets.mean(axis=0)
    if missing_genes:
        means = np.ravel(reference_values[:, ~is_present].mean(axis=0))
        scores += means @ loadings[~is_present]
    return scores.astype(reference_scores.dtype), missing_genes


def _select_genes(adata: AnnData, genes: Index, layer: str | None) -> tuple[Matrix, GeneMatch]:
    """Returns the columns of the `genes` that `adata` has, in the order of `genes`."""
    is_selected = adata.var_names.isin(genes)
    selected = adata.var_names[is_selected]
    for name, names in (("adata", selected), ("adata_ref", genes)):
        if names.has_duplicates:
            raise InputError(
                Parameter(name),
                f" has the gene {names[names.duplicated()][0]!r} twice: call var_names_make_unique",
            )
    match = match_genes(list(adata.var_names), list(genes), Parameter("adata"))
    values = get_expression_matrix(adata, layer, is_selected)
    if not np.isfinite(values.data if is_sparse(values) else values).all():
        cell, gene = np.argwhere(~np.isfinite(_densify(values)))[0]
        raise InputError(
            Parameter("adata"),
            f" has a value that is not finite for the cell {adata.obs_names[cell]!r} and the gene "
            f"{selected[gene]!r}",
        )
    return values[:, selected.get_indexer(genes[match.is_present])], match


def _check_scaling(adata: AnnData, reference: AnnData) -> None:
    """`scanpy.pp.scale` records each gene's statistics, and must have used the reference's."""
    statistics = [
        dataset.var.loc[~dataset.var_names.duplicated(), ["mean", "std"]]
        for dataset in (adata, reference)
        if {"mean", "std"} <= set(dataset.var)
    ]
    if len(statistics) < 2:
        return
    actual, expected = statistics[0].align(statistics[1], join="inner")
    if not np.allclose(actual, expected, equal_nan=True):
        raise InputError(
            Parameter("adata"),
            " was scaled by its own means, which removes its differences from the reference. Use "
            'its unscaled values: subtract adata_ref.var["mean"] from them, divide by '
            'adata_ref.var["std"], and remove those two columns from adata.var',
        )


def _densify(values: Matrix) -> FloatArray:
    dense = values.toarray() if is_sparse(values) else values
    return np.asarray(dense, dtype=np.result_type(dense, np.float32))
