"""Nearest-neighbor search."""

from lowdim.neighbors._nearest_neighbors import NearestNeighbors
from lowdim.neighbors._transformer import KNeighborsTransformer

__all__ = ["KNeighborsTransformer", "NearestNeighbors"]
