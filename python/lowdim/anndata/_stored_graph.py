"""Finds the neighbor graph under the keys that scanpy writes."""

from collections.abc import Collection

from anndata import AnnData

from lowdim.errors import InputError, Parameter


def choose_graph_key(
    adata: AnnData,
    neighbors_key: str | None,
    obsp: str | None,
    *,
    representation: tuple[object, ...],
    graph_options: Collection[str],
) -> str | None:
    """Returns the connectivities' key in `obsp`, or None if a new graph must be built.

    Any value in `representation` that is not None requests a new graph. `graph_options` names the
    given arguments that only apply to one.
    """
    if any(value is not None for value in representation):
        if neighbors_key or obsp:
            raise InputError(
                "pass neighbors_key or obsp, or else use_rep, layer or n_pcs, not both"
            )
        return None
    key = _find_graph_key(adata, neighbors_key, obsp)
    if key is not None and graph_options:
        raise InputError(
            Parameter(min(graph_options)),
            f" does not apply to the stored graph obsp[{key!r}]: "
            "pass use_rep or n_pcs to build a new graph",
        )
    return key


def _find_graph_key(adata: AnnData, neighbors_key: str | None, obsp: str | None) -> str | None:
    """Returns the connectivities' key in `obsp`, or None if none are requested or stored."""
    if obsp is not None and neighbors_key is not None:
        raise InputError("pass only one of ", Parameter("neighbors_key"), " and obsp")
    if obsp is None:
        if neighbors_key is not None and neighbors_key not in adata.uns:
            raise InputError(
                Parameter("neighbors_key"),
                f"={neighbors_key!r} is not a key of uns; it has {list(adata.uns)}",
            )
        record = adata.uns.get(neighbors_key or "neighbors", {})
        # Old versions of scanpy do not record the default key.
        is_default = neighbors_key in (None, "neighbors")
        default_key = "connectivities" if is_default else f"{neighbors_key}_connectivities"
        obsp = record.get("connectivities_key", default_key)
        if neighbors_key is None and obsp not in adata.obsp:
            return None
    if obsp not in adata.obsp:
        raise InputError(f"obsp has no {obsp!r}; it has {list(adata.obsp)}")
    return obsp
