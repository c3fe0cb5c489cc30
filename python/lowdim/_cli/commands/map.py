"""`lowdim map`: fits an embedding to a file's samples."""

from argparse import Namespace

import numpy as np
from scipy import sparse

from lowdim._cli.arguments import build_read_options
from lowdim._cli.embeddings import plot_embedding, report_quality
from lowdim._cli.label_transfer import attach_labels
from lowdim._cli.methods import build_estimator, get_metric, get_selected_spec
from lowdim._cli.outputs import Results, save_model, write_results
from lowdim._cli.preprocessing import build_preprocessing_steps, densify_if_required, fit_steps
from lowdim._io.dataset import Dataset
from lowdim._io.features import read_features
from lowdim._io.report import Report
from lowdim._utils.typing import Float64Array, Matrix, is_sparse


def run_command(arguments: Namespace, report: Report) -> None:
    data = read_features(build_read_options(arguments), report)
    sample_count, feature_count = data.features.shape
    if sample_count < 2:
        raise ValueError(f"{arguments.file} has 1 sample, but an embedding requires at least 2")
    max_dims = min(sample_count, arguments.pca or feature_count)
    if get_selected_spec(arguments).is_projection and arguments.dims > max_dims:
        raise ValueError(
            f"--dims {arguments.dims} exceeds the number of samples or features ({max_dims})"
        )
    metric = _choose_metric(arguments, data, report)
    steps = build_preprocessing_steps(arguments, data, metric, report)
    model = build_estimator(arguments, metric, n_components=arguments.dims)

    with report.measure_time(type(model).__name__):
        features = densify_if_required(model, fit_steps(steps, data.features))
        embedding = model.fit_transform(features)
    report_quality(model, features, embedding, metric, report)
    results = Results(model, embedding, steps=steps, features=features)
    write_results(arguments, data, results, report)
    if arguments.save:
        # A label column that was only detected is not saved: the user did not ask for it.
        if arguments.label:
            attach_labels(model, data, report)
        save_model(arguments, data, [*steps, model], report)
    plot_embedding(arguments, data, model, embedding, report, X=features, metric=metric)


def _choose_metric(arguments: Namespace, data: Dataset, report: Report) -> str:
    """Returns --metric, or "poincare" if the method and the samples' norms call for it."""
    geometry = get_selected_spec(arguments).input_geometry
    needs_ball = geometry == "poincare" or arguments.metric == "poincare"
    may_be_ball = geometry == "poincare_by_default" and not (
        arguments.metric or arguments.normalize or arguments.scale or arguments.pca
    )
    if not (needs_ball or may_be_ball):
        return get_metric(arguments)
    norms = _compute_norms(data.features)
    if norms.max() < 1:
        report.add_message("The samples are treated as points in the Poincare ball.")
        return "poincare"
    if needs_ball:
        row = int((norms >= 1).argmax())
        row_number = np.flatnonzero(data.is_used)[row] + 1
        raise ValueError(
            f"{arguments.file}: row {row_number} has norm {norms[row]:.10g}, but points in the "
            "Poincare ball must have norms below 1. For Euclidean features, pass --method htsne"
        )
    return "euclidean"


def _compute_norms(features: Matrix) -> Float64Array:
    values = sparse.csr_array(features) if is_sparse(features) else features
    return np.asarray(np.sqrt((values.astype(float) ** 2).sum(axis=1)))
