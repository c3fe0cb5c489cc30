"""Leiden clustering of a stored or new neighbor graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from pandas import Categorical
from scipy.sparse import csr_array

import lowdim
from lowdim._utils.typing import Matrix, RandomStateLike
from lowdim.anndata._accessors import accept_accessors
from lowdim.anndata._arguments import check_arguments, drop_none, get_storable_seed
from lowdim.anndata._labels import make_categorical, write_clusters
from lowdim.anndata._representation import choose_representation
from lowdim.anndata._stored_graph import choose_graph_key
from lowdim.errors import InputError, Parameter
from lowdim.manifold._neighbor_graph import compute_neighbor_graph


@accept_accessors("obs", accepts_graph=True)
def leiden(
    adata: AnnData,
    resolution: float = 1,
    *,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    random_state: RandomStateLike = 0,
    use_weights: bool = True,
    directed: bool | None = None,
    flavor: str | None = None,
    partition_type: None = None,
    adjacency: Matrix | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Cluster the neighbor graph of an AnnData with the Leiden algorithm.

    Writes the categorical `obs["leiden"]`, and the parameters and modularity in `uns["leiden"]`. It
    uses the graph that `neighbors` or `scanpy.pp.neighbors` stored. If there is none, or if
    `use_rep`, `layer` or `n_pcs` is given, it builds a graph from that representation, and does not
    store it.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    resolution : float, default=1
        Larger values give more clusters.
    restrict_to : tuple of (str, list of str), default=None
        A column of `obs` and some of its categories. Only those cells are subclustered, as "A,0",
        "A,1" and so on. The others keep their category.
    random_state : int, RandomState or None, default=0
        The random seed.
    use_weights : bool, default=True
        Whether to use the edge weights. If false, every edge has weight 1.
    adjacency : {ndarray, sparse matrix} of shape (n_obs, n_obs), default=None
        Edge weights to use in place of a stored graph.
    neighbors_key : str or None, default=None
        The `key_added` of the `neighbors` call whose graph to use. None means the default graph.
    obsp : str or None, default=None
        The key in `obsp` of any symmetric matrix of edge weights, in place of `neighbors_key`.
    n_pcs : int or None, default=None
        The number of leading columns of the representation to use. None means all. Without
        `use_rep`, 0 selects `X`.
    use_rep : str or None, default=None
        The representation: a key of `obsm`, or "X". None means `X` for up to 50 variables, and
        otherwise `obsm["X_pca"]` or `obsm["pca"]`. If both are absent, `pca` is called first.
    layer : str or None, default=None
        The layer that replaces `X`. Its principal components are computed, and not stored.
    key_added : str or None, default=None
        The name of the column in `obs`, and the key in `uns`. None means "leiden", or "leiden_R"
        with `restrict_to`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.Leiden`, such as `n_iterations`. `n_neighbors`, `metric` and
        `metric_params` are errors unless a graph is built.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Other Parameters
    ----------------
    directed : bool or None, default=None
        Ignored: the graph is undirected. It and the following exist for compatibility with scanpy.
    flavor : str or None, default=None
        Ignored.
    partition_type : None, default=None
        Only the default is supported: the objective is modularity.

    Notes
    -----
    scanpy's keywords are accepted as aliases: `use` for `use_rep`, `layer` or `obsp`; `out` for
    `key_added`; `rng` for `random_state`.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import make_blobs
    >>> import lowdim
    >>> adata = anndata.AnnData(make_blobs(90, 10, centers=3, random_state=0)[0])
    >>> lowdim.anndata.neighbors(adata)
    >>> lowdim.anndata.leiden(adata, resolution=0.5)
    >>> adata.obs["leiden"].value_counts(sort=False).to_dict()
    {'0': 30, '1': 30, '2': 30}
    """
    check_arguments(adata, use_rep, layer)
    if partition_type is not None:
        raise InputError(
            Parameter("partition_type"), " is not supported: the objective is modularity"
        )
    graph_options = {
        name: options.pop(name)
        for name in ("n_neighbors", "metric", "metric_params")
        if name in options
    }
    model = lowdim.Leiden(resolution, affinity="precomputed", random_state=random_state, **options)
    if adjacency is None:
        graph_key = choose_graph_key(
            adata,
            neighbors_key,
            obsp,
            representation=(use_rep, layer, n_pcs),
            graph_options=graph_options,
        )
        adata = adata.copy() if copy else adata
        if graph_key is None:
            adata, values = choose_representation(adata, n_pcs, use_rep, layer, False, model.n_jobs)
            metric_params = graph_options.pop("metric_params", None)
            adjacency = compute_neighbor_graph(
                values, n_jobs=model.n_jobs, metric_kwds=metric_params, **graph_options
            ).connectivities
        else:
            adjacency = adata.obsp[graph_key]
    elif graph_options or any(
        value is not None for value in (neighbors_key, obsp, use_rep, layer, n_pcs)
    ):
        raise InputError(
            Parameter("adjacency"),
            " cannot be combined with arguments that select or build a graph",
        )
    elif adjacency.shape != (adata.n_obs, adata.n_obs):
        raise InputError(
            Parameter("adjacency"),
            f" must have a row and a column for each of the {adata.n_obs} cells, "
            f"got shape {adjacency.shape}",
        )
    else:
        adata = adata.copy() if copy else adata

    weights = csr_array(adjacency) if use_weights else csr_array(adjacency).sign()
    if restrict_to is None:
        clusters = make_categorical(model.fit_predict(weights))
    elif isinstance(restrict_to, str) or len(restrict_to) != 2:
        raise InputError(
            Parameter("restrict_to"), f" must be (column, categories), got {restrict_to!r}"
        )
    else:
        clusters = _subcluster(model, weights, adata, *restrict_to)
    params = drop_none(
        resolution=resolution,
        random_state=get_storable_seed(random_state),
        n_iterations=model.n_iterations,
        use_rep=use_rep,
        layer=layer,
    )
    key = key_added or ("leiden" if restrict_to is None else "leiden_R")
    write_clusters(adata, key, clusters, {"params": params, "modularity": model.modularity_})
    return adata if copy else None


def _subcluster(
    model: lowdim.Leiden, weights: csr_array, adata: AnnData, column: str, groups: Sequence[str]
) -> Categorical:
    if column not in adata.obs:
        raise InputError(Parameter("restrict_to"), f" names {column!r}, which is not in obs")
    groups = [groups] if isinstance(groups, str) else [str(group) for group in groups]
    clusters = Categorical(adata.obs[column]).remove_unused_categories().rename_categories(str)
    if not groups or not set(groups) <= set(clusters.categories):
        raise InputError(
            Parameter("restrict_to"),
            f" must list some of {list(clusters.categories)} from obs[{column!r}], got {groups}",
        )
    mask = clusters.isin(groups)
    subclusters = make_categorical(model.fit_predict(weights[mask][:, mask])).rename_categories(
        lambda label: f"{'-'.join(groups)},{label}"
    )
    clusters = clusters.add_categories(
        subclusters.categories.difference(clusters.categories, sort=False)
    )
    clusters[mask] = np.asarray(subclusters)
    return clusters.remove_unused_categories()
