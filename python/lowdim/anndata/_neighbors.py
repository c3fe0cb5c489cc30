from anndata import AnnData

from lowdim._utils.typing import RandomStateLike
from lowdim._validation.metrics import MetricLike, MetricParams
from lowdim.anndata._accessors import accept_accessors
from lowdim.anndata._arguments import drop_none, get_storable_metric, get_storable_seed
from lowdim.anndata._representation import choose_representation
from lowdim.errors import InputError, Parameter
from lowdim.manifold._neighbor_graph import compute_jaccard_weights, compute_neighbor_graph


@accept_accessors("obsp")
def neighbors(
    adata: AnnData,
    n_neighbors: int = 15,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    metric: MetricLike | None = None,
    metric_kwds: MetricParams = None,
    knn: bool = True,
    method: str = "umap",
    random_state: RandomStateLike = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
    connectivities_key: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Compute the k-nearest-neighbor (kNN) graph of the cells of an AnnData.

    Writes `obsp["distances"]` and `obsp["connectivities"]`, which are float32 CSR matrices of shape
    (n_obs, n_obs), and the parameters in `uns["neighbors"]`. The search is approximate from 30,000
    cells, or from 10,000 with at least 192 features.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    n_neighbors : int, default=15
        The size of a cell's neighborhood, counting the cell.
    n_pcs : int or None, default=None
        The number of leading columns of the representation to use. None means all. Without
        `use_rep`, 0 selects `X`.
    use_rep : str or None, default=None
        The representation: a key of `obsm`, or "X". None means `X` for up to 50 variables, and
        otherwise `obsm["X_pca"]` or `obsm["pca"]`. If both are absent, `pca` is called first.
    layer : str or None, default=None
        The layer that replaces `X`. Its principal components are computed, and not stored.
    metric : str, callable or None, default=None
        The distance between cells: a function of two samples, or a name such as "cosine".
        `NearestNeighbors` lists every name. None means "euclidean".
    metric_kwds : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    knn : bool, default=True
        Only the default is supported.
    method : {"umap", "jaccard"}, default="umap"
        The connectivities: UMAP's fuzzy graph, or the overlap of the two cells' neighbors.
    random_state : int, RandomState or None, default=0
        It is only stored in `uns`: the result is deterministic.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.
    key_added : str or None, default=None
        If given, the keys are `key_added + "_distances"` and `key_added + "_connectivities"` in
        `obsp`, and `key_added` in `uns`.
    connectivities_key : str or None, default=None
        Instead of `key_added`, the key of the connectivities in `obsp` and of the parameters in
        `uns`. The distances are then in `obsp[connectivities_key + "_distances"]`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Notes
    -----
    scanpy's keywords are accepted as aliases: `use` for `use_rep` or `layer`; `out` for
    `connectivities_key`; `rng` for `random_state`.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import make_blobs
    >>> import lowdim
    >>> adata = anndata.AnnData(make_blobs(90, 10, centers=3, random_state=0)[0])
    >>> lowdim.anndata.neighbors(adata, n_neighbors=5)
    >>> sorted(adata.obsp)
    ['connectivities', 'distances']
    >>> adata.obsp["distances"][0].nnz
    4
    """
    for name, value, supported in (("knn", knn, [True]), ("method", method, ["umap", "jaccard"])):
        if value not in supported:
            raise InputError(
                Parameter(name),
                f"={value!r} is not supported: call scanpy.pp.neighbors, which takes "
                "transformer=lowdim.KNeighborsTransformer()",
            )
    if key_added and connectivities_key:
        raise InputError(
            "pass only one of ", Parameter("key_added"), " and out or connectivities_key"
        )
    metric = metric or "euclidean"
    adata, values = choose_representation(adata, n_pcs, use_rep, layer, copy, n_jobs)
    graph = compute_neighbor_graph(values, n_neighbors, metric, n_jobs, metric_kwds)
    name = connectivities_key or key_added or "neighbors"
    prefix = f"{name}_" if connectivities_key or name != "neighbors" else ""
    connectivities_key = connectivities_key or f"{prefix}connectivities"
    adata.obsp[f"{prefix}distances"] = graph.distances
    adata.obsp[connectivities_key] = (
        compute_jaccard_weights(graph.distances) if method == "jaccard" else graph.connectivities
    )
    adata.uns[name] = {
        "distances_key": f"{prefix}distances",
        "connectivities_key": connectivities_key,
        "params": drop_none(
            n_neighbors=graph.n_neighbors,
            method=method,
            metric=get_storable_metric(metric, metric_kwds),
            random_state=get_storable_seed(random_state),
            use_rep=use_rep,
            n_pcs=n_pcs,
            layer=layer,
        ),
    }
    return adata if copy else None
