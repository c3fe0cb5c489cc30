"""Missing values in CLI input. Every input row must have an output row."""

import numpy as np
import pandas as pd
import pytest
from cli_inputs import FEATURES, IDS, KINDS, ROW_COUNT, assert_features, get_coordinates, make_table
from explorer_payload import read_page
from numpy.testing import assert_allclose, assert_array_equal
from optional_libraries import import_anndata
from scipy import sparse

import lowdim

INCOMPLETE = FEATURES.copy()
INCOMPLETE[[0, 17, -1]] = INCOMPLETE[5, 1] = INCOMPLETE[6, 4] = np.nan
IS_SKIPPED = np.isnan(INCOMPLETE).any(axis=1)
WRITERS = {
    "in.csv": lambda x, path: make_table(x).to_csv(path, index=False),
    "headerless.csv": lambda x, path: make_table(x).to_csv(path, index=False, header=False),
    "spaces.txt": lambda x, path: make_table(x).to_csv(path, index=False, sep=" "),
    "commas.csv": lambda x, path: make_table(x).to_csv(path, sep=";", decimal=",", na_rep="NA"),
    "in.xlsx": lambda x, path: make_table(x).to_excel(path, index=False, na_rep="#VALUE!"),
    "errors.csv": lambda x, path: make_table(x).to_csv(path, index=False, na_rep="#DIV/0!"),
    "in.parquet": lambda x, path: make_table(x).to_parquet(path),
    "in.npy": lambda x, path: np.save(path, x),
    "in.npz": lambda x, path: sparse.save_npz(path, sparse.csr_array(x)),
    "in.h5ad": lambda x, path: import_anndata().AnnData(sparse.csc_matrix(x)).write_h5ad(path),
}


def impute_medians(features, reference):
    return np.where(np.isnan(features), np.nanmedian(reference, axis=0), features)


@pytest.fixture
def incomplete_csv(tmp_path):
    make_table(INCOMPLETE).assign(name=IDS, kind=KINDS).to_csv(tmp_path / "in.csv", index=False)
    return "in.csv"


@pytest.mark.parametrize("name", WRITERS)
def test_missing_policy_applies_to_each_format(run_cli, name):
    WRITERS[name](INCOMPLETE, name)
    _, summary = assert_features(run_cli, name, expected=INCOMPLETE)
    assert (summary["rows"], summary["skipped_rows"]) == (ROW_COUNT, 5)
    with pytest.raises(SystemExit, match=r"row 1 of column .* has a missing value"):
        run_cli("map", name, "--missing", "error")

    features = INCOMPLETE[:-1]
    WRITERS[name](features, name)
    expected = impute_medians(features, features)
    _, summary = assert_features(run_cli, name, "--missing", "impute", expected=expected)
    assert summary["imputed_rows"] == 4


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_cluster_leaves_skipped_rows_empty(run_cli, incomplete_csv, output):
    table, summary = run_cli(
        "cluster", incomplete_csv, "-k", "3", "--method", "ward", output=output
    )
    expected = lowdim.AgglomerativeClustering(3).fit_predict(INCOMPLETE[~IS_SKIPPED])
    clusters = pd.to_numeric(table["cluster"])
    assert_array_equal(clusters.isna(), IS_SKIPPED)
    assert_array_equal(clusters.dropna(), expected)
    assert list(table["name"]) == IDS
    agreement = lowdim.metrics.adjusted_rand_score(np.array(KINDS)[~IS_SKIPPED], expected)
    assert summary["scores"][0]["adjusted_rand"] == pytest.approx(agreement)


def test_place_leaves_skipped_rows_empty(run_cli, incomplete_csv):
    fitted, _ = run_cli("map", incomplete_csv, "--save", "model")
    transformed, _ = run_cli("place", "model", incomplete_csv, "--plot", "placed.png")
    assert_array_equal(get_coordinates(transformed, "tsne"), get_coordinates(fitted, "tsne"))
    assert_array_equal(transformed["novelty"] == "", IS_SKIPPED)


@pytest.mark.parametrize("flags", [[], ["--id", "name"]])
def test_plots_keep_each_rows_own_id_and_label(run_cli, incomplete_csv, flags):
    run_cli("map", incomplete_csv, "--plot", "map.html", "--label", "kind", *flags)
    page = read_page("map.html")
    labels, ids = page["columns"]["kind"], page["ids"]
    assert_array_equal(labels, np.array(KINDS)[~IS_SKIPPED])
    assert_array_equal(ids, np.array(IDS if flags else range(1, ROW_COUNT + 1), str)[~IS_SKIPPED])


def test_place_imputes_the_training_medians(run_cli, incomplete_csv):
    impute = ["--missing", "impute"]
    fitted, _ = run_cli("map", incomplete_csv, "--method", "pca", "--save", "model", *impute)
    make_table(INCOMPLETE[5:6]).to_csv("new.csv", index=False)
    transformed, _ = run_cli("place", "model", "new.csv", *impute)
    assert_allclose(get_coordinates(transformed), get_coordinates(fitted)[5:6])

    run_cli("map", incomplete_csv, "--method", "pca", "--save", "model")
    with pytest.raises(SystemExit, match="no median for 'b'"):
        run_cli("place", "model", "new.csv", *impute)


def test_map_fails_and_reports_columns_when_most_rows_are_skipped(run_cli):
    table = make_table()
    table.loc[:20, "b"] = table.loc[10:40, "d"] = np.nan
    table.to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match=r"41 of 48 rows would be skipped .* in 'd', 'b' "):
        run_cli("map", "in.csv")
    assert_features(run_cli, "in.csv", "--drop", "d", expected=table.drop(columns="d").to_numpy())


@pytest.mark.parametrize("policy", ["skip", "impute", "error"])
def test_map_skips_trailing_empty_rows(run_cli, tmp_path, policy):
    (tmp_path / "in.csv").write_text(make_table().to_csv(index=False) + ",,,,\n" * 100)
    expected = np.vstack([FEATURES, np.full((100, 5), np.nan)])
    assert_features(run_cli, "in.csv", "--missing", policy, expected=expected)


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_map_excludes_empty_column_from_features(run_cli, name):
    table = make_table().assign(empty=np.nan)
    table.to_parquet(name) if name == "in.parquet" else table.to_csv(name, na_rep="NaN")
    assert "empty" in assert_features(run_cli, name)[0]


def test_id_and_total_heuristics_ignore_missing_values(run_cli):
    numbers = np.arange(ROW_COUNT) * 7 % ROW_COUNT
    make_table(INCOMPLETE).assign(n=numbers).to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match="'n' appears to be an id"):
        run_cli("map", "in.csv")
    make_table(np.vstack([INCOMPLETE, np.nansum(INCOMPLETE, axis=0)])).to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match="sum of the other rows"):
        run_cli("map", "in.csv")


def test_error_reports_row_number_in_input_file(run_cli):
    features = INCOMPLETE / 100
    features[30] = 1
    np.save("in.npy", features)
    with pytest.raises(SystemExit, match="row 31 has norm"):
        run_cli("map", "in.npy", "--method", "cosne")


def test_map_reads_survey_table_with_only_scale_flag(run_cli):
    table = make_table(INCOMPLETE).assign(species=KINDS, year=np.arange(ROW_COUNT) % 3 + 2007)
    table[["d", "e"]] = (table[["d", "e"]] * [10, 1000]).round()
    table["sex"] = ["male", None, "female"] * (ROW_COUNT // 3)
    table.to_csv("in.csv", index=False, na_rep="NA")
    output, summary = run_cli("map", "in.csv", "--scale")
    assert_array_equal(output["tsne1"] == "", IS_SKIPPED)
    assert summary["label"] == "species"


PARENTS = [None, None, *(node // 2 - 1 for node in range(2, 18))]


@pytest.mark.parametrize("null_text", ["", "NA", "NULL", "None", "nan", "\\N"])
@pytest.mark.parametrize("float_format", ["%d", "%.1f", "%.18e"])
def test_hierarchy_accepts_null_and_float_parents(run_cli, null_text, float_format):
    edges = pd.DataFrame({"id": range(18), "parent": PARENTS})
    edges.to_csv("edges.csv", index=False, na_rep=null_text, float_format=float_format)
    table, summary = run_cli("hierarchy", "edges.csv")
    assert (sorted(map(int, table["node"])), summary["edges"]) == (list(range(18)), 16)


def test_hierarchy_accepts_large_float_parents_in_parquet(run_cli):
    ids = np.arange(18) + 10**13
    parents = pd.Series(PARENTS) + 10**13
    pd.DataFrame({"parent": parents, "id": ids}).to_parquet("edges.parquet")
    assert sorted(map(int, run_cli("hierarchy", "edges.parquet")[0]["node"])) == list(ids)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("US,NA CA,NA NA,world FR,world", {"US", "CA", "NA", "FR", "world"}),
        ("US,NA CA,NA MX,NA NA,", {"US", "CA", "MX", "NA"}),
        ("a,NA b,a c,a NA,NA ,", {"a", "b", "c"}),
        ("1.0,1 1.1,1 2.0,1", {"1", "1.0", "1.1", "2.0"}),
    ],
)
def test_hierarchy_preserves_names_resembling_nulls_or_floats(run_cli, tmp_path, rows, expected):
    (tmp_path / "edges.csv").write_text("\n".join(["child,parent", *rows.split()]))
    assert set(run_cli("hierarchy", "edges.csv")[0]["node"]) == expected


def test_hierarchy_writes_empty_coordinates_for_isolated_node(run_cli):
    pd.DataFrame({"id": range(19), "parent": [*PARENTS, None]}).to_csv("edges.csv", index=False)
    table, summary = run_cli("hierarchy", "edges.csv", "--plot", "tree.png")
    assert (len(table), summary["skipped_rows"]) == (19, 1)
    assert list(table["node"][table["cosne1"] == ""]) == ["18"]
