"""The lazy data frames that `set_output` selects."""

from functools import partial
from typing import TYPE_CHECKING

import dask.array as da
from sklearn import get_config
from sklearn.base import BaseEstimator

from lowdim._utils.typing import is_sparse
from lowdim._validation.parameters import check_choice
from lowdim.dask._blocks import POLARS_SOURCE_ATTRIBUTE, DaskCollection, is_dask_frame
from lowdim.errors import InputError

if TYPE_CHECKING:
    import dask.dataframe as dd
    import polars as pl


def wrap_output(
    model: BaseEstimator, values: da.Array, X: DaskCollection
) -> da.Array | dd.DataFrame | pl.LazyFrame:
    """Returns `values`, which are the transform of `X`, in the container that is configured."""
    config = getattr(model, "_sklearn_output_config", {})
    container = config.get("transform", get_config()["transform_output"])
    check_choice("transform_output", container, dict.fromkeys(["default", "pandas", "polars"]))
    if container == "default":
        return values
    if is_sparse(values._meta):
        raise InputError(
            f"{container} output must be dense, but the result is sparse: "
            "call set_output(transform='default')"
        )
    columns = model.get_feature_names_out().tolist()
    if container == "polars":
        return _make_polars_frame(values, columns)

    import dask.dataframe as dd

    return dd.from_dask_array(values, columns, index=X.index if is_dask_frame(X) else None)


def _make_polars_frame(values: da.Array, columns: list[str]) -> pl.LazyFrame:
    import polars as pl

    make_frame = partial(pl.DataFrame, schema=columns, orient="row")
    schema = dict.fromkeys(columns, pl.Series(values._meta.ravel()).dtype)
    frame = pl.defer(lambda: make_frame(values.compute()), schema=schema)
    setattr(frame, POLARS_SOURCE_ATTRIBUTE, values)
    return frame
