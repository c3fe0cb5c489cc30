"""Reads the edges of a hierarchy or network."""

import re
from dataclasses import dataclass

import numpy as np

from lowdim._io.columns import cast_to_text, convert_to_strings
from lowdim._io.dataset import require_columns
from lowdim._io.features import prefix_errors_with_path
from lowdim._io.header_detection import Row, normalize_name
from lowdim._io.newick import read_newick
from lowdim._io.numbers import MISSING_MARKERS, is_number, normalize_integer_names, parse_columns
from lowdim._io.options import ReadOptions
from lowdim._io.paths import get_input_format
from lowdim._io.report import Report, format_names
from lowdim._io.tabular import RawTable, read_raw_table
from lowdim._utils.typing import NamedEdges

_NEWICK_FORMATS = (".nwk", ".newick", ".nw", ".nhx", ".tre", ".tree", ".treefile", ".contree")
_WEIGHT_NAME = re.compile(r"(?i)(?:(?:branch|edge)[\W_]?)?(?:weight|length|distance)")
_EDGE_HEADER_WORDS = ("child", "parent", "source", "target", "from", "to", "node", "id", "name")
# "." is the root of a tree of relative paths.
_NULL_NAMES = set(MISSING_MARKERS) - {"."}


@dataclass
class Edges:
    # Each edge's two nodes, and its weight if the file has weights.
    rows: NamedEdges
    direction: str | None
    # Nodes that have a row but no edge.
    isolated_nodes: list[str]
    # Whether the header names the child first. `direction` stays unset, so that it is checked.
    is_child_first: bool = False

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self.rows]


def read_edges(options: ReadOptions, report: Report) -> Edges:
    with prefix_errors_with_path(options.file):
        if get_input_format(options.file) in _NEWICK_FORMATS:
            return _read_newick_edges(options, report)
        return _read_table_edges(options, report)


def _read_newick_edges(options: ReadOptions, report: Report) -> Edges:
    if options.weight or options.drop or options.direction == "parent_child":
        raise ValueError("--weight, --drop and --direction parent_child do not apply to Newick")
    try:
        rows = read_newick(options.file, weights=not options.no_weights, encoding=options.encoding)
    except UnicodeError as error:
        raise ValueError(
            f"the file is not valid {options.encoding} text: pass --encoding, such as cp1252"
        ) from error
    lengths = "with" if len(rows[0]) == 3 else "without"
    report.add_message(f"Read {len(rows):,} branches, {lengths} lengths.", edges=len(rows))
    return Edges(rows, options.direction or "child_parent", [])


def _read_table_edges(options: ReadOptions, report: Report) -> Edges:
    raw_table = read_raw_table(options, _is_edge_header, report, expects_features=False)
    names, weight_name = _select_columns(raw_table, options)
    endpoints = [
        [normalize_name(cell) for cell in convert_to_strings(raw_table.columns[name])]
        for name in names
    ]
    is_parent_first = "parent" in names[0].lower() or "child" in names[1].lower()
    is_child_first = "child" in names[0].lower() or "parent" in names[1].lower()
    direction = options.direction or ("parent_child" if is_parent_first else None)
    child_column = int(direction == "parent_child")
    rows = _normalize_nodes(list(zip(*endpoints, strict=True)), child_column)
    pairs = {
        index: (first, second) for index, (first, second) in enumerate(rows) if first and second
    }
    report.add_message(f"Read {len(pairs):,} edges from {format_names(names)}.", edges=len(pairs))
    isolated_nodes = _find_isolated_nodes(rows, child_column, options.missing, report)
    if weight_name is None or options.no_weights:
        return Edges(list(pairs.values()), direction, isolated_nodes, is_child_first)
    weights = _parse_weights(raw_table, weight_name, list(pairs), options)
    report.add_message(f"The edge lengths are {weight_name!r}.")
    triples = [(*pair, weight) for pair, weight in zip(pairs.values(), weights, strict=True)]
    return Edges(triples, direction, isolated_nodes, is_child_first)


def _select_columns(raw_table: RawTable, options: ReadOptions) -> tuple[list[str], str | None]:
    """Returns the names of the two columns of nodes, and that of the weights."""
    require_columns("--drop", options.drop, raw_table.columns)
    require_columns("--weight", (options.weight,) if options.weight else (), raw_table.columns)
    names = [name for name in raw_table.columns if name not in (*options.drop, options.weight)]
    if raw_table.id_column in names and len(names) > 2:
        names.remove(raw_table.id_column)
    weight_name = options.weight
    if weight_name is None and len(names) == 3:
        weight_name = next(filter(_WEIGHT_NAME.fullmatch, names), None)
        names = [name for name in names if name != weight_name]
    if len(names) != 2:
        raise ValueError(
            f"an edge list must have two columns of nodes, got {format_names(names)}: "
            "pass --weight, --drop or --sep"
        )
    return names, weight_name


def _parse_weights(
    raw_table: RawTable, name: str, row_indices: list[int], options: ReadOptions
) -> list[float]:
    cells = cast_to_text(raw_table.columns[name])
    weights = parse_columns(
        {name: cells},
        decimal=options.decimal,
        prefer_point=raw_table.separator != ";",
        forced_names=[name],
    )[name][row_indices]
    if (is_invalid := ~np.isfinite(weights) | (weights < 0)).any():
        index = row_indices[is_invalid.argmax()]
        raise ValueError(
            f"row {index + 1} has {cells[index].as_py()!r} in column {name!r}, but a weight is a "
            "length, which must be a finite number and not negative: fix it, or pass --no-weights"
        )
    return list(weights.tolist())


def _normalize_nodes(rows: list[tuple[str, ...]], child_column: int) -> list[tuple[str, ...]]:
    """Replaces null parents by "" and "2.0" by "2". "NA" is a node if it appears as a child."""
    for index, row in enumerate(rows):
        if any("\n" in node or "\r" in node for node in row):
            raise ValueError(f"row {index + 1} has an unclosed quote that spans the following rows")
    children = {row[child_column] for row in rows if row[0] != row[1]}
    nodes = {node for row in rows for node in row if node}
    names = normalize_integer_names(
        {node for node in nodes if node in children or node.lower() not in _NULL_NAMES}
    )
    return [tuple(names.get(node, "") for node in row) for row in rows]


def _find_isolated_nodes(
    rows: list[tuple[str, ...]], child_column: int, missing_policy: str, report: Report
) -> list[str]:
    """Returns the nodes that have no edge. A row with no parent may instead declare a root."""
    connected_nodes = {node for row in rows if all(row) for node in row}
    incomplete_rows = {index: row for index, row in enumerate(rows) if any(row) and not all(row)}
    for index, row in incomplete_rows.items():
        if missing_policy == "error" and row[child_column] not in connected_nodes:
            raise ValueError(
                f"row {index + 1}, {row}, has a missing node and does not declare a root: "
                "fix the row, or pass --missing skip"
            )
    nodes = dict.fromkeys(node for row in incomplete_rows.values() for node in row if node)
    isolated_nodes = [node for node in nodes if node not in connected_nodes]
    if len(isolated_nodes) > len(connected_nodes):
        raise ValueError(
            "most nodes are isolated, because their parent is missing: "
            f"{format_names(isolated_nodes)}"
        )
    if roots := [
        row[child_column]
        for row in incomplete_rows.values()
        if row[child_column] in connected_nodes
    ]:
        report.add_message(f"Root nodes (no parent): {format_names(roots)}.")
    if childless_count := sum(not row[child_column] for row in incomplete_rows.values()):
        report.add_message(f"Ignored rows with no child node: {childless_count:,}.")
    if isolated_nodes:
        report.add_message(
            f"Isolated nodes, whose coordinates are empty: {format_names(isolated_nodes)}.",
            skipped_rows=len(isolated_nodes),
        )
    return isolated_nodes


def _is_edge_header(first_row: Row, other_rows: list[Row]) -> bool | None:
    names = [cell for cell in first_row if cell]
    other_cells = {cell for row in other_rows for cell in row}
    if any(name in other_cells for name in names) or all(map(is_number, names)):
        return False
    words = [name.lower().replace("_", " ").split() for name in names]
    if any(
        word.rstrip("0123456789") in _EDGE_HEADER_WORDS
        for name_words in words
        for word in name_words
    ):
        return True
    if other_cells and all(map(is_number, filter(None, other_cells))):
        return True
    return None if other_rows else False
