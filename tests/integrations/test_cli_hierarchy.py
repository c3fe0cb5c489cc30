"""The scores, weights, Newick input, --center and --save of `lowdim hierarchy`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from explorer_payload import read_page
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim import poincare
from lowdim.metrics import neighbor_recall, reconstruction_scores

ROOT = Path(__file__).parents[2]
TREE = [(f"n{a}", f"n{b}") for a, b in oracles.make_random_tree(np.random.default_rng(0), 150)]
WEIGHTED_ROWS = "cat,feline,1.5\nlion,feline,4\nfeline,mammal,2\ndog,mammal,7\n"


def write_edges(edges, name="edges.csv"):
    pd.DataFrame(edges, columns=["child", "parent"]).to_csv(name, index=False)


def get_points(table):
    return np.array(table[["cosne1", "cosne2"]].to_numpy().tolist(), float)


def test_report_and_saved_model_match_written_coordinates(run_cli):
    write_edges(TREE)
    table, summary = run_cli("hierarchy", "edges.csv", "--save", "model")
    points = get_points(table)
    scores = reconstruction_scores(points, TREE, nodes=table["node"])
    assert (summary["mean_rank"], summary["mean_average_precision"]) == scores
    assert 0.95 < scores.mean_average_precision <= summary["ball_mean_average_precision"]

    graph_model, model = (step for _, step in lowdim.load("model").steps)
    assert graph_model.nodes_ == list(table["node"])
    assert_array_equal(model.embedding_, points)
    assert summary["radius_scale"] == model.radius_scale_ > 2
    recall = neighbor_recall(graph_model.embedding_, points, metric="poincare")
    assert summary["neighbor_recall"] == recall


@pytest.mark.parametrize("header", [False, True])
def test_place_embeds_new_nodes_near_their_ancestors(run_cli, header):
    Path("edges.txt").write_text("".join(f"{parent},{child}\n" for child, parent in TREE[:129]))
    flags = ["--direction", "parent_child", "--save", "model"]
    fitted, _ = run_cli("hierarchy", "edges.txt", *flags)
    # Without a header, the columns have the order of the fit.
    rows = [("child", "parent"), *TREE[129:]] if header else [edge[::-1] for edge in TREE[129:]]
    Path("new.txt").write_text("".join(f"{first},{second}\n" for first, second in rows))
    header_flag = "--header" if header else "--no-header"
    added, _ = run_cli("place", "model", "new.txt", header_flag, "--plot", "new.png")
    assert sorted(added["node"]) == [child for child, _ in TREE[129:]]
    table = pd.concat([fitted, added])
    scores = reconstruction_scores(get_points(table), TREE, nodes=table["node"])
    assert scores.mean_average_precision > 0.9
    with pytest.raises(SystemExit, match=r"edges\.txt: edges has no new nodes"):
        run_cli("place", "model", "edges.txt")


@pytest.mark.parametrize(
    ("fit_flags", "flags", "message"),
    [
        ([], ["--label", "child", "--use-rep", "X"], "--label, --use-rep cannot be used with"),
        ([], ["--show", "weight", "--plot", "p.html"], "--show cannot be used with"),
        ([], ["--missing", "impute"], "--missing impute cannot be used with"),
        ([], ["--direction", "undirected"], "fitted on directed edges"),
        (["--direction", "undirected"], ["--direction", "child_parent"], "on undirected edges"),
        ([], ["--no-weights"], "--no-weights cannot be used .* with weights"),
        (["--no-weights"], ["--weight", "weight"], "--weight cannot be used .* without weights"),
    ],
)
def test_place_rejects_flags_that_do_not_apply_to_model(run_cli, fit_flags, flags, message):
    Path("e.csv").write_text("child,parent,weight\n" + WEIGHTED_ROWS)
    Path("new.csv").write_text("child,parent,weight\nlynx,feline,2\n")
    run_cli("hierarchy", "e.csv", *fit_flags, "--save", "model")
    with pytest.raises(SystemExit, match=message):
        run_cli("place", "model", "new.csv", *flags)


def test_place_accepts_unweighted_model_with_integer_nodes(run_cli):
    steps = lowdim.PoincareEmbedding(random_state=0), lowdim.CoSNE(perplexity=2, random_state=0)
    steps[1].fit(steps[0].fit_transform([(child, child // 2) for child in range(2, 16)]))
    lowdim.save(make_pipeline(*steps), "model", include_data=True)
    Path("new.csv").write_text("child,parent,weight\n16,8,1\n17,15,5\n")
    table, _ = run_cli("place", "model", "new.csv")
    assert_allclose(get_points(table), steps[1].transform(steps[0].add_nodes([(16, 8), (17, 15)])))


@pytest.mark.parametrize("dims", [2, 3])
def test_place_draws_nodes_of_file_over_reference(run_cli, monkeypatch, dims):
    write_edges(TREE[:40])
    run_cli("hierarchy", "edges.csv", "--dims", str(dims), "--save", "model")
    write_edges([("leaf", "n5")])
    axes = []
    monkeypatch.setattr("lowdim._cli.plotting.save_figure", lambda ax, _: axes.append(ax))
    run_cli("place", "model", "edges.csv", "--plot", "new.png", "--plot", "new.html")
    markers = [c for c in axes[0].collections if isinstance(c, PathCollection)]
    assert [len(collection.get_offsets()) for collection in markers] == [41, 2]
    assert read_page("new.html")["columns"] == {"source": ["fitted"] * 41 + ["new"]}
    plt.close(axes[0].figure)


@pytest.mark.parametrize(
    ("dims", "target"), [(2, "lowdim.plot._disk.scatter"), (3, "lowdim.plot.scatter")]
)
def test_center_spreads_subtree_in_plot_only(run_cli, monkeypatch, dims, target):
    write_edges(TREE)
    calls, scatter = [], lowdim.plot.scatter

    def record_scatter(points, *arguments, **options):
        calls.append((points, scatter(points, *arguments, **options)))
        return calls[-1][1]

    monkeypatch.setattr(target, record_scatter)
    flags = ["--center", "n5", "--dims", str(dims), "--plot", "tree.png", "--plot", "tree.html"]
    table, _ = run_cli("hierarchy", "edges.csv", *flags)
    ((plotted, ax),) = calls
    is_center = table["node"] == "n5"
    if dims == 2:
        linked_nodes = {node for edge in TREE if "n5" in edge for node in edge}
        assert linked_nodes <= {text.get_text() for text in ax.texts}
        assert read_page("tree.html")["centerIndex"] == is_center.argmax()
    assert (
        poincare.radius(plotted[is_center])
        < 1e-9
        < 1
        < poincare.radius(get_points(table)[is_center])
    )
    assert poincare.radius(plotted).max() < 4.001
    is_child = table["node"].isin([child for child, parent in TREE if parent == "n5"])
    directions = plotted[is_child] / np.linalg.norm(plotted[is_child], axis=1, keepdims=True)
    assert np.linalg.norm(directions.mean(axis=0)) < 0.9  # 1 if they are on a ray


DEEP_TREE = [(f"n{child}", f"n{(child - 1) // 5 * 5}") for child in range(1, 101)]
BINARY_TREE = [(f"n{child}", f"n{(child - 1) // 2}") for child in range(1, 255)]


@pytest.mark.parametrize(
    ("edges", "center"), [(DEEP_TREE, "n70"), (DEEP_TREE, "n0"), (BINARY_TREE, "n100")]
)
def test_center_spreads_children_in_3d_at_any_depth(run_cli, edges, center):
    write_edges(edges)
    run_cli("hierarchy", "edges.csv", "--dims", "3", "--center", center, "--plot", "tree.html")
    page = read_page("tree.html")
    points = np.reshape(page["embeddings"][0]["coordinates"], (-1, 3))
    assert_allclose(points[page["ids"].index(center)], 0, atol=1e-6)
    children = points[[page["ids"].index(child) for child, parent in edges if parent == center]]
    directions = children / np.linalg.norm(children, axis=1, keepdims=True)
    assert np.linalg.norm(directions.mean(axis=0)) < 0.9


@pytest.mark.parametrize("center", ["leaf", "chain", "loop"])
def test_center_accepts_node_with_fewer_than_two_children(run_cli, center):
    write_edges([("leaf", "chain"), ("chain", "root"), ("other", "root"), ("loop", "loop")])
    run_cli("hierarchy", "edges.csv", "--dims", "3", "--center", center, "--plot", "tree.html")
    page = read_page("tree.html")
    norms = np.linalg.norm(np.reshape(page["embeddings"][0]["coordinates"], (-1, 3)), axis=1)
    assert np.flatnonzero(norms < 1e-6).tolist() == [page["ids"].index(center)]


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("e.csv", "child,parent,weight\nmammal,,\n" + WEIGHTED_ROWS, []),
        (
            "e.csv",
            "child;parent;Branch length\n" + WEIGHTED_ROWS.replace(",", ";").replace(".", ","),
            [],
        ),
        ("e.csv", "child,parent,years\n" + WEIGHTED_ROWS, ["--weight", "years"]),
        ("e.txt", WEIGHTED_ROWS.replace(",", " "), ["--weight", "column3"]),
        ("e.nwk", "((cat:1.5,lion:4)feline:2,dog:7)mammal;", []),
    ],
)
def test_radii_follow_lengths(run_cli, name, content, flags):
    Path(name).write_text(content)
    table, _ = run_cli("hierarchy", name, *flags)
    radii = pd.Series(poincare.radius(get_points(table)), table["node"])
    expected = {"mammal": 0, "feline": 2, "cat": 3.5, "lion": 6, "dog": 7}
    assert_allclose(7 * radii[list(expected)] / radii["dog"], list(expected.values()), rtol=0.1)


def test_no_weights_ignores_invalid_weights(run_cli):
    Path("e.nwk").write_text("((cat:-1,lion)feline:2,dog:7)mammal;")
    Path("e.csv").write_text("child,parent,weight\n" + WEIGHTED_ROWS.replace("7", "high"))
    for name in ("e.nwk", "e.csv"):
        assert run_cli("hierarchy", name, "--no-weights")[1]["mean_average_precision"] == 1


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("e.csv", "child,parent,weight\na,b,1\nc,b,-2\n", [], "row 2 has '-2' in column 'weight'"),
        ("e.csv", "child,parent,weight\na,b,1\nc,b,\n", [], "row 2 has ''.*--no-weights"),
        ("e.csv", "child,parent,weight\na,b,x\nc,b,y\n", [], "row 1 has 'x'"),
        ("e.csv", "child,parent,score\na,b,1\nc,b,2\n", [], "two columns.*--weight"),
        ("e.csv", "child,parent\na,b\nc,b\n", ["--weight", "w"], "--weight.*'w'"),
        ("e.nwk", "(a:1,b:-2)c;", [], "e.nwk: the edge from 'b' to 'c' has the weight -2"),
        ("e.nwk", "(a,b", [], "e.nwk: invalid Newick"),
        ("e.nwk", "(a,b);", ["--weight", "w"], "not apply to Newick"),
        ("e.nwk", "(a,b);", ["--center", "z", "--plot", "p.png"], "--center 'z' is not a node"),
        ("e.nwk", "(a,b);", ["--center", "a"], "^2$"),
        ("e.nwk", "(a,b);", ["--save", "e.nwk"], "would overwrite the input"),
    ],
)
def test_command_rejects_invalid_input(run_cli, name, content, flags, message):
    Path(name).write_text(content)
    with pytest.raises(SystemExit, match=message):
        run_cli("hierarchy", name, *flags)
    assert not Path("out.csv").exists()


@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize(
    ("root_word", "score", "minimum"),
    [
        ("animal", "mean_average_precision", 0.85),
        ("artifact", "mean_average_precision", 0.6),
        ("entity", "neighbor_recall", 0.25),
    ],
)
def test_quality_on_wordnet(run_cli, monkeypatch, root_word, score, minimum):
    monkeypatch.syspath_prepend(ROOT)
    from bench.datasets.wordnet import make_hypernym_edges

    write_edges(make_hypernym_edges(root_word).X)
    table, summary = run_cli("hierarchy", "edges.csv", "--save", "model")
    assert summary[score] >= minimum
    radii = map(poincare.radius, (lowdim.load("model")[0].embedding_, get_points(table)))
    assert spearmanr(*radii).statistic > 0.9999


def test_static_plot_and_page_have_the_same_scales(run_cli, monkeypatch):
    write_edges(TREE)
    axes = []
    monkeypatch.setattr("lowdim._cli.plotting.save_figure", lambda ax, _: axes.append(ax))
    run_cli("hierarchy", "edges.csv", "--plot", "tree.png")
    table, _ = run_cli(
        "hierarchy", "edges.csv", "--center", "n5", "--plot", "tree.png", "--plot", "tree.html"
    )
    radii, centered_radii = (
        np.sort(poincare.radius(np.array(ax.collections[0].get_offsets()))) for ax in axes
    )
    plt.close("all")
    page, points = read_page("tree.html"), get_points(table)
    (embedding,), center = page["embeddings"], page["centerIndex"]
    assert_allclose(radii, embedding["radiusScale"] * np.sort(poincare.radius(points)))
    scaled = poincare.exp(0, embedding["centeringScales"][center] * poincare.log(0, points))
    expected = np.sort(poincare.distance(scaled[[center]], scaled))
    assert_allclose(centered_radii / centered_radii[-1], expected / expected[-1], atol=1e-5)
