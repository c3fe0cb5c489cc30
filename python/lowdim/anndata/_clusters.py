"""The functions that cluster a representation of the cells."""

from typing import Any

from anndata import AnnData

import lowdim
from lowdim._utils.registry import get_estimator_spec
from lowdim._utils.typing import RandomStateLike
from lowdim.anndata._accessors import accept_accessors
from lowdim.anndata._arguments import drop_none, get_storable_metric
from lowdim.anndata._labels import make_categorical, write_clusters
from lowdim.anndata._representation import choose_representation


@accept_accessors("obs")
def kmeans(
    adata: AnnData,
    n_clusters: int = 8,
    *,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    random_state: RandomStateLike = 0,
    key_added: str = "kmeans",
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Cluster the cells of an AnnData with k-means.

    Writes the categorical `obs[key_added]`, and the parameters in `uns[key_added]`.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    n_clusters : int, default=8
        The number of clusters.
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
    key_added : str, default="kmeans"
        The name of the column in `obs`, and the key in `uns`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.KMeans`, such as `n_init` or `metric`.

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
    >>> lowdim.anndata.kmeans(adata, 3)
    >>> adata.obs["kmeans"].value_counts(sort=False).to_dict()
    {'0': 30, '1': 30, '2': 30}
    """
    model = lowdim.KMeans(n_clusters, random_state=random_state, **options)
    return _add_cluster_labels(model, adata, n_pcs, use_rep, layer, key_added, copy)


@accept_accessors("obs")
def agglomerative(
    adata: AnnData,
    n_clusters: int | None = 2,
    *,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str = "agglomerative",
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Cluster the cells of an AnnData hierarchically.

    Writes the categorical `obs[key_added]`, and the parameters in `uns[key_added]`.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    n_clusters : int or None, default=2
        The number of clusters. It must be None if `distance_threshold` is given.
    n_pcs : int or None, default=None
        The number of leading columns of the representation to use. None means all. Without
        `use_rep`, 0 selects `X`.
    use_rep : str or None, default=None
        The representation: a key of `obsm`, or "X". None means `X` for up to 50 variables, and
        otherwise `obsm["X_pca"]` or `obsm["pca"]`. If both are absent, `pca` is called first.
    layer : str or None, default=None
        The layer that replaces `X`. Its principal components are computed, and not stored.
    key_added : str, default="agglomerative"
        The name of the column in `obs`, and the key in `uns`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.AgglomerativeClustering`, such as `linkage` or `distance_threshold`.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Notes
    -----
    scanpy's keywords are accepted as aliases: `use` for `use_rep` or `layer`; `out` for
    `key_added`.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import make_blobs
    >>> import lowdim
    >>> adata = anndata.AnnData(make_blobs(90, 10, centers=3, random_state=0)[0])
    >>> lowdim.anndata.agglomerative(adata, 3, linkage="average")
    >>> adata.obs["agglomerative"].value_counts(sort=False).to_dict()
    {'0': 30, '1': 30, '2': 30}
    """
    model = lowdim.AgglomerativeClustering(n_clusters, **options)
    return _add_cluster_labels(model, adata, n_pcs, use_rep, layer, key_added, copy)


@accept_accessors("obs")
def hdbscan(
    adata: AnnData,
    min_cluster_size: int = 5,
    *,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str = "hdbscan",
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """Cluster the cells of an AnnData by density, with HDBSCAN.

    Writes the categorical `obs[key_added]`, and the parameters in `uns[key_added]`. Noise is the
    category "-1". Each cell's strength of membership and GLOSH outlier score go in the float64
    columns `key_added + "_probability"` and `key_added + "_outlier_score"`.

    Parameters
    ----------
    adata : AnnData
        The annotated matrix, of shape (n_obs, n_vars). `X` may be dense, sparse, backed or a Dask
        array.
    min_cluster_size : int, default=5
        The minimum number of cells in a cluster.
    n_pcs : int or None, default=None
        The number of leading columns of the representation to use. None means all. Without
        `use_rep`, 0 selects `X`.
    use_rep : str or None, default=None
        The representation: a key of `obsm`, or "X". None means `X` for up to 50 variables, and
        otherwise `obsm["X_pca"]` or `obsm["pca"]`. If both are absent, `pca` is called first.
    layer : str or None, default=None
        The layer that replaces `X`. Its principal components are computed, and not stored.
    key_added : str, default="hdbscan"
        The name of the column in `obs`, and the key in `uns`.
    copy : bool, default=False
        Whether to return a modified copy, and leave `adata` unchanged.
    **options : dict
        Passed to `lowdim.HDBSCAN`, such as `min_samples` or `metric`.

    Returns
    -------
    AnnData or None
        The modified copy if `copy` is true. Otherwise `adata` is modified in place.

    Notes
    -----
    scanpy's keywords are accepted as aliases: `use` for `use_rep` or `layer`; `out` for
    `key_added`.

    Examples
    --------
    >>> import anndata
    >>> from sklearn.datasets import make_blobs
    >>> import lowdim
    >>> adata = anndata.AnnData(make_blobs(90, 10, centers=3, random_state=0)[0])
    >>> lowdim.anndata.hdbscan(adata, 10)
    >>> list(adata.obs)
    ['hdbscan', 'hdbscan_probability', 'hdbscan_outlier_score']
    >>> list(adata.obs["hdbscan"].cat.categories)
    ['0', '1', '2']
    """
    model = lowdim.HDBSCAN(min_cluster_size, **options)
    adata, values = choose_representation(adata, n_pcs, use_rep, layer, copy, model.n_jobs)
    labels = model.fit_predict(values)
    params = drop_none(
        min_cluster_size=min_cluster_size,
        min_samples=model.min_samples,
        metric=get_storable_metric(model.metric, model.metric_params),
        use_rep=use_rep,
        layer=layer,
    )
    write_clusters(adata, key_added, make_categorical(labels), {"params": params})
    adata.obs[f"{key_added}_probability"] = model.probabilities_
    adata.obs[f"{key_added}_outlier_score"] = model.outlier_scores_
    return adata if copy else None


def _add_cluster_labels(
    model: lowdim.KMeans | lowdim.AgglomerativeClustering,
    adata: AnnData,
    n_pcs: int | None,
    use_rep: str | None,
    layer: str | None,
    key: str,
    copy: bool,
) -> AnnData | None:
    adata, values = choose_representation(adata, n_pcs, use_rep, layer, copy, model.n_jobs)
    clusters = make_categorical(model.fit_predict(values))
    params = drop_none(
        n_clusters=len(clusters.categories),
        use_rep=use_rep,
        layer=layer,
        metric=get_storable_metric(model.metric, getattr(model, "metric_params", None)),
    )
    if name := get_estimator_spec(model).method_parameter:
        params[name] = model.get_params()[name]
    write_clusters(adata, key, clusters, {"params": params})
    return adata if copy else None
