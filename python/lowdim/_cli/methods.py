"""Checks --method against the other flags, and builds its estimator from the table of estimators.

The flag --some-name sets the parameter `some_name` if the method's `command_parameters` has it, and
is an error otherwise. Such a flag must default to None, which keeps the estimator's own default.
"""

from argparse import Namespace
from typing import TYPE_CHECKING

from lowdim._utils.registry import Command, EstimatorSpec, get_method_specs

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

METRICS = (
    "euclidean",
    "sqeuclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "cosine",
    "correlation",
    "hamming",
    "jaccard",
    "braycurtis",
    "canberra",
    "haversine",
    "poincare",
)
_RAW_VALUE_METRICS = ("poincare", "haversine", "jaccard")
# The methods that accept --metric, but not all of its values.
_METRICS_BY_METHOD = {"ward": ("euclidean",), "kmeans": ("euclidean", "cosine")}


def choose_default_method(command: Command, *, has_k: bool) -> str:
    specs = get_method_specs(command)
    return next(method for method, spec in specs.items() if spec.requires_cluster_count == has_k)


def get_selected_spec(arguments: Namespace) -> EstimatorSpec:
    return get_method_specs(arguments.command)[arguments.method]


def find_method_conflict(arguments: Namespace) -> str | None:
    """Returns an error message if --method does not support one of the other flags."""
    spec, flags = get_selected_spec(arguments), vars(arguments)
    conflicts = [
        f"--{name.replace('_', '-')}"
        for other_spec in get_method_specs(arguments.command).values()
        for name in other_spec.command_parameters
        if name not in spec.command_parameters and flags.get(name) is not None
    ]
    if spec.requires_cluster_count and not arguments.k:
        return f"--method {arguments.method} requires -k"
    if flags.get("k") and not spec.requires_cluster_count:
        conflicts.append("-k")
    if spec.command == "cluster" and arguments.save and not spec.can_predict:
        return (
            f"--save cannot be used with --method {arguments.method}, which cannot assign new "
            "samples. Use kmeans or hdbscan, or transfer the clusters with `lowdim map --label "
            "--save` and `lowdim place --label`"
        )
    # Preprocessing would move the samples out of the Poincaré ball, or change what they denote.
    preprocessing_flags = [f"--{name}" for name in ("normalize", "scale", "pca") if flags[name]]
    if spec.input_geometry == "poincare":
        conflicts += preprocessing_flags
    if not conflicts and preprocessing_flags and arguments.metric in _RAW_VALUE_METRICS:
        return f"{preprocessing_flags[0]} cannot be used with --metric {arguments.metric}"
    if arguments.metric not in (None, *_METRICS_BY_METHOD.get(arguments.method, METRICS)):
        conflicts.append(f"--metric {arguments.metric}")
    if arguments.minkowski_p is not None and arguments.metric != "minkowski":
        return "--minkowski-p requires --metric minkowski"
    if "dims" in flags and arguments.dims < spec.min_components:
        conflicts.append(f"--dims {arguments.dims}")
    return f"{conflicts[0]} cannot be used with --method {arguments.method}" if conflicts else None


def get_metric(arguments: Namespace) -> str:
    """Returns --metric, with --minkowski-p as part of its name."""
    from lowdim._validation.metrics import get_metric_key, resolve_metric

    if arguments.minkowski_p is None:
        return str(arguments.metric or "euclidean")
    return str(get_metric_key(resolve_metric("minkowski", {"p": arguments.minkowski_p})))


def build_estimator(arguments: Namespace, metric: str, **parameters: int) -> SavableEstimator:
    """Returns the unfitted estimator of --method, with `parameters` and those that flags set."""
    spec = get_selected_spec(arguments)
    values = vars(arguments) | {"metric": metric, "random_state": arguments.seed}
    flag_parameters = {
        name: values[name] for name in spec.command_parameters if values[name] is not None
    }
    if spec.method_parameter:
        flag_parameters[spec.method_parameter] = arguments.method
    return spec.import_class()(**parameters, **flag_parameters)
