"""The options and fitted state that Euclidean and hyperbolic t-SNE share."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lowdim import _core
from lowdim._utils.typing import CoreMatrix, FloatArray, Matrix, is_sparse
from lowdim._validation.arrays import check_matrix
from lowdim._validation.metrics import CoreMetric, get_metric_key
from lowdim._validation.parameters import check_choice, check_float, check_int, draw_seed, is_auto
from lowdim.errors import InputError, Parameter
from lowdim.manifold._base import BaseNeighborEmbedding
from lowdim.manifold._reference import ReferenceData, SimilarityKernel

_INIT_METHODS = _core.TsneInit.__members__


@dataclass(eq=False)
class TsneReferenceData(ReferenceData):
    _saved_keys: ClassVar[dict[str, str]] = ReferenceData._saved_keys | {
        "hyperbolic": "hyperbolic",
        "kernel_scale": "kernel_scale",
        "radius_weight": "radius_weight",
        "radius_scale": "radius_scale",
    }

    hyperbolic: bool
    kernel_scale: float
    radius_weight: float
    radius_scale: float

    def _build_transformer(
        self, data: CoreMatrix | None, embedding: FloatArray, context: _core.Context
    ) -> _core.Placer:
        kernel = SimilarityKernel(
            self.hyperbolic, self.kernel_scale, self.radius_weight, self.radius_scale
        )
        return self._build_placer(data, embedding, context, kernel)


class BaseTSNE(BaseNeighborEmbedding):
    _fitted_attributes: ClassVar[tuple[str, ...]] = (
        *BaseNeighborEmbedding._fitted_attributes,
        "kl_divergence_",
        "perplexity_",
        "n_iter_",
    )
    _reference_class = TsneReferenceData

    def _set_shared_options(self, options: _core.TsneOptions | _core.HyperbolicTsneOptions) -> None:
        options.n_components = check_int("n_components", self.n_components)
        options.early_exaggeration = check_float("early_exaggeration", self.early_exaggeration)
        options.angle = check_float("angle", self.angle)
        name, max_iter = self._resolve_alias("max_iter", "n_iter")
        if not is_auto(max_iter):
            options.max_iter = check_int(name, max_iter)
        name, init = self._resolve_alias("init", "initialization")
        is_method_name = isinstance(init, str)
        options.init = (
            check_choice(name, init, _INIT_METHODS) if is_method_name else check_matrix(name, init)
        )
        options.method = check_choice("method", self.method, _core.TsneMethod.__members__)
        options.seed = draw_seed(self.random_state)

    def _resolve_alias(self, name: str, alias: str) -> tuple[str, ArrayLike]:
        """Returns the name and value of whichever was given: the parameter or its alias."""
        if getattr(self, alias) is None:
            return name, getattr(self, name)
        if not is_auto(getattr(self, name)):
            raise InputError(Parameter(name), f" and {alias} are aliases: pass only one")
        return alias, getattr(self, alias)

    def _set_fitted_attributes(
        self,
        result: _core.TsneResult | _core.HyperbolicTsneResult,
        samples: Matrix,
        metric: CoreMetric,
        perplexity: float | list[float],
        kernel: SimilarityKernel,
    ) -> None:
        if np.max(perplexity) < np.max(self.perplexity):
            is_graph = is_sparse(samples) and metric == _core.Metric.precomputed
            limit = "the neighbors in the graph" if is_graph else f"{samples.shape[0]} samples"
            warnings.warn(
                f"perplexity {np.max(self.perplexity):g} is too large for {limit}; "
                f"using {np.max(perplexity):.3g}",
                stacklevel=3,
            )
        self._reference = TsneReferenceData(
            self._copy_training_data(samples, metric),
            get_metric_key(metric),
            result.spacings.means,
            result.spacings.n_neighbors,
            *kernel,
        )
        self.embedding_ = result.embedding
        self.kl_divergence_ = result.kl_divergence
        self.perplexity_ = perplexity
        self.n_iter_ = result.n_iter
