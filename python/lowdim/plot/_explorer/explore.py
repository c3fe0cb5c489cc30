"""Assembles the contents of the explorer."""

import os
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Literal

from numpy.typing import ArrayLike

from lowdim._utils.optional_dependencies import require_extra
from lowdim._utils.typing import EdgesLike, MatrixLike
from lowdim._validation.arrays import check_not_lazy
from lowdim._validation.edges import encode_edges, get_node_indices, to_list
from lowdim._validation.metrics import MetricLike
from lowdim.plot._branches import label_branches
from lowdim.plot._explorer.columns import MetadataLike, parse_metadata
from lowdim.plot._explorer.embeddings import build_embeddings, check_embeddings
from lowdim.plot._explorer.page import ExplorerPage, render_page
from lowdim.plot._explorer.payload import Contents, encode_payload
from lowdim.plot._explorer.recall import compute_neighborhoods
from lowdim.plot._html_files import check_html_target


def explore(
    embedding: ArrayLike | Mapping[str, ArrayLike],
    metadata: MetadataLike | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    title: str = "",
    ids: Iterable[Hashable] | None = None,
    color: Hashable = None,
    text: Hashable = None,
    noise_label: Hashable = None,
    X: MatrixLike | None = None,
    metric: MetricLike = "euclidean",
    n_neighbors: int = 10,
    disk: bool | Collection[str] = False,
    edges: EdgesLike | None = None,
    center: Hashable = None,
    radius_scale: float | Literal["auto"] = "auto",
    n_jobs: int | None = None,
) -> ExplorerPage:
    """Build an offline HTML page for coloring, searching and selecting the samples.

    The page contains the coordinates, `metadata`, `ids`, `edges` and the indices of each sample's
    neighbors. It contains neither `X` nor a data frame's index.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components), or a mapping of names to them
        One dimension is jittered, and three can be rotated. More than three are projected to two,
        by `PCA` or in the Poincaré ball by `HoroPCA`.
    metadata : data frame, Arrow table or mapping of names to columns, default=None
        The columns to show. Their rows are matched to the samples by position.
    path : str, path-like or None, default=None
        The output path of the page. An existing file is unchanged if the call fails. None writes no
        file.
    title : str, default=""
        The title of the page.
    ids : iterable of length n_samples, default=None
        The name of each sample. None means the indices.
    color : column name, default=None
        The initial color column. None means the first column that is not free text.
    text : column name, default=None
        The column whose distinctive terms name the clusters. None means the first column of free
        text that averages three words or more.
    noise_label : hashable, default=None
        The value of the `color` column that is drawn in gray as noise, such as HDBSCAN's -1.
    X : {array-like, sparse matrix} of shape (n_samples, n_features), default=None
        The input of the embedding. It adds each sample's exact nearest neighbors in `X`, and a
        column with the fraction of them that the embedding preserves.
    metric : str or callable, default="euclidean"
        The distance in `X`: a function of two samples, or a name such as "cosine" or "precomputed".
        `NearestNeighbors` lists every name.
    n_neighbors : int, default=10
        The number of neighbors in `X`. It is lowered to n_samples - 1 if it is larger.
    disk : bool or collection of str, default=False
        Whether the embeddings are in the Poincaré disk or ball, or the names of those that are.
    edges : iterable of tuples, data frame or networkx graph, default=None
        The pairs of `ids` to connect by lines. The `ids` are then drawn as the names of the nodes,
        which are colored by branch if `metadata` is None.
    center : hashable, default=None
        The id of the sample that is initially at the center of the disk.
    radius_scale : float or "auto", default="auto"
        The initial factor of each hyperbolic distance from the center of the disk. "auto" makes
        every level visible, and rescales the radii so that the center's subtree is spread out.
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ExplorerPage
        The page, which notebooks display.

    See Also
    --------
    lowdim.plot.scatter : A static plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import UMAP, plot
    >>> X, species = load_iris(return_X_y=True)
    >>> embedding = UMAP(random_state=0).fit_transform(X)
    >>> page = plot.explore(embedding, {"species": species}, X=X, title="Iris")
    >>> "<title>Iris</title>" in page.html
    True
    """
    require_extra("plot", "pydeck")
    if path is not None:
        check_html_target(path)
    check_not_lazy("metadata", metadata)
    check_not_lazy("X", X)
    arrays = check_embeddings(embedding)
    sample_count = len(next(iter(arrays.values())))
    names = None if ids is None else to_list(ids)
    if names is not None and len(names) != sample_count:
        raise ValueError(f"ids has {len(names)} values for {sample_count} samples")
    nodes = range(sample_count) if names is None else names
    pairs = None if edges is None else encode_edges(edges, nodes)[0]
    if metadata is None and pairs is not None and len(pairs):
        metadata = {"branch": label_branches(pairs, nodes)[0]}
    table = parse_metadata(metadata, sample_count, color, text, noise_label)
    center_index = None if center is None else int(get_node_indices("center", [center], nodes)[0])
    embeddings = build_embeddings(arrays, disk, center_index, radius_scale, n_jobs)
    neighborhoods = (
        None if X is None else compute_neighborhoods(X, embeddings, metric, n_neighbors, n_jobs)
    )

    contents = Contents(str(title), embeddings, table, names, pairs, center_index, neighborhoods)
    page = render_page(contents.title, encode_payload(contents, n_jobs))
    if path is not None:
        page.save(path)
    return page
