"""Input tables for the CLI tests, and an assertion on the features that a command parsed."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from lowdim import PCA

ROW_COUNT = 48
FEATURES = np.random.default_rng(1).normal(8, 6, size=(ROW_COUNT, 5)).round(2)
IDS = [f"s{row}" for row in range(ROW_COUNT)]
KINDS = ["T cell", "B cell", "NK"] * (ROW_COUNT // 3)


def make_table(features=FEATURES):
    return pd.DataFrame(features, columns=list("abcde"), copy=True)


def get_coordinates(table, method="pca"):
    return table.filter(regex=rf"^{method}\d$").replace("", "nan").to_numpy(float)


def assert_features(run_cli, path, *flags, expected=FEATURES):
    """Checks the parsed features through their PCA scores. Rows with NaN must be skipped."""
    table, summary = run_cli("map", str(path), "--method", "pca", *flags)
    is_complete = ~np.isnan(expected).any(axis=1)
    expected_scores = np.full((len(expected), 2), np.nan)
    expected_scores[is_complete] = PCA(2).fit_transform(expected[is_complete])
    assert_allclose(get_coordinates(table), expected_scores, atol=1e-6)
    return table, summary
