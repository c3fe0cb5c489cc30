"""The explorer: Python computes the contents of the page, and the scripts in assets/ show them."""

from lowdim.plot._explorer.explore import explore
from lowdim.plot._explorer.page import ExplorerPage

__all__ = ["ExplorerPage", "explore"]
