"""Clustering."""

from lowdim.cluster._agglomerative import AgglomerativeClustering
from lowdim.cluster._hdbscan import HDBSCAN
from lowdim.cluster._kmeans import KMeans
from lowdim.cluster._leiden import Leiden
from lowdim.cluster._sweep import ClusterSweep, ResolutionSweep, sweep_clusters, sweep_resolutions

__all__ = [
    "HDBSCAN",
    "AgglomerativeClustering",
    "ClusterSweep",
    "KMeans",
    "Leiden",
    "ResolutionSweep",
    "sweep_clusters",
    "sweep_resolutions",
]
