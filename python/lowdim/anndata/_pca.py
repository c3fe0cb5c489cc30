from enum import Enum
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike, DTypeLike

import lowdim
from lowdim._io.representations import (
    get_default_component_count,
    get_default_mask,
    get_expression_matrix,
    get_obsm,
    get_scale_column,
    get_variable_mask,
)
from lowdim._utils.typing import FloatArray, Matrix, is_sparse
from lowdim._validation.parameters import check_bool
from lowdim.anndata._accessors import accept_accessors
from lowdim.anndata._arguments import check_arguments, drop_none
from lowdim.errors import InputError, Parameter


class _Default(Enum):
    """Distinguishes an omitted `mask_var` from None."""

    VALUE = "default"

    def __repr__(self) -> str:
        return "<default>"


@accept_accessors("obsm")
def pca(
    adata: AnnData,
    n_comps: int | None = None,
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    mask_var: ArrayLike | _Default | None = _Default.VALUE,
    use_highly_variable: bool | None = None,
    zero_center: bool = True,
    scale: bool = False,
    dtype: DTypeLike = "float32",
    key_added: str | None = None,
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Compute the principal components of an AnnData.

    Writes the scores in `obsm["X_pca"]`, of shape (n_obs, n_comps), the loadings in `varm["PCs"]`,
    of shape (n_vars, n_comps), and "variance", "variance_ratio" and "params" in `uns["pca"]`.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    n_comps : int or None, default=None
        The number of components. None means 50, or one less than the number of cells or variables
        if that is smaller.
    use_rep : str or None, default=None
        A key of `obsm` to reduce in place of `X`. The loadings then go in `uns`, as "components" of
        shape (n_features, n_comps).
    layer : str or None, default=None
        The layer to reduce in place of `X`.
    mask_var : str, array-like of shape (n_vars,) or None, optional
        The variables to use: the name of a column of `var`, a boolean mask, or None for all. If
        omitted, `var["highly_variable"]` if that exists.
    use_highly_variable : bool or None, default=None
        True means `mask_var="highly_variable"`, and False means `mask_var=None`.
    zero_center : bool, default=True
        Only the default is supported. Sparse data is centered without being densified.
    scale : bool, default=False
        Whether to scale each variable to unit variance first. `X` is unchanged, and sparse data is
        not densified. The standard deviations go in `var["pca_scale"]`, or
        `var[key_added + "_scale"]`.
    dtype : data type, default="float32"
        The dtype of the scores.
    key_added : str or None, default=None
        If given, the key in each of `obsm`, `varm` and `uns`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.PCA`, such as `whiten` or `n_jobs`.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Notes
    -----
    scanpy's keywords are accepted as aliases: `use` for `use_rep` or `layer`; `out` for
    `key_added`; `mask` for `mask_var`; `rng` for `random_state`.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import load_iris
    >>> import lowdim
    >>> adata = anndata.AnnData(load_iris().data)
    >>> lowdim.anndata.pca(adata, 2)
    >>> adata.obsm["X_pca"].shape, adata.varm["PCs"].shape
    ((150, 2), (4, 2))
    >>> adata.uns["pca"]["variance_ratio"].round(3)
    array([0.925, 0.053])
    """
    check_arguments(adata, use_rep, layer)
    if not zero_center:
        raise InputError(
            Parameter("zero_center"),
            " must be True. Sparse data is centered without being densified",
        )
    if use_highly_variable is not None:
        if mask_var is not _Default.VALUE:
            raise InputError("pass only one of ", Parameter("mask_var"), " and use_highly_variable")
        mask_var = "highly_variable" if use_highly_variable else None
    uses_variables = use_rep in (None, "X")
    if mask_var is _Default.VALUE:
        mask_var = get_default_mask(adata) if uses_variables else None
    if mask_var is not None and not uses_variables:
        raise InputError(Parameter("mask_var"), f" cannot be combined with use_rep={use_rep!r}")
    mask = get_variable_mask(adata, mask_var)
    values = (
        get_expression_matrix(adata, layer, mask)
        if uses_variables
        else get_obsm(adata, str(use_rep))
    )
    model = lowdim.PCA(
        get_default_component_count(values.shape) if n_comps is None else n_comps, **options
    )
    deviations = None
    if check_bool("scale", scale):
        values, deviations = _scale_variables(values, model.n_jobs)
    scores = model.set_output(transform="default").fit_transform(values).astype(dtype, copy=False)

    adata = adata.copy() if copy else adata
    record = {
        "params": drop_none(
            zero_center=True, scale=scale or None, mask_var=mask_var, layer=layer, use_rep=use_rep
        ),
        "variance": model.explained_variance_,
        "variance_ratio": model.explained_variance_ratio_,
    }
    adata.obsm[key_added or "X_pca"] = scores
    remove_pca_model(adata, key_added or "PCs", key_added or "pca")
    if uses_variables:
        selection = slice(None) if mask is None else mask
        if deviations is not None:
            all_deviations = np.ones(adata.n_vars)
            all_deviations[selection] = deviations
            adata.var[get_scale_column(key_added or "pca")] = all_deviations
        loadings = np.zeros((adata.n_vars, model.n_components_))
        loadings[selection] = model.components_.T
        adata.varm[key_added or "PCs"] = loadings
    else:
        record["components"] = model.components_.T
    adata.uns[key_added or "pca"] = record
    return adata if copy else None


def get_pca_keys(obsm_key: str) -> tuple[str, str]:
    """The keys of a PCA in `varm` and in `uns`."""
    return ("PCs", "pca") if obsm_key == "X_pca" else (obsm_key, obsm_key)


def remove_pca_model(adata: AnnData, loadings_key: str, record_key: str) -> None:
    """Removes the entries that describe scores which have been replaced."""
    adata.varm.pop(loadings_key, None)
    if adata.uns.pop(record_key, {}).get("params", {}).get("scale"):
        adata.var = adata.var.drop(columns=get_scale_column(record_key), errors="ignore")


def _scale_variables(values: Matrix, n_jobs: int | None) -> tuple[Matrix, FloatArray]:
    """Divides by the sample standard deviation, as scanpy does. PCA centers implicitly."""
    scaler = lowdim.StandardScaler(with_mean=not is_sparse(values), n_jobs=n_jobs).fit(values)
    cell_count = values.shape[0]
    deviations = np.asarray(scaler.scale_) * np.sqrt(cell_count / max(1, cell_count - 1))
    scaler.scale_ = deviations
    return scaler.set_output(transform="default").transform(values), deviations
