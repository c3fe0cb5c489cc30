"""Plots two principal components of the digits. Pass --mnist to use MNIST's 70,000 samples."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import fetch_openml, load_digits

from lowdim import PCA, StandardScaler, plot

data = fetch_openml("mnist_784", version=1) if "--mnist" in sys.argv else load_digits(as_frame=True)

pca = PCA(n_components=2, random_state=42)
scores = pca.fit_transform(StandardScaler().fit_transform(data.data))
print("Explained variance:", pca.explained_variance_ratio_.round(4))

plot.scatter(scores, data.target, pca=pca, legend_title="digit")
plt.savefig("components.png")
