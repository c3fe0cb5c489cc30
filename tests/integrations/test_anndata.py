"""The AnnData integration, on scanpy's pbmc68k_reduced dataset (700 cells)."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim

# Ignores warnings raised by scanpy and its dependencies.
pytestmark = pytest.mark.filterwarnings(
    "ignore:::scanpy", "ignore:::anndata", "ignore:::legacy_api_wrap"
)
with warnings.catch_warnings(action="ignore"):
    anndata = import_anndata()
    import scanpy
    from anndata.acc import A


@pytest.fixture(scope="module")
def pbmc_dataset():
    with warnings.catch_warnings(action="ignore"):
        return scanpy.datasets.pbmc68k_reduced()


@pytest.fixture
def adata(pbmc_dataset):
    adata = anndata.AnnData(pbmc_dataset.X.copy(), pbmc_dataset.obs.copy(), pbmc_dataset.var.copy())
    adata.var["highly_variable"] = np.arange(adata.n_vars) % 3 > 0
    adata.layers["logs"] = sparse.csr_matrix(pbmc_dataset.raw.X)
    return adata


@pytest.mark.parametrize(
    ("options", "scanpy_options"),
    [
        ({}, {}),
        ({"n_comps": 7, "layer": "logs"},) * 2,
        # scanpy treats mask_var=None as unset.
        ({"mask_var": None, "key_added": "mine"}, {"mask": None, "key_added": "mine"}),
    ],
)
@pytest.mark.filterwarnings("ignore:The argument .* is deprecated:FutureWarning")  # in scanpy
def test_pca_output_matches_scanpy(adata, options, scanpy_options):
    actual = lowdim.anndata.pca(adata, copy=True, **options)
    assert not adata.obsm
    assert [scores.dtype for scores in actual.obsm.values()] == [np.float32]
    scanpy.pp.pca(adata, **scanpy_options)
    for attribute in ("obsm", "varm"):
        ((key, expected),) = getattr(adata, attribute).items()
        actual_array = getattr(actual, attribute)[key]
        assert actual_array.shape == expected.shape
        assert_allclose(
            actual_array * np.sign((actual_array * expected).sum(axis=0)), expected, atol=0.02
        )
    ((key, expected),) = adata.uns.items()
    assert actual.uns[key]["params"] == {
        k: v for k, v in expected["params"].items() if v is not None
    }
    for name in ("variance", "variance_ratio"):
        assert_allclose(actual.uns[key][name], expected[name], rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"use": A.layers["logs"], "out": A.obsm["mine"], "mask": None},
        {"use": "layers.logs", "out": "obsm.mine", "mask": "var.some"},
        {"use": A.X, "out": False, "mask": A.var["some"], "rng": 1},
        {"use": "obsm.given"},
        {"use": None, "mask": np.arange(765) < 90},
    ],
)
def test_pca_accessors_match_scanpy(adata, options):
    adata.var["some"] = np.arange(adata.n_vars) % 5 == 0
    adata.obsm["given"] = adata.X[:, :30]
    actual = lowdim.anndata.pca(adata, 5, copy=True, **options)
    scanpy.pp.pca(adata, 5, **options)
    assert (set(actual.obsm), set(actual.varm)) == (set(adata.obsm), set(adata.varm))
    for key, expected in adata.obsm.items():
        assert_allclose(abs(actual.obsm[key]), abs(expected), atol=0.02)


def test_tsne_and_agglomerative_accept_accessors(adata):
    lowdim.anndata.tsne(adata, use="layers.logs", out="obsm.map", rng=3, max_iter=20)
    repeated = lowdim.anndata.tsne(adata, use_rep="X", layer="logs", rng=3, max_iter=20, copy=True)
    assert_array_equal(repeated.obsm["X_tsne"], adata.obsm["map"])
    lowdim.anndata.agglomerative(adata, 3, use=A.obsm["map"], out=A.obs["kind"])
    expected = lowdim.AgglomerativeClustering(3).fit_predict(adata.obsm["map"])
    assert_array_equal(adata.obs["kind"].cat.codes, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": True}, "out must be a key of obsm, got True"),
        ({"out": "obs.name"}, "out must be a key of obsm"),
        ({"use": A.varm["PCs"]}, "use must be X, a layer or a key of obsm"),
        ({"use": A.obsp["connectivities"]}, "use must be X, a layer or a key of obsm, got"),
        ({"mask": A.obs["n_genes"]}, "mask must be a column of var"),
        ({"use": "X", "layer": "logs"}, "pass only one of use and layer"),
    ],
)
def test_pca_rejects_invalid_accessors(adata, options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.anndata.pca(adata, **options)


def test_scanpy_plots_and_saves_results(adata, tmp_path):
    assert lowdim.anndata.tsne(adata) is None
    lowdim.anndata.kmeans(adata, 11)
    lowdim.anndata.agglomerative(adata, 11, key_added="ward")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert (adata.obsm["X_pca"].shape, adata.uns["tsne"]["params"]["perplexity"]) == ((700, 50), 30)
    cell_types = adata.obs["bulk_labels"].to_numpy()
    assert (
        cell_types[oracles.find_neighbors(adata.obsm["X_tsne"], 1)[1][:, 0]] == cell_types
    ).mean() > 0.68
    for key in ("kmeans", "ward"):
        assert list(adata.obs[key].cat.categories) == [str(label) for label in range(11)]
        assert lowdim.metrics.adjusted_rand_score(adata.obs[key], cell_types) > 0.3
    ax = scanpy.pl.tsne(adata, color="ward", show=False)
    assert_array_equal(ax.collections[0].get_offsets(), adata.obsm["X_tsne"])
    plt.close("all")


def test_tsne_selects_representation_like_scanpy(adata):
    def run_tsne(data, **options):
        result = lowdim.anndata.tsne(data, copy=True, max_iter=20, key_added="map", **options)
        return result.obsm["map"]

    def embed(X):
        return lowdim.TSNE(max_iter=20, random_state=0).fit_transform(X)

    stored = adata.obsm["X_pca"] = adata.X[:, :20].copy()
    other = adata.obsm["X_other"] = adata.X[:, 20:25].copy()
    logs = adata.layers["logs"][:, adata.var["highly_variable"].to_numpy()]
    assert_array_equal(run_tsne(adata), embed(stored))
    assert_array_equal(run_tsne(adata, n_pcs=5), embed(stored[:, :5]))
    assert_array_equal(run_tsne(adata, use_rep="X_other"), embed(other))
    assert_array_equal(run_tsne(adata, use_rep="X"), embed(adata.X))
    assert_array_equal(run_tsne(adata, n_pcs=0), embed(adata.X))
    assert_array_equal(run_tsne(adata[:, :50]), embed(adata.X[:, :50]))
    assert_array_equal(run_tsne(adata, layer="logs"), embed(lowdim.PCA(50).fit_transform(logs)))


def test_pca_accepts_representation_and_backed_file(adata, tmp_path):
    adata.X = adata.layers["logs"]
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for dataset in (adata, backed):
        lowdim.anndata.pca(dataset, 9)
    backed.file.close()
    scores = adata.obsm["X_pca"]
    assert_array_equal(backed.obsm["X_pca"], scores)
    lowdim.anndata.pca(adata, 2, use_rep="X_pca")
    assert_allclose(adata.obsm["X_pca"], scores[:, :2], atol=1e-3)
    assert "PCs" not in adata.varm


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("tsne", {"use_rep": "X_scvi"}, "obsm has no 'X_scvi'"),
        ("kmeans", {"layer": "counts"}, r"layers has no 'counts'; it has \['logs'"),
        ("tsne", {"layer": "logs", "use_rep": "X_pca"}, "only one of"),
        ("pca", {"mask_var": "n_counts"}, "True or False for each of the 765"),
        ("pca", {"zero_center": False}, "zero_center must be True"),
    ],
)
def test_anndata_functions_reject_invalid_parameters(adata, function, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(lowdim.anndata, function)(adata, **options)


def test_cli_selects_same_representation_as_api(adata, run_cli, tmp_path):
    def run_map_command(*flags):
        table, _ = run_cli("map", "cells.h5ad", "--label", "bulk_labels", *flags)
        assert list(table["index"]) == list(adata.obs_names)
        assert list(table["bulk_labels"]) == list(adata.obs["bulk_labels"])
        return table[["tsne1", "tsne2"]].astype(float)

    def compute_expected(**options):
        return lowdim.anndata.tsne(adata, copy=True, **options).obsm["X_tsne"]

    adata.write_h5ad(tmp_path / "cells.h5ad")
    gene_embedding = compute_expected()
    assert_array_equal(run_map_command(), gene_embedding)
    assert_array_equal(run_map_command("--layer", "logs"), compute_expected(layer="logs"))
    adata.obsm["X_pca"] = adata.X[:, :20].copy()
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert_array_equal(run_map_command(), compute_expected())

    # A saved model is fitted on the genes, because another file's X_pca has a different basis.
    assert_array_equal(run_map_command("--save", "model"), gene_embedding)
    batch = adata[:5, ::-1].copy()
    batch.obsm["X_pca"] = -batch.obsm["X_pca"]
    batch.write_h5ad(tmp_path / "batch.h5ad")
    transformed, _ = run_cli("place", "model", "batch.h5ad")
    assert_array_equal(transformed[["tsne1", "tsne2"]].astype(float), gene_embedding[:5])


@pytest.mark.parametrize("name", ["tsne", "kmeans", "agglomerative"])
def test_anndata_functions_use_obsm_pca_key(adata, name):
    scanpy.pp.pca(adata, n_comps=6, out=A.obsm["pca"])
    variance = adata.uns["pca"]["variance"].copy()
    function = getattr(lowdim.anndata, name)
    expected = function(adata, n_pcs=4, use_rep="pca", copy=True)
    function(adata, n_pcs=4)
    assert "X_pca" not in adata.obsm
    assert_array_equal(adata.uns["pca"]["variance"], variance)
    assert_array_equal(adata.obsm.get("X_tsne"), expected.obsm.get("X_tsne"))
    assert adata.obs.equals(expected.obs)


def test_pca_components_of_representation_match_scanpy(adata, rng):
    adata.obsm["latent"] = rng.normal(size=(adata.n_obs, 9)) * np.arange(1, 10)
    expected = adata.copy()
    scanpy.pp.pca(expected, n_comps=4, use=A.obsm["latent"])
    lowdim.anndata.pca(adata, 4, use=A.obsm["latent"])
    assert_allclose(adata.uns["pca"]["components"], expected.uns["pca"]["components"], atol=1e-8)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_scaled_pca_equals_pca_after_scanpy_scale(make_cells, is_sparse):
    cells = make_cells(200)
    counts = cells.X.toarray()
    counts[:, 7] = 0
    cells.X = sparse.csr_matrix(counts) if is_sparse else counts.copy()
    cells.var["highly_variable"] = np.arange(cells.n_vars) < 100
    expected = anndata.AnnData(counts.copy(), var=cells.var.copy())
    scanpy.pp.scale(expected)
    lowdim.anndata.pca(expected, 3)
    lowdim.anndata.pca(cells, 3, scale=True)
    assert_allclose(cells.obsm["X_pca"], expected.obsm["X_pca"], atol=1e-3)
    assert_allclose(cells.varm["PCs"], expected.varm["PCs"], atol=1e-4)
    assert_allclose(cells.var["pca_scale"][8:100], expected.var["std"][8:100], 1e-5)
    assert_array_equal(cells.to_df(), counts)
    lowdim.anndata.pca(cells, 3)
    assert "pca_scale" not in cells.var


def test_jaccard_connectivities_equal_scanpys_but_leave_no_cell_isolated(rng):
    cells = anndata.AnnData(rng.normal(size=(300, 20)))
    lowdim.anndata.neighbors(cells, 6, method="jaccard")
    result = anndata.AnnData(cells.X)
    scanpy.pp.neighbors(result, 6, method="jaccard", transformer="sklearn")
    expected = result.obsp["connectivities"].toarray()
    is_isolated = ~expected.any(axis=1)
    assert is_isolated.any()
    added = (cells.obsp["distances"].toarray() > 0) * is_isolated[:, None] * 0.1 / 9.9 / 2
    assert_allclose(cells.obsp["connectivities"].toarray(), expected + added + added.T, atol=1e-6)
    assert cells.obsp["connectivities"].data.all()
