"""`lowdim hierarchy`: embeds a graph in the 10-D Poincaré ball, and reduces it by CO-SNE."""

from argparse import Namespace

import numpy as np
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim import poincare
from lowdim._cli.arguments import HIERARCHY_PERPLEXITY, build_read_options
from lowdim._cli.embeddings import report_quality
from lowdim._cli.nodes import plot_nodes, select_central_nodes, translate_errors, write_nodes
from lowdim._io.edges import Edges, read_edges
from lowdim._io.header_detection import normalize_name
from lowdim._io.report import Report
from lowdim._utils.typing import FloatArray, Int64Array
from lowdim._validation.edges import get_node_indices

# `reconstruction_scores` takes quadratic time in the node count, and is slower with weights.
_MAX_SCORED_NODES = 100_000
_MAX_SCORED_WEIGHTED_NODES = 10_000
_MAX_LINKED_NAMES = 30
# The number of radius scales that --center compares.
_SCALE_COUNT = 100


def run_command(arguments: Namespace, report: Report) -> None:
    edges = read_edges(build_read_options(arguments), report)
    center = None if arguments.center is None else normalize_name(arguments.center)
    if center is not None and not any(center in pair for pair in edges.pairs):
        raise ValueError(f"--center {center!r} is not a node of an edge in {arguments.file}")
    graph_model = lowdim.PoincareEmbedding(direction=edges.direction, random_state=arguments.seed)
    model = lowdim.CoSNE(arguments.dims, radius_scale="auto", random_state=arguments.seed)
    with report.measure_time("PoincareEmbedding and CoSNE"):
        with translate_errors(arguments):
            ball_points = graph_model.fit_transform(edges.rows)
        default_perplexity = max(1, min(HIERARCHY_PERPLEXITY, (len(ball_points) - 1) / 3))
        model.set_params(perplexity=arguments.perplexity or default_perplexity)
        embedding = model.fit_transform(ball_points)
    report.add_message(f"The graph has {len(ball_points):,} nodes.", rows=len(ball_points))
    report.add_message(
        f"The distances from the origin are scaled by {model.radius_scale_:.2f}.",
        radius_scale=model.radius_scale_,
    )
    _report_reconstruction(graph_model, embedding, edges, report)
    report_quality(model, ball_points, embedding, "poincare", report)

    write_nodes(arguments, model, [*graph_model.nodes_, *edges.isolated_nodes], embedding, report)
    if arguments.save:
        lowdim.save(make_pipeline(graph_model, model), arguments.save, include_data=True)
        report.add_message(
            f"Wrote {arguments.save}. It reveals the nodes' names and their hierarchy.",
            model=str(arguments.save),
            holds_data=True,
        )
    if arguments.plot:
        nodes = graph_model.nodes_
        centered, linked_nodes = embedding, []
        if center is not None:
            endpoints = (node for pair in edges.pairs if center in pair for node in pair)
            linked_nodes = list(dict.fromkeys([center, *endpoints]))
            centered = _move_to_origin(embedding, get_node_indices("center", linked_nodes, nodes))
        names = [*linked_nodes[:_MAX_LINKED_NAMES], *select_central_nodes(nodes, centered)]
        if arguments.dims == 2:
            # The disk's plots translate by themselves, at a scale that suits the center's subtree.
            plot_nodes(arguments, embedding, nodes, edges.pairs, names, report, center=center)
        else:
            plot_nodes(arguments, centered, nodes, edges.pairs, names, report)


def _report_reconstruction(
    graph_model: lowdim.PoincareEmbedding, embedding: FloatArray, edges: Edges, report: Report
) -> None:
    limit = _MAX_SCORED_WEIGHTED_NODES if graph_model.length_scale_ else _MAX_SCORED_NODES
    if len(embedding) > limit:
        report.add_message(f"Mean average precision is not computed above {limit:,} nodes.")
        return
    scores, ball_scores = (
        lowdim.metrics.reconstruction_scores(points, edges.rows, direction=edges.direction)
        for points in (embedding, graph_model.embedding_)
    )
    report.add_message(
        f"Mean average precision of the {embedding.shape[1]}-D output: "
        f"{scores.mean_average_precision:.3f} (in {graph_model.n_components}-D: "
        f"{ball_scores.mean_average_precision:.3f}). Mean rank: {scores.mean_rank:.1f}.",
        **scores._asdict(),
        **{f"ball_{name}": value for name, value in ball_scores._asdict().items()},
    )


def _move_to_origin(embedding: FloatArray, indices: Int64Array) -> FloatArray:
    """Translates the node `indices[0]` to the origin. The other `indices` share an edge with it.

    The radii are first shrunk so that its children surround it. At too small a scale they would
    collapse to an outward ray, and at too large a scale to an inward ray.
    """
    from lowdim.plot._poincare_view import choose_radius_scale, scale_radii

    radii = poincare.radius(embedding)
    center_and_children = embedding[indices[radii[indices] >= radii[indices[0]]]]

    def compute_resultant_length(scale: float) -> float:
        points = scale_radii(center_and_children, scale)
        offsets = poincare.mobius_add(-points[0], points)[1:]
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
        resultant = (offsets / np.where(lengths > 0, lengths, 1)).sum(axis=0)
        # With one child, all scales tie after rounding, so the smallest is selected.
        return round(float(np.linalg.norm(resultant)), 3)

    scales = np.geomspace(choose_radius_scale("auto", radii), 1, _SCALE_COUNT)
    points = scale_radii(embedding, min(scales, key=compute_resultant_length))
    return poincare.mobius_add(-points[indices[0]], points)
