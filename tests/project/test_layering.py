"""Enforces the dependency order of the layers in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "cpp" / "src"


def find_includes(directory):
    """Pairs of a file below `directory` and a header that it includes."""
    includes = [
        (path, header)
        for path in (*directory.rglob("*pp"), *directory.rglob("*.cu"))
        for header in re.findall(r'^#include ["<]([^">]+)', path.read_text(), re.MULTILINE)
        if path.is_file()
    ]
    assert includes
    return includes


def test_each_directory_includes_only_lower_layers():
    page = (ROOT / "docs/architecture.md").read_text()
    layers = re.findall(
        r"^\| `([\w/]+)/` \|", page.split("## The core")[1].split("\n## ")[0], re.MULTILINE
    )
    includes = find_includes(SOURCE)
    assert {SOURCE / layer for layer in layers} == {path.parent for path, _ in includes}
    levels = {SOURCE / layer: level for level, layer in enumerate(layers)}
    internal = [(path, SOURCE / header) for path, header in includes if (SOURCE / header).exists()]
    assert internal
    assert [pair for pair in internal if levels[pair[1].parent] > levels[pair[0].parent]] == []


def test_public_headers_include_only_each_other_and_the_standard_library():
    headers = {header for _, header in find_includes(ROOT / "cpp/include/lowdim")}
    assert "vector" in headers
    assert [
        header for header in headers if not re.fullmatch(r"lowdim/\w+\.hpp|[a-z_]+", header)
    ] == []


def test_bindings_use_only_the_public_headers():
    directories = {header.split("/")[0] for _, header in find_includes(ROOT / "cpp/bindings")}
    assert "lowdim" in directories
    assert directories.isdisjoint(directory.name for directory in SOURCE.iterdir())


def test_file_readers_do_not_depend_on_the_command_line():
    paths = list((ROOT / "python/lowdim/_io").glob("*.py"))
    assert paths
    assert [path for path in paths if re.search(r"argparse|lowdim\._cli", path.read_text())] == []
