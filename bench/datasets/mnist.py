"""MNIST, and the datasets that are derived from it."""

import math
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from bench.datasets.cache import Array, Dataset, DatasetSpec, load_labels, register_builders

RARE_CLUSTER_LABEL = 10
RARE_CLUSTER_SIZE = 20
# The transform benchmarks fit on MNIST's 60,000 training samples, and transform the other 10,000.
TRAINING_FRACTION = 6 / 7


def load_pixels() -> Dataset:
    if data_directory := os.environ.get("LOWDIM_DATA"):
        archive = np.load(Path(data_directory) / "mnist.npz")
        return Dataset(archive["images"], archive["labels"].astype(int))
    from sklearn.datasets import fetch_openml

    images, labels = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
    return Dataset(images, labels.astype(int))


def load_small_digits() -> Dataset:
    from sklearn.datasets import load_digits

    return Dataset(*load_digits(return_X_y=True))


def make_principal_components(n_components: float) -> Dataset:
    from sklearn.decomposition import PCA

    images, labels = DatasetSpec("pixels", dtype="float64").load()
    return Dataset(PCA(n_components, svd_solver="covariance_eigh").fit_transform(images), labels)


def make_standardized_pixels() -> Dataset:
    from sklearn.preprocessing import StandardScaler

    images, labels = DatasetSpec("pixels", dtype="float64").load()
    return Dataset(StandardScaler().fit_transform(images), labels)


def make_rare_cluster() -> Dataset:
    """Replaces 20 samples by a compact cluster at a typical sample's distance from the mean."""
    X, labels = DatasetSpec("mnist").load()
    rng = np.random.default_rng(0)
    feature_std = X.std(axis=0)
    center = rng.normal(size=X.shape[1]) * feature_std
    indices = rng.choice(len(X), RARE_CLUSTER_SIZE, replace=False)
    X[indices] = center + 0.3 * rng.normal(size=(RARE_CLUSTER_SIZE, X.shape[1])) * feature_std
    labels[indices] = RARE_CLUSTER_LABEL
    return Dataset(X, labels)


def make_duplicates() -> Dataset:
    """Draws 20,000 samples with replacement from the first 200."""
    X, labels = DatasetSpec("mnist59", dtype="float64").load()
    indices = np.random.default_rng(0).integers(200, size=20_000)
    return Dataset(X[indices], labels[indices])


def generate_shifted_images() -> Iterator[Array]:
    """Yields all images, randomly translated by up to two pixels."""
    pixels = DatasetSpec("pixels").load().X
    rng = np.random.default_rng(0)
    while True:
        # Each matrix translates an image along one axis, by linear interpolation.
        offsets = np.subtract.outer(np.arange(28), np.arange(28)).astype(np.float32)
        shifts = rng.uniform(-2, 2, (2, len(pixels), 1, 1)).astype(np.float32)
        vertical, horizontal = np.maximum(0, 1 - abs(offsets - shifts))
        yield np.asarray(vertical @ pixels.reshape(-1, 28, 28) @ horizontal).reshape(pixels.shape)


def generate_shifted_batches(n_components: int) -> Iterator[Array]:
    """Yields the principal components of each batch of shifted images."""
    from sklearn.decomposition import PCA

    batches = generate_shifted_images()
    pca = PCA(n_components, svd_solver="covariance_eigh").fit(next(batches))
    return map(pca.transform, batches)


def make_shifted_digits(sample_count: int, n_components: int | None = 50) -> Dataset:
    """Without `n_components`, the features are the pixels."""
    labels = load_labels("pixels")
    source = generate_shifted_batches(n_components) if n_components else generate_shifted_images()
    batches = list(islice(source, math.ceil(sample_count / len(labels))))
    return Dataset(np.vstack(batches)[:sample_count], np.resize(labels, sample_count))


register_builders(
    {
        "pixels": load_pixels,
        "digits": load_small_digits,
        "scaled": make_standardized_pixels,
        "mnist": partial(make_principal_components, 50),
        "mnist59": partial(make_principal_components, 0.85),
        "rare": make_rare_cluster,
        "copies": make_duplicates,
        "shifted": partial(make_shifted_digits, 1_000_000),
        "shifted-pixels": partial(make_shifted_digits, 200_000, None),
        "shifted-5m": partial(make_shifted_digits, 5_000_000),
    }
)
