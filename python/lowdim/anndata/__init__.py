"""The estimators as functions of an AnnData, which write to scanpy's keys.

Each function modifies `adata` and returns None, or with `copy=True` returns a modified copy. Other
keyword arguments are passed to the estimator, except scanpy's `use`, `out`, `mask` and `rng`, which
are aliases of `use_rep` or `layer`, `key_added`, `mask_var` and `random_state`.

`neighbors`, `tsne` and the clusterers choose their input as scanpy does: `obsm[use_rep]`, or `X` if
`use_rep="X"` or `n_pcs=0`. By default it is `X` for up to 50 variables, and else the first `n_pcs`
columns of `obsm["X_pca"]` or `obsm["pca"]`. If both are absent, `pca` is called first. With
`layer`, that layer replaces `X`, and its principal components are recomputed and not stored.
`umap` and `leiden` do so only if they do not use a stored neighbor graph.
"""

from lowdim._utils.optional_dependencies import require_extra

require_extra("anndata", "anndata")

from lowdim.anndata._clusters import agglomerative, hdbscan, kmeans
from lowdim.anndata._embeddings import tsne, umap
from lowdim.anndata._ingest import ingest
from lowdim.anndata._leiden import leiden
from lowdim.anndata._neighbors import neighbors
from lowdim.anndata._pca import pca

__all__ = [
    "agglomerative",
    "hdbscan",
    "ingest",
    "kmeans",
    "leiden",
    "neighbors",
    "pca",
    "tsne",
    "umap",
]
