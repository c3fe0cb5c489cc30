"""Outputs must not leak input data or overwrite a file of a different type."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from cli_inputs import FEATURES, KINDS, ROW_COUNT, make_table
from explorer_payload import read_page

import lowdim

EMAILS = [f"person{row}@example.org" for row in range(ROW_COUNT)]


@pytest.mark.parametrize("command", [["map"], ["place", "model"]])
@pytest.mark.parametrize("id_name", ["email", "index"])
def test_html_plot_embeds_ids_only_with_id_flag(run_cli, command, id_name):
    table = make_table().assign(kind=KINDS).set_axis(EMAILS)
    table.to_csv("in.csv", index_label="" if id_name == "index" else id_name)
    run_cli("map", "in.csv", "--method", "pca", "--save", "model")
    for flags in ([], ["--id", id_name]):
        output, _ = run_cli(*command, "in.csv", "--plot", "map.html", *flags)
        page = read_page("map.html")
        assert (EMAILS[7] in page["ids"], page["columns"]) == (bool(flags), {})
        assert list(output[id_name]) == EMAILS


@pytest.mark.parametrize("name", ["other.csv", "other.xlsx"])
def test_save_does_not_overwrite_non_model_file(run_cli, name):
    make_table().to_csv("in.csv", index=False)
    make_table().to_csv(name) if name == "other.csv" else make_table().to_excel(name)
    content = Path(name).read_bytes()
    with pytest.raises(SystemExit, match="exists and is not a lowdim model"):
        run_cli("map", "in.csv", "--save", name)
    with pytest.raises(FileExistsError, match="exists and is not a lowdim model"):
        lowdim.save(lowdim.PCA(), name)
    assert (Path(name).read_bytes(), sorted(os.listdir())) == (content, ["in.csv", name])


def test_save_overwrites_empty_file_and_map_does_not_overwrite_model(run_cli):
    make_table().to_csv("in.csv", index=False)
    Path("model.csv").touch()
    lowdim.save(lowdim.PCA(2).fit(FEATURES), "model.csv")
    with pytest.raises(SystemExit, match="would overwrite a saved model"):
        run_cli("map", "in.csv", output="model.csv")
    assert lowdim.load("model.csv").n_components == 2


@pytest.mark.parametrize(("method", "holds_data"), [("pca", False), ("tsne", True)])
def test_map_reports_whether_saved_model_includes_data(run_cli, monkeypatch, method, holds_data):
    calls = []
    monkeypatch.setattr(lowdim, "save", lambda *_, include_data: calls.append(include_data))
    make_table().to_csv("in.csv", index=False)
    _, summary = run_cli("map", "in.csv", "--method", method, "--scale", "--save", "model")
    assert calls == [summary["holds_data"]] == [holds_data]


def kill_during_write(path, setup=""):
    script = f"""
import os, signal, sys
from lowdim._utils.atomic_write import write_atomically
{setup}
with write_atomically(sys.argv[1]) as file:
    file.write(b"training data")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script, path], timeout=240).returncode == -9


def test_killed_atomic_write_leaves_no_temporary_file(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except AttributeError, OSError:
        pytest.skip("needs a file system with O_TMPFILE")
    (tmp_path / "model").write_text("earlier")
    kill_during_write(tmp_path / "model")
    assert (os.listdir(tmp_path), (tmp_path / "model").read_text()) == (["model"], "earlier")


def test_without_o_tmpfile_the_next_write_deletes_the_temporary_file(tmp_path, monkeypatch):
    kill_during_write(tmp_path / "model", "vars(os).pop('O_TMPFILE', None)")
    (temporary_name,) = os.listdir(tmp_path)
    assert not temporary_name.startswith(".")
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    lowdim.save(lowdim.PCA(), tmp_path / "other")
    assert temporary_name in os.listdir(tmp_path)
    lowdim.save(lowdim.PCA(), tmp_path / "model")
    assert sorted(os.listdir(tmp_path)) == ["model", "other"]
