import tracemalloc
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim
from lowdim.neighbors._label_transfer import vote_labels

pytestmark = pytest.mark.filterwarnings("ignore:::anndata")
with warnings.catch_warnings(action="ignore"):
    anndata = import_anndata()
    from lowdim.anndata import ingest


@pytest.fixture
def cells(make_cells):
    cells = make_cells(900)
    cells.var["highly_variable"] = np.arange(cells.n_vars) < 100
    return cells


@pytest.fixture
def reference(cells):
    reference = cells[:600][cells.obs["type"][:600] != "type3"].copy()
    lowdim.anndata.neighbors(reference)
    lowdim.anndata.umap(reference)
    return reference


@pytest.fixture
def query(cells):
    query = cells[600:].copy()
    query.obs["truth"] = query.obs.pop("type")
    return query


def test_ingest_transfers_labels_and_flags_a_new_type(reference, query, tmp_path):
    ingest(query, reference, obs="type")
    query.write_h5ad(tmp_path / "query.h5ad")
    query = anndata.read_h5ad(tmp_path / "query.h5ad")
    is_known = query.obs["truth"] != "type3"
    assert list(query.obs["type"][is_known]) == list(query.obs["truth"][is_known])
    assert query.obs["type_confidence"][is_known].min() > 0.9
    is_novel = query.obs["ingest_novelty"] > query.uns["ingest"]["novelty_threshold"]
    assert is_novel[~is_known].mean() > 0.9
    assert is_novel[is_known].mean() < 0.15
    search = lowdim.NearestNeighbors(n_neighbors=1).fit(reference.obsm["X_umap"])
    nearest = search.kneighbors(query.obsm["X_umap"][is_known])[1][:, 0]
    assert list(reference.obs["type"].iloc[nearest]) == list(query.obs["truth"][is_known])


def test_ingest_reproduces_scores_of_a_subset_of_the_fitted_cells(reference):
    result = ingest(anndata.AnnData(reference.X, var=reference.var), reference[:200], copy=True)
    assert_allclose(result.obsm["X_pca"], reference.obsm["X_pca"], atol=1e-4)


def test_ingest_matches_genes_by_name(reference, query, rng):
    expected = ingest(query, reference, obs="type", inplace=False)
    # The last genes are not highly variable, so their absence is not reported.
    shuffled = query[:, rng.permutation(110)].copy()
    shuffled.X = da.from_array(shuffled.X, chunks=(100, -1), asarray=False)
    ingest(shuffled, reference, obs="type")
    assert_allclose(shuffled.obsm["X_pca"], expected.obsm["X_pca"], atol=1e-5)
    assert len(shuffled.uns["ingest"]["missing_genes"]) == 0
    assert "type" not in query.obs


@pytest.mark.parametrize("use_rep", [None, "X"])
def test_missing_genes_take_the_reference_mean(reference, query, use_rep):
    lowdim.anndata.neighbors(reference, use_rep=use_rep)
    with pytest.warns(UserWarning, match="lacks 3 of the reference's genes"):
        result = ingest(query[:, 3:], reference, copy=True)
    assert list(result.uns["ingest"]["missing_genes"]) == ["gene0", "gene1", "gene2"]
    query.X = query.X.toarray()
    query.X[:, :3] = reference.X[:, :3].mean(axis=0)
    assert_allclose(
        result.obs["ingest_novelty"],
        ingest(query, reference, copy=True).obs["ingest_novelty"],
        1e-4,
    )


def test_ingest_uses_a_learned_representation(reference, query):
    for dataset in (reference, query):
        dataset.obsm["latent"] = dataset.X.toarray().reshape(-1, 6, 20).mean(axis=2)
    lowdim.anndata.neighbors(reference, use_rep="latent", key_added="k")
    lowdim.anndata.umap(reference, neighbors_key="k")
    query.var_names = "other_" + query.var_names
    with pytest.raises(ValueError, match=r"must have obsm\['latent'\] with 6 columns"):
        ingest(anndata.AnnData(query.X), reference)
    ingest(query, reference, obs=["type"])
    is_known = query.obs["truth"] != "type3"
    assert list(query.obs["type"][is_known]) == list(query.obs["truth"][is_known])
    assert query.obsm.keys() == {"latent", "X_umap"}


def test_ingest_warns_about_another_normalization(reference, query):
    query.X = query.X.expm1()
    with pytest.warns(UserWarning, match="100% of the cells are unlike"):
        ingest(query, reference)


def test_ingest_removes_the_loadings_of_replaced_scores(reference, query):
    lowdim.anndata.pca(query)
    ingest(query, reference)
    assert "PCs" not in query.varm
    assert "pca" not in query.uns


def rename_genes(query, reference):
    query.var_names = query.var_names.str.upper()


def repeat_gene(query, reference):
    query.var_names = ["gene1", *query.var_names[1:]]


def rescale_reference(query, reference):
    reference.X = reference.X * 2


def scale_separately(query, reference):
    query.var["mean"], reference.var["mean"] = 0.3, 0.4
    query.var["std"] = reference.var["std"] = 1


def insert_nan(query, reference):
    query.X.data[0] = np.nan


def make_labels_continuous(query, reference):
    reference.obs["type"] = np.linspace(0, 1, reference.n_obs)


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (rename_genes, "lacks 100 of the reference's 100 genes, such as 'gene0'.*'GENE0'"),
        (repeat_gene, "has the gene 'gene1' twice"),
        (rescale_reference, "changed since the PCA"),
        (scale_separately, "scaled by its own means"),
        (insert_nan, "not finite for the cell '600' and the gene 'gene"),
        (make_labels_continuous, "continuous"),
        (lambda query, reference: reference.varm.clear(), "no loadings"),
        (lambda query, reference: reference.obs.pop("type"), "names 'type', but"),
        (lambda query, reference: reference.obsm.pop("X_umap"), "has 'umap', but"),
    ],
)
def test_invalid_input_is_named_and_changes_nothing(reference, query, modify, message):
    modify(query, reference)
    obs = query.obs.copy()
    with pytest.raises(ValueError, match=message):
        ingest(query, reference, obs="type", embedding_method="umap")
    pd.testing.assert_frame_equal(query.obs, obs)
    assert not query.obsm


def test_vote_weights_near_neighbors_and_skips_unknown_labels():
    distances = np.array([[0.0, 1, 1], [0, 0, 0], [1, 2, 3]])
    indices = np.array([[0, 1, 2], [0, 1, 3], [3, 3, 3]])
    vote = vote_labels(distances, indices, np.array([1, 0, 0, -1]))
    assert_array_equal(vote.codes, [1, 0, -1])
    assert_allclose(vote.confidence, [1 / (1 + 2 * np.exp(-2)), 1 / 3, 0])


def test_ingest_equals_tsne_transform_and_the_exact_vote(reference, query, rng):
    model = lowdim.TSNE(max_iter=10).fit(reference.obsm["X_pca"])
    reference.obsm["X_tsne"] = model.embedding_
    reference.obs["batch"] = rng.integers(3, size=reference.n_obs)
    ingest(query, reference, obs="batch")
    scores = query.obsm["X_pca"]
    assert_allclose(query.obsm["X_tsne"], model.transform(scores), atol=1e-5)
    assert_allclose(query.obs["ingest_novelty"], model.novelty(scores), 1e-5)
    search = lowdim.NearestNeighbors(n_neighbors=15).fit(reference.obsm["X_pca"])
    vote = vote_labels(*search.kneighbors(scores), reference.obs["batch"].to_numpy())
    assert_array_equal(query.obs["batch"], vote.codes)
    assert_allclose(query.obs["batch_confidence"], vote.confidence, 1e-5)


def test_ingest_searches_the_space_that_umap_built_its_graph_on(reference, query):
    lowdim.anndata.neighbors(reference, n_pcs=5, metric="cosine", key_added="k")
    expected = ingest(query, reference, neighbors_key="k", copy=True)
    lowdim.anndata.umap(reference, n_pcs=5, metric="cosine")
    ingest(query, reference)
    assert_array_equal(query.obs["ingest_novelty"], expected.obs["ingest_novelty"])


def test_ingest_repeats_the_scaling_of_the_pca(reference):
    lowdim.anndata.pca(reference, scale=True)
    result = ingest(reference[:, ::-1], reference, copy=True)
    assert_allclose(result.obsm["X_pca"], reference.obsm["X_pca"], atol=1e-4)
    assert "pca_scale" not in result.var


def test_ingest_needs_two_reference_cells(reference, query):
    with pytest.raises(ValueError, match="adata_ref must have at least 2 cells, got 1"):
        ingest(query, reference[:1])


@pytest.mark.filterwarnings("ignore:adata lacks 5 of")
@pytest.mark.parametrize("metric", ["euclidean", "braycurtis"])
def test_ingest_keeps_a_sparse_expression_matrix_sparse(rng, metric):
    X = sparse.random_array((400, 5000), density=0.01, rng=rng, format="csc")

    def run_ingest(values):
        reference, query = anndata.AnnData(values[:200]), anndata.AnnData(values[200:, :-5])
        reference.uns["neighbors"] = {"params": {"use_rep": "X", "metric": metric}}
        reference.obsm["X_umap"] = np.arange(400.0).reshape(200, 2)
        tracemalloc.start()
        ingest(query, reference)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return query, peak_bytes

    (expected, _), (actual, peak_bytes) = run_ingest(X.toarray()), run_ingest(X)
    assert peak_bytes < 200 * 5000 * 4
    assert_allclose(actual.obsm["X_umap"], expected.obsm["X_umap"], rtol=1e-5)
    assert_allclose(actual.obs["ingest_novelty"], expected.obs["ingest_novelty"], rtol=1e-5)
