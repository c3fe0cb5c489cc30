"""`lowdim cluster` without -k, its plots and saved models, and its sweep's flatness warning."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from explorer_payload import read_page
from matplotlib.colors import to_rgb
from numpy.testing import assert_array_equal
from scipy import sparse

import lowdim
from lowdim.plot._colors import MISSING_COLOR

KINDS = np.repeat(["x", "y", "z"], 30)


def write_samples(samples, path="in.csv", **columns):
    pd.DataFrame(samples).add_prefix("f").assign(**columns).to_csv(path, index=False)


@pytest.fixture
def outliers():
    return 20 * np.vstack([-np.eye(3, 6), np.eye(6)[3:]])


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", {}),
        ("--method leiden --resolution 4 --seed 3", {"resolution": 4, "random_state": 3}),
        ("--n-neighbors 4 --metric cosine", {"n_neighbors": 4, "metric": "cosine"}),
    ],
)
def test_cluster_without_k_matches_leiden(run_cli, blobs, flags, parameters):
    write_samples(blobs, kind=KINDS)
    table, summary = run_cli("cluster", "in.csv", *flags.split())
    model = lowdim.Leiden(**{"random_state": 0} | parameters).fit(blobs)
    assert list(table) == ["kind", "cluster"]
    assert_array_equal(table["cluster"].astype(int), model.labels_)
    assert (summary["method"], summary["modularity"]) == ("leiden", model.modularity_)
    assert summary["cluster_sizes"] == np.bincount(model.labels_).tolist()
    assert (summary["scores"][0]["adjusted_rand"] == 1) == (not flags)


def test_cluster_with_k_defaults_to_kmeans(run_cli, blobs):
    write_samples(blobs)
    table, summary = run_cli("cluster", "in.csv", "-k", "5")
    assert summary["method"] == "kmeans"
    expected = lowdim.KMeans(5, random_state=0).fit_predict(blobs)
    assert_array_equal(table["cluster"].astype(int), expected)


def test_cluster_keeps_sparse_features_sparse_for_leiden(run_cli, blobs, monkeypatch):
    samples = sparse.csr_array(np.hstack([blobs, np.zeros((90, 500))]))
    sparse.save_npz("in.npz", samples)
    monkeypatch.setattr(sparse.csr_array, "toarray", None)
    table, summary = run_cli("cluster", "in.npz", "--plot", "out.png")
    assert lowdim.metrics.adjusted_rand_score(table["cluster"], KINDS) == 1
    silhouette = lowdim.metrics.silhouette_score(blobs, KINDS)
    assert summary["scores"] == [{"k": 3, "silhouette": pytest.approx(silhouette)}]


def test_hdbscan_noise_differs_from_skipped_rows(run_cli, blobs, outliers):
    samples = np.vstack([blobs, outliers])
    write_samples(np.insert(samples, 4, [np.nan, 1, 1, 1, 1, 1], axis=0))
    flags = ["--method", "hdbscan", "--min-cluster-size", "10", "--min-samples", "4"]
    table, summary = run_cli("cluster", "in.csv", *flags)
    model = lowdim.HDBSCAN(min_cluster_size=10, min_samples=4).fit(samples)
    assert list(table) == ["cluster", "cluster_probability", "cluster_outlier_score"]
    assert list(table.loc[4]) == ["", "", ""]
    assert list(table["cluster"][-6:]) == ["-1"] * 6
    expected = np.column_stack([model.labels_, model.probabilities_, model.outlier_scores_])
    assert_array_equal(table.drop(4).astype(float), expected)
    assert (summary["k"], summary["noise_rows"], summary["skipped_rows"]) == (3, 6, 1)
    assert "6 of 96 samples (6%) are noise" in " ".join(summary["report"])
    assert summary["scores"][0]["silhouette"] == pytest.approx(
        lowdim.metrics.silhouette_score(blobs, KINDS)
    )


def test_hdbscan_reports_and_plots_only_noise(run_cli, blobs):
    write_samples(blobs, kind=KINDS)
    flags = ["--method", "hdbscan", "--min-cluster-size", "60", "--plot", "out.png"]
    table, summary = run_cli("cluster", "in.csv", *flags)
    assert set(table["cluster"]) == {"-1"}
    assert (summary["k"], summary["noise_rows"], summary["cluster_sizes"]) == (0, 90, [])


@pytest.mark.parametrize("flags", ["-k 3", "-k 2:5", "--method hdbscan --min-cluster-size 10"])
def test_place_assigns_new_samples_to_saved_clusters(run_cli, blobs, outliers, flags):
    write_samples(blobs)
    fitted, summary = run_cli("cluster", "in.csv", "--pca", "5", "--save", "model", *flags.split())
    assert summary["holds_data"] == ("hdbscan" in flags)
    centers = blobs.reshape(3, 30, 6).mean(axis=1)
    write_samples(np.vstack([centers, outliers[:1]]), "new.csv", kind=[*"xyz", None])
    table, summary = run_cli("place", "model", "new.csv", "--label", "kind", "--plot", "new.png")
    assert list(table) == ["kind", "cluster"]
    assert list(table["cluster"][:3]) == list(fitted["cluster"][::30])
    assert (table["cluster"][3] == "-1") == summary["noise_rows"] == ("hdbscan" in flags)
    assert summary["adjusted_rand"] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method ward", "--method ward requires -k"),
        ("--method leiden -k 3", "-k cannot be used with --method leiden"),
        ("--method hdbscan -k 3", "-k cannot be used with --method hdbscan"),
        ("-k 3 --resolution 2", "--resolution cannot be used with --method kmeans"),
        ("--min-cluster-size 9", "--min-cluster-size cannot be used with --method leiden"),
        ("--method hdbscan --n-neighbors 9", "--n-neighbors cannot be used with --method hdbscan"),
        ("--method hdbscan --min-cluster-size 1", "must be an integer from 2"),
        ("--method hdbscan --min-samples 91", "--min-samples 91 exceeds the 90 samples"),
        ("--method hdbscan --min-cluster-size 91", "--min-cluster-size 91 exceeds the 90 samples"),
        ("--resolution 0", "must be a positive number"),
        ("--save model", "--method leiden, which cannot assign new samples"),
        ("--save model -k 3 --method ward", "--method ward, which cannot assign new samples"),
        ("--plot out.gif", "--plot must end in"),
    ],
)
def test_cluster_rejects_invalid_flags(run_cli, blobs, capsys, flags, message):
    write_samples(blobs)
    with pytest.raises(SystemExit) as exit_info:
        run_cli("cluster", "in.csv", *flags.split())
    assert message in f"{capsys.readouterr().err}{exit_info.value.code}"
    assert os.listdir() == ["in.csv"]


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_sweep_warns_only_of_a_flat_silhouette(run_cli, blobs, rng, method):
    for samples, is_flat in [(blobs, False), (rng.normal(size=(300, 20)), True)]:
        write_samples(samples)
        _, summary = run_cli("cluster", "in.csv", "-k", "2:8", "--method", method)
        assert summary["silhouette_is_flat"] == is_flat
        assert ("too flat to choose k" in " ".join(summary["report"])) == is_flat


@pytest.mark.parametrize("feature_count", [1, 2, 6])
def test_cluster_plots_an_embedding_colored_by_cluster(run_cli, blobs, monkeypatch, feature_count):
    samples = blobs[:, :feature_count]
    write_samples(samples, name=[f"person{row}" for row in range(90)])
    calls, scatter = [], lowdim.plot.scatter
    monkeypatch.setattr(
        lowdim.plot,
        "scatter",
        lambda *args, **kwargs: calls.append(args) or scatter(*args, **kwargs),
    )
    table, _ = run_cli("cluster", "in.csv", "-k", "3", "--plot", "out.png", "--plot", "out.html")
    ((points, labels),) = calls
    expected = lowdim.UMAP(random_state=0).fit_transform(samples) if feature_count > 2 else samples
    assert_array_equal(points, expected)
    assert_array_equal(labels, table["cluster"].astype(int))
    assert plt.imread("out.png").std() > 0.02
    assert read_page("out.html")["columns"] == {"cluster": list(table["cluster"])}
    assert "person7" not in read_page("out.html")["ids"]


@pytest.mark.parametrize("sample_count", [1, 2, 3])
def test_cluster_plots_very_few_samples(run_cli, blobs, sample_count):
    np.save("in.npy", blobs[:sample_count])
    table, _ = run_cli("cluster", "in.npy", "-k", "1", "--no-scale", "--plot", "out.svg")
    assert list(table["cluster"]) == ["0"] * sample_count
    assert Path("out.svg").exists()


def test_plots_draw_noise_label_in_gray(blobs):
    points, labels = blobs[:, :2], np.repeat([1, -1, 0], 30)
    ax = lowdim.plot.scatter(points, labels, noise_label=-1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "noise"]
    assert to_rgb(ax.get_legend().legend_handles[-1].get_color()) == MISSING_COLOR
    is_gray = (ax.collections[0].get_facecolors()[:, :3] == MISSING_COLOR).all(axis=1)
    assert sorted(ax.collections[0].get_offsets()[is_gray, 0]) == sorted(points[30:60, 0])
    plt.close(ax.figure)
    for noise_label, names in [(-1, {"0", "1", "noise"}), (None, {"-1", "0", "1"})]:
        figure = lowdim.plot.interactive(points, labels, noise_label=noise_label)
        assert {trace.name for trace in figure.data} == names
