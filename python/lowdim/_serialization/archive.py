"""A saved model: a zip archive of model.json and numbered .npy arrays."""

import json
import os
import zipfile
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from lowdim._serialization.codec import Decoder, Encoder, JsonValue
from lowdim._serialization.format import FORMAT, MANIFEST, check_model_target
from lowdim._serialization.migrations import VERSION
from lowdim._utils.atomic_write import write_atomically
from lowdim._validation.parameters import check_bool
from lowdim.errors import InputError, Parameter


def save(
    model: BaseEstimator, path: str | os.PathLike[str], *, include_data: bool | None = None
) -> None:
    """Save an estimator or a pipeline to one file, which later releases can load.

    The file is a zip archive of JSON and NumPy arrays, with no pickle. It is written atomically.

    Parameters
    ----------
    model : estimator or Pipeline
        A lowdim estimator, or a scikit-learn pipeline of them. Its metric must not be a function.
    path : str or path-like
        The output file. An existing model at this path is replaced.
    include_data : bool or None, default=None
        Whether to save the training data and the attributes that reveal it. The `transform` of
        t-SNE and UMAP and the `predict` of HDBSCAN need the data, so those models require True, or
        False to save only the fitted results. `NearestNeighbors` and `KNeighborsTransformer`
        require True. Unless it is True, `PCA` omits the scatter matrix that `partial_fit` needs,
        `KMeans` saves its fitted centroids in place of an array `init`, and
        `AgglomerativeClustering` saves `connectivity` as booleans.

    Raises
    ------
    FileExistsError
        If `path` is a file that is neither empty nor a model.

    See Also
    --------
    lowdim.load : Load the model.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import lowdim
    >>> model = lowdim.NearestNeighbors(n_neighbors=1).fit([[0], [10]])
    >>> with TemporaryDirectory() as directory:
    ...     lowdim.save(model, f"{directory}/search.lowdim", include_data=True)
    ...     lowdim.load(f"{directory}/search.lowdim").kneighbors([[8]])
    (array([[2.]]), array([[1]]))
    """
    if not isinstance(model, BaseEstimator):
        raise InputError(
            Parameter("model"), f" must be an estimator or a pipeline, got {type(model).__name__}"
        )
    check_model_target(path)
    encoder = Encoder(None if include_data is None else check_bool("include_data", include_data))
    tree = encoder.encode(model, "model")
    manifest: JsonValue = {
        "format": FORMAT,
        "version": VERSION,
        "arrays": len(encoder.arrays),
        "model": tree,
    }
    with write_atomically(path) as file:
        _write_archive(file, manifest, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Load a model that this or any earlier release saved. No code from the file is executed.

    Parameters
    ----------
    path : str or path-like
        A file that `lowdim.save` wrote.

    Returns
    -------
    estimator or Pipeline
        The model. A `lowdim.dask` estimator is loaded as the in-memory class of the same name.

    Raises
    ------
    ValueError
        If the file is truncated, corrupt, in another format, or from a newer release.

    See Also
    --------
    lowdim.save : Save a model.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import lowdim
    >>> with TemporaryDirectory() as directory:
    ...     lowdim.save(lowdim.StandardScaler().fit([[0], [4]]), f"{directory}/scaler.lowdim")
    ...     scaler = lowdim.load(f"{directory}/scaler.lowdim")
    >>> scaler.transform([[6]])
    array([[2.]])
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["format"] != FORMAT:
                    raise ValueError(f"its format is {manifest['format']!r}")
                if manifest["version"] <= VERSION:
                    arrays = [_read_array(archive, index) for index in range(manifest["arrays"])]
                    return Decoder(arrays, manifest["version"]).decode(manifest["model"])
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(
                f"{path} is not a valid lowdim model: it is truncated, corrupt, or in another "
                f"format ({error})"
            ) from error
    raise ValueError(
        f"{path} was saved by a newer lowdim, in format version {manifest['version']}. This "
        f"release reads versions up to {VERSION}: upgrade lowdim"
    )


def _write_archive(file: BinaryIO, manifest: JsonValue, arrays: list[NDArray[np.generic]]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _read_array(archive: zipfile.ZipFile, index: int) -> NDArray[np.generic]:
    with archive.open(f"{index}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        member.read()  # zipfile verifies the CRC at end of file
    return array.astype(array.dtype.newbyteorder("="), copy=False)
