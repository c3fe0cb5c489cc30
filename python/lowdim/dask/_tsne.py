from typing import Any

import lowdim
from lowdim.dask._embedding import SubsampledEmbedding


class TSNE(SubsampledEmbedding, lowdim.TSNE):
    """t-SNE of a Dask array or data frame, fitted to a subsample.

    The client fits a random subsample, and the workers embed the other samples with `transform`.
    This is not a joint fit: a group that is absent from the subsample forms no cluster. `novelty`
    detects such samples. In-memory data is accepted too, and is not subsampled.

    Parameters
    ----------
    n_components : {1, 2, 3}, default=2
        The dimension of the embedding.
    sample_size : int, default=100_000
        The maximum size of the subsample. The client and each worker store a copy of it.
    **options : dict
        Passed to `lowdim.TSNE`, such as `perplexity`, `metric` or `random_state`. `metric` must not
        be "precomputed" for Dask input.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_subsample, n_components), dtype float32
        The embedding of the subsample. `fit_transform` returns all samples, as a lazy array.
    sample_indices_ : ndarray of shape (n_subsample,), dtype int64
        The ascending indices of the subsample, which do not depend on the chunks. Set only for Dask
        input.
    kl_divergence_ : float
        The Kullback-Leibler (KL) divergence of `embedding_`, without exaggeration.
    perplexity_ : float or list of float
        The effective perplexity.
    learning_rate_ : float
        The effective learning rate after early exaggeration.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,), dtype object
        The column names. Set only if `X` was a data frame whose column names are strings.

    See Also
    --------
    lowdim.TSNE : The in-memory estimator, which fits all samples jointly.

    Examples
    --------
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> from lowdim.dask import TSNE
    >>> X = da.from_array(load_iris().data, chunks=(50, 4))
    >>> model = TSNE(sample_size=100, random_state=0)
    >>> model.fit_transform(X).compute().shape
    (150, 2)
    >>> model.embedding_.shape
    (100, 2)
    """

    def __init__(
        self, n_components: int = 2, *, sample_size: int = 100_000, **options: Any
    ) -> None:
        super().__init__(n_components, **options)
        self.sample_size = sample_size
