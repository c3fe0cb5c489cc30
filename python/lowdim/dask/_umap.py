from typing import Any, cast

import dask.array as da
import numpy as np
from numpy.typing import NDArray

import lowdim
from lowdim._utils.typing import Int64Array
from lowdim.dask._blocks import is_dask_collection
from lowdim.dask._embedding import SubsampledEmbedding
from lowdim.errors import InputError, Parameter


class UMAP(SubsampledEmbedding, lowdim.UMAP):
    """UMAP of a Dask array or data frame, fitted to a subsample.

    The client fits a random subsample, and the workers embed the other samples with `transform`.
    This is not a joint fit: a group that is absent from the subsample forms no cluster. `novelty`
    detects such samples. In-memory data is accepted too, and is not subsampled.

    Parameters
    ----------
    n_neighbors : int, default=15
        The size of a sample's neighborhood, counting the sample. Larger values preserve more global
        structure. It is lowered to the number of samples, with a warning.
    n_components : int, default=2
        The dimension of the embedding, from 1 to 100.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "cosine".
        `NearestNeighbors` lists every name. It must not be "precomputed" for Dask input.
    sample_size : int, default=100_000
        The maximum size of the subsample. The client and each worker store a copy of it.
    **options : dict
        Passed to `lowdim.UMAP`, such as `min_dist` or `random_state`.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_subsample, n_components), dtype float32
        The embedding of the subsample. `fit_transform` returns all samples, as a lazy array.
    sample_indices_ : ndarray of shape (n_subsample,), dtype int64
        The ascending indices of the subsample, which do not depend on the chunks. Set only for Dask
        input.
    graph_ : csr_matrix of shape (n_subsample, n_subsample), dtype float32
        The symmetric fuzzy graph of the subsample.
    a_ : float
        The coefficient of the similarity curve 1 / (1 + a d^(2b)).
    b_ : float
        The exponent parameter of that curve.
    n_neighbors_ : int
        The effective neighborhood size.
    n_epochs_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.UMAP : The in-memory estimator, which fits all samples jointly.

    Examples
    --------
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.dask import UMAP
    >>> X = da.from_array(load_iris().data, chunks=(50, 4))
    >>> model = UMAP(sample_size=100, random_state=0)
    >>> model.fit_transform(X).compute().shape
    (150, 2)
    >>> model.embedding_.shape
    (100, 2)
    """

    def __init__(
        self,
        n_neighbors: int = 15,
        n_components: int = 2,
        metric: str = "euclidean",
        *,
        sample_size: int = 100_000,
        **options: Any,
    ) -> None:
        super().__init__(n_neighbors, n_components, metric, **options)
        self.sample_size = sample_size

    def _take_labels(self, y: object, sample_indices: Int64Array, sample_count: int) -> object:
        if self.target_metric is None:
            return None
        labels = _to_label_array(y)
        if len(labels) != sample_count:
            raise InputError(
                Parameter("y"), f" has {len(labels)} labels, but X has {sample_count} samples"
            )
        return np.asarray(labels[sample_indices])


def _to_label_array(y: Any) -> da.Array | NDArray[np.generic]:
    """Uses the object dtype for a list, which may mix types, and for pandas' own dtypes."""
    if isinstance(y, list | tuple):
        return np.array(y, dtype=object)
    if not is_dask_collection(y):
        return np.atleast_1d(y)
    # compute_chunk_sizes modifies its array.
    return da.asarray(cast(Any, y).astype(object)).copy().compute_chunk_sizes()
