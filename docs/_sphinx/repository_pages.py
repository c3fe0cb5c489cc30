"""Makes the relative links of the Markdown pages work in the site as they do in the repository.

Each linked file or directory that is not a page of docs/ gets a generated page, and the links are
redirected to it. A Markdown file is copied, a source file highlighted, and a directory listed.
"""

import os
import re
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
OUTPUT_DIRECTORY = DOCS / "repository"
# The files that index.md's table of contents includes.
TOCTREE_FILES = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
LINK_PATH = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
IMAGE_SUFFIXES = {".png", ".svg"}
LEXERS = {".py": "python", ".cpp": "cpp", ".hpp": "cpp", ".toml": "toml", ".yml": "yaml"}


def get_page_path(path: Path) -> Path:
    """Returns the file that represents `path` in the site."""
    if path.suffix in IMAGE_SUFFIXES or (path.parent == DOCS and path.suffix == ".md"):
        return path
    # Web servers often hide a directory such as .ci.
    name = "/".join(part.lstrip(".") for part in path.relative_to(ROOT).parts)
    return OUTPUT_DIRECTORY / f"{name.removesuffix('.md')}.md"


def redirect_links(markdown: str, path: Path) -> tuple[str, list[Path]]:
    """Returns the `markdown` of `path` with its links redirected, and their original targets."""
    targets = []

    def redirect_link(match: re.Match[str]) -> str:
        target = (path.parent / match[0]).resolve()
        if not (target.exists() and target.is_relative_to(ROOT)):
            return match[0]  # Sphinx reports it, unless it is in a code block.
        targets.append(target)
        return os.path.relpath(get_page_path(target), get_page_path(path).parent)

    return LINK_PATH.sub(redirect_link, markdown), targets


def render_markdown(path: Path) -> str:
    title = f"# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        names = sorted(child.name for child in path.iterdir() if child.name != "__pycache__")
        return title + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return text
    return f"{title}`````{LEXERS.get(path.suffix, 'text')}\n{text}`````\n"


def generate_pages(app: Sphinx) -> None:
    pending = [*DOCS.glob("*.md"), *TOCTREE_FILES]
    visited = set()
    while pending:
        path = pending.pop()
        page_path = get_page_path(path)
        if page_path in visited or path.suffix in IMAGE_SUFFIXES:
            continue
        visited.add(page_path)
        markdown, targets = redirect_links(render_markdown(path), path)
        pending += targets
        if page_path == path:
            continue
        if path not in TOCTREE_FILES:
            metadata = "orphan: true" if path.suffix == ".md" else "orphan: true\nno-search: true"
            markdown = f"---\n{metadata}\n---\n{markdown}"
        # An unchanged file keeps its modification time, for incremental builds.
        if not page_path.exists() or page_path.read_text(encoding="utf-8") != markdown:
            page_path.parent.mkdir(parents=True, exist_ok=True)
            page_path.write_text(markdown, encoding="utf-8")
    for stale_path in set(OUTPUT_DIRECTORY.rglob("*.md")) - visited:
        stale_path.unlink()


def redirect_guide_links(app: Sphinx, docname: str, source: list[str]) -> None:
    path = DOCS / f"{docname}.md"
    if path.parent == DOCS:
        source[0], _ = redirect_links(source[0], path)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("builder-inited", generate_pages)
    app.connect("source-read", redirect_guide_links)
    return {"parallel_read_safe": True}
