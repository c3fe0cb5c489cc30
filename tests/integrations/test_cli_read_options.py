"""The file readers depend on ReadOptions, and not on the command line."""

import ast
from pathlib import Path

import pytest

from lowdim import _io
from lowdim._cli.arguments import build_read_options, parse_arguments
from lowdim._io.features import read_features
from lowdim._io.options import ReadOptions
from lowdim._io.report import Report


def test_read_features_needs_no_command_line(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("name;a;b;c\nx;1,5;2;7\ny;2,5;4;8\nz;0,5;3;6\n")
    data = read_features(ReadOptions(path, id="name", drop=("c",)), Report())
    assert (data.id_column, data.feature_names) == ("name", ["a", "b"])
    assert data.features.tolist() == [[1.5, 2], [2.5, 4], [0.5, 3]]


@pytest.mark.parametrize(
    ("command", "allow_stored_pca", "is_pca_input"),
    [
        ("map", True, False),
        ("cluster -k 2", True, False),
        ("map --no-scale", True, False),
        ("map --scale", False, False),
        ("map --pca 5", False, False),
        ("map --save model", False, False),
        ("map --method pca", False, True),
        ("place model", False, False),
    ],
)
def test_build_read_options_reflects_flags(command, allow_stored_pca, is_pca_input):
    arguments = parse_arguments([*command.split(), "in.h5ad", "-o", "out.csv", "--keep", "a"])
    assert build_read_options(arguments) == ReadOptions(
        Path("in.h5ad"), keep=("a",), allow_stored_pca=allow_stored_pca, is_pca_input=is_pca_input
    )


def test_readers_do_not_import_the_argument_parser():
    modules = set()
    for path in Path(_io.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                modules.add(node.module)
            elif isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
    assert ReadOptions.__module__ in modules
    assert modules.isdisjoint({"argparse", "lowdim._cli.arguments"})
