"""Writes the static plots that --plot names."""

import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from lowdim._io.paths import get_extension
from lowdim._io.report import Report
from lowdim._utils.atomic_write import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def save_static_plots(arguments: Namespace, draw_plot: Callable[[], Axes], report: Report) -> None:
    for path in arguments.plot:
        if get_extension(path) != ".html":
            import matplotlib

            matplotlib.use("agg")
            save_figure(draw_plot(), path)
            report.add_message(f"Wrote {path}.", plots=list(map(str, arguments.plot)))


def save_figure(ax: Axes, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure = ax.figure.figure  # The root figure: `ax.figure` may be a subfigure.
    with write_atomically(path) as file, warnings.catch_warnings(record=True) as caught_warnings:
        figure.savefig(file, format=get_extension(path)[1:], dpi=150)
    plt.close(figure)
    # matplotlib warns once per missing glyph. Merge those warnings into one.
    missing_glyph_message = (
        f"the font of {path} has no glyphs for some label characters; use an .html plot instead"
    )
    for message in {
        missing_glyph_message if "Glyph" in str(w.message) else str(w.message)
        for w in caught_warnings
    }:
        warnings.warn(message, stacklevel=1)
