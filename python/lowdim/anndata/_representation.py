"""Chooses the input of an estimator, as scanpy does."""

from anndata import AnnData

import lowdim
from lowdim._io.representations import (
    N_PCS,
    find_pca_key,
    get_default_component_count,
    get_default_mask,
    get_expression_matrix,
    get_obsm,
    get_variable_mask,
)
from lowdim._utils.typing import Matrix
from lowdim._validation.parameters import check_int
from lowdim.anndata._arguments import check_arguments
from lowdim.anndata._pca import pca


def choose_representation(
    adata: AnnData,
    n_pcs: int | None,
    use_rep: str | None,
    layer: str | None,
    copy: bool,
    n_jobs: int | None,
) -> tuple[AnnData, Matrix]:
    """Returns the AnnData to write to, and the input matrix for the estimator."""
    check_arguments(adata, use_rep, layer)
    n_pcs = None if n_pcs is None else check_int("n_pcs", n_pcs)
    adata = adata.copy() if copy else adata
    if use_rep not in (None, "X"):
        return adata, get_obsm(adata, str(use_rep), n_pcs)
    if use_rep == "X" or n_pcs == 0 or adata.n_vars <= N_PCS:
        return adata, get_expression_matrix(adata, layer)
    if layer is not None:
        values = get_expression_matrix(
            adata, layer, get_variable_mask(adata, get_default_mask(adata))
        )
        model = lowdim.PCA(n_pcs or get_default_component_count(values.shape), n_jobs=n_jobs)
        return adata, model.set_output(transform="default").fit_transform(values)
    if key := find_pca_key(adata):
        return adata, get_obsm(adata, key, n_pcs)
    pca(adata, n_pcs, n_jobs=n_jobs)
    return adata, get_obsm(adata, "X_pca", n_pcs)
