"""Rasterizes large scatter plots into an image, because matplotlib's markers take 10 µs each."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.image import BboxImage
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.proj3d import proj_transform

from lowdim._utils.typing import FloatArray

# The side length of an image pixel, in typographic points.
_PIXEL_SIZE = 0.5


class RasterScatter(BboxImage):
    """An image that is rasterized on each draw, so that it follows zooming and rotation."""

    def __init__(self, ax: Axes, points: FloatArray, colors: FloatArray) -> None:
        """`colors` are RGBA in [0, 1]. Later points occlude earlier ones, or nearer ones in 3-D."""
        super().__init__(ax.bbox, origin="lower", interpolation="nearest", zorder=1)
        self._ax: Axes3D | Axes = ax
        self._points = points
        self._packed_colors = np.round(255 * colors).astype(np.uint8).view(np.uint32).ravel()
        self.set_data(np.zeros((1, 1, 4), np.uint8))

    def draw(self, renderer: RendererBase, *args: object, **kwargs: object) -> None:
        ax, positions, packed_colors = self._ax, self._points, self._packed_colors
        if isinstance(ax, Axes3D):
            *projected, depths = proj_transform(*positions.T, ax.M)
            order = np.argsort(-depths)
            positions, packed_colors = np.column_stack(projected)[order], packed_colors[order]
        pixel_size = max(1, _PIXEL_SIZE * ax.figure.dpi / 72)
        image_size = np.maximum(np.floor_divide(ax.bbox.size, pixel_size), 1).astype(int)
        pixels = (ax.transData + ax.transAxes.inverted()).transform(positions) * image_size
        is_inside = ((pixels >= 0) & (pixels < image_size)).all(axis=1)
        columns, rows = pixels[is_inside].astype(int).T
        image = np.zeros(image_size[::-1], np.uint32)
        image[rows, columns] = packed_colors[is_inside]
        self.set_data(image[..., None].view(np.uint8))
        super().draw(renderer, *args, **kwargs)
