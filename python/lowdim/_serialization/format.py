"""Identifies a model file, without importing NumPy or scikit-learn."""

import json
import os
import zipfile

from lowdim._utils.atomic_write import has_content

FORMAT = "lowdim model"
MANIFEST = "model.json"


def is_model_file(path: str | os.PathLike[str]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(json.loads(archive.read(MANIFEST))["format"] == FORMAT)
    except OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError:
        return False


def check_model_target(path: str | os.PathLike[str]) -> None:
    """A model file may have any extension, so a mistyped path is detected by the content."""
    if has_content(path) and not is_model_file(path):
        raise FileExistsError(
            f"cannot write {path}: it exists and is not a lowdim model. Choose another path, or "
            "delete the file"
        )
