"""The API reference lists every public name. Sphinx checks the rest of the site as it builds."""

import re
from importlib import import_module
from pathlib import Path

import pytest
from optional_libraries import import_anndata

import lowdim

API_PAGE = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.mark.parametrize("module_name", ["lowdim", *(f"lowdim.{n}" for n in lowdim._SUBMODULES)])
def test_api_reference_lists_each_public_name(module_name):
    if module_name == "lowdim.anndata":
        import_anndata()
    module = import_module(module_name)
    entries = {f"lowdim.{name}" for name in re.findall(r"(?m)^   ([\w.]+)$", API_PAGE.read_text())}
    assert module.__all__
    for name in module.__all__:
        # An estimator is listed once, under its top-level name.
        is_top_level = name in lowdim.__all__ and getattr(lowdim, name) is getattr(module, name)
        assert f"{'lowdim' if is_top_level else module_name}.{name}" in entries
