"""The state that an estimator saves, independently of its private attribute names."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from lowdim.errors import InputError, Parameter

# Declared for every estimator. scikit-learn sets these, and the commands set the last four.
_COMMON_FITTED_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
_COMMON_PRIVATE_KEYS = {
    "_sklearn_output_config": "output_config",
    "_input_categories": "input_categories",
    "_input_medians": "input_medians",
    "_input_normalization": "input_normalization",
    "_reference_labels": "reference_labels",
}


@dataclass
class SavedState:
    """One estimator in a model file. Changing a field name or a key needs a migration."""

    parameters: dict[str, object]
    fitted_attributes: dict[str, object]
    # The keys are part of the file format, and are not attribute names.
    private_state: dict[str, Any]
    # Undeclared attributes, by name, such as those that a user has set.
    custom_attributes: dict[str, object]


class SavableEstimator(BaseEstimator):  # type: ignore[misc]
    """The base class of the estimators. Each declares its state, apart from its parameters."""

    # Public attributes, which are saved by name.
    _fitted_attributes: ClassVar[tuple[str, ...]] = ()
    # Attributes that `_get_private_state` reads and `_set_private_state` restores.
    _private_attributes: ClassVar[tuple[str, ...]] = ()
    # Attributes and parameters that are never saved.
    _excluded_attributes: ClassVar[tuple[str, ...]] = ()
    # Attributes that no prediction reads, so that Dask workers do not receive them.
    _fit_only_attributes: ClassVar[tuple[str, ...]] = ()
    # Whether the fitted estimator is unusable without its copy of the training data.
    _requires_training_data: ClassVar[bool] = False

    def _to_local(self) -> SavableEstimator:
        """Returns the in-memory estimator, which is the one that is saved. Dask overrides it."""
        return self

    def _get_private_state(self) -> dict[str, object]:
        """Converts `_private_attributes` to plain values and arrays, under stable keys."""
        return {}

    def _set_private_state(self, state: dict[str, Any]) -> None:
        """The inverse of `_get_private_state`. The public attributes are already restored."""

    def _has_training_data(self) -> bool:
        """Whether the state has a copy of the samples, so that `include_data` must be given."""
        return False

    def _redact_state(self, state: SavedState) -> None:
        """Replaces the entries of `state` that reveal samples, unless `include_data` is True."""


def export_state(model: BaseEstimator, include_data: bool | None) -> SavedState:
    declaration = get_declaration(model)
    excluded = (*declaration._excluded_attributes, *declaration._private_attributes)
    attributes = {name: value for name, value in vars(model).items() if name not in excluded}
    parameters = _pop_entries(attributes, *model.get_params(deep=False))
    fitted = _pop_entries(attributes, *_COMMON_FITTED_ATTRIBUTES, *declaration._fitted_attributes)
    common = _pop_entries(attributes, *_COMMON_PRIVATE_KEYS)
    private = {_COMMON_PRIVATE_KEYS[name]: value for name, value in common.items()}
    if all(name in vars(model) for name in declaration._private_attributes):
        private |= declaration._get_private_state()
    state = SavedState(parameters, fitted, private, custom_attributes=attributes)
    if not include_data:
        _check_include_data(declaration, include_data)
        state.private_state.pop("reference_labels", None)
        declaration._redact_state(state)
    return state


def import_state(model: BaseEstimator, state: SavedState) -> None:
    """Restores `state` into a new estimator. A parameter that it lacks keeps its default."""
    vars(model).update(state.parameters | state.fitted_attributes | state.custom_attributes)
    private = dict(state.private_state)
    for name, key in _COMMON_PRIVATE_KEYS.items():
        if key in private:
            setattr(model, name, private.pop(key))
    if private:
        get_declaration(model)._set_private_state(private)


def get_declaration(model: BaseEstimator) -> SavableEstimator:
    """The empty declaration applies to other libraries' estimators, such as `Pipeline`."""
    return model if isinstance(model, SavableEstimator) else SavableEstimator()


def _pop_entries(attributes: dict[str, object], *names: str) -> dict[str, object]:
    return {name: attributes.pop(name) for name in names if name in attributes}


def _check_include_data(model: SavableEstimator, include_data: bool | None) -> None:
    required = model._requires_training_data
    if model._has_training_data() and (include_data is None or required):
        alternative = (
            "; the model is unusable without it"
            if required
            else ", or False to save only the fitted results"
        )
        raise InputError(
            f"this {type(model).__name__} contains a copy of its training data, which anyone with "
            "the file could read. Pass ",
            Parameter("include_data"),
            f"=True to save it{alternative}",
        )
