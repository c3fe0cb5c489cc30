"""Embeddings in Euclidean and hyperbolic space."""

from lowdim.manifold._hyperbolic_tsne import CoSNE, HyperbolicTSNE
from lowdim.manifold._poincare_embedding import PoincareEmbedding
from lowdim.manifold._tsne import TSNE
from lowdim.manifold._umap import UMAP

__all__ = ["TSNE", "UMAP", "CoSNE", "HyperbolicTSNE", "PoincareEmbedding"]
