from collections.abc import Callable
from enum import Enum
from typing import overload

import numpy as np
from numpy.typing import NDArray

from lowdim._utils.typing import CoreMatrix, Float64Array, FloatArray, Int64Array

class Context:
    def __init__(
        self, n_jobs: int = -1, progress: Callable[[str, float], bool] | None = None
    ) -> None: ...

def simd_level() -> str: ...

class Metric(Enum):
    euclidean = ...
    cosine = ...
    manhattan = ...
    chebyshev = ...
    correlation = ...
    poincare = ...
    precomputed = ...
    sqeuclidean = ...
    haversine = ...
    hamming = ...
    jaccard = ...
    braycurtis = ...
    canberra = ...

class CustomMetric:
    def __init__(self, compute: Callable[[CoreMatrix, CoreMatrix], Float64Array], /) -> None: ...

type _AnyMetric = Metric | float | CustomMetric

class SearchAlgorithm(Enum):
    auto = ...
    brute = ...
    vp_tree = ...
    approximate = ...

class Device(Enum):
    cpu = ...
    cuda = ...

def get_cuda_device_name() -> str: ...

class Neighbors:
    distances: Float64Array
    indices: Int64Array

class RadiusNeighbors:
    starts: Int64Array
    distances: Float64Array
    indices: Int64Array

class NeighborIndex:
    def __init__(
        self,
        x: CoreMatrix,
        metric: _AnyMetric,
        algorithm: SearchAlgorithm,
        recall: float,
        device: Device,
        context: Context,
        /,
    ) -> None: ...
    def table(self) -> CoreMatrix: ...
    def kneighbors(
        self, n_neighbors: int, queries: CoreMatrix | None, context: Context, /
    ) -> Neighbors: ...
    def radius_neighbors(
        self, radius: float, queries: CoreMatrix | None, context: Context, /
    ) -> RadiusNeighbors: ...
    def radius_neighbors_per_query(
        self, radius: Float64Array, queries: CoreMatrix | None, context: Context, /
    ) -> RadiusNeighbors: ...

class TsneMethod(Enum):
    auto = ...
    exact = ...
    barnes_hut = ...
    fft = ...

class TsneNeighbors(Enum):
    auto = ...
    exact = ...
    approximate = ...

class TsneWeights(Enum):
    gaussian = ...
    uniform = ...

class Spacings:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, means: Float64Array, n_neighbors: int, /) -> None: ...
    means: Float64Array
    n_neighbors: int

class TrainingIndex: ...

class FittedMap:
    radius_scale: float
    def __init__(
        self,
        rows: CoreMatrix | None,
        metric: _AnyMetric,
        embedding: FloatArray,
        spacings: Spacings,
        hyperbolic: bool,
        width: float,
        depth: float,
        approximate: bool,
        index: TrainingIndex,
        /,
    ) -> None: ...

class Placement:
    embedding: Float64Array
    novelty: Float64Array
    neighbors: Neighbors

class Placer:
    def __init__(self, fitted: FittedMap, context: Context, /) -> None: ...
    def place(self, x: CoreMatrix, context: Context, /) -> Placement: ...
    def place_with_neighbors(self, x: CoreMatrix, context: Context, /) -> Placement: ...
    def novelty(self, x: CoreMatrix, context: Context, /) -> Float64Array: ...
    def novelty_threshold(self, context: Context, /) -> float: ...

def embed_neighbors(
    neighbors: Neighbors, embedding: FloatArray, width: float, context: Context, /
) -> Float64Array: ...

class TsneInit(Enum):
    auto = ...
    spectral = ...
    pca = ...
    random = ...

class TsneOptions:
    device: Device
    n_components: int
    perplexity: float
    early_exaggeration: float
    perplexities: list[float]
    affinities: TsneWeights
    neighbors: TsneNeighbors
    late_exaggeration: float
    dof: float
    callback: Callable[[int, float, NDArray[np.float32]], bool] | None
    callback_every: int
    learning_rate: float | None
    max_iter: int | None
    n_iter_without_progress: int
    min_grad_norm: float
    metric: _AnyMetric
    init: TsneInit | FloatArray
    method: TsneMethod
    angle: float
    seed: int

class TsneResult:
    embedding: NDArray[np.float32]
    kl_divergence: float
    perplexity: float
    perplexities: list[float]
    spacings: Spacings
    learning_rate: float
    n_iter: int

class CsrMatrix:
    starts: Int64Array
    columns: Int64Array
    values: NDArray[np.float32]

class TsneObjective:
    kl_divergence: float
    gradient: NDArray[np.float32]

def tsne(x: CoreMatrix, options: TsneOptions, context: Context, /) -> TsneResult: ...
def tsne_affinities(x: CoreMatrix, options: TsneOptions, context: Context, /) -> CsrMatrix: ...
def tsne_objective(
    x: FloatArray, embedding: FloatArray, options: TsneOptions, context: Context, /
) -> TsneObjective: ...

class ColumnMoments:
    def __init__(
        self, count: Float64Array, mean: Float64Array, variance: Float64Array, /
    ) -> None: ...
    count: Float64Array
    mean: Float64Array
    variance: Float64Array
    def scale(self) -> Float64Array: ...

class Scaling:
    def __init__(self, mean: Float64Array, scale: Float64Array, inverse: bool, /) -> None: ...

def column_moments(
    x: CoreMatrix, weights: Float64Array | None, context: Context, /
) -> ColumnMoments: ...
def pool_moments(first: ColumnMoments, second: ColumnMoments, /) -> ColumnMoments: ...
def standardize_in_place(x: FloatArray, scaling: Scaling, context: Context, /) -> None: ...
def contiguous_rows(x: NDArray[np.number], single: bool, context: Context, /) -> FloatArray: ...
def standardize(x: CoreMatrix, scaling: Scaling, context: Context, /) -> FloatArray: ...

class Scatter:
    def __init__(self, n_samples: int, mean: Float64Array, matrix: Float64Array, /) -> None: ...
    n_samples: int
    mean: Float64Array
    matrix: Float64Array

class PcaMle: ...

class PcaOptions:
    def __init__(self, n_components: float | PcaMle | None, /) -> None: ...

class PcaResult:
    components: Float64Array
    explained_variance: Float64Array
    mean: Float64Array
    total_variance: float
    residual_variance: float
    n_samples: int
    scatter: Scatter

class Projection:
    def __init__(
        self, components: Float64Array, mean: FloatArray, whiten: FloatArray, /
    ) -> None: ...

def pca(x: CoreMatrix, options: PcaOptions, context: Context, /) -> PcaResult: ...
def scatter(x: CoreMatrix, context: Context, /) -> Scatter: ...
def pool_scatters(first: Scatter, second: Scatter, /) -> Scatter: ...
def pca_of_scatter(rows: Scatter, options: PcaOptions, context: Context, /) -> PcaResult: ...
def check_table(x: CoreMatrix, context: Context, /) -> None: ...
def pca_transform(x: CoreMatrix, projection: Projection, context: Context, /) -> FloatArray: ...
def pca_column_major(
    columns: FloatArray, options: PcaOptions, context: Context, /
) -> PcaResult: ...
def pca_transform_column_major(
    columns: FloatArray, projection: Projection, context: Context, /
) -> FloatArray: ...
def pca_score_samples(
    x: CoreMatrix, projection: Projection, noise_variance: float, context: Context, /
) -> Float64Array: ...
def pca_inverse_transform(
    x: FloatArray, projection: Projection, context: Context, /
) -> FloatArray: ...

class KMeansInit(Enum):
    kmeans_plus_plus = ...
    random = ...

class KMeansOptions:
    def check(self, cols: int, /) -> None: ...
    n_clusters: int
    init: KMeansInit | FloatArray
    n_init: int | None
    max_iter: int
    tol: float
    metric: Metric
    seed: int

class Assignment:
    labels: NDArray[np.int32]
    costs: Float64Array
    inertia: float

class ClusterMeans:
    means: Float64Array
    weights: Float64Array
    sums_of_squares: Float64Array

class KMeansResult(Assignment):
    cluster_centers: Float64Array
    n_iter: int
    n_used: int

def kmeans(
    x: CoreMatrix, options: KMeansOptions, weights: Float64Array | None, context: Context, /
) -> KMeansResult: ...
def kmeans_assign(
    x: CoreMatrix,
    centers: FloatArray,
    metric: Metric,
    weights: Float64Array | None,
    context: Context,
    /,
) -> Assignment: ...
def kmeans_means(
    x: CoreMatrix,
    centers: FloatArray,
    metric: Metric,
    weights: Float64Array | None,
    context: Context,
    /,
) -> ClusterMeans: ...
def kmeans_predict(
    x: CoreMatrix, centers: FloatArray, metric: Metric, context: Context, /
) -> NDArray[np.int32]: ...
def kmeans_transform(
    x: CoreMatrix, centers: FloatArray, metric: Metric, context: Context, /
) -> FloatArray: ...

class Linkage(Enum):
    ward = ...
    single = ...
    complete = ...
    average = ...

class LinkageOptions:
    linkage: Linkage
    metric: _AnyMetric
    connectivity: Int64Array | None

class LinkageResult:
    linkage_matrix: Float64Array
    n_connected_components: int

def linkage(x: CoreMatrix, options: LinkageOptions, context: Context, /) -> LinkageResult: ...
def cut(linkage_matrix: Float64Array, n_clusters: int, /) -> Int64Array: ...
def clusters_below(linkage_matrix: Float64Array, distance_threshold: float, /) -> int: ...

class Average(Enum):
    arithmetic = ...
    geometric = ...
    min = ...
    max = ...

def silhouette_samples(
    x: CoreMatrix, labelings: Int64Array, metric: _AnyMetric, context: Context, /
) -> Float64Array: ...
def calinski_harabasz_score(x: CoreMatrix, labels: Int64Array, context: Context, /) -> float: ...
def davies_bouldin_score(x: CoreMatrix, labels: Int64Array, context: Context, /) -> float: ...
def adjusted_rand_score(first: Int64Array, second: Int64Array, /) -> float: ...
def normalized_mutual_info_score(
    first: Int64Array, second: Int64Array, average: Average, /
) -> float: ...
def trustworthiness(
    x: CoreMatrix, embedding: FloatArray, n_neighbors: int, metric: MapMetrics, context: Context, /
) -> float: ...
def neighbor_recall(
    x: CoreMatrix,
    embedding: FloatArray,
    n_neighbors: int,
    metric: MapMetrics,
    sample_size: int | None,
    context: Context,
    /,
) -> float: ...
def neighbor_recall_samples(
    x: CoreMatrix, embedding: FloatArray, n_neighbors: int, metric: MapMetrics, context: Context, /
) -> SampleRecalls: ...
def distortion(
    x: CoreMatrix, embedding: FloatArray, metric: MapMetrics, context: Context, /
) -> float: ...

class SampleRecalls:
    recalls: Float64Array
    neighbors: Int64Array

class MapMetrics:
    def __init__(self, of_input: _AnyMetric, of_map: _AnyMetric | None, /) -> None: ...

class Reconstruction:
    mean_rank: float
    mean_average_precision: float

def reconstruction(embedding: FloatArray, graph: Graph, context: Context, /) -> Reconstruction: ...

type _UnaryOperation = Callable[[FloatArray, float, Context], Float64Array]
type _BinaryOperation = Callable[[FloatArray, FloatArray, float, Context], Float64Array]

poincare_distance: _BinaryOperation
poincare_pairwise_distances: _BinaryOperation
poincare_mobius_add: _BinaryOperation
poincare_exp: _BinaryOperation
poincare_log: _BinaryOperation
poincare_geodesic: Callable[[FloatArray, FloatArray, FloatArray, float, Context], Float64Array]
poincare_frechet_mean: Callable[[FloatArray, Float64Array | None, float, Context], Float64Array]
poincare_to_hyperboloid: _UnaryOperation
poincare_from_hyperboloid: _UnaryOperation

class Direction(Enum):
    child_parent = ...
    parent_child = ...
    undirected = ...

class Graph:
    def __init__(
        self,
        edges: Int64Array,
        n_nodes: int,
        direction: Direction | None,
        name: Callable[[int], str],
        lengths: Float64Array,
        /,
    ) -> None: ...

class PoincareEmbeddingOptions:
    n_components: int
    max_iter: int
    n_negatives: int
    seed: int

class PoincareEmbeddingResult:
    embedding: Float64Array
    n_pairs: int
    length_scale: float | None

def poincare_embedding(
    graph: Graph, options: PoincareEmbeddingOptions, context: Context, /
) -> PoincareEmbeddingResult: ...
def embed_new_nodes(
    graph: Graph,
    embedding: FloatArray,
    length_scale: float | None,
    options: PoincareEmbeddingOptions,
    context: Context,
    /,
) -> Float64Array: ...

class HyperbolicTsneOptions:
    n_components: int
    perplexity: float
    gamma: float
    depth: float
    radius_scale: float | None
    early_exaggeration: float
    max_iter: int | None
    metric: _AnyMetric
    init: TsneInit | FloatArray
    method: TsneMethod
    angle: float
    seed: int

class HyperbolicTsneResult:
    embedding: Float64Array
    kl_divergence: float
    perplexity: float
    radius_scale: float
    spacings: Spacings
    n_iter: int

def hyperbolic_tsne(
    x: CoreMatrix, options: HyperbolicTsneOptions, context: Context, /
) -> HyperbolicTsneResult: ...
def hyperbolic_tsne_objective(
    x: FloatArray, embedding: FloatArray, options: HyperbolicTsneOptions, context: Context, /
) -> TsneObjective: ...

class HoroPcaOptions:
    n_components: int
    n_init: int
    max_iter: int
    seed: int

class HoroPcaResult:
    mean: Float64Array
    components: Float64Array
    explained_variance: Float64Array
    explained_variance_ratio: Float64Array
    coordinate_mean: Float64Array
    coordinate_deviation: Float64Array

class HoroProjection:
    def __init__(
        self,
        mean: Float64Array,
        components: Float64Array,
        coordinate_mean: Float64Array,
        coordinate_deviation: Float64Array,
        /,
    ) -> None: ...

def horo_pca(x: FloatArray, options: HoroPcaOptions, context: Context, /) -> HoroPcaResult: ...
def horo_pca_transform(
    x: FloatArray, projection: HoroProjection, context: Context, /
) -> Float64Array: ...

class UmapInit(Enum):
    auto = ...
    spectral = ...
    pca = ...
    random = ...

class UmapCurve:
    def __init__(self, a: float, b: float, /) -> None: ...
    a: float
    b: float
    width: float

class UmapOptions:
    device: Device
    n_neighbors: int
    n_components: int
    metric: _AnyMetric
    min_dist: float
    spread: float
    curve: UmapCurve | None
    n_epochs: int | None
    learning_rate: float
    init: UmapInit | FloatArray
    set_op_mix_ratio: float
    local_connectivity: float
    repulsion_strength: float
    negative_sample_rate: int
    disconnection_distance: float
    precomputed_knn: CoreMatrix | None
    labels: NDArray[np.int64]
    target_weight: float
    densmap: bool
    dens_lambda: float
    dens_frac: float
    dens_var_shift: float
    keep_index: bool
    seed: int

class NeighborGraph:
    distances: CsrMatrix
    connectivities: CsrMatrix
    n_neighbors: int

def neighbor_graph(
    x: CoreMatrix, n_neighbors: int, metric: _AnyMetric, context: Context, /
) -> NeighborGraph: ...

class UmapResult:
    embedding: NDArray[np.float32]
    graph: CsrMatrix
    curve: UmapCurve
    n_neighbors: int
    n_epochs: int
    spacings: Spacings
    index: TrainingIndex

def fit_umap_curve(options: UmapOptions, /) -> UmapCurve: ...
def umap(x: CoreMatrix, options: UmapOptions, context: Context, /) -> UmapResult: ...
def umap_layout(
    graph: CoreMatrix, options: UmapOptions, context: Context, /
) -> NDArray[np.float32]: ...

class ClusterSelectionMethod(Enum):
    eom = ...
    leaf = ...

class ClusterSelectionOptions:
    def __init__(
        self,
        min_cluster_size: int,
        max_cluster_size: int | None,
        cluster_selection_epsilon: float,
        cluster_selection_method: ClusterSelectionMethod,
        allow_single_cluster: bool,
        /,
    ) -> None: ...

class HdbscanOptions:
    def __init__(
        self,
        min_samples: int | None,
        alpha: float,
        metric: _AnyMetric,
        selection: ClusterSelectionOptions,
        /,
    ) -> None: ...

class CondensedTree:
    parents: Int64Array
    sizes: Int64Array
    birth_lambdas: Float64Array
    death_lambdas: Float64Array
    stabilities: Float64Array
    sample_nodes: Int64Array
    sample_lambdas: Float64Array

class ClusterSelection:
    condensed_tree: CondensedTree
    cluster_nodes: Int64Array
    cluster_min_lambdas: Float64Array
    labels: Int64Array
    probabilities: Float64Array
    outlier_scores: Float64Array

class HdbscanResult:
    linkage_matrix: Float64Array
    core_distances: Float64Array
    selection: ClusterSelection

class HdbscanModel:
    def __init__(
        self,
        data: CoreMatrix | None,
        metric: _AnyMetric,
        min_samples: int,
        alpha: float,
        core_distances: Float64Array,
        labels: Int64Array,
        probabilities: Float64Array,
        cluster_min_lambdas: Float64Array,
        cluster_death_lambdas: Float64Array,
        /,
    ) -> None: ...

class HdbscanPrediction:
    labels: Int64Array
    probabilities: Float64Array

class HdbscanPredictor:
    def __init__(self, model: HdbscanModel, context: Context, /) -> None: ...
    def predict(self, queries: CoreMatrix, context: Context, /) -> HdbscanPrediction: ...

def hdbscan(x: CoreMatrix, options: HdbscanOptions, context: Context, /) -> HdbscanResult: ...
def select_clusters(
    linkage_matrix: Float64Array, options: ClusterSelectionOptions, /
) -> ClusterSelection: ...
def find_medoid(
    x: CoreMatrix, weights: Float64Array, metric: _AnyMetric, context: Context, /
) -> int: ...

class Affinity(Enum):
    nearest_neighbors = ...
    precomputed = ...

class LeidenOptions:
    resolution: float
    affinity: Affinity
    n_neighbors: int
    metric: _AnyMetric
    n_iterations: int
    seed: int

class LeidenResult:
    labels: Int64Array
    n_clusters: int
    modularity: float

def leiden(x: CoreMatrix, options: LeidenOptions, context: Context, /) -> LeidenResult: ...
def sweep_resolutions(
    x: CoreMatrix, resolutions: Float64Array, options: LeidenOptions, context: Context, /
) -> list[LeidenResult]: ...
