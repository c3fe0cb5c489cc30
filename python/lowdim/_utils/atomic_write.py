"""Atomic file writes: an existing file is unchanged until its replacement is complete."""

import os
import stat
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


def has_content(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def check_writable(path: str | os.PathLike[str]) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no directory {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is a directory or a device, not a file")
    for checked_path in (target.parent, target):
        if checked_path.exists() and not os.access(checked_path, os.W_OK):
            raise PermissionError(f"cannot write {path}: {checked_path} is read-only")


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """The temporary file may hold training data, so a killed process must not leave it behind.

    On Linux it has no name until it is complete. Elsewhere it is visible, and the next write to
    `path` deletes it.
    """
    check_writable(path)
    target = Path(path).resolve()
    prefix = f"lowdim-{zlib.crc32(os.fsencode(target.name)):08x}"
    temporary_path = target.with_name(f"{prefix}-{uuid.uuid4().hex}.part")
    unnamed_file = _open_unnamed_file(target.parent)
    if unnamed_file is None:
        for stale_path in target.parent.glob(f"{prefix}-*.part"):
            with suppress(OSError):
                stale_path.unlink()
    try:
        with unnamed_file or temporary_path.open("xb") as file:
            if target.exists():
                os.chmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed_file:
                # A link cannot replace a file, so it is renamed afterwards.
                os.link(
                    _DESCRIPTOR_DIRECTORY / str(file.fileno()), temporary_path, follow_symlinks=True
                )
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _open_unnamed_file(directory: Path) -> BinaryIO | None:
    """Returns None if the platform or the file system lacks O_TMPFILE."""
    if hasattr(os, "O_TMPFILE") and _DESCRIPTOR_DIRECTORY.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(directory, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
