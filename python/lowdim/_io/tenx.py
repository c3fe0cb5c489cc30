"""Reads a directory that 10x Genomics' Cell Ranger writes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.sparse import csr_array

from lowdim._io.columns import Column
from lowdim._io.counts import compute_library_sizes, warn_of_raw_counts
from lowdim._io.dataset import Dataset
from lowdim._io.header_detection import deduplicate_names
from lowdim._io.matrices import build_matrix_dataset, load_matrix_market
from lowdim._io.options import ReadOptions
from lowdim._io.paths import find_tenx_files
from lowdim._io.report import Report, format_names
from lowdim._io.representations import N_PCS, get_default_component_count
from lowdim._io.streams import open_decompressed

_BARCODE_COLUMN = "barcode"


def read_tenx_directory(
    options: ReadOptions, model_names: Sequence[str] | None, report: Report
) -> Dataset:
    """As in scanpy, the feature names are gene symbols, and other assays are excluded."""
    matrix = csr_array(load_matrix_market(_find_file(options.file, "matrix.mtx")).T)
    barcodes = _read_columns(_find_file(options.file, "barcodes.tsv"))[0]
    # The columns are the id, the symbol and the assay. In older files, which have fewer, the last
    # column substitutes for the missing ones.
    genes = _read_columns(_find_file(options.file, "features.tsv", "genes.tsv"))
    if matrix.shape != (len(barcodes), len(genes[0])):
        raise ValueError(
            f"the directory lists {len(genes[0]):,} features and {len(barcodes):,} barcodes, but "
            f"its matrix has {matrix.shape[1]:,} rows and {matrix.shape[0]:,} columns"
        )
    symbols = genes[:2][-1]
    is_gene = np.asarray(genes[:3][-1]) == "Gene Expression"
    if is_gene.any() and not is_gene.all():
        matrix, symbols = matrix[:, is_gene], symbols.filter(is_gene)
        report.add_message(f"Excluded features of other assays: {(~is_gene).sum():,}.")
    names = deduplicate_names(symbols.to_pylist())
    data = build_matrix_dataset(matrix, names, {_BARCODE_COLUMN: barcodes}, options)
    data.id_column = _BARCODE_COLUMN if _BARCODE_COLUMN in data.passthrough_columns else None
    if options.normalize:
        data.library_sizes = compute_library_sizes(matrix, names)
    if model_names is not None:
        data.select_model_genes(model_names)
        return data
    if not options.normalize:
        warn_of_raw_counts(matrix, "matrix.mtx", report)
    if not options.is_pca_input and len(data.feature_names) > N_PCS:
        data.component_count = get_default_component_count(data.features.shape)
    return data


def _find_file(directory: Path, *names: str) -> Path:
    paths = find_tenx_files(directory, *names)
    if len(paths) != 1:
        found_names = format_names([path.name for path in paths]) or "none"
        raise ValueError(
            f"a 10x directory must contain one {' or '.join(names)}, found {found_names}"
        )
    return paths[0]


def _read_columns(path: Path) -> list[Column]:
    text_types = dict.fromkeys(("f0", "f1", "f2"), pa.string())
    with open_decompressed(path) as stream:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(autogenerate_column_names=True),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(column_types=text_types),
        )
    return list(table.columns)
