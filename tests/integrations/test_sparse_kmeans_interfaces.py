"""k-means on sparse input through Dask, the command line and AnnData."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim
from lowdim.dask import KMeans
from lowdim.metrics import adjusted_rand_score

GROUPS = np.arange(90) // 30


@pytest.fixture(autouse=True)
def use_synchronous_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def X(blobs):
    return blobs * (blobs > 1)


def to_sparse_blocks(X):
    return da.from_array(X, (25, -1)).map_blocks(sparse.csr_matrix)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_dask_fit_on_sparse_blocks_matches_in_memory_fit(X, rng, metric):
    # The last cluster is initially empty.
    options = {"init": np.vstack([X[[30, 31, 60]], np.full(6, -1e6)]), "metric": metric}
    X, weights = X[30:], rng.random(60)
    model, expected = KMeans(4, **options), lowdim.KMeans(4, **options).fit(X, None, weights)
    blocks = to_sparse_blocks(X)
    assert_array_equal(model.fit_predict(blocks, None, weights).compute(), expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    distances = model.fit_transform(blocks, None, weights).compute()
    assert_allclose(distances, expected.transform(X), atol=1e-12)
    assert model.score(blocks, None, weights) == pytest.approx(-expected.inertia_)


@pytest.mark.parametrize(
    "init", ["k-means++", lambda X, k, random_state: X[random_state.permutation(X.shape[0])[:k]]]
)
def test_dask_initializes_from_sparse_blocks(X, init):
    labels = KMeans(3, init=init, random_state=0).fit_predict(to_sparse_blocks(X))
    assert adjusted_rand_score(labels.compute(), GROUPS) == 1


@pytest.fixture
def wide_matrix(X):
    """Its dense form would take 43 GB."""
    matrix = sparse.csr_array(np.repeat(X, 200, axis=0))
    matrix.resize(18_000, 300_000)
    return matrix


@pytest.mark.parametrize("k", ["3", "2:3"])
def test_cluster_command_keeps_features_sparse(run_cli, X, monkeypatch, k):
    sparse.save_npz("in.npz", sparse.csr_array(X))
    for container in (sparse.csr_array, sparse.csr_matrix):
        monkeypatch.setattr(container, "toarray", None)
    _, summary = run_cli("cluster", "in.npz", "-k", k)
    assert summary["cluster_sizes"] == [30, 30, 30]


def test_anndata_kmeans_keeps_features_sparse(wide_matrix):
    adata = import_anndata().AnnData(wide_matrix)
    lowdim.anndata.kmeans(adata, 3, use_rep="X")
    assert adjusted_rand_score(adata.obs["kmeans"], np.repeat(GROUPS, 200)) == 1
