import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from lowdim.plot._colors import MISSING_COLOR, Classes, make_palette, parse_labels

MEASUREMENTS = {
    "library sizes": lambda rng: rng.lognormal(8, 0.5, 700).astype(int),
    "few library sizes": lambda rng: rng.poisson(1000, 100),
    "gene counts": lambda rng: rng.negative_binomial(0.5, 0.1, 3000),
    "gene counts as floats": lambda rng: rng.negative_binomial(0.5, 0.1, 3000).astype("f4"),
    "Poisson counts": lambda rng: rng.poisson(5, 2000),
    "ages": lambda rng: rng.integers(18, 90, 5000),
    "ranks": lambda rng: rng.permutation(100),
    "nullable counts": lambda rng: pd.array([*rng.poisson(100, 300), None], dtype="Int64"),
    "fractions with None": lambda _: [0.5, None, 1.5],
}
CLASS_LABELS = {
    "digits": lambda rng: rng.integers(10, size=500),
    "digits as floats": lambda rng: rng.integers(10, size=500).astype(float),
    "k-means": lambda rng: rng.choice(60, 3000, p=rng.dirichlet(np.full(60, 4))),
    "1000 clusters": lambda rng: rng.integers(1000, size=20_000),
    "Leiden with singletons": lambda _: np.repeat(range(12), [*2 ** np.arange(11)[::-1], 1]),
    "rare types": lambda _: np.repeat(range(8), [800, 1000, 900, 700, 600, 5, 5, 5]),
    "single linkage": lambda _: np.repeat(range(12), [1, 1, 2, 900, *[1] * 8]),
    "a subset of the clusters": lambda rng: rng.choice(np.delete(range(25), [3, 17]), 1000),
    "donor codes": lambda rng: rng.choice(rng.integers(10_000, 99_999, 30), 1000),
    "booleans": lambda rng: rng.random(50) < 0.5,
    "numbers as text": lambda _: list(map(str, range(100))),
    "a categorical dtype": lambda rng: pd.Categorical(rng.normal(size=100)),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_are_continuous_unless_overridden(rng, name):
    values = MEASUREMENTS[name](rng)
    expected = pd.Series(values).to_numpy(float, na_value=np.nan)
    np.testing.assert_array_equal(parse_labels(values, len(values)), expected)
    classes = parse_labels(values, len(values), categorical=True)
    assert len(classes.names) == pd.Series(values).nunique()


@pytest.mark.parametrize("name", CLASS_LABELS)
def test_class_labels_are_categorical(rng, name):
    labels = CLASS_LABELS[name](rng)
    assert isinstance(parse_labels(labels, len(labels)), Classes)


def test_categorical_false_requires_numbers():
    values = parse_labels([0, 1, -1], 3, -1, categorical=False)
    np.testing.assert_array_equal(values, [0, 1, np.nan])
    with pytest.raises(ValueError, match="labels must be numbers to use a continuous color scale"):
        parse_labels(["a", "b"], 2, categorical=False)


def test_labels_with_noise_are_categorical():
    classes = parse_labels(np.arange(-1, 30), 31, noise_label=-1)
    assert tuple(classes.colors[classes.codes[0]]) == MISSING_COLOR


def convert_to_cielab(colors):
    linear = np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.95]])
    x, y, z = np.cbrt(linear @ to_xyz.T / to_xyz.sum(axis=1)).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize(("color_count", "min_distance"), [(25, 18), (60, 12)])
def test_palette_colors_differ_from_each_other_and_from_gray(color_count, min_distance):
    palette = make_palette(color_count)
    colors = np.vstack([palette, MISSING_COLOR, (1, 1, 1)])
    assert pdist(convert_to_cielab(colors)).min() > min_distance
    np.testing.assert_array_equal(palette, make_palette(2000)[:color_count])


def test_palette_samples_or_extends_cmap():
    expected = mpl.colormaps["viridis"]([0, 0.5, 1.0])[:, :3]
    np.testing.assert_array_equal(make_palette(3, "viridis"), expected)
    palette = make_palette(12, "Set2")
    np.testing.assert_array_equal(palette[:8], mpl.colormaps["Set2"].colors)
    assert len(np.unique(palette, axis=0)) == 12
