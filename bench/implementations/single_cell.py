"""PCA, neighbors, Leiden and UMAP of sparse cells. A result has the cluster, and then the UMAP.

brisc always scales each gene to unit variance, and clusters a graph with Jaccard weights, so the
other libraries do both too.
"""

from importlib import import_module

import numpy as np
from scipy import sparse

from bench.datasets import Array
from bench.resources import get_thread_count
from bench.timing import TimedResult, time_call


def time_anndata(library: str, X: Array, seed: int) -> TimedResult:
    # scanpy scales X in place.
    adata = import_module("anndata").AnnData(sparse.csr_matrix(X, copy=library == "scanpy"))
    n_jobs = get_thread_count()

    def run_lowdim() -> None:
        from lowdim import anndata

        anndata.pca(adata, scale=True, n_jobs=n_jobs)
        anndata.neighbors(adata, method="jaccard", n_jobs=n_jobs)
        anndata.leiden(adata, random_state=seed, n_jobs=n_jobs)
        anndata.umap(adata, random_state=seed, n_jobs=n_jobs)

    def run_scanpy() -> None:
        scanpy = import_module("scanpy")
        scanpy.settings.n_jobs = n_jobs
        scanpy.pp.scale(adata, zero_center=False)  # X stays sparse, and PCA centers it
        scanpy.pp.pca(adata, svd_solver="covariance_eigh")
        scanpy.pp.neighbors(adata, method="jaccard", rng=seed)
        scanpy.tl.leiden(adata, flavor="igraph", n_iterations=2, directed=False, rng=seed)
        scanpy.tl.umap(adata, compatibility_layout=False, rng=seed)

    seconds = time_call(run_lowdim if library == "lowdim" else run_scanpy).seconds
    labels = adata.obs["leiden"].cat.codes
    return TimedResult(np.column_stack([labels, adata.obsm["X_umap"]]), seconds)


def time_brisc(X: Array, seed: int) -> TimedResult:
    brisc, polars = import_module("brisc"), import_module("polars")
    cell_count, gene_count = X.shape
    cells = brisc.SingleCell(
        X=sparse.csr_array(X),
        obs=polars.DataFrame({"name": np.arange(cell_count).astype(str)}),
        var=polars.DataFrame({"name": np.arange(gene_count).astype(str), "highly_variable": True}),
        uns={"normalized": True, "QCed": True},
        num_threads=get_thread_count(),
    )

    def run_workflow() -> object:
        graph = cells.pca(seed=seed).neighbors(num_neighbors=15, seed=seed).shared_neighbors()
        result = graph.cluster(seed=seed).umap(seed=seed, hogwild=True)
        return np.column_stack([result.obs["cluster"].to_physical(), result.obsm["umap"]])

    return time_call(run_workflow)


def run_workflow(library: str, X: Array, seed: int) -> TimedResult:
    return time_brisc(X, seed) if library == "brisc" else time_anndata(library, X, seed)
