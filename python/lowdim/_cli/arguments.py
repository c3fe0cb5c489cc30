"""The commands and their flags."""

import codecs
import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import lowdim
from lowdim._cli.methods import METRICS, choose_default_method, find_method_conflict
from lowdim._io.options import WHITESPACE, ReadOptions
from lowdim._io.paths import get_extension
from lowdim._utils.registry import Command, get_method_specs

if TYPE_CHECKING:
    from argparse import _ActionsContainer

# A hierarchy has small groups of siblings, which a perplexity below that of t-SNE preserves better.
HIERARCHY_PERPLEXITY = 15
_INPUT_FORMATS_HELP = (
    "CSV or other delimited text, .mtx, .libsvm or .vec (each also .gz, .bz2 or .zst); Excel "
    "(.xlsx), .parquet, .npy, .npz or .h5ad; or a Parquet or 10x directory"
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = _Parser(prog="lowdim", description=lowdim.__doc__)
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for add_flags, name, description in [
        (
            _add_demo_flags,
            "demo",
            "embed the handwritten digits dataset, and save the data and its plots",
        ),
        (_add_map_flags, "map", "embed samples in 1 to 3 dimensions by t-SNE, UMAP or PCA"),
        (_add_place_flags, "place", "apply a saved model to new samples (out-of-sample transform)"),
        (_add_cluster_flags, "cluster", "cluster samples by Leiden, HDBSCAN, k-means or linkage"),
        (_add_hierarchy_flags, "hierarchy", "embed a hierarchy or graph in the Poincare disk"),
    ]:
        command = commands.add_parser(
            name, help=description, description=description, allow_abbrev=False
        )
        add_flags(command)
        command.add_argument(
            "--json", action="store_true", help="print the report to stdout as JSON"
        )
        command.add_argument(
            "--traceback", action="store_true", help="print the traceback of an error"
        )
    arguments = parser.parse_args(argv)
    if "method" in arguments and arguments.method is None:
        arguments.method = choose_default_method(
            arguments.command, has_k=bool(vars(arguments).get("k"))
        )
    if conflict := _find_conflict(arguments):
        commands.choices[arguments.command].error(conflict)
    return arguments


def build_read_options(arguments: Namespace) -> ReadOptions:
    """A flag that the command does not have keeps its default."""
    flags = vars(arguments)
    field_names = {field.name for field in fields(ReadOptions)}
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in flags.items()
        if name in field_names
    }
    is_pca_input = flags.get("method") == "pca"
    # A saved model needs its own principal components: another file's X_pca has a different basis.
    uses_model_file = flags.get("model") or flags.get("save")
    needs_genes = is_pca_input or uses_model_file or flags.get("scale") or flags.get("pca")
    return ReadOptions(
        **values,
        allow_stored_pca=not needs_genes,
        is_pca_input=is_pca_input,
        is_label_optional=bool(flags.get("model") and flags.get("label")),
    )


def _find_conflict(arguments: Namespace) -> str | None:
    if "method" in arguments and (conflict := find_method_conflict(arguments)):
        return conflict
    if getattr(arguments, "layer", None) and arguments.use_rep not in (None, "X"):
        return "pass only one of --layer and --use-rep"
    if getattr(arguments, "weight", None) and arguments.no_weights:
        return "pass only one of --weight and --no-weights"
    if getattr(arguments, "center", None) is not None and not arguments.plot:
        return "--center requires --plot"
    if getattr(arguments, "show", None) and ".html" not in map(get_extension, arguments.plot):
        return "--show requires --plot with an .html file"
    return None


def _add_demo_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="DIRECTORY",
        help="where to write the files. Default: the current directory",
    )


def _add_map_flags(command: ArgumentParser) -> None:
    _add_file_arguments(command, "FILE", _INPUT_FORMATS_HELP)
    _add_method_flag(command, "map")
    _add_plot_flag(command)
    _add_save_flag(command, "t-SNE and UMAP models contain the training data, and its --label")
    _add_embedding_flags(command, [1, 2, 3])
    command.add_argument(
        "--device",
        choices=["cpu", "cuda"],
        help="cuda runs t-SNE or UMAP on an NVIDIA GPU, and needs a CUDA build. Default: cpu",
    )
    _add_umap_flags(command)
    _add_preprocessing_flags(command)
    _add_column_flags(command)
    _add_parsing_flags(command)


def _add_place_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "model", type=Path, metavar="MODEL", help="a file that map, cluster or hierarchy saved"
    )
    _add_file_arguments(
        command, "FILE", "new samples, whose columns are matched by name; or edges to new nodes"
    )
    _add_plot_flag(command)
    command.add_argument(
        "--normalize", action="store_true", help="implied if the model was fitted with it"
    )
    _add_column_flags(
        command,
        label_help="the labels to transfer from a t-SNE or UMAP model that was saved with the "
        "same --label; or else a column to color plots by",
    )
    _add_edge_flags(command)
    _add_parsing_flags(command)


def _add_cluster_flags(command: ArgumentParser) -> None:
    _add_file_arguments(command, "FILE", _INPUT_FORMATS_HELP)
    command.add_argument(
        "-k",
        type=_parse_count_range,
        metavar="K|LOW:HIGH",
        help="the number of clusters, or an inclusive range to compare by silhouette score",
    )
    _add_method_flag(command, "cluster")
    _add_plot_flag(command)
    _add_save_flag(command, "Requires kmeans or hdbscan, whose model contains the training data")
    _add_seed_flag(command)
    _add_leiden_flags(command)
    _add_hdbscan_flags(command)
    _add_preprocessing_flags(command)
    _add_column_flags(command)
    _add_parsing_flags(command)


def _add_hierarchy_flags(command: ArgumentParser) -> None:
    _add_file_arguments(
        command,
        "EDGES",
        "a table with the columns child, parent and optionally weight; or a Newick tree (.nwk, "
        ".newick, .tre, .tree, .treefile)",
    )
    _add_edge_flags(command)
    _add_plot_flag(command)
    command.add_argument(
        "--center", metavar="NODE", help="the node to move to the center of the plots"
    )
    _add_save_flag(command, "It reveals the nodes' names and their hierarchy")
    _add_embedding_flags(command, [2, 3], HIERARCHY_PERPLEXITY)
    _add_repeatable_flag(command, "--drop", "ignore a column")
    command.add_argument(
        "--missing",
        choices=["skip", "error"],
        default="skip",
        help="for an isolated node: leave its coordinates empty (default), or fail",
    )
    _add_parsing_flags(command)


def _add_edge_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("edges")
    group.add_argument(
        "--direction",
        choices=["child_parent", "parent_child", "undirected"],
        help="the order of an edge's nodes. Default: from the header, or else child_parent",
    )
    group.add_argument(
        "--weight",
        metavar="COLUMN",
        help="the edges' lengths. Default: a third column named weight, length or distance",
    )
    group.add_argument(
        "--no-weights", action="store_true", help="ignore the edge weights or branch lengths"
    )


def _add_file_arguments(command: ArgumentParser, metavar: str, description: str) -> None:
    command.add_argument("file", type=Path, metavar=metavar, help=description)
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help=".csv, .tsv (each also .gz) or .parquet"
        + ("; or .h5ad for a copy of an .h5ad input with the results" if metavar == "FILE" else ""),
    )


def _add_method_flag(command: ArgumentParser, command_name: Command) -> None:
    specs = get_method_specs(command_name)
    description = f"default: {choose_default_method(command_name, has_k=False)}"
    if command_name == "cluster":
        description += f", or {choose_default_method(command_name, has_k=True)} with -k"
    if methods := [method for method, spec in specs.items() if spec.input_geometry == "poincare"]:
        description += f". {' and '.join(methods)} require samples in the Poincare ball"
    command.add_argument("--method", choices=list(specs), help=description)


def _add_plot_flag(command: ArgumentParser) -> None:
    description = ".html for the explorer, or .png, .jpg, .svg or .pdf"
    _add_repeatable_flag(command, "--plot", description, metavar="PLOT", value_type=Path)


def _add_save_flag(command: ArgumentParser, note: str) -> None:
    command.add_argument(
        "--save", type=Path, metavar="MODEL", help=f"save the model for `lowdim place`. {note}"
    )


def _add_seed_flag(command: ArgumentParser) -> None:
    command.add_argument(
        "--seed", type=_parse_seed, default=0, metavar="N", help="the random seed. Default: 0"
    )


def _add_embedding_flags(command: ArgumentParser, dims: list[int], perplexity: int = 30) -> None:
    _add_seed_flag(command)
    command.add_argument(
        "--dims", type=int, choices=dims, default=2, help="the embedding's dimensions. Default: 2"
    )
    command.add_argument(
        "--perplexity",
        type=_parse_positive_float,
        metavar="P",
        help=f"t-SNE's effective number of neighbors of each sample. Default: {perplexity}",
    )


def _add_umap_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("--method umap")
    group.add_argument(
        "--n-neighbors",
        type=_parse_neighbor_count,
        metavar="K",
        help="the size of each sample's neighborhood. Larger values preserve more global "
        "structure. Default: 15",
    )
    group.add_argument(
        "--min-dist",
        type=_parse_fraction,
        metavar="D",
        help="from 0 to 1. Smaller values give denser clusters. Default: 0.1",
    )


def _add_leiden_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("--method leiden")
    group.add_argument(
        "--resolution",
        type=_parse_positive_float,
        metavar="R",
        help="larger values give more clusters. Default: 1",
    )
    group.add_argument(
        "--n-neighbors",
        type=_parse_neighbor_count,
        metavar="K",
        help="the size of each sample's neighborhood in the graph. Default: 15",
    )


def _add_hdbscan_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("--method hdbscan")
    group.add_argument(
        "--min-cluster-size",
        type=_parse_neighbor_count,
        metavar="N",
        help="the minimum number of samples in a cluster. Default: 5",
    )
    group.add_argument(
        "--min-samples",
        type=_parse_count,
        metavar="N",
        help="the neighborhood size that defines density. Larger values give more noise. "
        "Default: --min-cluster-size",
    )


def _add_preprocessing_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--metric",
        choices=METRICS,
        metavar="METRIC",
        help=f"{', '.join(METRICS)}. Default: euclidean",
    )
    command.add_argument(
        "--minkowski-p",
        type=_parse_positive_float,
        metavar="P",
        help="the power of --metric minkowski. Default: 2",
    )
    group = command.add_argument_group("preprocessing")
    group.add_argument(
        "--normalize",
        action="store_true",
        help="for raw counts: scale each sample to the median total, and take log(1 + x)",
    )
    group.add_argument(
        "--scale",
        action=BooleanOptionalAction,
        help="standardize each feature. --no-scale accepts features that dominate the distances",
    )
    group.add_argument(
        "--pca",
        type=_parse_count,
        metavar="N",
        help="reduce to N principal components, after --normalize and --scale",
    )


def _add_column_flags(
    command: ArgumentParser, label_help: str = "the class labels, or a value to color plots by"
) -> None:
    group = command.add_argument_group(
        "columns", "All other numeric columns are features. Text columns are copied to OUT."
    )
    group.add_argument(
        "--id", metavar="COLUMN", help="the sample ids, which are then included in HTML plots"
    )
    group.add_argument("--label", metavar="COLUMN", help=label_help)
    _add_repeatable_flag(group, "--drop", "ignore a column")
    _add_repeatable_flag(
        group, "--keep", "use a column as a feature, even if it looks like an id or a label"
    )
    _add_repeatable_flag(group, "--categorical", "one-hot encode a column as features")
    _add_repeatable_flag(group, "--show", "add a column or a gene to an HTML plot")
    group.add_argument(
        "--metadata", type=Path, metavar="FILE", help="a table of ids and labels for the samples"
    )
    group.add_argument(
        "--transpose", action="store_true", help="the file has a column for each sample"
    )
    group.add_argument(
        "--missing",
        choices=["skip", "impute", "error"],
        default="skip",
        help="for a sample with a missing feature: leave its results empty (default), impute the "
        "feature's median, or fail",
    )
    group = command.add_argument_group("arrays")
    group.add_argument("--array", metavar="NAME", help="the matrix to read from an .npz file")
    group.add_argument(
        "--use-rep", metavar="KEY", help="the key of obsm to read from an .h5ad file, or X"
    )
    group.add_argument("--layer", metavar="NAME", help="the layer to read from an .h5ad file")


def _add_parsing_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group(
        "parsing", "Detected automatically unless the file is ambiguous."
    )
    group.add_argument(
        "--sep",
        type=_parse_separator,
        metavar="CHARACTER",
        help="the column delimiter; or `tab`, `space`, or `whitespace` for aligned columns",
    )
    group.add_argument("--decimal", choices=[".", ","], metavar=".|,", help="the decimal separator")
    group.add_argument(
        "--encoding",
        type=_parse_encoding,
        default="utf-8",
        help="the text encoding. Default: utf-8",
    )
    group.add_argument(
        "--header", action=BooleanOptionalAction, help="whether the table has a header row"
    )
    group.add_argument(
        "--skip", type=_parse_skip_count, metavar="N", help="the number of lines above the table"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet to read from an .xlsx file")


def _add_repeatable_flag(
    group: _ActionsContainer,
    flag: str,
    description: str,
    *,
    metavar: str = "COLUMN",
    value_type: type[str | Path] = str,
) -> None:
    group.add_argument(
        flag,
        action="append",
        default=[],
        type=value_type,
        metavar=metavar,
        help=f"{description} (repeatable)",
    )


def _parse_integer(text: str, minimum: int, maximum: int = 2**31 - 1) -> int:
    if not (text.isdecimal() and minimum <= int(text) <= maximum):
        raise ArgumentTypeError(f"must be an integer from {minimum} to {maximum}, got {text!r}")
    return int(text)


def _parse_count(text: str) -> int:
    return _parse_integer(text, 1)


def _parse_neighbor_count(text: str) -> int:
    return _parse_integer(text, 2)


def _parse_skip_count(text: str) -> int:
    return _parse_integer(text, 0)


def _parse_seed(text: str) -> int:
    return _parse_integer(text, 0, 2**32 - 1)


def _parse_count_range(text: str) -> range:
    low, colon, high = text.partition(":")
    first = _parse_integer(low, 2 if colon else 1)
    return range(first, 1 + (_parse_integer(high, first) if colon else first))


def _parse_float(text: str, is_valid: Callable[[float], bool], description: str) -> float:
    with suppress(ValueError):
        if is_valid(value := float(text)):
            return value
    raise ArgumentTypeError(f"must be {description}, got {text!r}")


def _parse_positive_float(text: str) -> float:
    return _parse_float(text, lambda value: 0 < value < math.inf, "a positive number")


def _parse_fraction(text: str) -> float:
    return _parse_float(text, lambda value: 0 <= value <= 1, "a number from 0 to 1")


def _parse_separator(text: str) -> str:
    if text == WHITESPACE:
        return text
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise ArgumentTypeError(
            f"must be one character, `tab`, `space` or `whitespace`, got {text!r}"
        )
    return character


def _parse_encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name
    except LookupError:
        raise ArgumentTypeError(
            f"must be an encoding such as cp1252 or utf-16, got {text!r}"
        ) from None
