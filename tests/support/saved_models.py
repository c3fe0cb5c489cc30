"""A small fitted model per estimator. Run this to write the current version's missing fixtures."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import make_pipeline

import lowdim

MODEL_DIRECTORY = Path(__file__).parents[1] / "models"
SAMPLES = pd.DataFrame(np.sin(np.arange(160.0) ** 2).reshape(40, 4) / 3, columns=list("abcd"))
SPARSE_SAMPLES = sparse.csr_array(np.hstack([SAMPLES, np.zeros((40, 200))]))
EDGES = [("cat", "feline"), (("big", 1), "feline"), ("feline", 7), ("dog", 7)]


def fit_models():
    tsne_options = {"perplexity": 5, "random_state": 0}
    models = [
        lowdim.TSNE(**tsne_options),
        lowdim.HyperbolicTSNE(**tsne_options),
        lowdim.CoSNE(**tsne_options),
        lowdim.UMAP(n_neighbors=8, random_state=0),
        lowdim.HoroPCA(whiten=True, random_state=0),
        lowdim.PCA(2, whiten=True),
        lowdim.StandardScaler().set_output(transform="pandas"),
        lowdim.KMeans(3, random_state=np.random.RandomState(0)),
        lowdim.AgglomerativeClustering(3, connectivity=sparse.eye_array(40, k=1)),
        lowdim.NearestNeighbors(metric="cosine"),
        lowdim.KNeighborsTransformer(n_neighbors=3),
        lowdim.HDBSCAN(3, store_centers="both"),
        lowdim.Leiden(n_neighbors=6, random_state=0),
        make_pipeline(
            lowdim.StandardScaler(), "passthrough", lowdim.TSNE(**tsne_options), lowdim.KMeans(2)
        ),
    ]
    return {type(model).__name__: model.fit(SAMPLES) for model in models} | {
        "PoincareEmbedding": lowdim.PoincareEmbedding(3, random_state=0).fit(EDGES),
        "sparse": lowdim.TSNE(**tsne_options).fit(SPARSE_SAMPLES),
        "batches": lowdim.PCA(2).partial_fit(SAMPLES),
    }


def collect_outputs(name, model):
    """The outputs of the model's public methods and its embedding, as one flat array."""
    new_samples = SPARSE_SAMPLES / 2 if name == "sparse" else SAMPLES / 2
    if name == "batches":
        model = model.partial_fit(new_samples)
    methods = ("predict", "transform", "novelty", "kneighbors")
    results = [getattr(model, method)(new_samples) for method in methods if hasattr(model, method)]
    results = [result.toarray() if sparse.issparse(result) else result for result in results]
    results += [model.labels_] if name in ("HDBSCAN", "Leiden") else []
    results += [model.cut(5)] if hasattr(model, "cut") else []
    results += [model.embedding_] if hasattr(model, "embedding_") else []
    return np.concatenate([np.ravel(result) for result in results])


def read_expected_outputs(directory):
    """Estimators that were added to a version later have their outputs in further archives."""
    outputs = {}
    for path in directory.glob("behaviour*.npz"):
        with np.load(path) as archive:
            outputs.update(archive)
    return outputs


if __name__ == "__main__":
    from lowdim._serialization.migrations import VERSION

    directory = MODEL_DIRECTORY / f"version{VERSION}"
    directory.mkdir(exist_ok=True)
    existing = read_expected_outputs(directory)
    outputs = {}
    for name, model in fit_models().items():
        if name not in existing:
            lowdim.save(model, directory / f"{name}.lowdim", include_data=True)
            outputs[name] = collect_outputs(name, model)
    if outputs:
        stem = "_".join(["behaviour", *outputs]) if existing else "behaviour"
        np.savez_compressed(directory / f"{stem}.npz", **outputs)
