"""Upgrades the decoded estimators of older model files, one format version at a time.

The strings here are the names in released files. Do not rename them along with the code.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class EstimatorRecord(NamedTuple):
    """A decoded estimator. In the current version, `content` has the fields of `SavedState`."""

    class_name: str
    content: dict[str, Any]


_VERSION1_PRIVATE_KEYS = {
    "_sklearn_output_config": "output_config",
    "_input_categories": "input_categories",
    "_input_medians": "input_medians",
    "_atlas": "reference",
    "_rows": "training_data",
    "_algorithm": "algorithm",
    "_recall": "recall",
    "_scatter": "scatter",
    "_moments": "moments",
}
_VERSION1_REFERENCE_KEYS = {
    "rows": "training_data",
    "metric": "metric",
    "spacings": "mean_neighbor_distances",
    "n_neighbors": "n_neighbors",
    "hyperbolic": "hyperbolic",
    "width": "kernel_scale",
    "depth": "radius_weight",
}
_VERSION1_TUPLE_KEYS = {
    "scatter": ("sample_count", "mean", "matrix"),
    "moments": ("counts", "means", "variances"),
}


def _migrate_version1(record: EstimatorRecord) -> EstimatorRecord:
    """Version 1 stored the estimator's `__dict__`."""
    parameters, fitted, private, custom = {}, {}, {}, {}
    for name, value in record.content.items():
        if name in _VERSION1_PRIVATE_KEYS:
            private[_VERSION1_PRIVATE_KEYS[name]] = value
        elif name.startswith("_"):
            custom[name] = value
        elif name.endswith("_"):
            fitted[name] = value
        else:
            parameters[name] = value
    if (reference := private.get("reference")) is not None:
        private["reference"] = {
            new: reference[old] for old, new in _VERSION1_REFERENCE_KEYS.items()
        }
    for key, field_names in _VERSION1_TUPLE_KEYS.items():
        if key in private:
            private[key] = dict(zip(field_names, private[key], strict=True))
    content = {
        "parameters": parameters,
        "fitted_attributes": fitted,
        "private_state": private,
        "custom_attributes": custom,
    }
    return EstimatorRecord(record.class_name, content)


# Each function converts a record from the version that is its key to the next version.
_MIGRATIONS: dict[int, Callable[[EstimatorRecord], EstimatorRecord]] = {1: _migrate_version1}
VERSION = max(_MIGRATIONS) + 1


def _add_missing_scales(record: EstimatorRecord) -> None:
    """The scales are optional in version 2: a model without them is unscaled and unweighted."""
    fitted = record.content["fitted_attributes"]
    if "embedding_" in fitted and record.class_name in ("HyperbolicTSNE", "CoSNE"):
        fitted.setdefault("radius_scale_", 1.0)
    if "embedding_" in fitted and record.class_name == "PoincareEmbedding":
        fitted.setdefault("length_scale_", None)
    reference = record.content["private_state"].get("reference")
    if reference and "radius_weight" in reference:
        reference.setdefault("radius_scale", 1.0)


def migrate_record(record: EstimatorRecord, file_version: int) -> EstimatorRecord:
    for version in range(file_version, VERSION):
        record = _MIGRATIONS[version](record)
    _add_missing_scales(record)
    return record
