"""Translates scanpy's keywords `use`, `out`, `mask` and `rng` to those of `lowdim.anndata`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from lowdim.errors import InputError, Parameter

type _Function[Result] = Callable[..., Result]


def accept_accessors[Result](
    output_attribute: str, *, accepts_graph: bool = False
) -> Callable[[_Function[Result]], _Function[Result]]:
    """Returns a decorator for a function that writes to `output_attribute`, such as "obsm".

    With `accepts_graph`, `use` may be a key of obsp, which is passed as the keyword `obsp`.
    """

    def decorate(function: _Function[Result]) -> _Function[Result]:
        @wraps(function)
        def wrapper(*arguments: object, **keywords: object) -> Result:
            for name in ("use", "out", "mask", "rng"):
                if name not in keywords:
                    continue
                for keyword, value in _translate_keyword(
                    name, keywords.pop(name), output_attribute, accepts_graph
                ).items():
                    if keyword in keywords:
                        raise InputError("pass only one of ", Parameter(name), f" and {keyword}")
                    keywords[keyword] = value
            return function(*arguments, **keywords)

        return wrapper

    return decorate


def _translate_keyword(
    name: str, value: Any, output_attribute: str, accepts_graph: bool
) -> dict[str, object]:
    if name == "rng":
        return {"random_state": int(np.random.default_rng(value).integers(2**31))}
    attribute, key = resolve_accessor(value)
    match name, attribute:
        case "use", "layers":
            return {"use_rep": "X", "layer": key}
        case "use", "obsm":
            return {"use_rep": key}
        case "use", "obsp" if accepts_graph:
            return {"obsp": key}
        case "mask", "var":
            return {"mask_var": key}
        case "mask", None:
            return {"mask_var": value}
        case "out", "obsp" if output_attribute == "obsp":
            return {"connectivities_key": key}
        case "out", _ if attribute == output_attribute:
            return {"key_added": key}
        case _ if value is None or value is False:
            return {}
    mappings = "obsm or obsp" if accepts_graph else "obsm"
    expected = {"use": f"X, a layer or a key of {mappings}", "mask": "a column of var"}
    raise InputError(
        Parameter(name),
        f" must be {expected.get(name, f'a key of {output_attribute}')}, got {value!r}",
    )


def resolve_accessor(value: Any) -> tuple[str | None, str | None]:
    """Returns the AnnData attribute and key of an accessor or its string. X is the layer None."""
    from anndata.acc import A, AdRef, GraphAcc, LayerAcc, MetaAcc, MultiAcc

    if isinstance(value, str):
        value = A.resolve(value, vec=value.startswith(("obs.", "var.")))
    match value:
        case LayerAcc():
            return "layers", value.k
        case MultiAcc():
            return f"{value.dim}m", value.k
        case GraphAcc():
            return f"{value.dim}p", value.k
        case AdRef(acc=MetaAcc()):
            return value.acc.dim, value.idx
    return None, None
