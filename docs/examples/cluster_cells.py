"""Clusters and embeds 700 blood cells in an AnnData. It needs scanpy, for the dataset."""

import matplotlib.pyplot as plt
import scanpy as sc

import lowdim

adata = sc.datasets.pbmc68k_reduced().raw.to_adata()  # Normalized, sparse log counts.

lowdim.anndata.pca(adata, 30, scale=True)
lowdim.anndata.neighbors(adata)
lowdim.anndata.leiden(adata)
lowdim.anndata.umap(adata)
print(f"{adata.n_obs} cells in {adata.obs['leiden'].nunique()} clusters")

# The results are under scanpy's keys, so sc.pl.umap(adata, color="leiden") works too.
embedding = adata.obsm["X_umap"]
figure, axes = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
lowdim.plot.scatter(embedding, adata.obs["leiden"], legend=False, s=12, ax=axes[0])
lowdim.plot.scatter(embedding, adata.obs["bulk_labels"], names=False, s=12, ax=axes[1])
axes[0].set(title="Leiden clusters", adjustable="datalim")
axes[1].set(title="Published cell types", adjustable="datalim")
figure.savefig("cells.png")
