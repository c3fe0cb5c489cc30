"""What the commands put in an HTML page: --show, and nothing that was not named."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_inputs import FEATURES, IDS, KINDS, ROW_COUNT, assert_features, make_table
from explorer_payload import parse_payload, read_page
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim
from lowdim._cli import main, pages

PLOT = ["--plot", "page.html"]
AGES = np.linspace(20.5, 80.5, ROW_COUNT).round(1)


def show(*names):
    return [*PLOT, *(word for name in names for word in ("--show", name))]


@pytest.fixture
def table(run_cli):
    table = make_table().assign(name=IDS, kind=KINDS, site=["x", "y"] * (ROW_COUNT // 2))
    table.to_csv("in.csv", index=False)
    return table


@pytest.fixture
def cells(run_cli, rng):
    counts = sparse.csr_matrix(rng.poisson(3, (ROW_COUNT, 60)).astype(np.float32))
    obs = pd.DataFrame({"kind": pd.Categorical(KINDS), "age": AGES}, IDS)
    var = pd.DataFrame({"highly_variable": np.arange(60) >= 5}, [f"g{i}" for i in range(60)])
    return import_anndata().AnnData(counts, obs, var)


@pytest.mark.parametrize("command", ["map", "cluster"])
def test_page_has_only_the_named_columns(run_cli, table, command):
    results = ["cluster"] if command == "cluster" else []
    run_cli(command, "in.csv", *PLOT)
    page = read_page("page.html")
    assert (list(page["columns"]), page["ids"][-1]) == (results, str(ROW_COUNT))
    run_cli(command, "in.csv", "--label", "site", *show("name", "b"))
    columns = read_page("page.html")["columns"]
    assert list(columns) == [*results, "site", "name", "b"]
    assert (columns["site"], columns["name"]) == (list(table["site"]), IDS)
    assert_allclose(columns["b"], FEATURES[:, 1])


@pytest.mark.parametrize("in_metadata", [False, True])
def test_dropped_column_is_shown_but_is_not_a_feature(run_cli, in_metadata):
    pd.DataFrame({"age": AGES}).to_csv("meta.csv", index=False)
    (make_table() if in_metadata else make_table().assign(age=AGES)).to_csv("in.csv", index=False)
    flags = ["--metadata", "meta.csv"] if in_metadata else []
    output, _ = assert_features(run_cli, "in.csv", *flags, "--drop", "age", *show("age"))
    assert "age" not in output
    assert_allclose(read_page("page.html")["columns"]["age"], AGES)


def test_shown_feature_omits_skipped_rows(run_cli):
    features = FEATURES.copy()
    features[3, 0] = np.nan
    make_table(features).to_csv("in.csv", index=False)
    run_cli("map", "in.csv", *show("b"))
    assert_allclose(read_page("page.html")["columns"]["b"], np.delete(FEATURES[:, 1], 3))


def test_shown_gene_is_normalized_even_if_it_is_not_a_feature(run_cli, cells):
    cells.write_h5ad("in.h5ad")
    _, summary = run_cli("map", "in.h5ad", "--normalize", *show("kind", "g2"))
    assert "g2" not in summary["features"]
    import scanpy as sc

    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    columns = read_page("page.html")["columns"]
    assert columns["kind"] == KINDS
    assert_allclose(columns["g2"], cells.X[:, 2].toarray().ravel(), rtol=1e-5)


def test_shown_gene_is_from_raw_if_there_is_one(run_cli, cells):
    cells.X = cells.X / 7
    cells.raw = cells
    scaled = cells[:, 5:].copy()
    scaled.X = scaled.X.toarray() - 1
    scaled.write_h5ad("in.h5ad")
    run_cli("map", "in.h5ad", *show("g2", "g9"))
    columns = read_page("page.html")["columns"]
    assert_allclose([columns["g2"], columns["g9"]], cells.X[:, [2, 9]].toarray().T, rtol=1e-6)
    with pytest.raises(SystemExit, match=r"'G2' is neither a gene nor a column of obs, .*'age'"):
        run_cli("map", "in.h5ad", *show("G2"))


def test_unknown_column_leaves_an_earlier_page(run_cli, table):
    Path("page.html").write_text("earlier")
    with pytest.raises(SystemExit, match=r"--show 'kinds' is not a column; .*'kind'"):
        run_cli("map", "in.csv", *show("kinds"))
    assert Path("page.html").read_text() == "earlier"


def test_show_requires_a_page(run_cli, table, capsys):
    with pytest.raises(SystemExit):
        run_cli("map", "in.csv", "--show", "kind", "--plot", "map.png")
    assert "--show requires --plot with an .html file" in capsys.readouterr().err


def test_page_has_the_neighbors_unless_the_search_is_slow(run_cli, table, monkeypatch):
    run_cli("map", "in.csv", "--metric", "cosine", *PLOT)
    expected = lowdim.NearestNeighbors(n_neighbors=10, metric="cosine").fit(FEATURES).kneighbors()
    assert_array_equal(read_page("page.html")["neighbors"], expected[1].ravel())
    monkeypatch.setattr(pages, "_MAX_SEARCH_COST", 1000)
    run_cli("map", "in.csv", *PLOT)
    assert read_page("page.html")["neighbors"] is None


@pytest.mark.parametrize("flags", [[], ["--label", "kind"]])
def test_place_shows_the_reference_and_only_named_labels(run_cli, table, flags):
    run_cli("map", "in.csv", "--label", "kind", "--save", "model")
    table[:5].to_csv("new.csv", index=False)
    run_cli("place", "model", "new.csv", *flags, *show("b"))
    columns = read_page("page.html")["columns"]
    assert columns["source"] == ["new"] * 5 + ["reference"] * ROW_COUNT
    assert columns.get("kind") == (KINDS[:5] + KINDS if flags else None)
    assert_allclose(columns["b"], [*FEATURES[:5, 1], *[np.nan] * ROW_COUNT])


LARGE_IDS = [None, *range(2**60, 2**60 + ROW_COUNT - 1)]


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_shown_integers_keep_all_digits(run_cli, name):
    table = make_table().assign(post=pd.array(LARGE_IDS, "Int64"))
    (table.to_csv if name == "in.csv" else table.to_parquet)(name, index=False)
    run_cli("map", name, "--method", "pca", "--drop", "post", *show("post"))
    assert read_page("page.html")["columns"]["post"] == ["", *map(str, LARGE_IDS[1:])]


def test_h5ad_output_keeps_all_digits_of_metadata(run_cli, cells):
    cells.write_h5ad("in.h5ad")
    pd.DataFrame({"cell": IDS, "post": pd.array(LARGE_IDS, "Int64")}).to_csv("m.csv", index=False)
    main(["map", "in.h5ad", "--method", "pca", "--metadata", "m.csv", "-o", "out.h5ad"])
    assert list(import_anndata().read_h5ad("out.h5ad").obs["post"])[1:] == list(
        map(str, LARGE_IDS[1:])
    )


def test_place_shows_times_as_text(run_cli, table):
    run_cli("map", "in.csv", "--save", "model")
    times = pd.to_datetime(["2020-01-01 00:00", "2020-01-01 02:30"]).as_unit("ns")
    table[:2].assign(utc=times, local=times.tz_localize("Asia/Tokyo")).to_parquet("new.parquet")
    run_cli("place", "model", "new.parquet", *show("utc", "local"))
    columns = read_page("page.html")["columns"]
    assert columns["utc"][:3] == ["2020-01-01T00:00:00", "2020-01-01T02:30:00", ""]
    assert columns["local"][1] == "2020-01-01 02:30:00+09:00"


def test_label_is_the_color_even_with_many_classes(run_cli, table):
    run_cli("map", "in.csv", "--method", "pca", "--label", "name", *show("site"))
    assert read_page("page.html")["colorName"] == "name"


def get_class_colors():
    column = parse_payload(Path("page.html").read_text(encoding="utf-8"))["columns"][0]
    colors = np.reshape(column["palette"], (-1, 3)).tolist()
    return {column["classNames"][code]: colors[code] for code in column["codes"]}


@pytest.mark.parametrize("fit_arguments", [["map"], ["cluster", "-k", "3"]])
def test_place_keeps_the_colors_of_the_fit(run_cli, table, fit_arguments):
    fitted, _ = run_cli(*fit_arguments, "in.csv", "--label", "kind", "--save", "model", *PLOT)
    expected = get_class_colors()
    rows = table[fitted["cluster"].astype(int) == 2] if "cluster" in fitted else table[:5]
    # This class sorts before the model's classes.
    rows.assign(kind="A").to_csv("new.csv", index=False)
    run_cli("place", "model", "new.csv", "--label", "kind", *PLOT)
    colors = get_class_colors()
    colors.pop("A", None)
    assert colors == ({"2": expected["2"]} if "cluster" in fitted else expected)
