"""Validates the types and choices of parameters. The core validates their ranges."""

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_random_state

from lowdim.errors import InputError, Parameter


def check_int(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or abs(int(value)) >= 2**31:
        raise InputError(
            Parameter(name), f" must be an integer of magnitude below 2**31, got {value!r}"
        )
    return int(value)


def check_float(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(Parameter(name), f" must be a number, got {value!r}")
    return float(value)


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(Parameter(name), f" must be True or False, got {value!r}")
    return bool(value)


def draw_seed(random_state: object) -> int:
    return int(check_random_state(random_state).randint(2**31))


def check_choice[T](name: str, value: object, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            Parameter(name), f" must be one of {', '.join(map(repr, choices))}, got {value!r}"
        )
    return choices[value]


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
