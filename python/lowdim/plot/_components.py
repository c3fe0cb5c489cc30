"""Plots of a fitted PCA: explained variance and reconstructions."""

from collections.abc import Sequence
from math import isqrt

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from lowdim._validation.arrays import to_float64
from lowdim.decomposition._pca import PCA
from lowdim.plot._style import get_or_create_axes


def explained_variance(pca: PCA, *, cumulative: bool = True, ax: Axes | None = None) -> Axes:
    """Plot the explained variance ratio of each principal component (a scree plot).

    Parameters
    ----------
    pca : PCA
        The fitted model.
    cumulative : bool, default=True
        Whether to plot the cumulative sum too.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import PCA, plot
    >>> ax = plot.explained_variance(PCA().fit(load_iris().data))
    >>> ax.lines[0].get_ydata().round(3)
    array([0.925, 0.978, 0.995, 1.   ])
    """
    check_is_fitted(pca)
    ax = get_or_create_axes(ax)
    ratios = pca.explained_variance_ratio_
    component_numbers = np.arange(1, len(ratios) + 1)
    ax.bar(component_numbers, ratios, label="each component")
    if cumulative:
        ax.plot(component_numbers, np.cumsum(ratios), color="C1", marker=".", label="cumulative")
        ax.legend(frameon=False)
    ax.set(xlabel="component", ylabel="explained variance ratio")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def reconstructions(
    pca: PCA,
    images: ArrayLike,
    *,
    components: Sequence[int] | None = None,
    shape: tuple[int, ...] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a row of images, with their PCA reconstructions below.

    Parameters
    ----------
    pca : PCA
        The fitted model.
    images : array-like of shape (n_images, n_features) or (n_images, height, width[, 3])
        The images.
    components : sequence of int, default=None
        The numbers of leading components, each of which gives a row. None means all components.
    shape : tuple of int, default=None
        The shape of an image: (height, width) or (height, width, 3). None means the shape in
        `images`, or square and grayscale if they are flattened.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lowdim import PCA, plot
    >>> X = load_digits().data
    >>> ax = plot.reconstructions(PCA(20).fit(X), X[:10], components=[20, 5])
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['original', '20 components', '5 components']
    """
    if np.ndim(images) in (3, 4):
        shape = shape or np.shape(images)[1:]
        images = np.reshape(images, (np.shape(images)[0], -1))
    scores = np.asarray(pca.transform(images))
    originals = to_float64(images)
    image_count, pixel_count = originals.shape
    shape = shape or (isqrt(pixel_count),) * 2
    if np.prod(shape) != pixel_count:
        raise ValueError(f"the product of shape must be {pixel_count}, got {shape}")
    component_counts = [scores.shape[1]] if components is None else list(components)
    if not all(1 <= component_count <= scores.shape[1] for component_count in component_counts):
        raise ValueError(f"components must be from 1 to {scores.shape[1]}, got {component_counts}")
    component_indices = np.arange(scores.shape[1])
    rows = np.array(
        [
            originals,
            *(
                pca.inverse_transform(scores * (component_indices < component_count))
                for component_count in component_counts
            ),
        ]
    )
    intensities = np.clip((rows - originals.min()) / (np.ptp(originals) or 1), 0, 1)
    # A white margin separates adjacent images.
    margins = [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)][: 2 + len(shape)]
    tiles = np.pad(intensities.reshape(len(rows), image_count, *shape), margins, constant_values=1)
    mosaic = np.vstack([np.hstack(row) for row in tiles])
    if ax is None:
        ax = plt.subplots(
            figsize=(1.5 + min(image_count, 14), 0.3 + len(rows)), layout="constrained"
        )[1]
    ax.imshow(mosaic, cmap="gray", vmin=0, vmax=1)
    ax.set_frame_on(False)
    ax.set_xticks([])
    ax.set_yticks(
        (np.arange(len(rows)) + 0.5) * (shape[0] + 1) - 1,
        ["original", *(f"{component_count} components" for component_count in component_counts)],
    )
    return ax
