"""`lowdim.anndata.umap`, on scanpy's pbmc68k_reduced dataset and its stored neighbor graph."""

import inspect
import warnings

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim

# Ignores warnings raised by scanpy and its dependencies.
pytestmark = pytest.mark.filterwarnings("ignore:::scanpy", "ignore:::anndata")
with warnings.catch_warnings(action="ignore"):
    anndata = import_anndata()
    import scanpy
    from anndata.acc import A


@pytest.fixture(scope="module")
def pbmc_with_graph():
    with warnings.catch_warnings(action="ignore"):
        dataset = scanpy.datasets.pbmc68k_reduced()
    del dataset.obsm["X_umap"]
    return dataset


@pytest.fixture
def adata(pbmc_with_graph):
    return pbmc_with_graph.copy()


def run_umap(adata, **options):
    return lowdim.anndata.umap(adata, copy=True, **{"maxiter": 20} | options).obsm["X_umap"]


def compute_accuracy(embedding, labels):
    labels = np.asarray(labels)
    return (labels[oracles.find_neighbors(embedding, 1)[1][:, 0]] == labels).mean()


def test_scanpy_plots_and_saves_result(adata, tmp_path):
    assert lowdim.anndata.umap(adata) is None
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    # The values of umap-learn's find_ab_params(spread=1, min_dist=0.5).
    expected = {"a": 0.5830, "b": 1.3342, "random_state": 0}
    assert adata.uns["umap"]["params"] == pytest.approx(expected, abs=1e-3)
    assert compute_accuracy(adata.obsm["X_umap"], adata.obs["bulk_labels"]) > 0.68
    ax = scanpy.pl.umap(adata, color="bulk_labels", show=False)
    assert_array_equal(ax.collections[0].get_offsets(), adata.obsm["X_umap"])
    plt.close("all")


def test_defaults_match_scanpy():
    defaults = lowdim.UMAP().get_params() | {
        name: parameter.default
        for name, parameter in inspect.signature(lowdim.anndata.umap).parameters.items()
    }
    expected = inspect.signature(scanpy.tl.umap).parameters
    shared = defaults.keys() & expected.keys() - {"compatibility_layout"}
    assert shared >= {"min_dist", "spread", "maxiter", "alpha", "gamma", "init_pos", "a", "method"}
    assert {name: defaults[name] for name in shared} == {
        name: expected[name].default for name in shared
    }


def test_stored_graph_determines_embedding(adata, rng):
    order = rng.permutation(adata.n_obs)
    adata.obsp["connectivities"] = adata.obsp["connectivities"][order][:, order]
    embedding = run_umap(adata, maxiter=None)
    assert compute_accuracy(embedding, adata.obs["bulk_labels"].iloc[order]) > 0.68
    assert compute_accuracy(embedding, adata.obs["bulk_labels"]) < 0.3
    assert "X_umap" not in adata.obsm


@pytest.mark.parametrize(
    "options",
    [
        {"neighbors_key": "other"},
        {"obsp": "weights"},
        {"use": A.obsp["weights"]},
        {"use": "obsp.weights"},
    ],
)
def test_graph_is_selected_by_key(adata, options):
    expected = run_umap(adata)
    adata.obsp["weights"] = adata.obsp["connectivities"]
    adata.obsp["connectivities"] = adata.obsp["weights"].sign()
    adata.uns["other"] = {"connectivities_key": "weights"}
    assert_array_equal(run_umap(adata, **options), expected)
    assert not np.array_equal(run_umap(adata), expected)


def test_graph_format_does_not_affect_embedding(adata):
    graph = sparse.csr_matrix(adata.obsp["connectivities"]).sorted_indices()
    expected = run_umap(adata)
    reversed_graph = graph[:, ::-1].sorted_indices()
    unsorted_indices = adata.n_obs - 1 - reversed_graph.indices
    unsorted = sparse.csr_matrix((reversed_graph.data, unsorted_indices.copy(), graph.indptr))
    for matrix in (graph.tocsc(), graph.toarray(), unsorted):
        adata.obsp["connectivities"] = matrix
        lowdim.anndata.umap(adata, maxiter=20)
        assert_array_equal(adata.obsm["X_umap"], expected)
    assert_array_equal(unsorted.indices, unsorted_indices)


def test_representation_is_used_if_named_or_without_graph(adata):
    def embed(X, **options):
        return lowdim.UMAP(min_dist=0.5, n_epochs=20, random_state=0, **options).fit_transform(X)

    scores = adata.obsm["X_pca"]
    assert_array_equal(run_umap(adata, n_pcs=5), embed(scores[:, :5]))
    assert_array_equal(
        run_umap(adata, use="obsm.X_pca", n_neighbors=8), embed(scores, n_neighbors=8)
    )
    del adata.obsp["connectivities"]
    assert_array_equal(
        run_umap(adata, alpha=0.5, gamma=2, init_pos="random"),
        embed(scores, learning_rate=0.5, repulsion_strength=2, init="random"),
    )


def test_scanpy_keywords_match_estimator_parameters(adata):
    actual = run_umap(adata, maxiter=30, alpha=0.5, gamma=2, init_pos="random")
    expected = run_umap(adata, n_epochs=30, learning_rate=0.5, repulsion_strength=2, init="random")
    assert_array_equal(actual, expected)
    assert not np.array_equal(actual, run_umap(adata, maxiter=30, init_pos="random"))


def test_results_are_written_under_given_key(adata):
    lowdim.anndata.umap(adata, n_components=3, a=2, b=1, maxiter=5, rng=1, out=A.obsm["mine"])
    assert adata.obsm["mine"].shape == (700, 3)
    assert (adata.uns["mine"]["params"]["a"], adata.uns["mine"]["params"]["b"]) == (2, 1)
    assert "X_umap" not in adata.obsm


@pytest.mark.parametrize("init_pos", ["X_pca", "obsm.X_pca", A.obsm["X_pca"]], ids=str)
def test_init_pos_reads_obsm(adata, init_pos):
    expected = run_umap(adata, init_pos=adata.obsm["X_pca"][:, :2])
    assert_array_equal(run_umap(adata, init_pos=init_pos), expected)


def test_init_pos_reads_paga_positions(adata, rng):
    groups = adata.obs["louvain"].cat
    positions = rng.normal(size=(len(groups.categories), 2))
    adata.uns["paga"] = {"groups": "louvain", "pos": positions}
    embedding = run_umap(adata, init_pos="paga", maxiter=None)
    assert_array_equal(embedding, run_umap(adata, init_pos=positions[groups.codes], maxiter=None))
    assert compute_accuracy(embedding, adata.obs["bulk_labels"]) > 0.65


def test_subset_with_isolated_cells_warns(adata):
    with pytest.warns(UserWarning, match="have no edge in the graph") as records:
        embedding = run_umap(adata[::10])
    assert np.isfinite(embedding).all()
    assert records[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"neighbors_key": "other"}, "neighbors_key='other' is not a key of uns"),
        ({"obsp": "other"}, "obsp has no 'other'"),
        ({"obsp": "distances"}, "graph must be symmetric"),
        ({"obsp": "distances", "neighbors_key": "neighbors"}, "only one of neighbors_key"),
        ({"neighbors_key": "neighbors", "n_pcs": 5}, "not both"),
        ({"use": A.varm["PCs"]}, "use must be X, a layer or a key of obsm or obsp"),
        ({"n_neighbors": 30}, "n_neighbors does not apply to the stored graph"),
        ({"densmap": True}, "densmap needs"),
        ({"init_pos": "paga"}, "call scanpy.pl.paga first"),
        ({"init_pos": "recursive"}, "init must be one of .* got 'recursive'"),
        ({"method": "rapids"}, "method must be one of 'umap'"),
        ({"rep": "obsm.X_pca"}, "rep is not supported"),
    ],
)
def test_invalid_parameter_is_rejected(adata, options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.anndata.umap(adata, **options)
    assert "X_umap" not in adata.obsm
