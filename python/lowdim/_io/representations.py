"""Selects the feature matrix of an AnnData, as scanpy does."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdim._utils.typing import Matrix, is_sparse

if TYPE_CHECKING:
    from anndata import AnnData

# Data with more variables than this is reduced to this number of principal components.
N_PCS = 50


def get_variable_mask(adata: AnnData, mask_var: str | ArrayLike | None) -> NDArray[np.bool_] | None:
    """Returns the boolean mask of the variables that `mask_var` selects, or None for all."""
    if mask_var is None:
        return None
    if isinstance(mask_var, str):
        _require_key("var", adata.var, mask_var)
        mask_var = adata.var[mask_var]
    mask = np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(
            f"mask_var must be True or False for each of the {adata.n_vars} variables, "
            f"got {mask.dtype} of shape {mask.shape}"
        )
    if not mask.any():
        raise ValueError(
            "mask_var, which is var['highly_variable'] by default, selects no variables"
        )
    return mask


def find_pca_key(adata: AnnData) -> str | None:
    """The key of the PCA scores in `obsm`: scanpy's original one, or else its newer one."""
    return next((key for key in ("X_pca", "pca") if key in adata.obsm), None)


def get_scale_column(record_key: str) -> str:
    """The column of `var` that has the standard deviations of the PCA in `uns[record_key]`."""
    return f"{record_key}_scale"


def get_default_mask(adata: AnnData) -> str | None:
    return "highly_variable" if "highly_variable" in adata.var else None


def get_expression_matrix(
    adata: AnnData, layer: str | None, mask: NDArray[np.bool_] | None = None
) -> Matrix:
    if layer is not None:
        _require_key("layers", adata.layers, layer)
    values = adata.X if layer is None else adata.layers[layer]
    if values is None:
        raise ValueError("this AnnData has no X: select a layer, or a representation in obsm")
    # A backed matrix is loaded into memory in full.
    values = values.to_memory() if hasattr(values, "to_memory") else values
    if mask is None or mask.all():
        return _convert_to_matrix(values)
    # Only the selected variables of a Dask array are loaded.
    if _is_dask_array(values):
        return _convert_to_matrix(values[:, mask])
    return _convert_to_matrix(values)[:, mask]


def get_obsm(adata: AnnData, key: str, n_pcs: int | None = None) -> Matrix:
    _require_key("obsm", adata.obsm, key)
    values = _convert_to_matrix(adata.obsm[key])
    if n_pcs is not None and not 0 < n_pcs <= values.shape[1]:
        raise ValueError(f"n_pcs must be from 1 to {values.shape[1]} for {key!r}, got {n_pcs}")
    return values[:, :n_pcs]


def get_default_component_count(shape: tuple[int, ...]) -> int:
    return max(1, min(N_PCS, min(shape) - 1))


def _is_dask_array(values: object) -> bool:
    return hasattr(values, "__dask_graph__")


def _convert_to_matrix(values: Any) -> Matrix:
    values = values.compute() if _is_dask_array(values) else values
    return values.tocsr() if is_sparse(values) else np.asarray(values)


def _require_key(attribute_name: str, mapping: Collection[str | None], key: str) -> None:
    if key not in mapping:
        names = [name for name in mapping if name is not None]  # anndata lists X as the layer None
        raise ValueError(f"{attribute_name} has no {key!r}; it has {names}")
