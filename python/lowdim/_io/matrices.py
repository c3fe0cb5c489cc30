"""Reads matrices: .npy, .npz, Matrix Market and libsvm files."""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from lowdim._io.columns import Column
from lowdim._io.dataset import (
    Dataset,
    get_column_indices,
    get_non_feature_names,
    require_flag_columns,
    require_model_columns,
)
from lowdim._io.options import ReadOptions
from lowdim._io.report import Report, format_names
from lowdim._io.shown_columns import extract_column, extract_features
from lowdim._io.streams import open_decompressed
from lowdim._utils.typing import Matrix, is_sparse

# An array as the file has it, with any dtype and shape.
type _StoredArray = np.ndarray | sparse.csr_array


def read_arrays(options: ReadOptions, model_names: Sequence[str] | None, report: Report) -> Dataset:
    arrays = load_arrays(options.file)
    matrix_names = [name for name, array in arrays.items() if array.ndim > 1] or list(arrays)
    if options.array not in arrays and (options.array or len(matrix_names) != 1):
        raise ValueError(
            f"the file has the arrays {format_names(matrix_names)}: select one with --array"
        )
    matrix = arrays.pop(options.array or matrix_names[0])
    return _build_unnamed_dataset(matrix, arrays, options, model_names, report)


def read_matrix_market(
    options: ReadOptions, model_names: Sequence[str] | None, report: Report
) -> Dataset:
    matrix = load_matrix_market(options.file)
    return _build_unnamed_dataset(matrix, {}, options, model_names, report)


def read_libsvm(options: ReadOptions, model_names: Sequence[str] | None, report: Report) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    if options.transpose:
        raise ValueError("--transpose does not apply to a libsvm file, whose lines are samples")
    # Features are named by their index as written. "auto" would shift a batch that lacks index 0.
    with io.BufferedReader(open_decompressed(options.file)) as stream:
        matrix, targets = load_svmlight_file(stream, zero_based=True)
    matrix = sparse.csr_array(matrix)
    first_index = int(matrix.shape[1] > 1 and 0 not in matrix.indices)
    names = [f"feature{index}" for index in range(first_index, matrix.shape[1])]
    matrix = matrix[:, first_index:]
    # The format omits zeros, so a model's feature that never occurs is zero.
    libsvm_names = {name for name in model_names or () if re.fullmatch(r"feature\d+", name)}
    names += sorted(libsvm_names - set(names))
    matrix.resize(matrix.shape[0], len(names))
    labels = targets if np.any(targets % 1) else targets.astype(np.int64)
    data = build_matrix_dataset(matrix, names, {"label": pa.array(labels)}, options)
    if model_names is not None:
        value_count = sparse.csr_array(data.features).nnz
        select_model_features(data, model_names)
        if ignored_count := value_count - sparse.csr_array(data.features).nnz:
            report.add_message(
                f"Warning: ignored {ignored_count:,} values of features that are not in the model."
            )
    return data


def build_matrix_dataset(
    matrix: Matrix, names: list[str], passthrough_columns: dict[str, Column], options: ReadOptions
) -> Dataset:
    """Builds a dataset whose features exclude --id, --label, --categorical and --drop columns."""
    require_flag_columns(options, [*passthrough_columns, *names])
    non_feature_names = get_non_feature_names(options)
    shown_features = extract_features(matrix, names, options.show)
    shown_columns = {
        name: passthrough_columns[name] for name in options.show if name in passthrough_columns
    }
    feature_indices = []
    for index, name in enumerate(names):
        if name in non_feature_names:
            passthrough_columns[name] = pa.array(extract_column(matrix, index))
        elif name not in options.drop:
            feature_indices.append(index)
    if len(feature_indices) < len(names):
        matrix, names = matrix[:, feature_indices], [names[index] for index in feature_indices]
    passthrough_columns = {
        name: cells for name, cells in passthrough_columns.items() if name not in options.drop
    }
    return Dataset(
        matrix,
        names,
        passthrough_columns,
        shown_columns=shown_columns,
        shown_features=shown_features,
        skip_heuristics=is_sparse(matrix),
    )


def select_model_features(data: Dataset, model_names: Sequence[str]) -> None:
    data.features = data.features[:, get_column_indices(model_names, data.feature_names)]
    data.feature_names = list(model_names)


def convert_to_column(array: NDArray[np.generic]) -> Column:
    return pa.array(array.astype(str) if array.dtype.kind == "S" else array)


def load_matrix_market(path: Path) -> _StoredArray:
    from scipy.io import mmread

    # mmread needs a seekable stream, which a decompressor is not.
    with open_decompressed(path) as stream:
        matrix = mmread(io.BytesIO(stream.read()), spmatrix=False)
    return matrix.tocsr() if is_sparse(matrix) else matrix


def load_arrays(path: Path) -> dict[str, _StoredArray]:
    """Returns the arrays of a .npy or .npz file by name. An unnamed one is "arr_0", as in NumPy."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"arr_0": loaded}
        with loaded:
            arrays = dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(
            "the file is not a valid NumPy file, or contains pickled objects. Pickled objects are "
            "not read, because they can execute arbitrary code"
        ) from error
    if {"format", "shape", "data"} <= set(arrays):
        return {"arr_0": sparse.csr_array(sparse.load_npz(path))}
    return arrays


def _build_unnamed_dataset(
    matrix: _StoredArray,
    other_arrays: dict[str, _StoredArray],
    options: ReadOptions,
    model_names: Sequence[str] | None,
    report: Report,
) -> Dataset:
    """Builds a dataset from `matrix`. `other_arrays` with one value per sample pass through."""
    if matrix.dtype.kind not in "biuf" or matrix.ndim == 0 or 0 in matrix.shape:
        raise ValueError(
            "the matrix must be a non-empty array of real numbers, "
            f"got {matrix.dtype} of shape {matrix.shape}"
        )
    if options.transpose:
        if matrix.ndim != 2:
            raise ValueError(f"--transpose requires a 2-D matrix, got shape {matrix.shape}")
        matrix = matrix.T if isinstance(matrix, np.ndarray) else matrix.T.tocsr()
    if matrix.ndim > 2:
        report.add_message(f"Each sample of shape {matrix.shape[1:]} is flattened.")
    matrix = matrix.reshape((matrix.shape[0], -1))
    names = [f"column{index + 1}" for index in range(matrix.shape[1])]
    passthrough_columns = {
        name: convert_to_column(array)
        for name, array in other_arrays.items()
        if array.shape == matrix.shape[:1]
    }
    data = build_matrix_dataset(matrix, names, passthrough_columns, options)
    if model_names is not None:
        if model_names and set(model_names).isdisjoint(names):
            raise ValueError(
                "the file has no column names to match with the model's, "
                f"{format_names(model_names)}"
            )
        require_model_columns(model_names, data.feature_names)
        if len(model_names) < len(data.feature_names):
            raise ValueError(
                f"the file has {len(data.feature_names)} columns, but the model has "
                f"{len(model_names)} features: pass --drop"
            )
    return data
