"""t-SNE and UMAP."""

from typing import Any

from anndata import AnnData
from numpy.typing import ArrayLike

import lowdim
from lowdim._utils.typing import RandomStateLike
from lowdim._validation.parameters import check_choice, check_int
from lowdim.anndata._accessors import accept_accessors
from lowdim.anndata._arguments import (
    check_arguments,
    drop_none,
    get_storable_metric,
    get_storable_seed,
)
from lowdim.anndata._representation import choose_representation
from lowdim.anndata._stored_graph import choose_graph_key
from lowdim.anndata._umap_inputs import resolve_init
from lowdim.errors import InputError, Parameter
from lowdim.manifold._umap_layout import GRAPH_PARAMETERS, compute_graph_layout


@accept_accessors("obsm")
def tsne(
    adata: AnnData,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    random_state: RandomStateLike = 0,
    use_fast_tsne: bool = False,
    key_added: str | None = None,
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Embed the cells of an AnnData with t-SNE.

    Writes `obsm["X_tsne"]`, a float32 array of shape (n_obs, n_components), and the parameters in
    `uns["tsne"]`.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    n_pcs : int or None, default=None
        The number of leading columns of the representation to use. None means all. Without
        `use_rep`, 0 selects `X`.
    use_rep : str or None, default=None
        The representation: a key of `obsm`, or "X". None means `X` for up to 50 variables, and
        otherwise `obsm["X_pca"]` or `obsm["pca"]`. If both are absent, `pca` is called first.
    layer : str or None, default=None
        The layer that replaces `X`. Its principal components are computed, and not stored.
    random_state : int, RandomState or None, default=0
        The random seed.
    use_fast_tsne : bool, default=False
        Ignored. It exists for compatibility with scanpy.
    key_added : str or None, default=None
        If given, the key in both `obsm` and `uns`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.TSNE`, such as `perplexity` or `n_components`.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Notes
    -----
    scanpy's keywords are accepted as aliases: `use` for `use_rep` or `layer`; `out` for
    `key_added`; `rng` for `random_state`.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import make_blobs
    >>> import lowdim
    >>> adata = anndata.AnnData(make_blobs(90, 10, centers=3, random_state=0)[0])
    >>> lowdim.anndata.tsne(adata, perplexity=10)
    >>> adata.obsm["X_tsne"].shape
    (90, 2)
    """
    model = lowdim.TSNE(random_state=random_state, **options).set_output(transform="default")
    adata, values = choose_representation(adata, n_pcs, use_rep, layer, copy, model.n_jobs)
    adata.obsm[key_added or "X_tsne"] = model.fit_transform(values)
    params = drop_none(
        perplexity=model.perplexity_,
        early_exaggeration=model.early_exaggeration,
        learning_rate=model.learning_rate_,
        n_jobs=model.n_jobs,
        metric=get_storable_metric(model.metric, model.metric_params),
        use_rep=use_rep,
        layer=layer,
    )
    adata.uns[key_added or "tsne"] = {"params": params}
    return adata if copy else None


@accept_accessors("obsm", accepts_graph=True)
def umap(
    adata: AnnData,
    *,
    min_dist: float = 0.5,
    n_components: int = 2,
    maxiter: int | None = None,
    alpha: float = 1.0,
    gamma: float = 1.0,
    init_pos: ArrayLike | None = "auto",
    random_state: RandomStateLike = 0,
    method: str = "umap",
    neighbors_key: str | None = None,
    obsp: str | None = None,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Embed the neighbor graph of an AnnData with UMAP.

    Writes `obsm["X_umap"]`, a float32 array of shape (n_obs, n_components), and the parameters in
    `uns["umap"]`. It uses the graph that `neighbors` or `scanpy.pp.neighbors` stored. If there is
    none, or if `use_rep`, `layer` or `n_pcs` is given, it builds a graph from that representation,
    and does not store it.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    min_dist : float, default=0.5
        The distance below which points count as fully similar. Smaller values give denser clusters.
    n_components : int, default=2
        The dimension of the embedding.
    maxiter : int or None, default=None
        The number of iterations. None is 200, or 500 with `densmap` or one component.
    alpha : float, default=1.0
        The learning rate, which multiplies the step size.
    gamma : float, default=1.0
        Multiplies the repulsive force of each negative sample.
    init_pos : str, accessor, array-like or None, default="auto"
        The initialization: an entry of `obsm`, whose first `n_components` columns are used; an
        array of shape (n_obs, n_components); "paga" for the positions from `scanpy.pl.paga`;
        "spectral"; "random"; or, if a graph is built, "pca". "auto" is "pca" for a graph built from
        dense data, and otherwise "spectral".
    random_state : int, RandomState or None, default=0
        The random seed.
    method : str, default="umap"
        Only the default is supported.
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
        If given, the key in both `obsm` and `uns`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.UMAP`, such as `spread`. `n_neighbors`, `metric` and `densmap` are errors
        unless a graph is built.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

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
    >>> lowdim.anndata.umap(adata, min_dist=0.3)
    >>> adata.obsm["X_umap"].shape
    (90, 2)
    """
    check_arguments(adata, use_rep, layer)
    check_choice("method", method, {"umap": None})
    if options.pop("rep", None) is not None:
        raise InputError(
            Parameter("rep"), " is not supported: pass init_pos to position connected components"
        )
    graph_key = choose_graph_key(
        adata,
        neighbors_key,
        obsp,
        representation=(use_rep, layer, n_pcs),
        graph_options=options.keys() & GRAPH_PARAMETERS,
    )
    scanpy_options: dict[str, Any] = {
        "min_dist": min_dist,
        "n_components": n_components,
        "n_epochs": maxiter,
        "learning_rate": alpha,
        "repulsion_strength": gamma,
        "init": resolve_init(adata, init_pos, check_int("n_components", n_components)),
        "random_state": random_state,
    }
    model = lowdim.UMAP(**scanpy_options | options).set_output(transform="default")

    if graph_key is None:
        adata, values = choose_representation(adata, n_pcs, use_rep, layer, copy, model.n_jobs)
        embedding, a, b = model.fit_transform(values), model.a_, model.b_
    else:
        embedding, a, b = compute_graph_layout(model, adata.obsp[graph_key])
        adata = adata.copy() if copy else adata
    adata.obsm[key_added or "X_umap"] = embedding
    seed = get_storable_seed(random_state)
    params = drop_none(
        a=a, b=b, neighbors_key=neighbors_key, random_state=seed, use_rep=use_rep, layer=layer
    )
    if graph_key is None:
        # `ingest` searches the space that this graph was built on.
        params |= drop_none(n_pcs=n_pcs)
        if "metric" in options:
            params["metric"] = get_storable_metric(model.metric, model.metric_kwds)
    adata.uns[key_added or "umap"] = {"params": params}
    return adata if copy else None
