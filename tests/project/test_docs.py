"""Runs the code blocks in the documentation, and checks its links."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from optional_libraries import import_anndata

from lowdim._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def find_command_blocks(page):
    return [
        block
        for block in find_code_blocks(page, "sh")
        if re.search("^lowdim ", block, re.MULTILINE)
    ]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "python")], ids=lambda p: p.name
)
def test_documented_python_code_runs(page, tmp_path):
    code = "\n".join(find_code_blocks(page, "python"))
    if re.search("anndata|scanpy", code):
        import_anndata()
    (tmp_path / "page.py").write_text(code)
    environment = os.environ | {"MPLBACKEND": "agg"}
    subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, check=True, timeout=240
    )


@pytest.mark.parametrize("page", [p for p in PAGES if find_command_blocks(p)], ids=lambda p: p.name)
def test_documented_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(find_command_blocks(page)).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "lowdim":
            main(arguments)
        else:
            subprocess.run(line, shell=True, check=True)
    assert (tmp_path / "map.html").exists()


def test_cpp_snippet_matches_compiled_example():
    example = (ROOT / "cpp/examples/map_blobs.cpp").read_text()
    (snippet,) = find_code_blocks(ROOT / "docs/cpp.md", "cpp")
    include, code = snippet.split("\n\n")
    assert include in example
    assert textwrap.indent(code, "  ") in example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documentation_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
