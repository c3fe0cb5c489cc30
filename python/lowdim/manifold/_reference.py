"""The reference data that a fitted embedding stores for out-of-sample `transform`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from lowdim import _core
from lowdim._utils.typing import CoreMatrix, Float64Array, FloatArray, Matrix
from lowdim._validation.arrays import to_core_matrix
from lowdim._validation.metrics import MetricKey, densify_for_metric, resolve_metric


class CoreTransformer(Protocol):
    """The core's index of the training data, which embeds and scores new samples."""

    def place(self, x: CoreMatrix, context: _core.Context, /) -> _core.Placement: ...
    def place_with_neighbors(self, x: CoreMatrix, context: _core.Context, /) -> _core.Placement: ...
    def novelty(self, x: CoreMatrix, context: _core.Context, /) -> Float64Array: ...
    def novelty_threshold(self, context: _core.Context, /) -> float: ...


class SimilarityKernel(NamedTuple):
    """The embedding's similarity kernel. The fields are as in the core's `FittedMap`."""

    hyperbolic: bool
    scale: float
    radius_weight: float = 0.0
    radius_scale: float = 1.0


@dataclass(eq=False)
class ReferenceData(ABC):
    """A subclass adds the parameters of its algorithm's `transform`, as plain values."""

    # Maps each field to its key in a model file. A renamed field keeps its key.
    _saved_keys: ClassVar[dict[str, str]] = {
        "data": "training_data",
        "metric": "metric",
        "mean_neighbor_distances": "mean_neighbor_distances",
        "n_neighbors": "n_neighbors",
    }

    # None under the precomputed metric.
    data: Matrix | None
    metric: MetricKey
    mean_neighbor_distances: Float64Array
    n_neighbors: int

    def __post_init__(self) -> None:
        self._cache: tuple[FloatArray, CoreTransformer] | None = None
        # The fit's index of `data`, if it was kept. It is not saved.
        self.index = _core.TrainingIndex()

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), tuple(self.export_state().values())

    def export_state(self) -> dict[str, object]:
        return {self._saved_keys[field.name]: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**{name: state[key] for name, key in cls._saved_keys.items()})

    def get_transformer(self, embedding: FloatArray, context: _core.Context) -> CoreTransformer:
        """Builds the index on first use, and caches it until `embedding` is a different array."""
        if self._cache is None or self._cache[0] is not embedding:
            data = None if self.data is None else to_core_matrix(self.data)
            transformer = self._build_transformer(data, np.ascontiguousarray(embedding), context)
            self._cache = embedding, transformer
        return self._cache[1]

    def convert_queries(self, samples: Matrix) -> CoreMatrix:
        return to_core_matrix(densify_for_metric(samples, resolve_metric(self.metric)))

    @abstractmethod
    def _build_transformer(
        self, data: CoreMatrix | None, embedding: FloatArray, context: _core.Context
    ) -> CoreTransformer: ...

    def _build_placer(
        self,
        data: CoreMatrix | None,
        embedding: FloatArray,
        context: _core.Context,
        kernel: SimilarityKernel,
        *,
        approximate: bool = False,
    ) -> _core.Placer:
        spacings = _core.Spacings(self.mean_neighbor_distances, self.n_neighbors)
        metric = resolve_metric(self.metric)
        fitted = _core.FittedMap(
            data,
            metric,
            embedding,
            spacings,
            kernel.hyperbolic,
            kernel.scale,
            kernel.radius_weight,
            approximate,
            self.index,
        )
        fitted.radius_scale = kernel.radius_scale
        return _core.Placer(fitted, context)
