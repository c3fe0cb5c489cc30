"""Writes HTML pages without overwriting other kinds of files."""

import os
from pathlib import Path

from lowdim._utils.atomic_write import check_writable, has_content, write_atomically

DOCTYPE = "<!DOCTYPE html>"


def check_html_target(path: str | os.PathLike[str]) -> None:
    check_writable(path)
    if has_content(path) and Path(path).suffix.lower() not in (".html", ".htm"):
        with open(path, "rb") as file:
            if file.read(len(DOCTYPE)) != DOCTYPE.encode():
                raise FileExistsError(
                    f"cannot write {path}: it exists and is not an HTML page. Choose another "
                    "path, or delete the file"
                )


def write_html(path: str | os.PathLike[str], document: str) -> None:
    check_html_target(path)
    with write_atomically(path) as file:
        file.write(document.encode(errors="replace"))
