"""Converts a model to and from JSON and arrays. Only allowlisted classes are instantiated."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from lowdim._serialization.migrations import EstimatorRecord, migrate_record
from lowdim._serialization.saved_state import (
    SavableEstimator,
    SavedState,
    export_state,
    import_state,
)
from lowdim._utils.registry import ESTIMATORS
from lowdim._utils.typing import is_sparse
from lowdim.preprocessing._normalization import Normalization

type JsonValue = bool | int | float | str | list[JsonValue] | dict[str, JsonValue] | None

_SEQUENCE_TYPES: dict[str, Callable[[Iterable[object]], object]] = {"list": list, "tuple": tuple}


class Encoder:
    """Encodes each value other than a JSON primitive as an object whose only key is a type tag."""

    def __init__(self, include_data: bool | None) -> None:
        self.include_data = include_data
        self.arrays: list[NDArray[np.generic]] = []

    def encode(self, value: object, location: str) -> JsonValue:
        if isinstance(value, np.generic):
            return {"scalar": self.encode(np.asarray(value), location)}
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            tag = "list" if isinstance(value, list) else "tuple"
            return {tag: [self.encode(item, location) for item in value]}
        if isinstance(value, dict):
            return {
                "dict": {key: self.encode(item, f"{location}.{key}") for key, item in value.items()}
            }
        if is_sparse(value):
            matrix = value.tocsr()
            return {
                "csr": self.encode(
                    (matrix.data, matrix.indices, matrix.indptr, matrix.shape), location
                )
            }
        if hasattr(value, "__array__"):
            return self._encode_array(np.asarray(value), location)
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.encode(value.get_state(legacy=False), location)}
        if isinstance(value, Normalization):
            # A release that lacks this tag refuses the file. It would ignore an unknown key.
            return {"normalization": value.target_sum}
        if isinstance(value, SavableEstimator):
            value = value._to_local()
        if _is_allowlisted(type(value)):
            return self._encode_estimator(value)
        raise ValueError(
            f"{location} contains a {type(value).__name__}, which cannot be saved. Only lowdim's "
            "estimators, pipelines of them, arrays and built-in values are supported: use pickle "
            "for other objects"
        )

    def _encode_array(self, array: NDArray[np.generic], location: str) -> JsonValue:
        if array.dtype.hasobject:
            return {"objects": self.encode((array.shape, array.ravel().tolist()), location)}
        self.arrays.append(array)
        return {"array": len(self.arrays) - 1}

    def _encode_estimator(self, model: BaseEstimator) -> JsonValue:
        name = type(model).__name__
        state = export_state(model, self.include_data)
        content = {field: self.encode(entries, name) for field, entries in vars(state).items()}
        return {"estimator": [name, {"dict": content}]}


class Decoder:
    """The inverse of `Encoder`. It migrates each decoded estimator before it constructs it."""

    def __init__(self, arrays: list[NDArray[np.generic]], file_version: int) -> None:
        self.arrays = arrays
        self.file_version = file_version

    def decode(self, tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        ((tag, content),) = tree.items()
        if tag in _SEQUENCE_TYPES:
            return _SEQUENCE_TYPES[tag](self.decode(item) for item in content)
        if tag == "dict":
            return {key: self.decode(item) for key, item in content.items()}
        if tag == "array":
            return self.arrays[content]
        if tag == "estimator":
            record = EstimatorRecord(content[0], self.decode(content[1]))
            return _make_estimator(migrate_record(record, self.file_version))
        return _DECODERS[tag](self.decode(content))


def _is_allowlisted(value_type: type) -> bool:
    """A subclass is not, since it would be loaded as its base class."""
    name = value_type.__name__
    return (name == "Pipeline" or name in ESTIMATORS) and value_type is _import_class(name)


def _import_class(name: str) -> Any:
    if name != "Pipeline":
        return ESTIMATORS[name].import_class()
    from sklearn.pipeline import Pipeline  # imports scipy.stats, which takes half a second

    return Pipeline


def _make_estimator(record: EstimatorRecord) -> BaseEstimator:
    state = SavedState(**record.content)
    arguments = [state.parameters["steps"]] if record.class_name == "Pipeline" else []
    model = _import_class(record.class_name)(*arguments)
    import_state(model, state)
    return model


def _make_random_state(state: dict[str, Any]) -> np.random.RandomState:
    generators = {
        name: getattr(np.random, name)
        for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
    }
    random_state = np.random.RandomState(generators[state["bit_generator"]]())
    random_state.set_state(state)
    return random_state


_DECODERS: dict[str, Callable[[Any], object]] = {
    "float": float,
    "scalar": lambda array: array[()],
    "objects": lambda parts: np.fromiter(parts[1], object).reshape(parts[0]),
    "csr": lambda parts: sparse.csr_array(parts[:3], parts[3]),
    "random_state": _make_random_state,
    "normalization": Normalization,
    "atlas": dict,  # only in version 1
}
