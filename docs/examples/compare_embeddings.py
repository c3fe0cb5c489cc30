"""Compares t-SNE and UMAP of the digits. Pass --mnist to use MNIST's 70,000 samples."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import fetch_openml, load_digits

from lowdim import PCA, TSNE, UMAP, metrics, plot

data = fetch_openml("mnist_784", version=1) if "--mnist" in sys.argv else load_digits(as_frame=True)
X = PCA(50, random_state=0).fit_transform(data.data)

estimators = {"t-SNE": TSNE(random_state=0), "UMAP": UMAP(random_state=0)}
figure, axes = plt.subplots(1, 2, figsize=(11, 5.5), layout="constrained")
for ax, (name, estimator) in zip(axes, estimators.items(), strict=True):
    embedding = estimator.fit_transform(X)
    plot.scatter(embedding, data.target, legend=False, ax=ax).set_adjustable("datalim")
    ax.set_title(f"{name}: neighbor recall {metrics.neighbor_recall(X, embedding):.2f}")
    print(ax.get_title())
figure.savefig("embeddings.png")
