"""Plots the embeddings of one case side by side."""

import numpy as np

from bench.datasets import Array
from bench.paths import CACHE_DIRECTORY


def save_embedding_plot(title: str, embeddings: dict[str, Array], labels: Array) -> None:
    import matplotlib.pyplot as plt

    from lowdim.plot import scatter

    count = len(embeddings)
    figure, axes = plt.subplots(1, count, figsize=(5 * count, 5), layout="constrained")
    for ax, (name, embedding) in zip(np.ravel(axes), embeddings.items(), strict=True):
        scatter(embedding[:, :2], labels, ax=ax, legend=False).set_title(name)
    figure.savefig(CACHE_DIRECTORY / f"{''.join(filter(str.isalnum, title))}.png", dpi=100)
    plt.close(figure)
