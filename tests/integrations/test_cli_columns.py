"""--categorical and --metadata."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_inputs import FEATURES, IDS, KINDS, ROW_COUNT, assert_features, get_coordinates, make_table
from numpy.testing import assert_allclose
from optional_libraries import import_anndata
from scipy import sparse

from lowdim import PCA

INDICATORS = pd.get_dummies(pd.Series(KINDS)).to_numpy(float)
ENCODED = np.hstack([FEATURES, INDICATORS])
METADATA = pd.DataFrame({"name": IDS, "kind": KINDS, "age": np.arange(ROW_COUNT) * 1.5})


def test_categorical_flag_one_hot_encodes_columns(run_cli):
    doses = [1, 2, 2, np.nan] * 12
    make_table().assign(kind=KINDS, dose=doses).to_csv("in.csv", index=False)
    expected = np.hstack([ENCODED, np.tile([[1, 0], [0, 1], [0, 1], [np.nan] * 2], (12, 1))])
    flags = ["--categorical", "kind", "--categorical", "dose"]
    table, summary = assert_features(run_cli, "in.csv", *flags, expected=expected)
    assert summary["features"][5:] == ["kind=B cell", "kind=NK", "kind=T cell", "dose=1", "dose=2"]
    assert list(table["kind"]) == KINDS


def test_map_accepts_only_categorical_columns(run_cli):
    pd.DataFrame({"kind": KINDS, "size": ["none"] * 47 + ["big"]}).to_csv("in.csv", index=False)
    expected = np.hstack([INDICATORS, [[0, 1]] * 47 + [[1, 0]]])
    flags = ["--categorical", "kind", "--categorical", "size", "--save", "model"]
    table, _ = assert_features(run_cli, "in.csv", *flags, expected=expected)
    assert_allclose(get_coordinates(run_cli("place", "model", "in.csv")[0]), get_coordinates(table))


def test_place_uses_the_models_categories(run_cli):
    make_table().assign(kind=KINDS).to_csv("in.csv", index=False)
    assert_features(run_cli, "in.csv", "--categorical", "kind", "--save", "model", expected=ENCODED)
    make_table()[:2].assign(kind=["NK", "unseen"]).to_parquet("new.parquet")
    table, summary = run_cli("place", "model", "new.parquet")
    expected = PCA(2).fit(ENCODED).transform(np.hstack([FEATURES[:2], [[0, 1, 0], [0, 0, 0]]]))
    assert_allclose(get_coordinates(table), expected)
    assert "'unseen'" in " ".join(summary["report"])
    with pytest.raises(SystemExit, match="not fitted with --categorical 'a'"):
        run_cli("place", "model", "new.parquet", "--categorical", "a")


def test_categorical_flag_reads_obs_and_metadata(run_cli):
    obs = pd.DataFrame({"kind": KINDS}, index=IDS)
    import_anndata().AnnData(FEATURES, obs).write_h5ad("in.h5ad")
    assert_features(run_cli, "in.h5ad", "--categorical", "kind", expected=ENCODED)
    sparse.save_npz("in.npz", sparse.csr_array(FEATURES))
    METADATA.to_csv("meta.csv", index=False)
    flags = ["--metadata", "meta.csv", "--categorical", "kind", "--save", "model"]
    table, _ = assert_features(run_cli, "in.npz", *flags, expected=ENCODED)
    transformed, _ = run_cli("place", "model", "in.npz", "--metadata", "meta.csv")
    assert_allclose(get_coordinates(transformed), get_coordinates(table))


METADATA_WRITERS = {
    "meta.csv": lambda path: METADATA.to_csv(path, index=False),
    "meta.tsv.gz": lambda path: METADATA.to_csv(path, sep="\t"),
    "meta.xlsx": lambda path: METADATA.to_excel(path, index=False),
    "meta.parquet": METADATA.to_parquet,
    "header.txt": lambda path: Path(path).write_text("\n".join(["kind", *KINDS])),
    "labels.txt": lambda path: Path(path).write_text("\n".join(KINDS)),
    "labels.npy": lambda path: np.save(path, KINDS),
}


@pytest.mark.parametrize("name", METADATA_WRITERS)
def test_metadata_is_matched_by_order(run_cli, name):
    expected = FEATURES.copy()
    expected[2, 0] = np.nan
    np.save("in.npy", expected)
    METADATA_WRITERS[name](name)
    table, summary = assert_features(run_cli, "in.npy", "--metadata", name, expected=expected)
    assert list(table[summary["label"]]) == KINDS


def test_column_flags_accept_metadata_columns(run_cli):
    np.save("in.npy", FEATURES)
    METADATA.to_csv("meta.csv", index=False)
    flags = ["--metadata", "meta.csv", "--id", "name", "--label", "age", "--drop", "kind"]
    table, summary = assert_features(run_cli, "in.npy", *flags, "--plot", "map.html")
    assert (list(table)[:-2], summary["label"]) == (["name", "age"], "age")
    with pytest.raises(SystemExit, match="would overwrite the input"):
        run_cli("map", "in.npy", *flags, output="meta.csv")
    METADATA[1:].to_csv("meta.csv", index=False)
    with pytest.raises(SystemExit, match=r"meta\.csv: the file has 47 data rows for 48 samples"):
        run_cli("map", "in.npy", *flags)


@pytest.mark.parametrize("input_flags", ["in.h5ad", "in.csv", "genes.csv --transpose"])
def test_metadata_is_matched_by_id(run_cli, input_flags):
    table = make_table().set_axis(IDS)
    import_anndata().AnnData(table).write_h5ad("in.h5ad")
    table.to_csv("in.csv", index_label="sample")
    table.T.to_csv("genes.csv")
    arguments = [*input_flags.split(), "--metadata", "meta.csv", "--label", "kind"]
    METADATA.sample(frac=1, random_state=0).to_csv("meta.csv", index=False)
    assert list(assert_features(run_cli, *arguments)[0]["kind"]) == KINDS
    METADATA[["kind"]].to_csv("meta.csv")
    assert list(assert_features(run_cli, *arguments)[0]["kind"]) == KINDS
    METADATA[1:].to_csv("meta.csv")
    with pytest.raises(SystemExit, match="'name' is missing the sample ids 's0'"):
        run_cli("map", *arguments)
    pd.concat([METADATA, METADATA[3:4]]).to_csv("meta.csv", index=False)
    with pytest.raises(SystemExit, match="'name' has duplicates of the sample ids 's3'"):
        run_cli("map", *arguments)


def test_numeric_ids_are_matched_through_the_id_flag(run_cli):
    make_table().assign(patient=range(ROW_COUNT)).to_csv("in.csv", index=False)
    METADATA.assign(patient=range(ROW_COUNT))[::-1].to_parquet("meta.parquet", index=False)
    table, _ = assert_features(run_cli, "in.csv", "--metadata", "meta.parquet", "--id", "patient")
    assert list(table["name"]) == IDS
