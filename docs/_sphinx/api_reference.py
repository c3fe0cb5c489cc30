"""Selects the members in the API reference, and links inline code to it."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode
from sphinx.util.typing import ExtensionMetadata

# Every scikit-learn estimator has these, and their docstrings refer to scikit-learn's own site.
PROTOCOL_METHOD = re.compile(r"[gs]et_params|set_output|get_metadata_routing|set_\w+_request")
# A name with optional arguments, such as UMAP(n_neighbors=30) or lowdim.plot.scatter.
CODE_NAME = re.compile(r"(?:lowdim\.)?([\w.]+)(?:\(.*\))?")


def skip_member(
    app: Sphinx, kind: str, name: str, member: object, *arguments: object
) -> bool | None:
    # A named tuple's fields are documented in its class's docstring.
    is_tuple_field = str(member.__doc__).startswith("Alias for field number")
    return True if is_tuple_field or PROTOCOL_METHOD.fullmatch(name) else None


def remove_sklearn_versions(
    app: Sphinx, kind: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """An inherited docstring's "Added in version" refers to a release of scikit-learn."""
    if getattr(member, "__module__", "").startswith("sklearn."):
        lines[:] = [line for line in lines if ".. versionadded::" not in line]


def link_public_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Links the first mention of each public name on a page to its entry in the reference."""
    entries = app.env.domains.python_domain.objects
    linked_names = set()
    for literal in list(doctree.findall(nodes.literal)):
        text = re.sub(r"^help\((.*)\)$", r"\1", literal.astext())
        match = CODE_NAME.fullmatch(text)
        # A single lowercase word, such as load or anndata, often means something else.
        if not match or re.fullmatch("[a-z]+", text):
            continue
        if not isinstance(literal.parent, nodes.paragraph):
            continue
        name = f"lowdim.{match[1]}"
        # On dask.md, an unqualified PCA is lowdim.dask.PCA.
        if not text.startswith("lowdim.") and f"lowdim.{docname}.{match[1]}" in entries:
            name = f"lowdim.{docname}.{match[1]}"
        entry = None if name in linked_names else entries.get(name)
        linked_names.add(name)
        if entry and entry.docname != docname:
            link = make_refnode(
                app.builder, docname, entry.docname, entry.node_id, literal.deepcopy()
            )
            literal.replace_self(link)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("autodoc-skip-member", skip_member)
    app.connect("autodoc-process-docstring", remove_sklearn_versions)
    app.connect("doctree-resolved", link_public_names)
    return {"parallel_read_safe": True}
