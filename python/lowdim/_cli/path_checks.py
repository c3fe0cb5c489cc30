"""Validates the input and output paths before any file is read."""

from argparse import Namespace
from itertools import combinations
from pathlib import Path

from lowdim._io.paths import (
    TENX_FORMAT,
    TENX_NAMES,
    find_tenx_files,
    get_extension,
    get_input_format,
)
from lowdim._serialization.format import check_model_target, is_model_file
from lowdim._utils.atomic_write import check_writable

_OUTPUT_EXTENSIONS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".h5ad")
_PLOT_EXTENSIONS = (".html", ".png", ".jpg", ".svg", ".pdf")


def check_paths(arguments: Namespace) -> None:
    flags = vars(arguments)
    inputs = [flags[name] for name in ("model", "file", "metadata") if flags.get(name)]
    outputs = [("-o", arguments.output), *(("--plot", path) for path in flags.get("plot", []))]
    outputs += [("--save", arguments.save)] if flags.get("save") else []
    for path in inputs:
        if not (path.is_file() or path.is_dir()):
            raise FileNotFoundError(f"no such file or directory: {path}")
    for flag, path in outputs:
        if any(_is_part_of_input(path, other_path) for other_path in inputs):
            raise ValueError(f"{flag} {path} would overwrite the input")
        extensions = {"-o": _OUTPUT_EXTENSIONS, "--plot": _PLOT_EXTENSIONS}.get(flag)
        if extensions and get_extension(path) not in extensions:
            raise ValueError(f"{flag} must end in one of {', '.join(extensions)}, got {path}")
        check_writable(path)
        if flag == "--save":
            check_model_target(path)
        elif is_model_file(path):
            raise FileExistsError(f"{flag} {path} would overwrite a saved model")
    for (flag, path), (other_flag, other_path) in combinations(outputs, 2):
        if _is_same_file(path, other_path):
            raise ValueError(f"{flag} and {other_flag} are the same file, {path}")
    if get_extension(arguments.output) == ".h5ad":
        _check_h5ad_output(arguments)


def _check_h5ad_output(arguments: Namespace) -> None:
    if arguments.command == "hierarchy" or get_input_format(arguments.file) != ".h5ad":
        raise ValueError(
            f"-o {arguments.output} is a copy of the input, so it requires samples in an .h5ad "
            f"file, got {arguments.file}"
        )
    if arguments.transpose:
        raise ValueError(
            f"-o {arguments.output} has its results in obs, so it cannot be used with --transpose"
        )


def _is_part_of_input(path: Path, input_path: Path) -> bool:
    if not input_path.is_dir():
        return _is_same_file(path, input_path)
    if get_input_format(input_path) == TENX_FORMAT:
        return any(
            _is_same_file(path, member) for member in find_tenx_files(input_path, *TENX_NAMES)
        )
    # Every file below a Parquet directory is read.
    return path.resolve().is_relative_to(input_path.resolve())


def _is_same_file(path: Path, other_path: Path) -> bool:
    if path.exists() and other_path.exists():
        return path.samefile(other_path)
    return path.resolve() == other_path.resolve()
