"""Palettes of perceptually distinct colors."""

import matplotlib as mpl
import numpy as np
from matplotlib.colors import Colormap, ListedColormap

from lowdim._utils.typing import FloatArray

MISSING_COLOR = (0.75, 0.75, 0.75)
# Longer palettes repeat.
_MAX_UNIQUE_COLORS = 1024
# Listed colormaps with more colors than this, such as "viridis", are continuous.
_MAX_QUALITATIVE_COLORS = 255
# Oklab's two matrices (Ottosson, 2020).
_RGB_TO_LMS = np.array(
    [[0.41222, 0.53633, 0.05145], [0.21190, 0.68070, 0.10740], [0.08830, 0.28172, 0.62998]]
)
_LMS_TO_OKLAB = np.array(
    [[0.21045, 0.79362, -0.00407], [1.97800, -2.42859, 0.45059], [0.02590, 0.78277, -0.80867]]
)


def make_palette(color_count: int, cmap: str | Colormap | None = None) -> FloatArray:
    """Returns `color_count` RGB colors. Without `cmap`, a palette is a prefix of each longer one.

    A continuous `cmap` is sampled evenly, and a qualitative one is extended if it is too short.
    """
    colormap = mpl.colormaps.get_cmap("tab10" if cmap is None else cmap)
    if not isinstance(colormap, ListedColormap) or colormap.N > _MAX_QUALITATIVE_COLORS:
        return colormap(np.linspace(0, 1, color_count))[:, :3]
    colors = colormap(np.arange(colormap.N))[:, :3]
    if cmap is None:
        # tab10's gray is too close to MISSING_COLOR.
        colors = np.vstack([np.delete(colors, 7, axis=0), (0.2, 0.2, 0.2)])
    if color_count > len(colors):
        colors = _extend_palette(colors, min(color_count, _MAX_UNIQUE_COLORS))
    return np.resize(colors, (color_count, 3))


def _extend_palette(colors: FloatArray, color_count: int) -> FloatArray:
    """Glasbey's method: repeatedly adds the color that is farthest from all the previous ones."""
    candidates = np.indices((18, 18, 18)).reshape(3, -1).T / 17
    lightness, *opponents = _convert_to_oklab(candidates).T
    chroma = np.hypot(*opponents)
    # Small markers need contrast with a white background, and a visible hue. Neon colors glare.
    is_usable = (lightness > 0.38) & (lightness < 0.86) & (chroma > 0.06) & (chroma < 0.21)
    candidates = candidates[is_usable]
    # Between scattered markers, a difference in lightness is harder to see than one in hue.
    weights = np.array([0.6, 1, 1])
    coordinates = weights * _convert_to_oklab(candidates)
    used = weights * _convert_to_oklab(np.vstack([colors, MISSING_COLOR]))
    distances = np.linalg.norm(coordinates[:, None] - used, axis=2).min(axis=1)
    indices = []
    for _ in range(color_count - len(colors)):
        indices.append(index := distances.argmax())
        distances = np.minimum(distances, np.linalg.norm(coordinates - coordinates[index], axis=1))
    return np.vstack([colors, candidates[indices]])


def _convert_to_oklab(colors: FloatArray) -> FloatArray:
    linear = np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)
    return np.asarray(np.cbrt(linear @ _RGB_TO_LMS.T) @ _LMS_TO_OKLAB.T)
