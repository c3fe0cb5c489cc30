"""Plots of embeddings, principal components and clusters.

Each function takes and returns matplotlib Axes, except `explore`, which returns an HTML page, and
`interactive`, which returns a plotly figure.
"""

from lowdim._utils.optional_dependencies import require_extra

require_extra("plot", "matplotlib")

from lowdim.plot._clusters import dendrogram, scores, silhouette
from lowdim.plot._components import explained_variance, reconstructions
from lowdim.plot._condensed_tree import condensed_tree
from lowdim.plot._disk import disk
from lowdim.plot._explorer import ExplorerPage, explore
from lowdim.plot._interactive import interactive
from lowdim.plot._scatter import scatter

__all__ = [
    "ExplorerPage",
    "condensed_tree",
    "dendrogram",
    "disk",
    "explained_variance",
    "explore",
    "interactive",
    "reconstructions",
    "scatter",
    "scores",
    "silhouette",
]
