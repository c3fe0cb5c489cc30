"""The estimators on Dask arrays and data frames, under any scheduler.

Each has the parameters and attributes of the in-memory estimator of the same name, and also accepts
in-memory data. Each block is one single-threaded task, so `n_jobs` applies only to the client.
"""

from lowdim._utils.optional_dependencies import require_extra

require_extra("dask", "dask", "distributed")

from lowdim.dask._decomposition import PCA, StandardScaler
from lowdim.dask._kmeans import KMeans
from lowdim.dask._lazy import apply
from lowdim.dask._tsne import TSNE
from lowdim.dask._umap import UMAP

__all__ = ["PCA", "TSNE", "UMAP", "KMeans", "StandardScaler", "apply"]
