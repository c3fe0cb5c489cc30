"""The content of the static plots that the commands write."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._cli import plotting

KINDS = np.repeat(["B cell", "NK cell", "T cell"], 30)


@pytest.fixture
def plots(run_cli, monkeypatch):
    """The Axes of each plot, which is not rendered."""
    axes = []
    monkeypatch.setattr(plotting, "save_figure", lambda ax, _: axes.append(ax))
    yield axes
    plt.close("all")


def write_samples(path, samples, **columns):
    pd.DataFrame(samples).add_prefix("f").assign(**columns).to_csv(path, index=False)


def get_legend_texts(ax):
    return [text.get_text() for text in (ax.get_legend().get_title(), *ax.get_legend().get_texts())]


def get_unique_colors(collection):
    return np.unique(collection.get_facecolors()[:, :3], axis=0)


def test_map_labels_pca_axes_and_colors_counts(run_cli, plots, blobs, rng):
    write_samples("in.csv", blobs, reads=rng.poisson(300, 90))
    _, summary = run_cli("map", "in.csv", "--method", "pca", "--label", "reads", "--plot", "a.png")
    ax, colorbar_ax = plots[0].figure.axes
    variances = np.linalg.eigvalsh(np.cov(blobs.T))
    assert ax.get_ylabel() == f"PC 2 ({variances[-2] / variances.sum():.1%} of the variance)"
    assert colorbar_ax.get_ylabel() == "reads"
    assert summary["neighbor_recall_chance"] == 10 / 89
    assert f"{summary['neighbor_recall']:.1%} (chance level: 11%)." in " ".join(summary["report"])


@pytest.mark.parametrize(
    ("method", "kinds"), [("umap", KINDS), ("htsne", np.repeat([-2, -1, 10], 30))]
)
def test_place_draws_reference_in_its_colors(run_cli, plots, blobs, method, kinds):
    write_samples("in.csv", blobs, kind=kinds)
    write_samples("new.csv", blobs[60:] + 0.1)
    write_samples("labeled.csv", blobs[60:] + 0.1, kind=kinds[60:])
    run_cli(*f"map in.csv --method {method} --label kind --save model --plot a.png".split())
    run_cli("place", "model", "new.csv", "--label", "kind", "--plot", "a.png")
    run_cli("place", "model", "labeled.csv", "--label", "kind", "--plot", "a.png")
    run_cli("place", "model", "new.csv", "--plot", "a.png")
    (original,) = plots[0].collections
    names = list(map(str, kinds[::30]))
    assert get_legend_texts(plots[0]) == ["kind", *names]
    expected = [
        ("kind (predicted)", plt.cm.tab10.colors[2]),
        ("kind", plt.cm.tab10.colors[2]),
        ("kind", (0, 0, 0)),
    ]
    for ax, (title, color) in zip(plots[1:], expected, strict=True):
        reference, new = ax.collections
        assert get_legend_texts(ax) == [title, *names]
        assert_array_equal(reference.get_offsets(), original.get_offsets())
        assert_allclose(1 - reference.get_facecolors(), 0.35 * (1 - original.get_facecolors()))
        assert_array_equal(get_unique_colors(new), [color])


def test_place_draws_unlabeled_reference_in_gray(run_cli, plots, blobs):
    write_samples("in.csv", blobs)
    write_samples("new.csv", blobs[:10])
    run_cli("map", "in.csv", "--method", "umap", "--save", "model")
    run_cli("place", "model", "new.csv", "--plot", "a.png")
    reference, new = plots[0].collections
    assert (len(reference.get_offsets()), len(new.get_offsets())) == (90, 10)
    assert np.ptp(get_unique_colors(reference)) == 0 < np.ptp(get_unique_colors(new))


@pytest.mark.parametrize("feature_count", [2, 6])
@pytest.mark.parametrize("flags", ["--method kmeans -k 3", "--method hdbscan"])
def test_place_keeps_cluster_colors(run_cli, plots, blobs, flags, feature_count):
    samples = blobs[:, :feature_count]
    write_samples("in.csv", samples)
    table, _ = run_cli("cluster", "in.csv", *flags.split(), "--save", "model", "--plot", "a.png")
    write_samples("new.csv", samples[table["cluster"] == "2"][:5])
    run_cli("place", "model", "new.csv", "--plot", "a.png")
    assert get_legend_texts(plots[1])[:4] == ["cluster", "0", "1", "2"]
    assert_array_equal(get_unique_colors(plots[1].collections[-1]), [plt.cm.tab10.colors[2]])
    if "hdbscan" in flags:
        assert_array_equal(*(ax.collections[0].get_offsets() for ax in plots))


@pytest.mark.parametrize("dims", ["2", "3"])
def test_hierarchy_is_colored_by_branch(run_cli, plots, tmp_path, dims):
    lines = [f"n{node},n{(node - 1) // 4}\n" for node in range(1, 21)]
    (tmp_path / "edges.csv").write_text("".join(["child,parent\n", *lines]))
    run_cli("hierarchy", "edges.csv", "--dims", dims, "--plot", "a.png")
    assert get_legend_texts(plots[0]) == ["branch", "n1", "n2", "n3", "n4"]
