"""Reads a tree in the Newick format, with DendroPy."""

import io
import os
import re
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from lowdim._io.header_detection import deduplicate_names, normalize_name
from lowdim._io.report import format_names
from lowdim._io.streams import open_decompressed
from lowdim._utils.optional_dependencies import require_extra
from lowdim._utils.typing import NamedEdges

# One or more support values, as in 95, 0.98 or IQ-TREE's 80.1/95.
_SUPPORT = re.compile(r"[0-9./]+(?:[eE][-+][0-9]+)?")


def read_newick(
    path: str | os.PathLike[str], *, weights: bool = True, encoding: str = "utf-8"
) -> NamedEdges:
    """Read the edges of a tree from a Newick file.

    It requires the `cli` extra. An inner node that has no name, or only support values, is named
    after two leaves whose most recent common ancestor it is, such as "mrca(cat, dog)". Repeated
    names get the suffixes .1, .2 and so on, with a warning.

    Parameters
    ----------
    path : str or path-like
        A file with one tree, which may be compressed.
    weights : bool, default=True
        Whether to return the branch lengths, if the tree has them.
    encoding : str, default="utf-8"
        The text encoding of the file.

    Returns
    -------
    list of tuple
        `(child, parent)` or `(child, parent, length)` for each edge. The names are strings.

    See Also
    --------
    lowdim.PoincareEmbedding : Embed the edges.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from lowdim import read_newick
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "tree.nwk")
    ...     _ = path.write_text("(cat:1,lion:2)feline;")
    ...     read_newick(path)
    [('cat', 'feline', 1.0), ('lion', 'feline', 2.0)]
    """
    with io.TextIOWrapper(open_decompressed(Path(path)), encoding) as file:
        tree = _parse_tree(file.read().removeprefix("\ufeff"))
    root, *nodes = tree.preorder_node_iter()
    if not nodes:
        raise ValueError("the file has no Newick tree with at least two nodes")
    names = _name_nodes([root, *nodes])
    pairs = [(names[node], names[node.parent_node]) for node in nodes]
    missing_names = [names[node] for node in nodes if node.edge_length is None]
    if not weights or len(missing_names) == len(nodes):
        return pairs
    if missing_names:
        raise ValueError(
            f"some branches have lengths, but not those of {format_names(missing_names)}: add "
            "them, or ignore all lengths with --no-weights (weights=False in Python)"
        )
    return [(*pair, node.edge_length) for pair, node in zip(pairs, nodes, strict=True)]


def _parse_tree(text: str) -> Any:
    require_extra("cli", "dendropy")
    from dendropy import TreeList  # type: ignore[import-untyped]
    from dendropy.utility.error import DataParseError  # type: ignore[import-untyped]

    if not text.strip():
        raise ValueError("the file is empty")
    if text.lstrip().upper().startswith("#NEXUS"):
        raise ValueError("the file is in the NEXUS format: export its tree as Newick")
    # DendroPy recurses once per level, in Python frames, which do not use the C stack.
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(recursion_limit + text.count("("))
    try:
        trees = TreeList.get(
            data=text,
            schema="newick",
            preserve_underscores=True,
            suppress_leaf_node_taxa=True,
            extract_comment_metadata=False,
        )
    except DataParseError as error:
        location = f" at line {error.line_num}, column {error.col_num}" if error.line_num else ""
        raise ValueError(f"invalid Newick{location}: {error.message}") from error
    finally:
        sys.setrecursionlimit(recursion_limit)
    if len(trees) != 1:
        raise ValueError(f"the file must have one Newick tree, got {len(trees)}")
    return trees[0]


def _name_nodes(nodes: list[Any]) -> dict[Any, str]:
    """Returns a unique name for each of `nodes`, which are in preorder."""
    labels = {node: label for node in nodes if (label := normalize_name(node.label or ""))}
    # Numbers on inner nodes are ids only if every node has its own.
    has_ids = len(set(labels.values())) == len(nodes) and all(map(str.isdecimal, labels.values()))
    if not has_ids:
        labels = {
            node: label
            for node, label in labels.items()
            if node.is_leaf() or not _SUPPORT.fullmatch(label)
        }
    if repeated := [label for label, count in Counter(labels.values()).items() if count > 1]:
        warnings.warn(
            f"several nodes are named {format_names(repeated)}, so the later ones got suffixes",
            stacklevel=3,
        )
    unnamed_leaves = [node for node in nodes if node.is_leaf() and node not in labels]
    labels |= {node: f"leaf{number}" for number, node in enumerate(unnamed_leaves, 1)}
    first_leaves: dict[Any, str] = {}
    for node in reversed(nodes):
        leaves = [first_leaves[child] for child in node.child_nodes()] or [labels[node]]
        first_leaves[node] = leaves[0]
        labels.setdefault(node, f"mrca({leaves[0]}, {leaves[-1]})")
    return dict(zip(labels, deduplicate_names(labels.values()), strict=True))
