"""NaT is a missing value, as NaN is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import lowdim

DURATIONS = np.array([[1, 8], [2, 6], ["NaT", 9], [4, 5], [7, 3]], "timedelta64[s]")
DATES = np.datetime64(0, "s") + DURATIONS
INPUTS = {
    "timedelta array": DURATIONS,
    "datetime array": DATES,
    "timedelta frame": pd.DataFrame(DURATIONS),
    "datetime frame": pd.DataFrame(DATES),
    "list": [list(row) for row in DURATIONS],
    "object array": np.array([[np.timedelta64(cell) for cell in row] for row in DURATIONS], object),
}
ENTRY_POINTS = {
    "PCA": lambda X: lowdim.PCA(1).fit(X),
    "PCA.transform": lambda X: lowdim.PCA(1).fit(np.eye(2)).transform(X),
    "KMeans": lambda X: lowdim.KMeans(2).fit(X),
    "KMeans.init": lambda X: lowdim.KMeans(5, init=X).fit(np.eye(6, 2)),
    "AgglomerativeClustering": lambda X: lowdim.AgglomerativeClustering().fit(X),
    "NearestNeighbors": lambda X: lowdim.NearestNeighbors(n_neighbors=2).fit(X),
    "TSNE": lambda X: lowdim.TSNE(perplexity=1).fit(X),
    "UMAP": lambda X: lowdim.UMAP(n_neighbors=2).fit(X),
    "HDBSCAN": lambda X: lowdim.HDBSCAN(2).fit(X),
    "Leiden": lambda X: lowdim.Leiden().fit(X),
    "silhouette": lambda X: lowdim.metrics.silhouette_score(X, [0, 0, 1, 1, 1]),
    "sweep": lambda X: lowdim.sweep_clusters(lowdim.KMeans(), X, [2]),
}


@pytest.mark.parametrize("X", INPUTS.values(), ids=INPUTS)
@pytest.mark.parametrize("call", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_entry_point_rejects_nat(call, X):
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        call(X)


@pytest.mark.parametrize("X", INPUTS.values(), ids=INPUTS)
def test_scaler_skips_nat(X):
    expected = lowdim.StandardScaler().fit_transform(DURATIONS / np.timedelta64(1, "s"))
    assert_array_equal(lowdim.StandardScaler().fit_transform(X), expected)


def test_pca_rejects_nat_with_time_zone():
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        lowdim.PCA(1).fit(pd.Series(DATES[:, 0]).dt.tz_localize("UTC").to_frame())


def test_kmeans_rejects_nat_sample_weight():
    with pytest.raises(ValueError, match="got nan at row 2"):
        lowdim.KMeans(2).fit(np.eye(5), sample_weight=DURATIONS[:, 0])


def test_scaler_accepts_float_equal_to_nat_sentinel():
    assert lowdim.StandardScaler().fit([[-(2.0**63)], [0]]).mean_ == [-(2.0**62)]
