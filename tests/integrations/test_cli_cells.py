"""The single-cell workflow on the command line: --normalize, and .h5ad output."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from cli_inputs import get_coordinates
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim
from lowdim._cli import main
from lowdim._io.features import read_features
from lowdim._io.options import ReadOptions
from lowdim._io.report import Report

anndata = import_anndata()
h5py = pytest.importorskip("h5py")
sc = pytest.importorskip("scanpy")

CELL_TYPES = np.repeat(["T", "B", "NK"], 40)


@pytest.fixture
def cells(rng, run_cli):
    """Raw counts with a wide range of library sizes, also in the file in.h5ad."""
    profiles = rng.lognormal(0, 1, (3, 80)).repeat(40, axis=0)
    counts = rng.poisson(profiles * rng.lognormal(0.5, 0.6, (120, 1)))
    cells = anndata.AnnData(
        sparse.csr_matrix(counts.astype(np.float32)),
        obs=pd.DataFrame({"type": pd.Categorical(CELL_TYPES)}, [f"c{row}" for row in range(120)]),
        var=pd.DataFrame({"highly_variable": np.arange(80) >= 20}, [f"g{i}" for i in range(80)]),
        uns={"source": {"donor": "d1"}},
    )
    cells.write_h5ad("in.h5ad", compression="gzip")
    return cells


def normalize_with_scanpy(cells, target_sum=None):
    cells = cells.copy()
    sc.pp.normalize_total(cells, target_sum=target_sum)
    sc.pp.log1p(cells)
    return cells


def run_to_h5ad(command, output="out.h5ad"):
    main([*command.split(), "-o", output])
    return anndata.read_h5ad(output)


@pytest.mark.parametrize("dtype", [np.float32, np.uint16])
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, np.asarray])
def test_normalize_matches_scanpy_and_preserves_sparsity(cells, container, dtype):
    expected = normalize_with_scanpy(cells).X[:, 20:].toarray()
    cells.obsm["X_pca"] = np.ones((120, 5))
    cells.X = container(cells.X.toarray().astype(dtype))
    cells.write_h5ad("in.h5ad")
    report = Report()
    options = ReadOptions(Path("in.h5ad"), normalize=True, allow_stored_pca=True)
    features = read_features(options, report).features
    assert sparse.issparse(features) == (container is not np.asarray)
    assert_allclose(sparse.csr_array(features).toarray(), expected, rtol=1e-5)
    assert "Warning" not in " ".join(report.to_json()["report"])


@pytest.mark.parametrize("name", ["genes.csv", "tenx"])
def test_normalize_applies_to_other_formats(run_cli, cells, name):
    cells.to_df().T.astype(int).to_csv("genes.csv")
    os.mkdir("tenx")
    scipy.io.mmwrite("tenx/matrix.mtx", cells.X.T.astype(int))
    Path("tenx/barcodes.tsv").write_text("\n".join(cells.obs_names))
    Path("tenx/genes.tsv").write_text("\n".join(cells.var_names))
    flags = ["--normalize", "--method", "pca", *["--transpose"] * (name != "tenx")]
    table, summary = run_cli("map", name, *flags)
    expected = lowdim.PCA(2).fit_transform(normalize_with_scanpy(cells).X)
    assert_allclose(get_coordinates(table), expected, atol=1e-4)
    assert "Warning" not in " ".join(summary["report"])


def test_place_normalizes_to_the_target_sum_of_the_reference(run_cli, cells):
    _, summary = run_cli("map", "in.h5ad", "--normalize", "--method", "pca", "--save", "model")
    assert summary["target_sum"] == np.median(cells.X.toarray().sum(axis=1))
    query = cells[:7, ::-1].copy()
    query.X *= 5
    query.write_h5ad("new.h5ad")
    normalized = normalize_with_scanpy(cells).X[:, 20:]
    expected = lowdim.PCA(2).fit(normalized).transform(normalized[:7])
    for flags in ([], ["--normalize"]):
        table, _ = run_cli("place", "model", "new.h5ad", *flags)
        assert_allclose(get_coordinates(table), expected, atol=1e-4)
    manifest = json.loads(zipfile.Path("model", "model.json").read_text())
    private_state = manifest["model"]["estimator"][1]["dict"]["private_state"]["dict"]
    assert private_state["input_normalization"] == {"normalization": summary["target_sum"]}


def test_normalize_handles_empty_cells_and_missing_values(run_cli):
    Path("in.csv").write_text("a,b\n1,3\n0,0\n6,2\n,6\n")
    report = Report()
    data = read_features(ReadOptions(Path("in.csv"), normalize=True, keep=("a", "b")), report)
    assert_allclose(data.features, np.log1p([[1.5, 4.5], [0, 0], [4.5, 1.5]]))
    assert "1 of 4 rows have no counts" in " ".join(report.to_json()["report"])


def test_normalize_rejects_or_warns_of_values_that_are_not_counts(run_cli, cells):
    assert "Pass --normalize" in " ".join(run_cli("map", "in.h5ad", "--save", "model")[1]["report"])
    cells.layers["logs"] = normalize_with_scanpy(cells).X
    cells.layers["zeros"] = np.zeros(cells.shape)
    cells.layers["scaled"] = np.where(np.eye(120, 80, k=3), -2.5, 1)
    cells.obsm["X_scvi"] = np.ones((120, 3))
    cells.write_h5ad("in.h5ad")
    _, summary = run_cli("map", "in.h5ad", "--normalize", "--layer", "logs")
    assert "the values are not integers" in " ".join(summary["report"])
    for command, message in [
        ("map in.h5ad --layer scaled", "requires counts, but row 1 of column 'g3' is -2.5"),
        ("map in.h5ad --layer zeros", "no value is positive"),
        ("map in.h5ad --use-rep X_scvi", "cannot be used with --use-rep X_scvi"),
        ("place model in.h5ad", "the model was not fitted with --normalize"),
    ]:
        with pytest.raises(SystemExit, match=message):
            run_cli(*command.split(), "--normalize")


def test_h5ad_output_accumulates_results_that_scanpy_reads(run_cli, cells):
    with h5py.File("in.h5ad", "r+") as file:
        anndata.io.write_elem(file["uns"], "leiden_colors", np.array(["#000000"]))
    content = Path("in.h5ad").read_bytes()
    run_to_h5ad("cluster in.h5ad --normalize", "clustered.h5ad")
    result = run_to_h5ad("map clustered.h5ad --method umap")
    assert Path("in.h5ad").read_bytes() == content
    assert (result.X != cells.X).nnz == 0
    with h5py.File("out.h5ad") as file:
        assert file["X/data"].compression == "gzip"
    pd.testing.assert_frame_equal(result.var, cells.var)
    pd.testing.assert_frame_equal(result.obs.drop(columns="leiden"), cells.obs)
    assert set(result.uns) == {"source", "leiden", "pca", "umap"}
    assert list(result.obs["leiden"].cat.categories) == ["0", "1", "2"]
    assert lowdim.metrics.adjusted_rand_score(result.obs["leiden"], CELL_TYPES) == 1
    assert result.uns["leiden"]["params"]["resolution"] == 1

    expected = normalize_with_scanpy(cells)
    lowdim.anndata.pca(expected)
    assert_allclose(result.obsm["X_pca"][:, :2], expected.obsm["X_pca"][:, :2], atol=1e-3)
    assert_allclose(result.varm["PCs"][:, :2], expected.varm["PCs"][:, :2], atol=1e-3)
    umap = lowdim.UMAP(random_state=0).fit(result.obsm["X_pca"])
    assert_array_equal(result.obsm["X_umap"], umap.embedding_)
    assert result.uns["umap"]["params"]["a"] == umap.a_
    assert sc.pl.umap(result, color="leiden", show=False).get_title() == "leiden"
    _, summary = run_cli("cluster", "out.h5ad", "--plot", "out.svg")
    assert "The plot shows the clusters on obsm['X_umap']." in summary["report"]


@pytest.mark.parametrize(
    ("flags", "columns"),
    [
        ("-k 3", ["kmeans"]),
        ("-k 2:3 --method ward", ["agglomerative", "agglomerative_k2", "agglomerative_k3"]),
        ("--method hdbscan", ["hdbscan", "hdbscan_probability", "hdbscan_outlier_score"]),
    ],
)
def test_h5ad_output_has_the_clusters_of_the_table(run_cli, cells, blobs, flags, columns):
    samples = np.vstack([blobs, np.full((1, 6), np.nan), np.full((1, 6), 50)])
    anndata.AnnData(samples, obs=cells.obs[:92]).write_h5ad("in.h5ad")
    table, _ = run_cli("cluster", "in.h5ad", *flags.split())
    obs = run_to_h5ad(f"cluster in.h5ad {flags}").obs
    assert list(obs) == ["type", *columns]
    assert list(obs[columns[0]].astype(object).fillna("")) == list(table["cluster"])
    assert_array_equal(
        obs[columns].astype(float), table.iloc[:, 1:].replace("", "nan").astype(float)
    )
    assert obs.loc["c90", columns].isna().all()
    assert (obs.loc["c91", columns[0]] == "-1") == ("hdbscan" in flags)


def test_h5ad_output_has_skipped_rows_metadata_and_replaced_keys(cells, blobs, capsys):
    samples = np.insert(blobs, 5, np.nan, axis=0)
    adata = anndata.AnnData(samples, obs=cells.obs[:91], obsm={"X_pca": np.ones((91, 3))})
    adata.write_h5ad("in.h5ad")
    metadata = pd.DataFrame({"cell": adata.obs_names, "batch": "b1", "age": np.arange(91) / 2})
    metadata[::-1].to_csv("cells.csv", index=False)
    result = run_to_h5ad("map in.h5ad --method pca --metadata cells.csv")
    model = lowdim.PCA(2).fit(blobs)
    assert_allclose(result.obsm["X_pca"], np.insert(model.transform(blobs), 5, np.nan, axis=0))
    assert_allclose(result.varm["PCs"], model.components_.T)
    assert_array_equal(result.obs[["batch", "age"]], metadata[["batch", "age"]])
    assert "replace the input's obsm['X_pca']" in capsys.readouterr().err


def test_h5ad_output_preserves_a_key_with_a_slash(cells):
    cells.obs["CD4/CD8"] = np.arange(120) / 7
    cells.write_h5ad("in.h5ad", compat="0.14")
    result = run_to_h5ad("cluster in.h5ad -k 3")
    pd.testing.assert_frame_equal(result.obs.drop(columns="kmeans"), cells.obs)


def test_place_writes_embedding_and_labels_to_h5ad(cells):
    run_to_h5ad("map in.h5ad --normalize --method umap --label type --save model", "ref.h5ad")
    labeled = run_to_h5ad("place model in.h5ad --label type")
    assert list(labeled.obs) == ["type", "novelty", "type_predicted", "type_confidence"]
    assert_allclose(labeled.obsm["X_umap"], anndata.read_h5ad("ref.h5ad").obsm["X_umap"], atol=1e-3)
    del cells.obs["type"]
    cells.write_h5ad("new.h5ad")
    obs = run_to_h5ad("place model new.h5ad --label type").obs
    assert list(obs) == ["novelty", "type", "type_confidence"]
    assert (obs["type"].dtype, list(obs["type"])) == ("category", list(CELL_TYPES))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("map in.h5ad -o in.h5ad", "would overwrite the input"),
        ("map in.h5ad -o directory/../in.h5ad", "would overwrite the input"),
        ("cluster in.h5ad -o hard.h5ad", "would overwrite the input"),
        ("cluster in.h5ad -o soft.h5ad", "would overwrite the input"),
        ("cluster soft.h5ad -o in.h5ad", "would overwrite the input"),
        ("map in.h5ad -o out.h5ad --transpose", "cannot be used with --transpose"),
        ("map in.csv -o out.h5ad", "requires samples in an .h5ad file, got in.csv"),
        ("hierarchy in.h5ad -o out.h5ad", "requires samples in an .h5ad file"),
        ("map in.h5ad -o earlier.h5ad", "No space left"),
    ],
)
def test_refused_or_failed_h5ad_output_changes_no_file(cells, monkeypatch, command, message):
    def raise_disk_full(_):
        raise OSError("No space left on device")

    os.mkdir("directory")
    os.link("in.h5ad", "hard.h5ad")
    os.symlink("in.h5ad", "soft.h5ad")
    shutil.copy("in.h5ad", "earlier.h5ad")
    cells.to_df().to_csv("in.csv")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(SystemExit, match=message):
        main(command.split())
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("flags", ["", "--scale", "--use-rep X"])
def test_place_imputes_a_few_missing_genes_with_the_training_means(
    run_cli, cells, flags, is_sparse
):
    cells = normalize_with_scanpy(cells)
    cells.write_h5ad("in.h5ad")
    run_cli("map", "in.h5ad", "--method", "umap", "--save", "model", *flags.split())
    query = cells[:9].copy()
    query.X = query.X.toarray()
    query.X[:, [30, 55]] = cells.X[:, [30, 55]].toarray().mean(axis=0)
    query.write_h5ad("imputed.h5ad")
    query = query[:, query.var_names.drop(["g30", "g55"])[::-1]].copy()
    query.X = sparse.csr_matrix(query.X) if is_sparse else query.X
    query.write_h5ad("new.h5ad")
    table, summary = run_cli("place", "model", "new.h5ad")
    assert summary["missing_genes"] == ["g30", "g55"]
    expected, _ = run_cli("place", "model", "imputed.h5ad")
    assert_allclose(table["novelty"].astype(float), expected["novelty"].astype(float), 1e-4)


def test_missing_genes_are_imputed_after_normalization(run_cli, cells):
    _, summary = run_cli("map", "in.h5ad", "--normalize", "--method", "pca", "--save", "model")
    query = cells[:7, :-2].copy()
    query.write_h5ad("new.h5ad")
    model = lowdim.PCA(2).fit(normalize_with_scanpy(cells).X[:, 20:])
    normalized = normalize_with_scanpy(query, summary["target_sum"]).X[:, 20:].toarray()
    expected = (normalized - model.mean_[:-2]) @ model.components_[:, :-2].T
    assert_allclose(get_coordinates(run_cli("place", "model", "new.h5ad")[0]), expected, atol=1e-4)


def test_place_rejects_missing_genes_that_it_cannot_impute(run_cli, cells):
    run_cli("cluster", "in.h5ad", "-k", "3", "--use-rep", "X", "--save", "model")
    for gene_count, message in ((63, "lacks 17 of the reference's 80 genes"), (79, "no means")):
        cells[:, :gene_count].copy().write_h5ad("new.h5ad")
        with pytest.raises(SystemExit, match=message):
            run_cli("place", "model", "new.h5ad")


def test_h5ad_output_of_scaled_genes_is_a_reference_for_ingest(cells):
    cells = normalize_with_scanpy(cells)
    cells.write_h5ad("in.h5ad")
    reference = run_to_h5ad("map in.h5ad --scale --method umap")
    lowdim.anndata.ingest(cells, reference)
    assert_allclose(cells.obsm["X_pca"], reference.obsm["X_pca"], atol=1e-4)


def test_cluster_names_the_flag_whose_default_exceeds_the_cell_count(run_cli, cells):
    cells[:3].copy().write_h5ad("in.h5ad")
    with pytest.raises(SystemExit, match="--min-cluster-size 5 exceeds the 3 samples"):
        run_cli("cluster", "in.h5ad", "--method", "hdbscan")
