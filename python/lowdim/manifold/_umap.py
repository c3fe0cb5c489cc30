"""UMAP, with the parameters of umap-learn."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.utils import Tags

from lowdim import _core
from lowdim._serialization.saved_state import SavedState
from lowdim._utils.typing import (
    CoreMatrix,
    FloatArray,
    Int64Array,
    LabelsLike,
    MatrixLike,
    RandomStateLike,
    is_sparse,
)
from lowdim._validation.arrays import check_matrix, to_core_matrix
from lowdim._validation.labels import encode_partial_labels
from lowdim._validation.metrics import MetricLike, MetricParams, get_metric_key, resolve_metric
from lowdim._validation.neighbor_lists import convert_neighbor_lists
from lowdim._validation.parameters import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    draw_seed,
)
from lowdim.errors import InputError, Parameter
from lowdim.manifold._base import BaseNeighborEmbedding
from lowdim.manifold._reference import ReferenceData, SimilarityKernel

# umap-learn's "tswspectral" is another solver for the same eigenvectors.
_INIT_METHODS = {**_core.UmapInit.__members__, "tswspectral": _core.UmapInit.spectral}
# Up to this many input values, a model keeps its neighbor index for `transform`. For more, the
# memory is not worth saving one rebuild.
_MAX_KEPT_INDEX_SIZE = 1 << 23
_INT_PARAMETERS = ("n_neighbors", "n_components", "negative_sample_rate")
_FLOAT_PARAMETERS = (
    "min_dist",
    "spread",
    "learning_rate",
    "set_op_mix_ratio",
    "local_connectivity",
    "repulsion_strength",
    "target_weight",
    "dens_lambda",
    "dens_frac",
    "dens_var_shift",
)
# The parameters of umap-learn's features that lowdim lacks, and the values that turn them off.
_UNSUPPORTED_PARAMETERS: dict[str, tuple[object, ...]] = {
    "output_metric": ("euclidean",),
    "output_metric_kwds": (None, {}),
    "target_metric": ("categorical", None),
    "target_metric_kwds": (None, {}),
    "transform_mode": ("embedding",),
    "unique": (False,),
    "output_dens": (False,),
}


@dataclass(eq=False)
class UmapReferenceData(ReferenceData):
    _saved_keys: ClassVar[dict[str, str]] = ReferenceData._saved_keys | {
        "kernel_scale": "kernel_scale"
    }

    kernel_scale: float

    def _build_transformer(
        self, data: CoreMatrix | None, embedding: FloatArray, context: _core.Context
    ) -> _core.Placer:
        kernel = SimilarityKernel(hyperbolic=False, scale=self.kernel_scale)
        return self._build_placer(data, embedding, context, kernel, approximate=True)


def convert_graph(graph: _core.CsrMatrix) -> csr_matrix[np.float32]:
    """Copies a square matrix, since a view would keep its 64-bit indices alive."""
    size = len(graph.starts) - 1
    return csr_matrix((graph.values.copy(), graph.columns, graph.starts), shape=(size, size))


def _encode_target(y: LabelsLike, sample_count: int) -> Int64Array:
    """Encodes class labels. In a regression target, each value would be a class of its own."""
    advice = "UMAP supports only class labels: discretize y, or ignore it with target_metric=None"
    labels, classes = encode_partial_labels("y", y, sample_count)
    for label in classes:
        if isinstance(label, float | np.floating) and not label.is_integer():
            raise InputError(Parameter("y"), f" is continuous, with the value {label}. {advice}")
    if len(classes) > max(20, sample_count / 5):
        warnings.warn(
            f"y has {len(classes)} classes for {sample_count} samples, so it may be continuous. "
            f"{advice}",
            stacklevel=3,
        )
    return labels


class UMAP(BaseNeighborEmbedding):
    """Uniform manifold approximation and projection (UMAP).

    Embeds the fuzzy graph of each sample's nearest neighbors (McInnes, Healy and Melville, 2018).
    The model stores a copy of its training data, so that `transform` can embed new samples.

    Parameters
    ----------
    n_neighbors : int, default=15
        The size of a sample's neighborhood, counting the sample. Larger values preserve more global
        structure. It is lowered to the number of samples, with a warning.
    n_components : int, default=2
        The dimension of the embedding, from 1 to 100.
    metric : str or callable, default="euclidean"
        The distance between samples: a function of two samples, or a name such as "euclidean",
        "cosine", "manhattan" or "precomputed". `NearestNeighbors` lists every name.
    metric_kwds : dict or None, default=None
        The `p` of "minkowski", or the keyword arguments of a metric function.
    n_epochs : int or None, default=None
        The number of iterations. None is 200, or 500 with `densmap` or one component.
    learning_rate : float, default=1.0
        Multiplies the step size.
    init : {"auto", "pca", "spectral", "random"} or array-like, default="auto"
        The initialization. "auto" is "pca" for dense input and "spectral" for sparse. An array has
        shape (n_samples, n_components), and is centered and rescaled.
    min_dist : float, default=0.1
        The distance below which points count as fully similar, from 0 to `spread`. Use 0 before
        clustering, and larger values to spread clusters out.
    spread : float, default=1.0
        The distance over which similarity decays beyond `min_dist`.
    a, b : float or None, default=None
        If both are given, the similarity is 1 / (1 + a d^(2b)), and `min_dist` has no effect.
    set_op_mix_ratio : float, default=1.0
        1 links two samples if either is a neighbor of the other, and 0 only if both are.
    local_connectivity : float, default=1.0
        The number of nearest neighbors that get the full weight of 1.
    repulsion_strength : float, default=1.0
        Multiplies the repulsive force of each negative sample.
    negative_sample_rate : int, default=5
        The number of negative samples whose repulsion balances one edge. It does not affect time.
    target_metric : "categorical" or None, default="categorical"
        None ignores `y`, so that the fit is unsupervised in any pipeline.
    target_weight : float, default=0.5
        The weight of the labels in `fit(X, y)`, from 0 to 1. At 1, no edge joins two classes.
    densmap : bool, default=False
        Whether to use densMAP (Narayan, Berger and Cho, 2021), in which a cluster's area reflects
        its spread in the input.
    dens_lambda : float, default=2.0
        The weight of densMAP's term in the loss.
    dens_frac : float, default=0.3
        The final fraction of the iterations that includes densMAP's term.
    dens_var_shift : float, default=0.1
        The constant that densMAP adds to the variance of the embedding's log radii.
    disconnection_distance : float or None, default=None
        Neighbors at this distance or more are dropped from the graph.
    precomputed_knn : tuple, default=(None, None, None)
        `(indices, distances)`, both of shape (n_samples, n_neighbors), which replace the neighbor
        search. An index of -1 marks an absent neighbor. A third item is ignored.
    random_state : int, RandomState or None, default=None
        The random seed. An integer gives the same result for any `n_jobs`.
    n_jobs : int or None, default=-1
        The maximum number of threads. None and -1 mean all cores available to the process.
    device : {"cpu", "cuda"}, default="cpu"
        "cuda" fits on an NVIDIA GPU. It needs a CUDA build, dense `X`, and the Euclidean or cosine
        metric, and excludes `densmap`. `transform` always runs on the CPU.
    verbose : bool, default=False
        If true, show a progress bar immediately, even if the output is not a terminal.

    Other Parameters
    ----------------
    output_metric : str, default="euclidean"
        Only the default is supported. It and the following exist for compatibility with umap-learn.
    output_metric_kwds, target_metric_kwds : None, default=None
        Only the default is supported.
    transform_mode : str, default="embedding"
        Only the default is supported.
    unique, output_dens : bool, default=False
        Only the default is supported.
    low_memory : bool, default=True
        Ignored.
    angular_rp_forest, force_approximation_algorithm : bool, default=False
        Ignored.
    transform_queue_size : float, default=4.0
        Ignored.
    target_n_neighbors : int, default=-1
        Ignored.
    transform_seed : int, default=42
        Ignored: `transform` is deterministic.
    tqdm_kwds : dict or None, default=None
        Ignored.
    compatibility_layout : bool or None, default=None
        Ignored.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components), dtype float32
        The embedding of the training data.
    graph_ : csr_matrix of shape (n_samples, n_samples), dtype float32
        The symmetric fuzzy graph. It is a function of the distances between samples, so saving with
        `include_data=False` omits it and `precomputed_knn`.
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
    lowdim.TSNE : A neighbor embedding in 1 to 3 dimensions.
    lowdim.Leiden : Clusters of the same fuzzy graph.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lowdim import UMAP, metrics
    >>> X = load_digits().data
    >>> model = UMAP(random_state=0).fit(X[:1000])
    >>> model.embedding_.shape
    (1000, 2)
    >>> metrics.trustworthiness(X[:1000], model.embedding_) > 0.97
    True

    Embed new samples, and detect one that is unlike the training data:

    >>> model.transform(X[1000:]).shape
    (797, 2)
    >>> model.novelty([X[0], 16 - X[0]]) > model.novelty_threshold()
    array([False,  True])
    """

    _fitted_attributes = (
        *BaseNeighborEmbedding._fitted_attributes,
        "graph_",
        "a_",
        "b_",
        "n_neighbors_",
        "n_epochs_",
    )
    _fit_only_attributes = ("graph_",)
    _reference_class = UmapReferenceData

    graph_: csr_matrix[np.float32]

    def __init__(
        self,
        n_neighbors: int = 15,
        n_components: int = 2,
        metric: MetricLike = "euclidean",
        *,
        metric_kwds: MetricParams = None,
        output_metric: str = "euclidean",
        output_metric_kwds: None = None,
        n_epochs: int | None = None,
        learning_rate: float = 1.0,
        init: ArrayLike = "auto",
        min_dist: float = 0.1,
        spread: float = 1.0,
        low_memory: bool = True,
        n_jobs: int | None = -1,
        set_op_mix_ratio: float = 1.0,
        local_connectivity: float = 1.0,
        repulsion_strength: float = 1.0,
        negative_sample_rate: int = 5,
        transform_queue_size: float = 4.0,
        a: float | None = None,
        b: float | None = None,
        random_state: RandomStateLike = None,
        angular_rp_forest: bool = False,
        target_n_neighbors: int = -1,
        target_metric: str | None = "categorical",
        target_metric_kwds: None = None,
        target_weight: float = 0.5,
        transform_seed: int = 42,
        transform_mode: str = "embedding",
        force_approximation_algorithm: bool = False,
        verbose: bool = False,
        tqdm_kwds: dict[str, object] | None = None,
        unique: bool = False,
        densmap: bool = False,
        dens_lambda: float = 2.0,
        dens_frac: float = 0.3,
        dens_var_shift: float = 0.1,
        output_dens: bool = False,
        disconnection_distance: float | None = None,
        precomputed_knn: tuple[object, ...] | None = (None, None, None),
        compatibility_layout: bool | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.metric = metric
        self.metric_kwds = metric_kwds
        self.output_metric = output_metric
        self.output_metric_kwds = output_metric_kwds
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.init = init
        self.min_dist = min_dist
        self.spread = spread
        self.low_memory = low_memory
        self.n_jobs = n_jobs
        self.set_op_mix_ratio = set_op_mix_ratio
        self.local_connectivity = local_connectivity
        self.repulsion_strength = repulsion_strength
        self.negative_sample_rate = negative_sample_rate
        self.transform_queue_size = transform_queue_size
        self.a = a
        self.b = b
        self.random_state = random_state
        self.angular_rp_forest = angular_rp_forest
        self.target_n_neighbors = target_n_neighbors
        self.target_metric = target_metric
        self.target_metric_kwds = target_metric_kwds
        self.target_weight = target_weight
        self.transform_seed = transform_seed
        self.transform_mode = transform_mode
        self.force_approximation_algorithm = force_approximation_algorithm
        self.verbose = verbose
        self.tqdm_kwds = tqdm_kwds
        self.unique = unique
        self.densmap = densmap
        self.dens_lambda = dens_lambda
        self.dens_frac = dens_frac
        self.dens_var_shift = dens_var_shift
        self.output_dens = output_dens
        self.disconnection_distance = disconnection_distance
        self.precomputed_knn = precomputed_knn
        self.compatibility_layout = compatibility_layout
        self.device = device

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Fit the embedding of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training data. If `metric` is "precomputed", a square matrix of distances, or a
            sparse one with each sample's distances to its neighbors.
        y : array-like of shape (n_samples,), default=None
            Class labels, which make the fit supervised. A label of -1, None or NaN is unknown.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self._build_options()
        samples = self._validate_training_data(X, options.metric)
        sample_count = samples.shape[0]
        if y is not None and self.target_metric is not None:
            options.labels = _encode_target(cast(LabelsLike, y), sample_count)
        distances = convert_neighbor_lists("precomputed_knn", self.precomputed_knn, sample_count)
        if distances is not None:
            options.precomputed_knn = to_core_matrix(distances)
        # The index borrows the samples, so the fit must read the model's own copy of them.
        data = None
        # The index would also borrow a custom metric, which does not outlive `options`.
        is_custom = isinstance(options.metric, _core.CustomMetric)
        if not is_sparse(samples) and not is_custom and samples.size <= _MAX_KEPT_INDEX_SIZE:
            # If the copy does not fit in memory, the core reports what the whole fit needs.
            with suppress(ValueError):
                data = self._copy_training_data(samples, options.metric)
        if data is not None:
            samples, options.keep_index = data, True
        with self._make_context() as context:
            result = _core.umap(to_core_matrix(samples), options, context)

        self._reference = UmapReferenceData(
            self._copy_training_data(samples, options.metric) if data is None else data,
            get_metric_key(options.metric),
            result.spacings.means,
            result.spacings.n_neighbors,
            result.curve.width,
        )
        self._reference.index = result.index
        # A copy, since a view would keep the whole result alive.
        self.embedding_ = result.embedding.copy()
        self.graph_ = convert_graph(result.graph)
        self.a_, self.b_ = result.curve.a, result.curve.b
        self.n_neighbors_, self.n_epochs_ = result.n_neighbors, result.n_epochs
        self._warn_about_graph()
        return self

    def inverse_transform(self, X: MatrixLike) -> NoReturn:
        """Raise an error: the inverse transform is not supported.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Ignored.

        Raises
        ------
        NotImplementedError
            Always.
        """
        raise NotImplementedError("UMAP.inverse_transform is not supported: see docs/migrating.md")

    def update(self, X: MatrixLike) -> NoReturn:
        """Raise an error: use `transform` for new samples, or fit again.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Ignored.

        Raises
        ------
        NotImplementedError
            Always.
        """
        raise NotImplementedError("UMAP.update is not supported: use transform, or fit again")

    def _warn_about_graph(self) -> None:
        if self.n_neighbors_ < self.n_neighbors:
            warnings.warn(
                f"n_neighbors {self.n_neighbors} is more than the known neighbors of these "
                f"{len(self.embedding_)} samples; using {self.n_neighbors_}",
                stacklevel=3,
            )
        if isolated_count := np.count_nonzero(np.diff(self.graph_.indptr) == 0):
            warnings.warn(
                f"{isolated_count} samples have no edge in graph_, so their positions are "
                "arbitrary. Raise disconnection_distance or set_op_mix_ratio, or lower "
                "target_weight",
                stacklevel=3,
            )

    def _build_options(self) -> _core.UmapOptions:
        for name, supported_values in _UNSUPPORTED_PARAMETERS.items():
            if (value := getattr(self, name)) not in supported_values:
                raise InputError(
                    Parameter(name),
                    f"={value!r} is not supported: it must be {supported_values[0]!r}",
                )
        options = _core.UmapOptions()
        for name in _INT_PARAMETERS:
            setattr(options, name, check_int(name, getattr(self, name)))
        for name in _FLOAT_PARAMETERS:
            setattr(options, name, check_float(name, getattr(self, name)))
        options.densmap = check_bool("densmap", self.densmap)
        if self.n_epochs is not None:
            options.n_epochs = check_int("n_epochs", self.n_epochs)
        if (distance := self.disconnection_distance) is not None:
            options.disconnection_distance = check_float("disconnection_distance", distance)
        if self.a is not None or self.b is not None:
            options.curve = _core.UmapCurve(check_float("a", self.a), check_float("b", self.b))
        if isinstance(self.init, str):
            options.init = check_choice("init", self.init, _INIT_METHODS)
        else:
            options.init = check_matrix("init", self.init)
        options.device = check_choice("device", self.device, _core.Device.__members__)
        options.metric = resolve_metric(self.metric, self.metric_kwds, params_name="metric_kwds")
        options.seed = draw_seed(self.random_state)
        return options

    def _set_private_state(self, state: dict[str, Any]) -> None:
        super()._set_private_state(state)
        if hasattr(self, "graph_"):
            # The decoder returns a csr_array, whose `*` is not the matrix product.
            self.graph_ = csr_matrix(self.graph_)

    def _has_training_data(self) -> bool:
        # Distances to neighbors determine the samples up to a rigid motion, at least in part.
        has_neighbor_lists = any(item is not None for item in self.precomputed_knn or ())
        return has_neighbor_lists or hasattr(self, "graph_") or super()._has_training_data()

    def _redact_state(self, state: SavedState) -> None:
        super()._redact_state(state)
        state.fitted_attributes.pop("graph_", None)
        state.parameters["precomputed_knn"] = (None, None, None)
        if self.__sklearn_is_fitted__() and not isinstance(self.init, str):
            # An initialization is often a few of the features.
            state.parameters["init"] = self.embedding_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
