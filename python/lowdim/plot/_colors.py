"""Decides whether labels are categorical or continuous, and maps classes to colors.

Static plots and HTML pages share this module, so it does not depend on Axes.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import compress, repeat
from numbers import Real

import numpy as np
from matplotlib.colors import Colormap
from numpy.typing import ArrayLike, NDArray

from lowdim._utils.typing import FloatArray
from lowdim._validation.arrays import check_not_lazy
from lowdim._validation.labels import is_missing
from lowdim.plot._palette import MISSING_COLOR as MISSING_COLOR
from lowdim.plot._palette import make_palette as make_palette

NOISE_NAME = "noise"
MAX_LEGEND_CLASSES = 150


@dataclass
class Classes:
    names: list[str]
    # Each sample's index in `names`, or -1 for a missing label.
    codes: NDArray[np.intp]
    # Whether some of the samples with code -1 are a clustering's noise.
    has_noise: bool = False
    cmap: str | Colormap | None = None

    @property
    def colors(self) -> FloatArray:
        """The RGB color of each code. The last one, at code -1, is for missing labels."""
        return np.vstack([make_palette(len(self.names), self.cmap), MISSING_COLOR])

    def select_samples(self, indices: NDArray[np.intp]) -> Classes:
        """Returns the classes of the samples at `indices`, without those that have no sample."""
        is_present = np.bincount(self.codes[indices] + 1, minlength=len(self.names) + 1)[1:] > 0
        new_codes = np.append(is_present.cumsum() - 1, -1)
        return Classes(list(compress(self.names, is_present)), new_codes[self.codes[indices]])


# Classes for a legend, continuous values for a colormap, or None for a single color.
type Coloring = Classes | FloatArray | None


def parse_labels(
    labels: ArrayLike | None,
    sample_count: int,
    noise_label: Hashable = None,
    *,
    categorical: bool | None = None,
) -> Coloring:
    """Returns `labels` as `Classes`, or as continuous values with NaN for the missing ones.

    If `categorical` is None, they are continuous if they are fractions or look like counts, unless
    they have a categorical dtype or include `noise_label`.
    """
    if labels is None:
        return None
    check_not_lazy("labels", labels)
    if np.shape(labels) != (sample_count,):
        raise ValueError(f"labels must have shape ({sample_count},), got {np.shape(labels)}")
    if categorical is None and str(getattr(labels, "dtype", "")) == "category":
        categorical = True
    if not categorical and (values := _convert_to_numbers(labels)) is not None:
        is_noise = values == (noise_label if isinstance(noise_label, Real) else np.nan)
        if categorical is not None or not (is_noise.any() or _are_class_labels(values)):
            return np.where(is_noise, np.nan, values)
    elif categorical is not None and not categorical:
        raise ValueError("labels must be numbers to use a continuous color scale")
    label_list = np.asarray(labels, dtype=object).tolist()
    classes = get_sorted_classes(label_list)
    has_noise = noise_label in classes
    if has_noise:
        classes.remove(noise_label)
    class_indices = {label: index for index, label in enumerate(classes)}
    codes = np.fromiter(map(class_indices.get, label_list, repeat(-1)), np.intp)
    return Classes([_format_label(label) for label in classes], codes, has_noise)


def get_sorted_classes(labels: Iterable[Hashable]) -> list[Hashable]:
    """Returns the unique non-missing labels: numbers in numeric order, then the rest as text."""
    return sorted((label for label in set(labels) if not is_missing(label)), key=_get_sort_key)


def _convert_to_numbers(labels: ArrayLike) -> FloatArray | None:
    """Returns `labels` as floats with NaN for the missing ones, or None if some are not numbers."""
    values = np.asarray(labels)
    if values.dtype.kind in "biuf":
        return values if values.dtype.kind == "f" else values.astype(float)
    if values.dtype.kind != "O" or not all(isinstance(v, Real) or is_missing(v) for v in values):
        return None
    return np.array([value if isinstance(value, Real) else np.nan for value in values], float)


def _are_class_labels(numbers: FloatArray) -> bool:
    """Distinguishes class labels from measurements by their histogram."""
    values, frequencies = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if np.any(values % 1):
        return False
    if len(values) <= 5:
        return True
    span = values[-1] - values[0] + 1
    is_numbering = abs(values[0]) <= 1 and span == len(values)
    # Leiden numbers its clusters by descending size, which resembles the histogram of a count.
    is_sorted_by_size = is_numbering and np.all(np.diff(frequencies) <= 0)
    if values[0] >= 0 and not is_sorted_by_size and _is_count_histogram(frequencies):
        return False
    if len(values) <= 10:
        return True
    if is_numbering:
        return bool(len(values) <= frequencies.sum() / 2)
    has_sparse_tail = np.median(frequencies[-len(values) // 4 :]) <= 2
    # Such as ages or years.
    fills_interval = abs(values[0]) > 1 and len(values) > span / 2
    return not (has_sparse_tail or fills_interval or len(values) > MAX_LEGEND_CLASSES)


def _is_count_histogram(frequencies: NDArray[np.intp]) -> bool:
    """Whether `frequencies` have one peak, and decay gradually to a few samples."""
    # The square root equalizes Poisson noise. One peak has a total variation of twice its height.
    heights = np.sqrt(frequencies)
    is_unimodal = np.abs(np.diff(heights, prepend=0, append=0)).sum() < 2.2 * heights.max()
    # The first frequency is exempt, because counts may have an excess of zeros.
    is_gradual = np.abs(np.diff(np.log10(frequencies[1:] + 1))).max() < 1
    return bool(is_unimodal and is_gradual and frequencies[-1] < min(10, frequencies.max() / 10))


def _get_sort_key(label: Hashable) -> tuple[int, Real | int, str]:
    if isinstance(label, Real):
        return 0, label, ""
    # Cluster "10" comes after cluster "9".
    if isinstance(label, str) and label.isdecimal() and len(label) < 20:
        return 0, int(label), label
    return 1, 0, str(label)


def _format_label(label: Hashable) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)
