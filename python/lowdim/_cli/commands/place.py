"""`lowdim place`: applies a saved model's `transform` or `predict` to a file's samples."""

from argparse import Namespace

import numpy as np

import lowdim
from lowdim._cli.arguments import build_read_options
from lowdim._cli.clusters import compute_adjusted_rand, plot_clusters, report_cluster_sizes
from lowdim._cli.embeddings import plot_embedding
from lowdim._cli.label_transfer import select_reference_labels, transfer_labels
from lowdim._cli.nodes import place_nodes
from lowdim._cli.outputs import Results, write_results
from lowdim._cli.preprocessing import densify_if_required
from lowdim._io.dataset import Dataset, detach_schema
from lowdim._io.features import read_features
from lowdim._io.report import Report
from lowdim._serialization.saved_state import SavableEstimator
from lowdim._utils.pipelines import get_pipeline_steps
from lowdim._utils.registry import get_estimator_spec
from lowdim._utils.typing import Float64Array, FloatArray, Int64Array


def run_command(arguments: Namespace, report: Report) -> None:
    *steps, model = _load_steps(arguments)
    first_step = (*steps, model)[0]
    if isinstance(first_step, lowdim.PoincareEmbedding):
        if len(steps) != 1 or not isinstance(model, lowdim.CoSNE):
            raise ValueError(
                f"{arguments.model} starts with PoincareEmbedding, so its only other step must be "
                "CoSNE, as in the model of `lowdim hierarchy --save`"
            )
        place_nodes(arguments, first_step, model, report)
        return
    if arguments.direction or arguments.weight or arguments.no_weights:
        raise ValueError("--direction, --weight and --no-weights require the model of a hierarchy")
    # The reader matches the columns by name, so the estimator receives an unnamed array.
    schema = detach_schema(first_step)
    schema.means = _compute_training_means(first_step)
    data = read_features(build_read_options(arguments), report, schema)
    reference_labels = select_reference_labels(arguments, model, data, report)
    if len(data.feature_names) != first_step.n_features_in_:
        raise ValueError(
            f"{arguments.file} has {len(data.feature_names)} features, but the model has "
            f"{first_step.n_features_in_}: pass --drop, --label or --id for the others"
        )
    if schema.feature_names is None:
        report.add_message(
            "The model has no feature names, so the columns are matched by position."
        )

    spec = get_estimator_spec(model)
    with report.measure_time("The prediction" if spec.can_predict else "The transform"):
        features = data.features
        for step in steps:
            features = step.transform(densify_if_required(step, features))
        features = densify_if_required(model, features)
        if spec.can_predict:
            clusters = model.predict(features)
        elif spec.is_neighbor_embedding:
            embedding, novelty, neighbors = model._embed_queries(
                features, keep_neighbors=reference_labels is not None
            )
        else:
            embedding, novelty = np.asarray(model.transform(features)), None
    if spec.can_predict:
        _report_clusters(clusters, data, report)
        write_results(arguments, data, Results(model, cluster_columns={"": clusters}), report)
        plot_clusters(arguments, data, features, clusters, model.metric, report, model)
        return

    results = Results(model, embedding)
    if novelty is None:
        report.add_message(f"{type(model).__name__} does not compute novelty scores.")
    else:
        results.other_columns["novelty"] = novelty
        _report_novelty(novelty, model.novelty_threshold(), report)
    plot_labels = None
    if reference_labels:
        results.other_columns |= transfer_labels(reference_labels, neighbors, data, report)
        # If the file has its own labels, this key is absent, and they color the plots.
        plot_labels = results.other_columns.get(reference_labels["name"])
    write_results(arguments, data, results, report)
    plot_embedding(arguments, data, model, embedding, report, plot_labels, is_transform=True)


def _compute_training_means(estimator: SavableEstimator) -> FloatArray | None:
    """Returns the mean of each input feature, or None if `estimator` does not determine them."""
    if isinstance(estimator, lowdim.PCA | lowdim.StandardScaler):
        return estimator.mean_
    samples = None
    if isinstance(estimator, lowdim.HDBSCAN):
        samples = estimator._training_data
    elif get_estimator_spec(estimator).is_neighbor_embedding:
        samples = estimator._get_reference().data
    return None if samples is None else lowdim.StandardScaler(with_mean=False).fit(samples).mean_


def _report_clusters(clusters: Int64Array, data: Dataset, report: Report) -> None:
    report_cluster_sizes(clusters, report)
    if (adjusted_rand := compute_adjusted_rand(clusters, data)) is not None:
        report.add_message(
            f"Adjusted Rand index against the labels: {adjusted_rand:.3f}.",
            adjusted_rand=adjusted_rand,
        )


def _report_novelty(novelty: Float64Array, threshold: float, report: Report) -> None:
    novel_count = int((novelty > threshold).sum())
    report.add_message(
        f"{novel_count:,} of {len(novelty):,} samples ({novel_count / len(novelty):.0%}) "
        f"have a novelty above {threshold:.3g}, the 95th percentile of the training data. "
        "The higher a sample's novelty, the less reliable its coordinates.",
        novel_rows=novel_count,
        novelty_threshold=threshold,
    )


def _load_steps(arguments: Namespace) -> list[SavableEstimator]:
    steps = get_pipeline_steps(lowdim.load(arguments.model))
    spec = get_estimator_spec(steps[-1])
    if spec.command != "map" and not spec.can_predict:
        raise ValueError(
            f"{arguments.model} ends in {type(steps[-1]).__name__}, "
            "which `lowdim place` does not support: it cannot embed or assign new samples"
        )
    if not hasattr(steps[-1], "n_features_in_"):
        raise ValueError(f"{arguments.model} was saved before it was fitted")
    return steps
