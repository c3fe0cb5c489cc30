import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from explorer_payload import read_page
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim._cli import commands, main
from lowdim._utils import registry


@pytest.fixture
def frame(blobs, tmp_path):
    frame = pd.DataFrame(blobs, columns=list("abcdef"))
    frame.insert(0, "name", [f"row {row}" for row in range(90)])
    frame.insert(1, "kind", np.repeat(["x", "y", "z"], 30))
    frame.to_csv(tmp_path / "in.csv", index=False)
    return frame


def get_coordinates(table, method="tsne"):
    return table.filter(regex=rf"^{method}\d$").astype(float).to_numpy()


def test_demo_writes_dataset_and_plot(tmp_path, capsys, run_cli):
    main(["demo", "-o", str(tmp_path / "new")])
    assert "classification accuracy in the embedding: 9" in capsys.readouterr().err
    assert plt.imread(tmp_path / "new" / "lowdim-demo.png").std() > 0.05
    assert run_cli("map", "new/lowdim-demo.csv", "--label", "digit")[1]["neighbor_recall"] > 0.5


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_map_writes_embedding_at_full_precision(run_cli, frame, blobs, output):
    table, summary = run_cli("map", "in.csv", "--seed", "3", "--perplexity", "12", output=output)
    model = lowdim.TSNE(perplexity=12, random_state=3)
    assert_array_equal(get_coordinates(table), model.fit_transform(blobs))
    assert list(table) == ["name", "kind", "tsne1", "tsne2"]
    assert list(table["name"]) == list(frame["name"])
    assert (summary["id"], summary["label"], summary["rows"]) == ("name", "kind", 90)
    assert summary["kl_divergence"] == model.kl_divergence_
    assert summary["neighbor_recall"] == lowdim.metrics.neighbor_recall(blobs, model.embedding_)


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", {}),
        ("--n-neighbors 8 --min-dist 0", {"n_neighbors": 8, "min_dist": 0}),
        ("--metric cosine --seed 3", {"metric": "cosine", "random_state": 3}),
    ],
)
def test_map_with_umap_matches_unsupervised_estimator(run_cli, frame, blobs, flags, parameters):
    table, summary = run_cli("map", "in.csv", "--method", "umap", "--label", "kind", *flags.split())
    expected = lowdim.UMAP(**{"random_state": 0} | parameters).fit_transform(blobs)
    assert_array_equal(get_coordinates(table, "umap"), expected)
    assert list(table) == ["name", "kind", "umap1", "umap2"]
    assert summary["neighbor_recall"] > 0.5


def test_place_with_umap_matches_estimator(run_cli, frame, blobs, tmp_path):
    run_cli("map", "in.csv", "--method", "umap", "--save", "model")
    frame[list("abcdef")] = blobs + 0.25
    frame.to_csv(tmp_path / "new.csv", index=False)
    table, _ = run_cli("place", "model", "new.csv")
    model = lowdim.UMAP(random_state=0).fit(blobs)
    assert_array_equal(get_coordinates(table, "umap"), model.transform(blobs + 0.25))
    assert_array_equal(table["novelty"].astype(float), model.novelty(blobs + 0.25))


def test_map_prints_report_to_stderr(frame, tmp_path, capsys):
    main(["map", str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv")])
    printed = capsys.readouterr()
    assert printed.out == ""
    for part in ("6 features: 'a', 'b'", "'kind' (label)", "Warning: perplexity 30", "took", "KL"):
        assert part in printed.err


@pytest.mark.parametrize("method", ["tsne", "umap", "pca", "cosne", "htsne", "horopca"])
@pytest.mark.parametrize("dims", [2, 3])
def test_map_plots_saves_and_transforms_with_each_method(run_cli, frame, tmp_path, method, dims):
    frame[list("abcdef")] /= 12
    frame.to_csv(tmp_path / "in.csv", index=False)
    flags = ["--method", method, "--dims", str(dims), "--plot", "map.png", "--plot", "map.html"]
    table, summary = run_cli("map", "in.csv", *flags, "--id", "name", "--save", "model")
    points = get_coordinates(table, method)
    assert points.shape == (90, dims)
    nearest = oracles.find_neighbors(points, 1)[1][:, 0]
    assert (nearest // 30 == np.arange(90) // 30).mean() > 0.9
    assert plt.imread(tmp_path / "map.png").std() > 0.02
    assert read_page("map.html")["ids"][-1] == "row 89"
    holds_data = "pca" not in method
    assert summary["holds_data"] == holds_data
    assert ("contains the training data" in " ".join(summary["report"])) == holds_data
    assert_allclose(
        get_coordinates(run_cli("place", "model", "in.csv")[0], method), points, atol=1e-12
    )


def test_map_takes_its_methods_from_the_table_of_estimators(run_cli, frame, monkeypatch, capsys):
    spec = registry.ESTIMATORS["TSNE"]._replace(
        methods=("other",), command_parameters=("random_state",), quality_attribute=None
    )
    monkeypatch.setattr(registry, "_SPECS", (*registry._SPECS, spec))
    monkeypatch.setitem(registry.ESTIMATORS, "TSNE", spec)
    table, summary = run_cli("map", "in.csv", "--method", "other", "--save", "model")
    assert list(table)[-2:] == ["other1", "other2"]
    assert summary.keys().isdisjoint({"kl_divergence", "explained_variance"})
    assert list(run_cli("place", "model", "in.csv")[0])[-3:] == ["other1", "other2", "novelty"]
    with pytest.raises(SystemExit):
        run_cli("map", "in.csv", "--method", "other", "--perplexity", "5")
    assert "--perplexity cannot be used with --method other" in capsys.readouterr().err


def test_commands_do_not_import_one_another():
    paths = list(Path(commands.__file__).parent.glob("*.py"))
    assert len(paths) > 1
    assert [path for path in paths if commands.__name__ in path.read_text()] == []


def test_euclidean_features_are_accepted_by_htsne_but_not_cosne(run_cli, frame):
    assert (
        np.linalg.norm(
            get_coordinates(run_cli("map", "in.csv", "--method", "htsne")[0], "htsne"), axis=1
        ).max()
        < 1
    )
    with pytest.raises(SystemExit, match=r"row 1 has norm .* pass --method htsne"):
        run_cli("map", "in.csv", "--method", "cosne")


def test_place_matches_columns_by_name(run_cli, frame, tmp_path):
    fitted, _ = run_cli("map", "in.csv", "--scale", "--pca", "4", "--save", "model")
    steps = [type(step).__name__ for step in lowdim.load(tmp_path / "model")]
    assert steps == ["StandardScaler", "PCA", "TSNE"]
    batch = frame.iloc[[5, 70, 6], ::-1].assign(extra=[1.5, 2.5, 3.5])
    batch.loc[6, "a"] = 100
    batch.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    table, summary = run_cli("place", "model", "new.csv", "--plot", "new.svg")
    assert_array_equal(get_coordinates(table)[:2], get_coordinates(fitted)[[5, 70]])
    assert list(table["novelty"].astype(float) > 2) == [False, False, True]
    assert (summary["novel_rows"], list(table["extra"])) == (1, ["1,5", "2,5", "3,5"])
    assert summary["novelty_threshold"] == lowdim.load(tmp_path / "model")[-1].novelty_threshold()

    batch[:1].to_csv(tmp_path / "new.csv", index=False)
    assert_array_equal(
        get_coordinates(run_cli("place", "model", "new.csv")[0]), get_coordinates(fitted)[[5]]
    )
    batch.drop(columns="c").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(SystemExit, match="the model's columns 'c' are missing"):
        run_cli("place", "model", "new.csv")


def test_place_accepts_models_saved_from_python(run_cli, frame, blobs, tmp_path):
    model = lowdim.PCA(2).fit(blobs)
    lowdim.save(model, tmp_path / "model")
    assert_allclose(
        get_coordinates(run_cli("place", "model", "in.csv")[0], "pca"), model.transform(blobs)
    )
    with pytest.raises(SystemExit, match="has 5 features, but the model has 6"):
        run_cli("place", "model", "in.csv", "--drop", "a")
    nested = make_pipeline(make_pipeline(lowdim.StandardScaler(), "passthrough"), lowdim.PCA(2))
    lowdim.save(nested.fit(blobs), tmp_path / "model")
    assert_allclose(
        get_coordinates(run_cli("place", "model", "in.csv")[0], "pca"), nested.transform(blobs)
    )
    lowdim.save(lowdim.AgglomerativeClustering(2).fit(blobs), tmp_path / "model")
    with pytest.raises(
        SystemExit, match="AgglomerativeClustering, which `lowdim place` does not support"
    ):
        run_cli("place", "model", "in.csv")
    with pytest.raises(SystemExit, match="not a valid lowdim model"):
        run_cli("place", "in.csv", "in.csv")


@pytest.mark.parametrize("method", ["kmeans", "ward", "average", "complete", "single"])
@pytest.mark.parametrize("k", ["3", "2:5"])
def test_cluster_recovers_labels_and_reports_scores(run_cli, frame, blobs, method, k):
    table, summary = run_cli("cluster", "in.csv", "-k", k, "--method", method)
    assert lowdim.metrics.adjusted_rand_score(table["cluster"], frame["kind"]) == 1
    (scores,) = (entry for entry in summary["scores"] if entry["k"] == summary["k"] == 3)
    assert scores["adjusted_rand"] == 1
    assert scores["silhouette"] == pytest.approx(
        lowdim.metrics.silhouette_score(blobs, frame["kind"])
    )
    assert [table[name].nunique() for name in table if "_k" in name] == [2, 3, 4, 5] * (k != "3")


def test_map_warns_once_about_missing_glyphs(run_cli, frame, tmp_path):
    frame.assign(kind=["猫", "狗"] * 45).to_csv(tmp_path / "in.csv", index=False)
    report = run_cli("map", "in.csv", "--plot", "map.png")[1]["report"]
    assert len([line for line in report if "font" in line]) == 1


def test_map_escapes_formulas_only_in_text_output(run_cli, frame, tmp_path):
    cell_texts = ["=1+1", "+a", "-2+3", "@x", "-1", "+2.5", "007", "a=b", "-"]
    frame = frame[:9].assign(name=cell_texts).rename(columns={"kind": "=kind", "name": "tsne1"})
    frame.to_csv(tmp_path / "in.csv", index=False)
    table, _ = run_cli("map", "in.csv", "--id", "tsne1")
    assert list(table) == ["tsne1", "'=kind", "tsne1.1", "tsne2"]
    assert list(table["tsne1"]) == ["'" + text for text in cell_texts[:4]] + cell_texts[4:]
    assert (
        list(run_cli("map", "in.csv", "--id", "tsne1", output="out.parquet")[0]["tsne1"])
        == cell_texts
    )


TREE = [(f"node {child}", f"node {(child - 1) // 3}") for child in range(1, 40)]


def format_edges(edges, sep=","):
    return "".join(f"{first}{sep}{second}\n" for first, second in edges)


@pytest.mark.parametrize(
    "content",
    [
        format_edges(TREE),
        "child;parent\r\n" + format_edges(TREE, ";"),
        "# a tree of 40 nodes\nsource\ttarget\n" + format_edges(TREE, "\t"),
        "id,parent_id\nnode 0,\n" + format_edges(TREE),
        "Parent,Child\n" + format_edges(edge[::-1] for edge in TREE),
        format_edges(TREE, " ").replace("node ", ""),
    ],
    ids=range(6),
)
def test_hierarchy_reads_edge_list_variants(run_cli, tmp_path, content):
    (tmp_path / "edges.txt").write_text(content)
    table, summary = run_cli("hierarchy", "edges.txt", "--plot", "tree.png", "--plot", "tree.html")
    assert (summary["edges"], len(table)) == (39, 40)
    assert summary["mean_average_precision"] > 0.99
    radii = np.linalg.norm(get_coordinates(table, "cosne"), axis=1)
    assert table["node"][radii.argmin()] in ("node 0", "0")
    assert plt.imread(tmp_path / "tree.png").std() > 0.02


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_edges(edge[::-1] for edge in TREE), "inverted .* --direction parent_child"),
        (
            format_edges([*TREE, ("node 0", "node 5")]),
            "acyclic.*node 5.* is a cycle.* pass --direction undirected",
        ),
        ("taxon,above\n" + format_edges(TREE), "pass --header or --no-header"),
        (format_edges([*TREE, ("stray", "")]), "row 40.* has a missing node"),
        (format_edges(TREE).replace("\n", ",1\n"), "two columns.*--drop"),
    ],
    ids=range(5),
)
def test_hierarchy_rejects_invalid_edges(run_cli, tmp_path, content, message):
    (tmp_path / "edges.csv").write_text(content)
    with pytest.raises(SystemExit, match=message):
        run_cli("hierarchy", "edges.csv", "--missing", "error")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("map in.csv -o in.csv", "would overwrite the input"),
        ("map in.csv -o link.csv", "would overwrite the input"),
        ("map in.csv -o out.csv --save in.csv", "would overwrite the input"),
        ("map in.csv -o out.csv --save out.csv", "the same file"),
        ("map in.csv -o nowhere/out.csv", "there is no directory"),
        ("map in.csv -o out.csv --save .", "it is a directory"),
        ("map in.csv -o out.doc", "-o must end in"),
        ("map in.csv -o out.csv --plot map.gif", "--plot must end in"),
        ("map absent.csv -o out.csv", "no such file or directory: absent.csv"),
        (
            "map in.csv -o out.csv --label sort",
            "--label 'sort' is not a column; the columns are 'name'",
        ),
        (
            "map in.csv -o out.csv --pca 7",
            "--pca 7 exceeds the number of samples (90) or features (6)",
        ),
        (
            "map in.csv -o out.csv --method pca --pca 1",
            "--dims 2 exceeds the number of samples or features (1)",
        ),
        ("map in.csv -o out.csv --sheet one", "applies only to .xlsx"),
        ("map in.csv -o out.csv --perplexity -3", "must be a positive number"),
        ("map in.csv -o out.csv --n-neighbors 5", "--n-neighbors cannot be used with --method"),
        ("map in.csv -o out.csv --min-dist 0", "--min-dist cannot be used with --method tsne"),
        ("map in.csv -o out.csv --method umap --perplexity 5", "--perplexity cannot be used"),
        ("map in.csv -o out.csv --method umap --n-neighbors 1", "must be an integer from 2"),
        ("map in.csv -o out.csv --method umap --min-dist 2", "must be a number from 0 to 1"),
        ("map in.csv -o out.csv --method pca --metric cosine", "cannot be used with"),
        ("map in.csv -o out.csv --method cosne --scale", "--scale cannot be used with --method"),
        ("map in.csv -o out.csv --method htsne --dims 1", "--dims 1 cannot be used with --method"),
        ("map in.csv -o out.csv --metric poincare --pca 2", "cannot be used with --metric"),
        ("map in.csv -o out.csv --encoding klingon", "such as cp1252"),
        ("map in.csv -o out.csv --color red", "unrecognized"),
        ("cluster in.csv -o out.csv -k 5:2", "must be an integer from 5"),
        ("cluster in.csv -o out.csv -k 91", "exceeds the 90 samples"),
        ("cluster in.csv -o out.csv -k 2 --method ward --metric cosine", "cannot be used with"),
        ("demo -o in.csv", "in.csv"),
    ],
)
def test_invalid_argument_prints_one_line_and_writes_nothing(
    frame, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    os.link("in.csv", "link.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit) as exit_info:
        main(arguments.split())
    error_output = capsys.readouterr().err + (
        exit_info.value.code if exit_info.value.code != 2 else ""
    )
    assert message in error_output
    assert len(error_output.splitlines()) == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_failed_write_preserves_existing_file(run_cli, frame, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError("No space left on device")

    (tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(SystemExit, match="No space left"):
        run_cli("map", "in.csv")
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_cli_reports_missing_extra(run_python, frame, tmp_path):
    run_python(f"""
        import os, sys, pytest
        from lowdim._cli import main
        os.chdir({str(tmp_path)!r})
        sys.modules["matplotlib"] = sys.modules["pyarrow"] = None
        with pytest.raises(SystemExit, match='"plot" extra'):
            main(["demo"])
        with pytest.raises(SystemExit, match='"cli" extra'):
            main(["map", "in.csv", "-o", "out.csv"])
    """)


def test_sklearn_is_not_imported_before_the_input_is_read(run_python):
    run_python("""
        import sys
        import lowdim._cli.commands.cluster, lowdim._cli.commands.map
        assert "sklearn" not in sys.modules
    """)


def test_program_imputes_without_importing_sklearn_impute(run_python, run_cli, frame, tmp_path):
    arguments = ["map", "in.csv", "--method", "pca", "--missing", "impute"]
    run_cli(*arguments, output="expected.csv")
    run_python(f"""
        import sys
        from lowdim._cli import run_program
        sys.argv[1:] = {arguments} + ["-o", "out.csv"]
        run_program()
        assert "sklearn.impute" not in sys.modules
    """)
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "expected.csv").read_text()


def test_help_does_not_import_numpy_or_sklearn(run_python):
    process = run_python("""
        import contextlib, sys
        from lowdim._cli import main
        for command in ("demo", "map", "place", "cluster", "hierarchy"):
            with contextlib.suppress(SystemExit):
                main([command, "--help"])
        assert not {"numpy", "sklearn"} & set(sys.modules)
    """)
    assert "--perplexity" in process.stdout
