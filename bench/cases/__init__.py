"""The tables of docs/speed.md, keyed by the name in each table's marker."""

from bench.cases import (
    cluster,
    clustering_shapes,
    commands,
    decomposition,
    edge_shapes,
    hdbscan,
    hyperbolic,
    leiden,
    neighbors,
    scaling,
    single_cell,
    sparse_neighbors,
    tsne,
    umap,
)
from bench.harness.tables import ChecksumTable, CommandTable, ComparisonTable, ScalingTable

TABLES: dict[str, ChecksumTable | CommandTable | ComparisonTable | ScalingTable] = {
    "corners": ChecksumTable(edge_shapes.CASES | clustering_shapes.CASES),
    "t-SNE": ComparisonTable(tsne.CASES),
    "UMAP": ComparisonTable(umap.CASES),
    "exact": ComparisonTable(neighbors.EXACT_CASES),
    "approximate": ComparisonTable(neighbors.APPROXIMATE_CASES),
    "worst-recall": ComparisonTable(neighbors.WORST_RECALL_CASES),
    "sparse": ComparisonTable(sparse_neighbors.CASES),
    "pca": ComparisonTable(decomposition.CASES),
    "k-means": ComparisonTable(cluster.KMEANS_CASES),
    "linkage": ComparisonTable(cluster.LINKAGE_CASES),
    "HDBSCAN": ComparisonTable(hdbscan.CASES),
    "Leiden": ComparisonTable(leiden.CASES),
    "single-cell": ComparisonTable(single_cell.CASES),
    "scores": ComparisonTable(cluster.METRIC_CASES),
    "CO-SNE": ComparisonTable(hyperbolic.COSNE_CASES),
    "HoroPCA": ComparisonTable(hyperbolic.HOROPCA_CASES),
    "embedding": ComparisonTable(hyperbolic.GRAPH_EMBEDDING_CASES),
    "hierarchy": ComparisonTable(hyperbolic.HIERARCHY_CASES),
    "placing": ComparisonTable(tsne.TRANSFORM_CASES),
    "atlases": ComparisonTable(tsne.LARGE_CASES),
    "growth": ScalingTable(scaling.CASES),
    "commands": CommandTable(commands.CASES),
}
