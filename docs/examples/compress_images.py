"""Reconstructs digits from principal components. Pass --mnist to use MNIST's 70,000 samples."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import fetch_openml, load_digits

from lowdim import PCA, plot

data = fetch_openml("mnist_784", version=1) if "--mnist" in sys.argv else load_digits(as_frame=True)

pca = PCA(n_components=0.95).fit(data.data)
print(f"{pca.n_components_} of {pca.n_features_in_} components explain 95% of the variance")

plot.reconstructions(pca, data.data[:10], components=[pca.n_components_, 10, 3])
plt.savefig("compression.png")
