"""The examples on the bundled digits, and the two studies on all of MNIST."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import oracles
import pandas as pd
import pytest
from explorer_payload import read_page
from numpy.testing import assert_allclose
from optional_libraries import import_anndata

from lowdim import PCA, AgglomerativeClustering, StandardScaler, sweep_clusters

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Runs a script, checks that it saved a non-blank plot, and returns its stdout."""

    def run(script, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(EXAMPLES / script))
        plt.close("all")
        (plot_path,) = tmp_path.glob("*.png")
        assert plt.imread(plot_path).std() > 0.05
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("study_components.py", "[0.1203 0.0956]"),
        ("study_clusters.py", "17 components"),
        ("compress_images.py", "29 of 64"),
        ("compare_forces.py", "CO-SNE: the strongest repulsion is 41"),
    ],
)
def test_example_prints_expected_output(script, printed, run_example):
    assert printed in run_example(script)


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.name)
def test_example_is_in_the_gallery_and_has_a_test(script):
    assert f"(examples/{script.name})" in (EXAMPLES.parent / "gallery.md").read_text()
    assert f'"{script.name}"' in Path(__file__).read_text()


def parse_scores(printed, pattern):
    """Maps the name that starts each printed line to the number that `pattern` captures in it."""
    matches = re.findall(rf"^(.+): .*?{pattern}", printed, re.MULTILINE)
    return {name: float(value) for name, value in matches}


def test_embeddings_example_preserves_neighbors(run_example):
    recalls = parse_scores(run_example("compare_embeddings.py"), r"recall ([\d.]+)")
    assert recalls["t-SNE"] > recalls["UMAP"] > 0.4


def test_clusters_example_recovers_the_digits(run_example):
    scores = parse_scores(run_example("find_clusters.py"), r"index ([\d.]+)")
    assert scores["Leiden"] > 0.75
    assert scores["HDBSCAN"] > 0.75


def test_novelty_example_detects_the_unseen_digit(run_example):
    percentages = parse_scores(run_example("detect_novelty.py"), r"(\d+)%")
    assert percentages["known digits"] < 10
    assert percentages["unseen digit 6"] > 90


def test_cells_example_finds_clusters(run_example):
    import_anndata()
    cluster_count = re.fullmatch(r"700 cells in (\d+) clusters\n", run_example("cluster_cells.py"))[
        1
    ]
    assert 6 <= int(cluster_count) <= 14


def test_explorer_example_writes_every_sample(tmp_path, monkeypatch, digits):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["explore_digits.py"])
    runpy.run_path(str(EXAMPLES / "explore_digits.py"))
    page = read_page(tmp_path / "explorer.html")
    assert [embedding["name"] for embedding in page["embeddings"]] == ["t-SNE", "UMAP"]
    assert page["columns"]["digit"] == [str(digit) for digit in digits[1]]


def test_mammals_example_runs_on_synthetic_file(run_example, tmp_path, rng):
    lines = [
        f"{child:08} 05 n 01 kind{child} 0 001 @ {parent:08} n 0000 | a gloss @ 1"
        for child, parent in oracles.make_random_tree(rng, 200)
    ]
    (tmp_path / "nouns").write_text(
        "\n".join(["  1 a notice", "00000000 05 n 01 mammal 0 000 | warm", *lines])
    )
    printed = run_example("map_mammals.py", "nouns")
    assert "200 mammals" in printed
    assert re.search("CO-SNE: .* depth correlation 1.00", printed)
    recalls = parse_scores(printed, r"recall ([\d.]+)")
    assert recalls["UMAP"] > recalls["PCA"]


@pytest.mark.skipif(not Path("/usr/share/wordnet/data.noun").exists(), reason="needs wordnet-base")
def test_mammals_example_reconstructs_wordnet(run_example):
    precision_match = re.search(r"1182 mammals.*precision=([\d.]+)", run_example("map_mammals.py"))
    assert float(precision_match[1]) > 0.92


@pytest.fixture(scope="module")
def mnist_frames(mnist):
    """MNIST in the format that fetch_openml returns."""
    pixels = pd.DataFrame(mnist[0].astype(int)).add_prefix("pixel")
    return pixels, pd.Series(mnist[1].astype(str), dtype="category")


def test_pca_matches_reference_variances_on_mnist(mnist_frames):
    pca = PCA(n_components=2, random_state=42).fit(StandardScaler().fit_transform(mnist_frames[0]))
    assert_allclose(pca.explained_variance_ratio_, [0.0564, 0.0404], atol=5e-5)


def test_ward_matches_reference_scores_on_mnist(mnist_frames):
    points = PCA(n_components=0.85).fit_transform(mnist_frames[0])
    assert points.shape[1] == 59
    # The expected values come from fastcluster's dendrogram.
    assert AgglomerativeClustering().fit(points).distances_[-1] == pytest.approx(
        155608.9186, abs=1e-4
    )
    sweep = sweep_clusters(AgglomerativeClustering(), points, range(2, 11), mnist_frames[1])
    rand = [0.1665, 0.2203, 0.3083, 0.4556, 0.4930, 0.5779, 0.6462, 0.6084, 0.5803]
    silhouette = [0.0567, 0.0264, 0.0405, 0.0561, 0.0622, 0.0584, 0.0631, 0.0490, 0.0494]
    assert_allclose(sweep.scores["adjusted_rand"], rand, atol=5e-5)
    assert_allclose(sweep.scores["silhouette"], silhouette, atol=5e-5)
    assert sweep.best_k == {"silhouette": 8, "adjusted_rand": 8}
