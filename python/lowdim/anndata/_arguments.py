"""Validates the arguments that the functions share, and converts them for `uns`."""

import numpy as np
from anndata import AnnData

from lowdim._utils.typing import RandomStateLike
from lowdim._validation.metrics import MetricLike, MetricParams, get_metric_key, resolve_metric
from lowdim.errors import InputError, Parameter


def check_arguments(adata: AnnData, use_rep: str | None, layer: str | None) -> None:
    if not hasattr(adata, "obsm"):
        raise InputError(Parameter("adata"), f" must be an AnnData, got {type(adata).__name__}")
    if layer is not None and use_rep not in (None, "X"):
        raise InputError("pass only one of ", Parameter("layer"), " and use_rep")


def drop_none(**params: object) -> dict[str, object]:
    """Older .h5ad readers do not support None."""
    return {name: value for name, value in params.items() if value is not None}


def get_storable_seed(random_state: RandomStateLike) -> int | None:
    """A RandomState cannot be written to an .h5ad file."""
    return int(random_state) if isinstance(random_state, int | np.integer) else None


def get_storable_metric(metric: MetricLike, params: MetricParams) -> str:
    """Returns a name that implies `params`, or "custom", since `uns` cannot store a function."""
    key = get_metric_key(resolve_metric(metric, params))
    if not isinstance(key, str):
        return "custom"
    return key if params else str(metric)
