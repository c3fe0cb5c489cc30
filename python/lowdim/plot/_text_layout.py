"""Positions names so that they hide neither each other nor the points that they name."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, IdentityTransform
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Text3D
from mpl_toolkits.mplot3d.proj3d import proj_transform
from numpy.typing import NDArray

from lowdim._utils.typing import FloatArray
from lowdim.plot._style import TEXT_OUTLINE, set_literal_text

# Lengths are in typographic points. A gap is the distance from an anchor to its name's box.
_GAPS = np.array([3, 6, 10, 15, 21, 28, 36, 46])
_DIRECTIONS = np.array([(0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_MIN_LEADER_GAP = 8
# The candidates of a name: centered on its anchor, then each direction at each gap.
_CANDIDATE_DIRECTIONS = np.vstack([(0, 0), np.tile(_DIRECTIONS, (len(_GAPS), 1))])
_CANDIDATE_GAPS = np.append(0, _GAPS.repeat(len(_DIRECTIONS)))
_CANDIDATE_STEPS = (
    _CANDIDATE_DIRECTIONS
    * np.c_[_CANDIDATE_GAPS / np.maximum(np.hypot(*_CANDIDATE_DIRECTIONS.T), 1)]
)
# A name's box is padded for its outline, and again for the radius of the markers beside it.
_TEXT_PADDING, _MARKER_PADDING = 1.0, 1.5
# Hiding a whole class costs as much as a gap of this length.
_HIDDEN_CLASS_COST = 150
_MAX_HIDDEN_FRACTION = 0.25
_MAX_POINTS_PER_CLASS = 2000


@dataclass
class _Name:
    text: Text
    is_node: bool
    # The text's offset from the anchor, in pixels.
    offset: Affine2D
    # Whether the layout has hidden the text, as opposed to the user.
    is_omitted: bool = False

    @property
    def anchor(self) -> tuple[float, ...]:
        text = self.text
        return tuple(text.get_position_3d() if isinstance(text, Text3D) else text.get_position())


class TextLayout(Artist):
    """Moves its names on each draw, since their size relative to the data changes with the view.

    Each takes the free candidate position of lowest cost, in order, or is hidden if it has none.
    """

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax: Any = ax
        self._names: list[_Name] = []
        self._points = np.empty((0, 3 if isinstance(ax, Axes3D) else 2))
        self._weights = np.empty(0)
        # It is drawn after the points and before the texts.
        self.set(zorder=9, in_layout=False)

    @classmethod
    def get_or_create(cls, ax: Axes) -> Self:
        if existing := [artist for artist in ax.artists if isinstance(artist, cls)]:
            return existing[0]
        ax.add_artist(layout := cls(ax))
        return layout

    def protect_classes(self, points: FloatArray, codes: NDArray[np.intp]) -> None:
        """Weights each point by its fraction of its class. `points` must be in random order."""
        class_sizes = np.bincount(codes + 1)[codes + 1]
        is_sampled = np.arange(len(codes)) * class_sizes < _MAX_POINTS_PER_CLASS * len(codes)
        weights = 1 / np.bincount(codes[is_sampled] + 1)[codes[is_sampled] + 1]
        self._points = np.vstack([self._points, points[is_sampled]])
        self._weights = np.append(self._weights, weights)

    def add_name(self, name: object, anchor: FloatArray, *, is_node: bool, **style: Any) -> None:
        """A node's name must not cover its anchor. A class's name must not hide a class."""
        offset = Affine2D()
        style |= {"ha": "center", "va": "center", "path_effects": TEXT_OUTLINE, "zorder": 10}
        text = self._ax.text(
            *anchor, "", transform=self._ax.transData + offset, in_layout=False, **style
        )
        set_literal_text([text], [name])
        self._names.append(_Name(text, is_node, offset))

    def draw(self, renderer: RendererBase) -> None:
        names = [n for n in self._names if n.text.axes and (n.is_omitted or n.text.get_visible())]
        if not names:
            return
        ax = self._ax
        pixels_per_point = ax.figure.dpi / 72
        anchors = self._project(np.array([name.anchor for name in names]))
        space = _FreeSpace(
            ax.bbox.size / pixels_per_point, self._project(self._points), self._weights
        )
        for anchor in anchors[[name.is_node for name in names]]:
            space.occupy(anchor, np.full(2, _MARKER_PADDING))
        leaders = []
        for name, anchor in zip(names, anchors, strict=True):
            name.text.set_visible(True)
            half_size = name.text.get_window_extent(renderer).size / (2 * pixels_per_point)
            half_size += _TEXT_PADDING
            centers = anchor + _CANDIDATE_STEPS + _CANDIDATE_DIRECTIONS * half_size
            hidden = space.sum_weights(centers, half_size + _MARKER_PADDING)
            is_valid = space.is_free(centers, half_size) & space.contains(anchor, 0)
            is_valid &= name.is_node | (hidden <= _MAX_HIDDEN_FRACTION)
            name.is_omitted = not is_valid.any()
            if name.is_omitted:
                name.text.set_visible(False)
                continue
            best = np.where(
                is_valid, _CANDIDATE_GAPS + _HIDDEN_CLASS_COST * hidden, np.inf
            ).argmin()
            name.offset.clear().translate(*(centers[best] - anchor) * pixels_per_point)
            space.occupy(centers[best], half_size)
            if (gap := _CANDIDATE_GAPS[best]) >= _MIN_LEADER_GAP:
                leaders.append(anchor + np.outer([_GAPS[0] / gap, 1], _CANDIDATE_STEPS[best]))
        segments = [ax.bbox.min + pixels_per_point * leader for leader in leaders]
        lines = LineCollection(segments, colors="0.15", linewidths=0.5)
        lines.set(figure=ax.figure, transform=IdentityTransform())
        lines.draw(renderer)

    def _project(self, points: FloatArray) -> FloatArray:
        """Returns the offsets from the axes' lower left corner, in typographic points."""
        ax = self._ax
        if isinstance(ax, Axes3D):
            points = np.column_stack(proj_transform(*points.T, ax.M)[:2])
        return np.asarray((ax.transData.transform(points) - ax.bbox.min) * 72 / ax.figure.dpi)


class _FreeSpace:
    """A rectangle with weighted points and occupied boxes. A box is a center and a half size."""

    def __init__(self, size: FloatArray, points: FloatArray, weights: FloatArray) -> None:
        self._size = size
        self._centers, self._half_sizes = np.empty((0, 2)), np.empty((0, 2))
        bins = [np.arange(side + 2) for side in size]
        histogram = np.histogramdd(points, bins, weights=weights)[0]
        # A summed-area table: entry (x, y) is the total weight in [0, x) by [0, y).
        self._table = np.pad(histogram.cumsum(axis=0).cumsum(axis=1), (1, 0))

    def occupy(self, center: FloatArray, half_size: FloatArray) -> None:
        self._centers = np.vstack([self._centers, center])
        self._half_sizes = np.vstack([self._half_sizes, half_size])

    def contains(self, centers: FloatArray, half_size: FloatArray | float) -> NDArray[np.bool_]:
        return np.asarray(
            (abs(centers - self._size / 2) <= self._size / 2 - half_size).all(axis=-1)
        )

    def is_free(self, centers: FloatArray, half_size: FloatArray) -> NDArray[np.bool_]:
        overlaps = abs(centers[:, None] - self._centers) < half_size + self._half_sizes
        return self.contains(centers, half_size) & ~np.asarray(overlaps.all(axis=2).any(axis=1))

    def sum_weights(self, centers: FloatArray, half_size: FloatArray) -> FloatArray:
        table = self._table
        corners = np.round([centers - half_size, centers + half_size])
        indices = np.clip(corners, 0, np.subtract(table.shape, 1)).astype(int)
        (left, right), (bottom, top) = indices.transpose(2, 0, 1)
        return np.asarray(
            table[right, top] - table[left, top] - table[right, bottom] + table[left, bottom]
        )
