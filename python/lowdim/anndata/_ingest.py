import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from anndata import AnnData
from pandas import Categorical

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import CoreMatrix, FloatArray, Matrix, is_sparse
from lowdim._validation.arrays import check_float_input, check_matrix, to_core_matrix
from lowdim._validation.metrics import (
    CoreMetric,
    densify_for_metric,
    densify_for_search,
    resolve_metric,
)
from lowdim._validation.parameters import check_choice
from lowdim.anndata._arguments import check_arguments
from lowdim.anndata._pca import get_pca_keys, remove_pca_model
from lowdim.anndata._projection import project_query
from lowdim.errors import InputError, Parameter
from lowdim.neighbors._label_transfer import vote_labels


def ingest(
    adata: AnnData,
    adata_ref: AnnData,
    *,
    obs: str | Iterable[str] | None = None,
    embedding_method: str | Iterable[str] | None = None,
    labeling_method: str = "knn",
    neighbors_key: str | None = None,
    n_jobs: int | None = None,
    inplace: bool = True,
    copy: bool = False,
) -> AnnData | None:
    """Embed the cells of `adata` in the embeddings of a reference, and transfer its labels.

    Both must be normalized in the same way. Genes are matched by name. Up to a fifth of those that
    the reference uses may be missing: they get the reference's mean, with a warning.

    Writes the embeddings to `obsm`, and each transferred column to `obs`, with its fraction of the
    vote in `column + "_confidence"`. `obs["ingest_novelty"]` is about 1 for a cell that resembles
    the reference's. `uns["ingest"]` has the "missing_genes", and the "novelty_threshold" that 5% of
    the reference's cells exceed.

    Parameters
    ----------
    adata : AnnData
        The query cells.
    adata_ref : AnnData
        The reference cells, with their embeddings and labels. It is not modified.
    obs : str, list of str or None, default=None
        The columns of `adata_ref.obs` to transfer, by a vote of the 15 nearest reference cells.
    embedding_method : {"pca", "umap", "tsne"}, a list of them, or None, default=None
        The embeddings to compute. None means all that the reference has. "pca" requires that the
        reference's graph was built on its PCA.
    labeling_method : str, default="knn"
        Only the default is supported.
    neighbors_key : str or None, default=None
        The key in `adata_ref.uns` of the graph whose representation and metric are used. None means
        the graph of the reference's UMAP.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    inplace : bool, default=True
        False is equivalent to `copy=True`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import make_blobs
    >>> import lowdim
    >>> X, types = make_blobs(100, 10, centers=3, random_state=0)
    >>> reference, query = anndata.AnnData(X[:90]), anndata.AnnData(X[90:])
    >>> reference.obs["type"] = types[:90]
    >>> lowdim.anndata.umap(reference)
    >>> lowdim.anndata.ingest(query, reference, obs="type")
    >>> query.obsm["X_umap"].shape
    (10, 2)
    >>> list(query.obs["type"]) == list(types[90:])
    True
    """
    for dataset in (adata, adata_ref):
        check_arguments(dataset, None, None)
    if adata_ref.n_obs < 2:
        raise InputError(
            Parameter("adata_ref"), f" must have at least 2 cells, got {adata_ref.n_obs}"
        )
    check_choice("labeling_method", labeling_method, {"knn": None})
    if neighbors_key is not None and neighbors_key not in adata_ref.uns:
        raise InputError(Parameter("neighbors_key"), f"={neighbors_key!r} is not in adata_ref.uns")
    params = _get_graph_parameters(adata_ref, neighbors_key)
    labels = {column: _get_labels(adata_ref, column) for column in _list_names(obs)}
    embedding_keys = _find_embedding_keys(adata_ref, embedding_method)
    space = project_query(adata, adata_ref, params)
    if embedding_method is not None and "pca" in embedding_keys and space.pca_key is None:
        raise InputError(
            Parameter("embedding_method"), ' has "pca", but the reference\'s graph is not on a PCA'
        )

    embeddings: dict[str, FloatArray] = {}
    if embedding_keys.pop("pca", None) and space.pca_key and space.pca_scores is not None:
        embeddings[space.pca_key] = space.pca_scores
    metric = _resolve_graph_metric(params)
    with execution_context(n_jobs) as context:
        placer = _build_placer(space.reference, metric, context)
        queries = _convert_cells("adata", densify_for_metric(space.query, metric))
        result = placer.place_with_neighbors(queries, context)
        novelty, threshold = result.novelty, placer.novelty_threshold(context)
        for method, key in embedding_keys.items():
            embedding = check_matrix(key, adata_ref.obsm[key])
            width = _get_kernel_width(adata_ref, method)
            positions = _core.embed_neighbors(result.neighbors, embedding, width, context)
            embeddings[key] = positions.astype(embedding.dtype)

    if space.missing_genes:
        warnings.warn(
            f"adata lacks {len(space.missing_genes)} of the reference's genes, such as "
            f'{space.missing_genes[0]!r}. uns["ingest"]["missing_genes"] lists them',
            stacklevel=2,
        )
    if (novel_fraction := np.mean(novelty > threshold)) > 0.5:
        warnings.warn(
            f"{novel_fraction:.0%} of the cells are unlike the reference's, so their labels and "
            "positions are unreliable. Check that both are normalized and scaled alike",
            stacklevel=2,
        )
    copy = copy or not inplace
    adata = adata.copy() if copy else adata
    adata.obsm.update(embeddings)
    if space.pca_key in embeddings:
        remove_pca_model(adata, *get_pca_keys(str(space.pca_key)))
    for column, values in labels.items():
        vote = vote_labels(
            result.neighbors.distances, result.neighbors.indices, values.codes.astype(np.int64)
        )
        adata.obs[column] = Categorical.from_codes(vote.codes, dtype=values.dtype)
        adata.obs[f"{column}_confidence"] = vote.confidence
        adata.uns.pop(f"{column}_colors", None)
        if (colors := adata_ref.uns.get(f"{column}_colors")) is not None:
            adata.uns[f"{column}_colors"] = np.array(colors)
    adata.obs["ingest_novelty"] = novelty
    adata.uns["ingest"] = {
        "missing_genes": np.array(space.missing_genes, dtype=str),
        "novelty_threshold": threshold,
    }
    return adata if copy else None


def _resolve_graph_metric(params: dict[str, Any]) -> CoreMetric:
    metric = params.get("metric", "euclidean")
    if metric in ("custom", "precomputed"):
        raise InputError(
            Parameter("metric"),
            f" of the reference's graph is {metric}, so it cannot be computed for new cells",
        )
    # scanpy stores `metric_kwds`.
    return resolve_metric(metric, params.get("metric_kwds"), params_name="metric_kwds")


def _convert_cells(name: str, values: Matrix) -> CoreMatrix:
    if is_sparse(values):
        return to_core_matrix(check_float_input(values, 1, sparse=True))
    return check_matrix(name, values)


def _build_placer(reference: Matrix, metric: CoreMetric, context: _core.Context) -> _core.Placer:
    """Indexes the reference cells. Neighbors and novelty do not depend on the embedding."""
    samples = _convert_cells("adata_ref", densify_for_search(reference, metric))
    embedding = np.zeros((reference.shape[0], 1))
    fitted = _core.FittedMap(
        samples, metric, embedding, _core.Spacings(), False, 1, 0, True, _core.TrainingIndex()
    )
    return _core.Placer(fitted, context)


def _get_graph_parameters(reference: AnnData, neighbors_key: str | None) -> dict[str, Any]:
    """By default, the graph is the one that the reference's UMAP embeds."""
    umap_params: dict[str, Any] = reference.uns.get("umap", {}).get("params", {})
    if neighbors_key is None and umap_params.keys() & {"use_rep", "layer", "n_pcs", "metric"}:
        return umap_params
    key = neighbors_key or umap_params.get("neighbors_key", "neighbors")
    return dict(reference.uns.get(key, {}).get("params", {}))


def _list_names(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(() if names is None else names)


def _get_labels(reference: AnnData, column: str) -> Categorical:
    if column not in reference.obs:
        raise InputError(
            Parameter("obs"), f" names {column!r}, but adata_ref.obs has {list(reference.obs)}"
        )
    values = reference.obs[column]
    if values.dtype.kind == "f" and (values.dropna() % 1).any():
        raise InputError(Parameter("obs"), f" names {column!r}, which is continuous, not labels")
    return Categorical(values)


def _find_embedding_keys(reference: AnnData, methods: str | Iterable[str] | None) -> dict[str, str]:
    """Maps each of `methods` to its key in `obsm`: scanpy's original one, or else its newer one."""
    available = {
        method: key
        for method in ("pca", "umap", "tsne")
        for key in (method, f"X_{method}")
        if key in reference.obsm
    }
    if methods is None:
        return available
    names = _list_names(methods)
    if absent := [name for name in names if name not in available]:
        raise InputError(
            Parameter("embedding_method"),
            f" has {absent[0]!r}, but the reference's embeddings are {list(available)}",
        )
    return {name: available[name] for name in names}


def _get_kernel_width(reference: AnnData, method: str) -> float:
    params = reference.uns.get(method, {}).get("params", {})
    return _core.UmapCurve(params.get("a", 1), params.get("b", 1)).width
