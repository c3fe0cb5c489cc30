"""The format of a file or directory, from its name."""

from pathlib import Path

# Arrow's codec for each extension.
COMPRESSION_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
TENX_FORMAT = "10x"
TENX_NAMES = ("matrix.mtx", "barcodes.tsv", "features.tsv", "genes.tsv")


def get_extension(path: Path) -> str:
    """Returns the lowercase extension with its compression suffix, such as ".csv" or ".csv.gz"."""
    return "".join(path.suffixes[-2 if path.suffix.lower() in COMPRESSION_CODECS else -1 :]).lower()


def get_input_format(path: Path) -> str:
    """Returns the extension without its compression suffix. A directory is 10x or Parquet."""
    if path.is_dir():
        return TENX_FORMAT if find_tenx_files(path, "matrix.mtx") else ".parquet"
    return _strip_codec(path).suffix.lower()


def find_tenx_files(directory: Path, *names: str) -> list[Path]:
    """Returns the files named one of `names`, ignoring a sample prefix or compression suffix."""
    return sorted(path for path in directory.iterdir() if _strip_codec(path).name.endswith(names))


def _strip_codec(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_CODECS else path
