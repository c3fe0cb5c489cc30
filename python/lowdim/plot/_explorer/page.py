"""Combines the payload, the scripts and deck.gl into one HTML document."""

import base64
import hashlib
import html
import os
import re
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from string import Template

from lowdim.plot._explorer.payload import deflate_to_base64
from lowdim.plot._html_files import write_html

_ASSETS = files(__package__) / "assets"
# The bundle that pydeck itself embeds in offline pages. It defines the globals `deck` and `luma`.
_DECK_BUNDLE = "pydeck/nbextension/static/index.js"
_IMPORT_STATEMENT = re.compile(r'^import [^;]+ from "\./([\w-]+\.js)";\n', re.MULTILINE)


@dataclass(frozen=True)
class ExplorerPage:
    """The HTML page that `explore` returns, which notebooks display.

    Attributes
    ----------
    html : str
        The self-contained document.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from lowdim import plot
    >>> page = plot.explore([[0, 0], [1, 0], [5, 5]], {"animal": ["cat", "cat", "dog"]})
    >>> with TemporaryDirectory() as directory:
    ...     page.save(Path(directory, "animals.html"))
    ...     Path(directory, "animals.html").read_text(encoding="utf-8") == page.html
    True
    """

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, atomically.

        Parameters
        ----------
        path : str or path-like
            The output path. An existing page is replaced.

        Raises
        ------
        FileExistsError
            If `path` is a file that is neither empty nor an HTML page.
        """
        write_html(path, self.html)

    def _repr_html_(self) -> str:
        # Without allow-same-origin, the page and the notebook cannot access each other.
        return (
            '<iframe title="lowdim explorer" sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 640px; box-sizing: border-box; border: 1px solid #ddd" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def render_page(title: str, payload: str) -> ExplorerPage:
    library, library_hash = _load_library()
    script = _concatenate_modules("main.js", set())
    document = Template(_read_asset("page.html")).substitute(
        title=html.escape(title or "lowdim"),
        script_hashes=f"{library_hash} {_compute_script_hash(script)}",
        license=_read_asset("deck-license.txt"),
        style=_read_asset("page.css"),
        library=library,
        payload=payload,
        script=script,
    )
    return ExplorerPage(document)


@cache
def _load_library() -> tuple[str, str]:
    """Returns deck.gl compressed, and the hash of its source."""
    source = distribution("pydeck").locate_file(_DECK_BUNDLE).read_text(encoding="utf-8")
    return deflate_to_base64(source.encode()), _compute_script_hash(source)


def _read_asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _concatenate_modules(name: str, included_names: set[str]) -> str:
    """Replaces each import by the module's source, once. The modules then share one scope."""
    if name in included_names:
        return ""
    included_names.add(name)
    return _IMPORT_STATEMENT.sub(
        lambda match: _concatenate_modules(match[1], included_names), _read_asset(name)
    )


def _compute_script_hash(script: str) -> str:
    """Returns the Content-Security-Policy source that allows this inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
