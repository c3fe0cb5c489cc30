import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lowdim


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["jaccard"], {"metric": "jaccard"}),
        (
            ["minkowski", "--minkowski-p", "0.5"],
            {"metric": "minkowski", "metric_params": {"p": 0.5}},
        ),
    ],
)
def test_cluster_uses_the_metric(run_cli, rng, flags, options):
    X = rng.lognormal(size=(60, 20)) * (rng.random((60, 20)) < 0.5)
    np.save("in.npy", X)
    table, _ = run_cli("cluster", "in.npy", "--method", "complete", "-k", "4", "--metric", *flags)
    expected = lowdim.AgglomerativeClustering(4, linkage="complete", **options).fit_predict(X)
    assert_array_equal(table["cluster"].astype(int), expected)
