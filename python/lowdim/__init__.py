"""Embedding and clustering of high-dimensional data."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lowdim._utils import registry as _registry

if TYPE_CHECKING:
    from lowdim import anndata as anndata
    from lowdim import dask as dask
    from lowdim import errors as errors
    from lowdim import metrics as metrics
    from lowdim import plot as plot
    from lowdim import poincare as poincare
    from lowdim._io.newick import read_newick
    from lowdim._serialization.archive import load, save
    from lowdim._utils.simd import simd_level
    from lowdim.cluster._agglomerative import AgglomerativeClustering
    from lowdim.cluster._hdbscan import HDBSCAN
    from lowdim.cluster._kmeans import KMeans
    from lowdim.cluster._leiden import Leiden
    from lowdim.cluster._sweep import (
        ClusterSweep,
        ResolutionSweep,
        sweep_clusters,
        sweep_resolutions,
    )
    from lowdim.decomposition._horo_pca import HoroPCA
    from lowdim.decomposition._pca import PCA
    from lowdim.manifold._hyperbolic_tsne import CoSNE, HyperbolicTSNE
    from lowdim.manifold._poincare_embedding import PoincareEmbedding
    from lowdim.manifold._tsne import TSNE
    from lowdim.manifold._umap import UMAP
    from lowdim.neighbors._nearest_neighbors import NearestNeighbors
    from lowdim.neighbors._transformer import KNeighborsTransformer
    from lowdim.preprocessing._scaler import StandardScaler

# Type checkers read this list and the imports above. A test compares both with the registry.
__all__ = [
    "HDBSCAN",
    "PCA",
    "TSNE",
    "UMAP",
    "AgglomerativeClustering",
    "ClusterSweep",
    "CoSNE",
    "HoroPCA",
    "HyperbolicTSNE",
    "KMeans",
    "KNeighborsTransformer",
    "Leiden",
    "NearestNeighbors",
    "PoincareEmbedding",
    "ResolutionSweep",
    "StandardScaler",
    "load",
    "read_newick",
    "save",
    "simd_level",
    "sweep_clusters",
    "sweep_resolutions",
]

# Maps each export to its module. Imported lazily, since scikit-learn takes most of a second.
_LAZY_IMPORTS = {
    **{name: spec.module for name, spec in _registry.ESTIMATORS.items()},
    "ClusterSweep": "cluster._sweep",
    "sweep_clusters": "cluster._sweep",
    "ResolutionSweep": "cluster._sweep",
    "sweep_resolutions": "cluster._sweep",
    "load": "_serialization.archive",
    "save": "_serialization.archive",
    "read_newick": "_io.newick",
    "simd_level": "_utils.simd",
}
_SUBMODULES = [
    "anndata",
    "cluster",
    "dask",
    "decomposition",
    "errors",
    "manifold",
    "metrics",
    "neighbors",
    "plot",
    "poincare",
    "preprocessing",
]
# umap-learn's estimators that lowdim lacks.
_UNSUPPORTED_ESTIMATORS = ("AlignedUMAP", "ParametricUMAP")


def _load_core() -> None:
    """Loads the OpenMP runtime now, since threadpoolctl only limits runtimes that are loaded."""
    if sys.platform != "linux":
        import_module("lowdim._core")
        return
    cpu_ids = os.sched_getaffinity(0)
    import_module("lowdim._core")
    # With OMP_PROC_BIND the runtime binds this thread, and libraries that are imported later,
    # such as NumPy's BLAS, would see one core.
    if os.sched_getaffinity(0) != cpu_ids:
        os.sched_setaffinity(0, cpu_ids)


_load_core()


def __getattr__(name: str) -> Any:
    if name in _LAZY_IMPORTS:
        return getattr(import_module(f"lowdim.{_LAZY_IMPORTS[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"lowdim.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("lowdim")
    if name in _UNSUPPORTED_ESTIMATORS:
        # `from lowdim import name` would discard the message of an AttributeError.
        raise ImportError(f"lowdim does not support {name}: import it from umap-learn")
    raise AttributeError(f"module 'lowdim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
