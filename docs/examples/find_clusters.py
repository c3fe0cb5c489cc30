"""Clusters the digits with Leiden and HDBSCAN. Pass --mnist to use MNIST's 70,000 samples."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import fetch_openml, load_digits

from lowdim import HDBSCAN, PCA, TSNE, UMAP, Leiden, metrics, plot

data = fetch_openml("mnist_784", version=1) if "--mnist" in sys.argv else load_digits(as_frame=True)
X = PCA(50, random_state=0).fit_transform(data.data)

# Density is a weak signal in many dimensions, so HDBSCAN clusters a 5-D UMAP.
X_reduced = UMAP(n_components=5, min_dist=0.0, random_state=0).fit_transform(X)
models = {
    "Leiden": Leiden(resolution=0.5, random_state=0).fit(X),
    "HDBSCAN": HDBSCAN(min_cluster_size=len(X) // 50, min_samples=10).fit(X_reduced),
}

embedding = TSNE(random_state=0).fit_transform(X)
figure, axes = plt.subplots(1, 2, figsize=(11, 5.5), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    plot.scatter(embedding, model.labels_, noise_label=-1, legend=False, names=False, ax=ax)
    score = metrics.adjusted_rand_score(data.target, model.labels_)
    ax.set_title(f"{name}: {model.n_clusters_} clusters, adjusted Rand index {score:.2f}")
    print(ax.get_title())
figure.savefig("leiden_hdbscan.png")
