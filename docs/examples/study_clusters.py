"""Selects a cluster count for the digits. Pass --mnist to use MNIST's 70,000 samples."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import fetch_openml, load_digits

from lowdim import PCA, AgglomerativeClustering, KMeans, metrics, plot, sweep_clusters

data = fetch_openml("mnist_784", version=1) if "--mnist" in sys.argv else load_digits(as_frame=True)

pca = PCA(n_components=0.85)
X = pca.fit_transform(data.data)
sweeps = sweep_clusters(
    [AgglomerativeClustering(), KMeans(random_state=42)], X, range(2, 11), data.target
)
print(f"{pca.n_components_} components")
for sweep in sweeps:
    print(f"Best k for {sweep.name}: {sweep.best_k}")

ward = AgglomerativeClustering(sweeps[0].best_k["silhouette"]).fit(X)
_, axes = plt.subplot_mosaic("abc;dde", figsize=(12, 7), layout="constrained")
plot.explained_variance(pca, ax=axes["a"])
plot.scores(sweeps, "adjusted_rand", ax=axes["b"])
plot.scores(sweeps, "silhouette", ax=axes["c"])
plot.dendrogram(ward, ax=axes["d"])
plot.silhouette(metrics.silhouette_samples(X, ward.labels_), ward.labels_, ax=axes["e"])
plt.savefig("clusters.png")
