from sklearn.base import BaseEstimator

from lowdim._serialization.saved_state import SavableEstimator


def get_pipeline_steps(model: BaseEstimator) -> list[BaseEstimator]:
    """Returns a pipeline's estimators, flattened and without passthrough steps, or `[model]`."""
    if isinstance(model, SavableEstimator):
        return [model]
    from sklearn.pipeline import Pipeline  # imports scipy.stats

    if not isinstance(model, Pipeline):
        return [model]
    return [
        inner
        for _, step in model.steps
        if step not in (None, "passthrough")
        for inner in get_pipeline_steps(step)
    ]
