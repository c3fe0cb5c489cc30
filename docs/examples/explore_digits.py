"""Writes an HTML explorer of the digits. Pass --mnist to use MNIST's 70,000 samples."""

import sys

from sklearn.datasets import fetch_openml, load_digits

from lowdim import PCA, TSNE, UMAP, Leiden, plot

data = fetch_openml("mnist_784", version=1) if "--mnist" in sys.argv else load_digits(as_frame=True)
X = PCA(50, random_state=0).fit_transform(data.data)

embeddings = {
    "t-SNE": TSNE(random_state=0).fit_transform(X),
    "UMAP": UMAP(random_state=0).fit_transform(X),
}
metadata = {"digit": data.target, "cluster": Leiden(random_state=0).fit_predict(X)}

# With X, a click on a sample shows its nearest neighbors in the input.
plot.explore(embeddings, metadata, X=X, title="Handwritten digits", path="explorer.html")
print(f"Wrote {len(X)} samples to explorer.html")
