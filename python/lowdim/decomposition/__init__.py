"""Principal component analysis in Euclidean and hyperbolic space."""

from lowdim.decomposition._horo_pca import HoroPCA
from lowdim.decomposition._pca import PCA

__all__ = ["PCA", "HoroPCA"]
