"""Sphinx configuration. Build with: sphinx-build --fail-on-warning docs build/site"""

import sys
import tomllib
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.append(str(DOCS / "_sphinx"))

project = "lowdim"
release = tomllib.loads((DOCS.parent / "pyproject.toml").read_text("utf-8"))["project"]["version"]

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
    "api_reference",
    "repository_pages",
]
exclude_patterns = ["_sphinx"]
templates_path = ["_sphinx/templates"]
default_role = "code"
nitpicky = True
myst_heading_anchors = 4
# Smart quotes would turn the -- of a command-line option into a dash.
smartquotes = False

autodoc_typehints = "none"  # The docstrings give the types, with their shapes.
autodoc_mock_imports = ["anndata"]  # It cannot be installed on Python 3.15.
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"lowdim {release}"
html_theme_options = {"light_css_variables": {"sidebar-item-spacing-vertical": "0.3rem"}}
html_static_path = ["_sphinx/static"]
html_css_files = ["site.css"]
html_favicon = "_sphinx/static/favicon.svg"
html_search_scorer = str(DOCS / "_sphinx/search_scorer.js")
html_copy_source = False
html_show_copyright = False
html_use_index = False
html_domain_indices = False
copybutton_exclude = ".linenos, .gp, .go"  # Copies a doctest without its prompts and output.
