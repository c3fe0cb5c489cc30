"""Opens input files, which may be compressed."""

from pathlib import Path

import pyarrow as pa

from lowdim._io.paths import COMPRESSION_CODECS, get_input_format

_BINARY_FORMATS = (".npy", ".npz", ".h5ad", ".parquet", ".pq", ".xlsx", ".xlsm")
_UNSUPPORTED_FORMATS = (".xls", ".ods", ".numbers", ".json", ".h5", ".loom", ".rds", ".pkl")
_UNSUPPORTED_ARCHIVES = (".zip", ".xz", ".7z", ".tar", ".tgz")


def open_decompressed(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, COMPRESSION_CODECS.get(path.suffix.lower()))


def check_format(path: Path) -> None:
    extension = get_input_format(path)
    if extension in _UNSUPPORTED_FORMATS:
        raise ValueError(
            f"{extension} files are not supported: convert the file to .csv, .xlsx or .parquet"
        )
    if extension in _UNSUPPORTED_ARCHIVES:
        raise ValueError(f"{extension} archives are not supported: extract the file first")
    if (
        extension in _BINARY_FORMATS
        and path.suffix.lower() in COMPRESSION_CODECS
        and path.is_file()
    ):
        raise ValueError(
            f"{path.suffix} compression is not supported for {extension} files: decompress the file"
        )
