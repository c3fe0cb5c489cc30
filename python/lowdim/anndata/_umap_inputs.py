"""Reads UMAP's initialization from the keys that scanpy writes."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lowdim._io.representations import get_obsm
from lowdim.anndata._accessors import resolve_accessor
from lowdim.errors import InputError, Parameter

if TYPE_CHECKING:
    from anndata import AnnData


def resolve_init(adata: AnnData, init_pos: ArrayLike | None, n_components: int) -> ArrayLike:
    """Converts scanpy's `init_pos` to the `init` of `lowdim.UMAP`."""
    if init_pos is None:
        return "auto"
    if isinstance(init_pos, str) and (init_pos in adata.obsm or "." not in init_pos):
        if init_pos not in adata.obsm:
            return _get_paga_positions(adata) if init_pos == "paga" else init_pos
        key = init_pos
    else:
        attribute, accessor_key = resolve_accessor(init_pos)
        if attribute != "obsm":
            return init_pos
        key = str(accessor_key)
    return np.asarray(get_obsm(adata, key)[:, :n_components])


def _get_paga_positions(adata: AnnData) -> ArrayLike:
    """Each cell starts at its group's node. The core's jitter separates equal positions."""
    paga = adata.uns.get("paga", {})
    if "pos" not in paga:
        raise InputError(
            Parameter("init_pos"), '="paga" requires uns["paga"]["pos"]: call scanpy.pl.paga first'
        )
    group_indices = np.asarray(adata.obs[paga["groups"]].cat.codes)
    return np.asarray(paga["pos"])[group_indices]
