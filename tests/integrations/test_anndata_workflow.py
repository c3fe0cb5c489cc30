"""`lowdim.anndata`'s neighbors, leiden and hdbscan, and scanpy's functions on their results."""

import warnings

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim
from lowdim.metrics import adjusted_rand_score

pytestmark = pytest.mark.filterwarnings("ignore:::scanpy", "ignore:::anndata")
with warnings.catch_warnings(action="ignore"):
    anndata = import_anndata()
    import scanpy
    from anndata.acc import A


@pytest.fixture
def adata(make_cells):
    return make_cells(600)


def run_workflow(adata):
    lowdim.anndata.neighbors(adata)
    lowdim.anndata.leiden(adata, 0.3)
    lowdim.anndata.umap(adata, maxiter=30)
    return adata


def test_neighbors_match_oracle(adata):
    lowdim.anndata.neighbors(adata, 10, n_pcs=8)
    scores = adata.obsm["X_pca"][:, :8].astype(float)
    distances, indices = oracles.find_neighbors(scores, 9)
    assert_array_equal(adata.obsp["distances"].indices, indices.ravel())
    assert_allclose(adata.obsp["distances"].data, distances.ravel(), rtol=1e-6)
    expected = lowdim.UMAP(10, n_epochs=0).fit(scores).graph_
    assert abs(adata.obsp["connectivities"] - expected).max() < 1e-6
    assert adata.uns["neighbors"]["params"].items() >= {"n_neighbors": 10, "n_pcs": 8}.items()


def test_scanpy_runs_on_results(adata, tmp_path):
    lowdim.anndata.hdbscan(run_workflow(adata), 20)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    for key in ("leiden", "hdbscan"):
        assert adjusted_rand_score(adata.obs["type"], adata.obs[key]) > 0.95
        scanpy.tl.rank_genes_groups(adata, key, method="t-test")
        cell_type = int(adata.obs["type"][adata.obs[key] == "0"].iloc[0][-1])
        marker = adata.uns["rank_genes_groups"]["names"]["0"][0]
        assert adata.var_names.get_loc(marker) // 20 == cell_type
        ax = scanpy.pl.umap(adata, color=key, show=False)
        assert_array_equal(ax.collections[0].get_offsets(), adata.obsm["X_umap"])
    # scanpy's paga fails unless an edge joins two clusters.
    lowdim.anndata.leiden(adata, 4)
    scanpy.tl.paga(adata, "leiden")
    cluster_types = adata.obs.groupby("leiden")["type"].first().to_numpy()
    first, second = adata.uns["paga"]["connectivities"].nonzero()
    assert len(first) > 0
    assert_array_equal(cluster_types[first], cluster_types[second])
    plt.close("all")


def test_dask_backed_sparse_x_gives_the_same_result(adata):
    adata.var["highly_variable"] = np.arange(adata.n_vars) < 100
    lazy = adata.copy()
    lazy.X = da.from_array(adata.X, chunks=(200, -1), asarray=False)
    assert_array_equal(run_workflow(lazy).obsm["X_umap"], run_workflow(adata).obsm["X_umap"])
    assert isinstance(lazy.X, da.Array)


def test_leiden_selects_graph(adata):
    lowdim.anndata.neighbors(adata, 5, key_added="k")
    assert adata.obsp.keys() == {"k_distances", "k_connectivities"}
    graph = adata.obsp["k_connectivities"]
    model = lowdim.Leiden(2, affinity="precomputed", random_state=0).fit(graph)
    for options in (
        {"neighbors_key": "k"},
        {"use": A.obsp["k_connectivities"]},
        {"adjacency": graph},
        {"n_neighbors": 5},
    ):
        result = lowdim.anndata.leiden(adata, 2, copy=True, **options)
        assert_array_equal(result.obs["leiden"].cat.codes, model.labels_)
        assert result.uns["leiden"]["modularity"] == model.modularity_
    assert "leiden" not in adata.obs


def test_leiden_ignores_weights_on_request(adata):
    lowdim.anndata.neighbors(adata)
    lowdim.anndata.leiden(adata, 2, use_weights=False)
    model = lowdim.Leiden(2, affinity="precomputed", random_state=0)
    expected = model.fit_predict((adata.obsp["connectivities"] > 0).astype(float))
    assert_array_equal(adata.obs["leiden"].cat.codes, expected)


def test_leiden_subclusters_only_the_listed_groups(adata):
    lowdim.anndata.leiden(adata, 0.3, restrict_to=("type", ["type0", "type2"]))
    clusters, is_listed = adata.obs["leiden_R"], adata.obs["type"].isin(["type0", "type2"])
    assert list(clusters.cat.categories) == ["type1", "type3", "type0-type2,0", "type0-type2,1"]
    assert list(clusters[~is_listed]) == list(adata.obs["type"][~is_listed])
    assert adjusted_rand_score(adata.obs["type"], clusters) > 0.95


def test_hdbscan_writes_noise_as_a_category(rng):
    points = np.vstack([rng.normal(size=(50, 2)), 20 + rng.normal(size=(50, 2)), [[-99, 99]]])
    adata = lowdim.anndata.hdbscan(anndata.AnnData(points), 20, copy=True)
    assert list(adata.obs["hdbscan"].cat.categories) == ["0", "1", "-1"]
    assert adata.obs["hdbscan"].iloc[-1] == "-1"
    assert adata.obs["hdbscan_probability"].iloc[-1] == 0
    assert adata.obs["hdbscan_outlier_score"].argmax() == 100
    lowdim.anndata.hdbscan(adata, 100)
    assert list(adata.obs["hdbscan"].cat.categories) == ["-1"]


def test_neighbors_keep_duplicates_as_stored_zeros(rng):
    adata = anndata.AnnData(np.repeat(rng.normal(size=(10, 3)), 4, axis=0))
    lowdim.anndata.neighbors(adata, 6)
    distances = adata.obsp["distances"]
    assert_array_equal(distances.data.reshape(40, 5) == 0, np.tile(np.arange(5) < 3, (40, 1)))
    assert (distances.indices.reshape(40, 5) != np.arange(40)[:, None]).all()


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("neighbors", {"method": "gauss"}, "method='gauss' is not supported"),
        ("neighbors", {"n_neighbors": 1}, "n_neighbors must be at least 2"),
        ("leiden", {"n_neighbors": 5}, "n_neighbors does not apply to the stored graph"),
        ("leiden", {"partition_type": object}, "partition_type is not supported"),
        ("leiden", {"adjacency": sparse.eye_array(3)}, "each of the 600 cells"),
        ("leiden", {"adjacency": sparse.eye_array(600), "n_pcs": 2}, "cannot be combined"),
        ("leiden", {"restrict_to": ("type", ["T"])}, "restrict_to must list some of"),
        ("leiden", {"restrict_to": ("kind", ["T"])}, "'kind', which is not in obs"),
    ],
)
def test_invalid_argument_is_named(adata, function, options, message):
    lowdim.anndata.neighbors(adata)
    with pytest.raises(ValueError, match=message):
        getattr(lowdim.anndata, function)(adata, **options)


def test_scanpy_accepts_transformer(adata):
    lowdim.anndata.neighbors(adata)
    transformer = lowdim.KNeighborsTransformer(n_neighbors=15)
    # scanpy's other methods import umap-learn.
    result = adata.copy()
    scanpy.pp.neighbors(result, transformer=transformer, method="gauss")
    expected = adata.obsp["distances"]
    assert_allclose(
        result.obsp["distances"].multiply(expected > 0).toarray(), expected.toarray(), 1e-6
    )
    assert result.obsp["connectivities"].nnz >= 600 * 14


def test_neighbors_writes_out_to_the_keys_that_scanpy_uses(adata):
    lowdim.anndata.pca(adata, 10)
    expected = adata.copy()
    transformer = lowdim.KNeighborsTransformer()
    # The default method spends minutes in numba.
    scanpy.pp.neighbors(expected, out=A.obsp["k"], method="gauss", transformer=transformer)
    lowdim.anndata.neighbors(adata, out=A.obsp["k"])
    assert set(adata.obsp) == set(expected.obsp) == {"k", "k_distances"}
    for key in ("connectivities_key", "distances_key"):
        assert adata.uns["k"][key] == expected.uns["k"][key]
    with pytest.raises(ValueError, match="only one of key_added and out"):
        lowdim.anndata.neighbors(adata, out=A.obsp["k"], key_added="other")
