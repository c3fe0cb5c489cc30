"""Conversion of neighbor lists, in the form that umap-learn takes, to a sparse distance graph."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._utils.typing import SparseMatrix
from lowdim.errors import InputError, Parameter, Row


def convert_neighbor_lists(name: str, lists: object, sample_count: int) -> SparseMatrix | None:
    """Converts (indices, distances), or returns None if they are not given.

    An index of -1 or an infinite distance marks an absent neighbor. A third item is ignored.
    """
    if lists is None:
        return None
    if not isinstance(lists, tuple | list) or len(lists) not in (2, 3):
        raise InputError(Parameter(name), " must be a tuple of neighbor indices and distances")
    if lists[0] is None and lists[1] is None:
        return None
    indices, distances = np.asarray(lists[0]), np.asarray(lists[1], dtype=float)
    if indices.ndim != 2 or indices.shape != distances.shape or len(indices) != sample_count:
        raise InputError(
            Parameter(name),
            f" must hold two arrays of shape ({sample_count}, n_neighbors), "
            f"got {indices.shape} and {distances.shape}",
        )
    if indices.dtype.kind not in "iu":
        raise InputError(Parameter(name), f" must have integer indices, got {indices.dtype}")

    is_present = (indices != -1) & (distances != np.inf)
    order = np.argsort(indices, axis=1)
    indices, distances, is_present = (
        np.take_along_axis(values, order, axis=1) for values in (indices, distances, is_present)
    )
    is_repeat = np.pad(indices[:, 1:] == indices[:, :-1], ((0, 0), (1, 0)))
    for is_invalid, problem in [
        ((indices < 0) | (indices >= sample_count), f"an index outside [0, {sample_count})"),
        (~(distances >= -1e-6), "a negative or NaN distance"),
        (is_repeat, "a repeated index"),
    ]:
        if (rows := np.flatnonzero((is_invalid & is_present).any(axis=1))).size:
            raise InputError(Parameter(name), f" has {problem} at row ", Row(int(rows[0])))
    is_other = is_present & (indices != np.arange(sample_count)[:, None])
    if (rows := np.flatnonzero(~is_other.any(axis=1))).size:
        raise InputError(Parameter(name), " has no neighbor at row ", Row(int(rows[0])))
    starts = np.concatenate([[0], is_present.sum(axis=1).cumsum()])
    graph: SparseMatrix = csr_array(
        (np.maximum(distances[is_present], 0), indices[is_present], starts),
        shape=(sample_count, sample_count),
    )
    return graph
