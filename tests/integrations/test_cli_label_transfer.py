"""`lowdim map --label --save` stores labels, and `lowdim place --label` transfers them."""

from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from explorer_payload import read_page
from numpy.testing import assert_allclose
from scipy import sparse

import lowdim

KINDS = np.repeat(["T cell", "B cell", "=NK"], 30)


def write_samples(path, samples, **columns):
    pd.DataFrame(samples).add_prefix("f").assign(**columns).to_csv(path, index=False)


@pytest.fixture
def reference(run_cli, blobs):
    write_samples("in.csv", blobs, kind=KINDS, name=[f"person {row}" for row in range(90)])
    write_samples("new.csv", blobs + 0.1)


@pytest.mark.parametrize("flags", ["", "--method umap --scale --pca 4", "--method htsne"])
def test_place_labels_samples_that_have_no_labels(run_cli, reference, flags):
    _, summary = run_cli("map", "in.csv", "--label", "kind", "--save", "model", *flags.split())
    assert summary["saved_label"] == "kind"
    arguments = ["place", "model", "new.csv", "--label", "kind", "--plot", "new.html"]
    table, summary = run_cli(*arguments, output="out.parquet")
    assert list(table)[-3:] == ["novelty", "kind", "kind_confidence"]
    assert list(table["kind"]) == list(KINDS)
    assert table["kind_confidence"].between(0.6, 1).all()
    assert (summary["predicted_label"], summary["uncertain_rows"]) == ("kind", 0)
    assert read_page("new.html")["columns"]["kind (predicted)"] == [*KINDS, *KINDS]
    assert list(run_cli("place", "model", "new.csv")[0])[-1] == "novelty"


@pytest.mark.parametrize("is_sparse", [False, True])
def test_confidence_is_the_weighted_vote_in_feature_space(run_cli, rng, is_sparse):
    samples = np.hstack([rng.normal(size=(81, 5)), np.zeros((81, 300 * is_sparse))])
    kinds = rng.choice(["a", "b", "NA"], 80)
    pd.DataFrame({"kind": kinds}).to_csv("kinds.csv", index=False)
    sparse.save_npz("in.npz", sparse.csr_array(samples[:80]))
    np.save("new.npy", samples[80:])
    run_cli("map", "in.npz", "--metadata", "kinds.csv", "--label", "kind", "--save", "model")
    assert sparse.issparse(lowdim.load("model")._reference.data) == is_sparse
    table, _ = run_cli("place", "model", "new.npy", "--label", "kind")
    distances, indices = (values[80] for values in oracles.find_neighbors(samples, 15))
    weights = np.exp(-2 * (distances / distances[-1]) ** 2)
    votes = {kind: weights[kinds[indices] == kind].sum() / weights.sum() for kind in "ab"}
    assert table["kind"][0] == max(votes, key=votes.get)
    assert_allclose(float(table["kind_confidence"][0]), max(votes.values()))


def test_place_keeps_and_scores_the_labels_of_the_new_file(run_cli, blobs):
    digits = np.repeat([7, 8, 9], 30)
    incomplete = np.insert(blobs, 0, [np.nan, 1, 1, 1, 1, 1], axis=0)
    write_samples("in.csv", incomplete, digit=[9, *digits])
    run_cli("map", "in.csv", "--label", "digit", "--save", "model")
    write_samples("new.csv", incomplete[[0, 30, 31, 32, 61]], digit=[7, 7, 9, None, 9])
    table, summary = run_cli("place", "model", "new.csv", "--label", "digit")
    assert list(table["digit"]) == ["7.0", "7.0", "9.0", "", "9.0"]
    assert list(table["digit_predicted"]) == ["", "7", "8", "8", "9"]
    assert table["digit_confidence"][0] == ""
    assert summary["label_accuracy"] == pytest.approx(2 / 3)


def test_sample_with_no_labeled_neighbor_gets_no_label(run_cli, blobs):
    write_samples("in.csv", blobs, kind=[*KINDS[:60], *[None] * 30])
    run_cli("map", "in.csv", "--label", "kind", "--save", "model")
    write_samples("new.csv", blobs[60:].mean(axis=0, keepdims=True))
    table, summary = run_cli("place", "model", "new.csv", "--label", "kind", "--plot", "new.png")
    assert list(table.loc[0, ["kind", "kind_confidence"]]) == ["", "0"]
    assert summary["uncertain_rows"] == 1


@pytest.mark.parametrize("flags", ["", "--label name", "--label kind --method pca"])
def test_model_omits_labels_that_are_detected_or_would_reveal_samples(run_cli, reference, flags):
    run_cli("map", "in.csv", "--save", "model", *flags.split())
    content = Path("model").read_bytes()
    assert b"T cell" not in content
    assert b"person" not in content
    with pytest.raises(
        SystemExit, match=r"'kind' is not a column of new\.csv, and the model has no"
    ):
        run_cli("place", "model", "new.csv", "--label", "kind")
    table, summary = run_cli("place", "model", "in.csv", "--label", "kind")
    assert "kind_confidence" not in table
    assert "No labels are transferred" in " ".join(summary["report"])


def test_place_names_the_labels_that_the_model_has(run_cli, reference):
    run_cli("map", "in.csv", "--label", "kind", "--save", "model")
    with pytest.raises(SystemExit, match="the model has the labels 'kind'"):
        run_cli("place", "model", "new.csv", "--label", "sort")


def test_labels_survive_resaving_but_not_redaction_or_a_refit(run_cli, reference, blobs):
    run_cli("map", "in.csv", "--label", "kind", "--save", "model")
    model = lowdim.load("model")
    lowdim.save(model, "model", include_data=True)
    assert "kind" in run_cli("place", "model", "new.csv", "--label", "kind")[0]
    lowdim.save(model, "model", include_data=False)
    assert b"T cell" not in Path("model").read_bytes()
    lowdim.save(model.set_params(perplexity=9).fit(blobs[::-1]), "model", include_data=True)
    with pytest.raises(SystemExit, match="the model has no labels"):
        run_cli("place", "model", "new.csv", "--label", "kind")


def test_released_model_keeps_its_labels_and_normalization(run_cli):
    """From `map --normalize --method umap --label kind` of counts near (40, 10) and (10, 40)."""
    path = Path(__file__).parents[1] / "models" / "labeled_counts.lowdim"
    Path("new.csv").write_text("a,b\n4,1\n100,400\n")
    table, summary = run_cli("place", str(path), "new.csv", "--label", "kind")
    assert list(table["kind"]) == ["high a", "high b"]
    assert (summary["target_sum"], summary["novel_rows"]) == (51, 0)


def test_each_duplicate_training_sample_votes(run_cli, blobs):
    samples = np.vstack([np.full((20, 6), 50.5), blobs])
    write_samples("in.csv", samples, kind=["rare"] * 3 + ["common"] * 17 + list(KINDS))
    run_cli("map", "in.csv", "--label", "kind", "--save", "model")
    write_samples("new.csv", samples[:1] + 0.1)
    table, _ = run_cli("place", "model", "new.csv", "--label", "kind")
    assert table["kind"][0] == "common"
    assert_allclose(float(table["kind_confidence"][0]), 12 / 15)
