"""Writes and plots the nodes of a hierarchy, for the commands `hierarchy` and `place`."""

from argparse import Namespace
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

import lowdim
from lowdim._cli.arguments import build_read_options
from lowdim._cli.embeddings import get_coordinate_columns
from lowdim._cli.pages import save_pages
from lowdim._cli.plotting import save_static_plots
from lowdim._io.edges import Edges, read_edges
from lowdim._io.report import Report
from lowdim._io.writers import write_table
from lowdim._utils.typing import FloatArray
from lowdim._validation.edges import encode_edges
from lowdim.errors import InputError, Suggestion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_FULLY_ANNOTATED_NODES = 60
_ANNOTATED_CENTRAL_NODES = 12
# The flags of `place` that apply to samples, and not to edges.
_SAMPLE_FLAGS = (
    "id", "label", "show", "keep", "categorical", "metadata", "transpose", "normalize", "array",
    "use_rep", "layer",
)  # fmt: skip


def place_nodes(
    arguments: Namespace, graph_model: lowdim.PoincareEmbedding, model: lowdim.CoSNE, report: Report
) -> None:
    """`lowdim place` with the model of a hierarchy: embeds the new nodes of the file's edges."""
    _check_place_flags(arguments, graph_model)
    options = build_read_options(arguments)
    if graph_model.length_scale_ is None:
        report.add_message("The model was fitted without edge weights, so any are ignored.")
        options = replace(options, no_weights=True)
    edges = read_edges(options, report)
    if graph_model.direction != "undirected" and (edges.direction or edges.is_child_first):
        graph_model.set_params(direction=edges.direction)
    # A model from Python may have integer nodes, but those of a file are text.
    graph_model.nodes_ = list(map(str, graph_model.nodes_))
    fitted_nodes = set(graph_model.nodes_)
    with report.measure_time("The transform"), translate_errors(arguments):
        embedding = model.transform(graph_model.add_nodes(edges.rows))
    report.add_message(f"New nodes: {len(embedding):,}.", rows=len(embedding))
    new_nodes = graph_model.nodes_[len(model.embedding_) :]
    isolated_nodes = [node for node in edges.isolated_nodes if node not in fitted_nodes]
    write_nodes(arguments, model, [*new_nodes, *isolated_nodes], embedding, report)
    if arguments.plot:
        _plot_new_nodes(arguments, model.embedding_, embedding, graph_model.nodes_, edges, report)


def _check_place_flags(arguments: Namespace, graph_model: lowdim.PoincareEmbedding) -> None:
    flags = [f"--{name.replace('_', '-')}" for name in _SAMPLE_FLAGS if getattr(arguments, name)]
    if arguments.missing == "impute":
        flags.append("--missing impute")
    if flags:
        raise ValueError(f"{', '.join(flags)} cannot be used with the model of a hierarchy")
    is_undirected = graph_model.direction == "undirected"
    if arguments.direction and (arguments.direction == "undirected") != is_undirected:
        raise ValueError(
            f"--direction {arguments.direction} cannot be used with a model that was fitted on "
            f"{'undirected' if is_undirected else 'directed'} edges"
        )
    if arguments.weight and graph_model.length_scale_ is None:
        raise ValueError("--weight cannot be used with a model that was fitted without weights")
    if arguments.no_weights and graph_model.length_scale_ is not None:
        raise ValueError("--no-weights cannot be used with a model that was fitted with weights")


def _plot_new_nodes(
    arguments: Namespace,
    reference: FloatArray,
    embedding: FloatArray,
    nodes: Sequence[Hashable],
    edges: Edges,
    report: Report,
) -> None:
    """`nodes` are those of `reference`, and then those of `embedding`."""
    points = np.vstack([reference, embedding])
    sources = np.repeat(["fitted", "new"], [len(reference), len(embedding)])
    # A static plot highlights the nodes of the file, over the faded reference.
    indices = np.unique(encode_edges(edges.pairs, nodes)[0])
    linked_nodes = [nodes[index] for index in indices]
    draw: Callable[..., Axes] = _draw_ball
    if points.shape[1] == 2:
        names = select_central_nodes(nodes[len(reference) :], embedding)
        names += select_central_nodes(linked_nodes, points[indices])
        draw = partial(lowdim.plot.disk, nodes=linked_nodes, edges=edges.pairs, annotate=names)
    draw_plot = partial(
        draw, points[indices], sources[indices], reference=reference, legend_title="source"
    )
    save_static_plots(arguments, draw_plot, report)
    save_pages(
        arguments, points, {"source": sources}, report, ids=nodes, disk=True, edges=edges.pairs
    )


def plot_nodes(
    arguments: Namespace,
    embedding: FloatArray,
    nodes: Sequence[Hashable],
    pairs: Sequence[tuple[str, str]],
    annotated_nodes: Sequence[Hashable],
    report: Report,
    *,
    center: str | None = None,
) -> None:
    """Colors the nodes by branch. `center` requires two dimensions."""
    from lowdim.plot._branches import label_branches

    if embedding.shape[1] == 2:
        draw_plot = partial(
            lowdim.plot.disk,
            embedding,
            nodes=nodes,
            edges=pairs,
            annotate=annotated_nodes,
            center=center,
        )
    else:
        labels = label_branches(*encode_edges(pairs, nodes))[0]
        draw_plot = partial(_draw_ball, embedding, labels, legend_title="branch")
    save_static_plots(arguments, draw_plot, report)
    save_pages(arguments, embedding, None, report, ids=nodes, disk=True, edges=pairs, center=center)


def _draw_ball(
    points: FloatArray, labels: ArrayLike, reference: FloatArray | None = None, **options: Any
) -> Axes:
    """Shrinks the radii as `plot.disk` does. Otherwise most nodes would be on the boundary."""
    from lowdim.plot._poincare_view import choose_radius_scale, scale_radii

    radii = lowdim.poincare.radius(points if reference is None else reference)
    scale = choose_radius_scale("auto", radii)
    reference = None if reference is None else scale_radii(reference, scale)
    return lowdim.plot.scatter(scale_radii(points, scale), labels, reference=reference, **options)


def write_nodes(
    arguments: Namespace,
    model: lowdim.CoSNE,
    nodes: Sequence[Hashable],
    embedding: FloatArray,
    report: Report,
) -> None:
    """The nodes after those of `embedding` get empty coordinates."""
    has_result = np.arange(len(nodes)) < len(embedding)
    results = get_coordinate_columns(model, embedding)
    write_table(arguments.output, {"node": pa.array(nodes)}, results, has_result, report)


def select_central_nodes(nodes: Sequence[Hashable], embedding: FloatArray) -> list[Hashable]:
    order = np.argsort(np.linalg.norm(embedding, axis=1))
    count = len(order) if len(order) <= _MAX_FULLY_ANNOTATED_NODES else _ANNOTATED_CENTRAL_NODES
    return [nodes[index] for index in order[:count]]


@contextmanager
def translate_errors(arguments: Namespace) -> Iterator[None]:
    """Names the file in an error's message, and formats each suggested option as a flag."""
    try:
        yield
    except ValueError as error:
        parts = error.parts if isinstance(error, InputError) else [error]
        message = "".join(
            f"--{part.name} {part.value}" if isinstance(part, Suggestion) else str(part)
            for part in parts
        )
        raise ValueError(f"{arguments.file}: {message}") from error
