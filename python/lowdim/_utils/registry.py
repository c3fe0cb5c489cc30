"""The table of estimators, which the exports, the model codec, the commands and Dask read.

`import lowdim` and `lowdim --help` load it, so it must import neither NumPy nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from lowdim._serialization.saved_state import SavableEstimator

type Command = Literal["map", "cluster", "hierarchy"]


class EstimatorSpec(NamedTuple):
    # The class name, which is also the name in model files.
    name: str
    # Relative to `lowdim`.
    module: str

    # The command that fits it, and the values of `--method` that select it.
    command: Command | None = None
    methods: tuple[str, ...] = ()
    # The parameter that receives the value of `--method`, if there are several.
    method_parameter: str | None = None
    # The parameters that the command may set, other than the component or cluster count.
    command_parameters: tuple[str, ...] = ()
    min_components: int = 1
    # Whether it is a clusterer that takes `n_clusters`, which is the flag -k.
    requires_cluster_count: bool = False
    # Whether it is a clusterer with `predict`, which `lowdim place` calls.
    can_predict: bool = False

    # "poincare" requires points of the Poincaré ball. "poincare_by_default" prefers that metric.
    input_geometry: Literal["euclidean", "poincare", "poincare_by_default"] = "euclidean"
    # With `whiten=True`, the output is Euclidean regardless: see `has_poincare_output`.
    output_geometry: Literal["euclidean", "poincare"] = "euclidean"
    # Whether it projects onto components, so that n_components <= min(n_samples, n_features).
    is_projection: bool = False
    # Whether it is a `BaseNeighborEmbedding`, with `embedding_`, `novelty` and `novelty_threshold`.
    is_neighbor_embedding: bool = False
    # Whether a fitted model has a copy of its training data, so it is large and reveals samples.
    holds_training_data: bool = False
    # Whether `transform` returns a sparse matrix for sparse input.
    preserves_sparsity: bool = False
    # The fitted attribute that measures the quality of an embedding.
    quality_attribute: Literal["kl_divergence_", "explained_variance_ratio_"] | None = None

    def import_class(self) -> type[SavableEstimator]:
        module = import_module(f"lowdim.{self.module}")
        estimator_class: type[SavableEstimator] = getattr(module, self.name)
        return estimator_class


# A command's default method is its first row. For `cluster`, it is the first that agrees with -k.
_SPECS = (
    EstimatorSpec(
        "TSNE",
        "manifold._tsne",
        command="map",
        methods=("tsne",),
        command_parameters=("perplexity", "metric", "random_state", "device"),
        is_neighbor_embedding=True,
        holds_training_data=True,
        quality_attribute="kl_divergence_",
    ),
    EstimatorSpec(
        "UMAP",
        "manifold._umap",
        command="map",
        methods=("umap",),
        command_parameters=("n_neighbors", "min_dist", "metric", "random_state", "device"),
        is_neighbor_embedding=True,
        holds_training_data=True,
    ),
    EstimatorSpec(
        "PCA",
        "decomposition._pca",
        command="map",
        methods=("pca",),
        command_parameters=("random_state",),
        is_projection=True,
        quality_attribute="explained_variance_ratio_",
    ),
    EstimatorSpec(
        "CoSNE",
        "manifold._hyperbolic_tsne",
        command="map",
        methods=("cosne",),
        command_parameters=("perplexity", "random_state"),
        min_components=2,
        input_geometry="poincare",
        output_geometry="poincare",
        is_neighbor_embedding=True,
        holds_training_data=True,
        quality_attribute="kl_divergence_",
    ),
    EstimatorSpec(
        "HyperbolicTSNE",
        "manifold._hyperbolic_tsne",
        command="map",
        methods=("htsne",),
        command_parameters=("perplexity", "metric", "random_state"),
        min_components=2,
        input_geometry="poincare_by_default",
        output_geometry="poincare",
        is_neighbor_embedding=True,
        holds_training_data=True,
        quality_attribute="kl_divergence_",
    ),
    EstimatorSpec(
        "HoroPCA",
        "decomposition._horo_pca",
        command="map",
        methods=("horopca",),
        command_parameters=("random_state",),
        min_components=2,
        input_geometry="poincare",
        output_geometry="poincare",
        is_projection=True,
        quality_attribute="explained_variance_ratio_",
    ),
    EstimatorSpec(
        "KMeans",
        "cluster._kmeans",
        command="cluster",
        methods=("kmeans",),
        command_parameters=("metric", "random_state"),
        requires_cluster_count=True,
        can_predict=True,
    ),
    EstimatorSpec(
        "AgglomerativeClustering",
        "cluster._agglomerative",
        command="cluster",
        methods=("ward", "average", "complete", "single"),
        method_parameter="linkage",
        command_parameters=("metric",),
        requires_cluster_count=True,
    ),
    EstimatorSpec(
        "Leiden",
        "cluster._leiden",
        command="cluster",
        methods=("leiden",),
        command_parameters=("resolution", "n_neighbors", "metric", "random_state"),
    ),
    EstimatorSpec(
        "HDBSCAN",
        "cluster._hdbscan",
        command="cluster",
        methods=("hdbscan",),
        command_parameters=("min_cluster_size", "min_samples", "metric"),
        can_predict=True,
        holds_training_data=True,
    ),
    EstimatorSpec(
        "PoincareEmbedding",
        "manifold._poincare_embedding",
        command="hierarchy",
        command_parameters=("direction", "random_state"),
        min_components=2,
        output_geometry="poincare",
    ),
    EstimatorSpec("NearestNeighbors", "neighbors._nearest_neighbors", holds_training_data=True),
    EstimatorSpec(
        "KNeighborsTransformer",
        "neighbors._transformer",
        holds_training_data=True,
        preserves_sparsity=True,
    ),
    EstimatorSpec("StandardScaler", "preprocessing._scaler", preserves_sparsity=True),
)
ESTIMATORS = {spec.name: spec for spec in _SPECS}


def get_method_specs(command: Command) -> dict[str, EstimatorSpec]:
    """Maps each value of the command's `--method` to its estimator, with the default first."""
    return {method: spec for spec in _SPECS if spec.command == command for method in spec.methods}


def get_class_spec(estimator_class: type) -> EstimatorSpec:
    """Returns the row of the class, or of its nearest base class in the table.

    An estimator of another library gets a row with the default values.
    """
    for base in estimator_class.__mro__:
        spec = ESTIMATORS.get(base.__name__)
        if spec is not None and base.__module__ == f"lowdim.{spec.module}":
            return spec
    return EstimatorSpec(estimator_class.__name__, module="")


def get_estimator_spec(model: object) -> EstimatorSpec:
    return get_class_spec(type(model))


def has_poincare_output(model: SavableEstimator) -> bool:
    is_whitened = model.get_params(deep=False).get("whiten", False)
    return get_estimator_spec(model).output_geometry == "poincare" and not is_whitened
