"""Edge cases that break other libraries, each run through every applicable entry point.

Covers the Python, Dask and CLI entry points; cpp/tests/hard_inputs.cpp covers the C++ API. See
test_input_formats.py for array formats, test_threads.py for threading and test_plot.py for labels.
"""

import tempfile
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import lowdim
from lowdim import (
    PCA,
    TSNE,
    UMAP,
    AgglomerativeClustering,
    KMeans,
    NearestNeighbors,
    metrics,
    poincare,
)
from lowdim._cli import main

pytestmark = pytest.mark.filterwarnings(
    "ignore:perplexity 30 is too large", "ignore:n_neighbors 15 is more than"
)
LINKAGES = ["ward", "single", "average", "complete"]
METHODS = ["auto", "exact", "barnes_hut", "fft"]


def run_command(command_line, x, result):
    """Runs the command on `x`, and returns the output columns whose names contain `result`."""
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "in.csv"), Path(directory, "out.parquet")
        frame = pd.DataFrame(np.asarray(x, float)).add_prefix("c")
        frame.to_csv(input_path, index=False, na_rep="NaN")
        name, *flags = command_line.split()
        flags += [f"--keep={column}" for column in frame] + ["--no-scale", "--missing=error"]
        try:
            main([name, str(input_path), "-o", str(output_path), *flags])
        except SystemExit as error:
            raise ValueError(error.code) from None
        return pd.read_parquet(output_path).filter(like=result).to_numpy()


def run_on_dask(name, method, x, *arguments, **options):
    with dask.config.set(scheduler="sync"):
        model = getattr(lowdim.dask, name)(*arguments, **options)
        return getattr(model, method)(da.from_array(x, (max(len(x) // 3, 1), -1))).compute()


def make_blob_labels(x):
    return np.arange(len(x)) * 3 // max(len(x), 1)


def find_neighbor_indices(x, **options):
    return NearestNeighbors(n_neighbors=min(5, len(x) - 1), **options).fit(x).kneighbors()[1]


EMBEDDINGS = {
    **{
        f"TSNE {m}": lambda x, m=m: TSNE(method=m, random_state=0).fit_transform(x) for m in METHODS
    },
    "TSNE 1-D": lambda x: TSNE(1, random_state=0).fit_transform(x),
    "TSNE 3-D": lambda x: TSNE(3, random_state=0).fit_transform(x),
    "TSNE spectral": lambda x: TSNE(init="spectral", random_state=0).fit_transform(x),
    "TSNE sparse": lambda x: TSNE(random_state=0).fit_transform(sparse.csr_array(x)),
    "TSNE transform": lambda x: TSNE(random_state=0).fit(x).transform(x),
    "UMAP": lambda x: UMAP(random_state=0).fit_transform(x),
    "UMAP 5-D": lambda x: UMAP(n_components=5, random_state=0).fit_transform(x),
    "UMAP spectral": lambda x: UMAP(init="spectral", random_state=0).fit_transform(x),
    "UMAP sparse": lambda x: UMAP(random_state=0).fit_transform(sparse.csr_array(x)),
    "UMAP unknown labels": lambda x: UMAP(random_state=0).fit_transform(x, np.full(len(x), -1)),
    "UMAP transform": lambda x: UMAP(random_state=0).fit(x).transform(x),
    "densMAP": lambda x: UMAP(densmap=True, random_state=0).fit_transform(x),
    "HyperbolicTSNE": lambda x: lowdim.HyperbolicTSNE(
        metric="euclidean", random_state=0
    ).fit_transform(x),
    "dask TSNE": lambda x: run_on_dask("TSNE", "fit_transform", x, random_state=0),
    "lowdim map": lambda x: run_command("map", x, "tsne"),
}
CLUSTERINGS = {
    **{
        name: lambda x, k, name=name: AgglomerativeClustering(k, linkage=name).fit_predict(x)
        for name in LINKAGES
    },
    **{
        f"lowdim cluster {name}": lambda x, k, name=name: run_command(
            f"cluster -k {k} --method {name}", x, "cluster"
        )[:, 0]
        for name in ["kmeans", *LINKAGES]
    },
    "KMeans": lambda x, k: KMeans(k, random_state=0).fit_predict(x),
    "KMeans predict": lambda x, k: KMeans(k, random_state=0).fit(x).predict(x),
    "dask KMeans": lambda x, k: run_on_dask("KMeans", "fit_predict", x, k, random_state=0),
    "sweep": lambda x, k: lowdim.sweep_clusters(AgglomerativeClustering(), x, [k]).labels[k],
}
SEARCHES = {
    name: lambda x, name=name: find_neighbor_indices(x, algorithm=name)
    for name in ["brute", "vp_tree", "approximate"]
}
# Their outputs scale with the input.
PROJECTIONS = {
    "PCA": lambda x: PCA(1).fit_transform(x),
    "PCA partial_fit": lambda x: PCA(1).partial_fit(x).partial_fit(x).transform(x),
    "PCA sparse": lambda x: PCA(1).fit_transform(sparse.csr_array(x)),
    "dask PCA": lambda x: run_on_dask("PCA", "fit_transform", x, 1),
    "lowdim map pca": lambda x: run_command("map --method pca --dims 1", x, "pca"),
}
SCALERS = {
    "StandardScaler": lambda x: lowdim.StandardScaler().fit_transform(x),
    "dask StandardScaler": lambda x: run_on_dask("StandardScaler", "fit_transform", x),
}
SCORES = {
    "affinities": lambda x: 100 * oracles.compute_core_affinities(x, perplexity=10),
    "silhouette": lambda x: metrics.silhouette_samples(x, make_blob_labels(x)),
    "calinski_harabasz": lambda x: metrics.calinski_harabasz_score(x, make_blob_labels(x)),
    "davies_bouldin": lambda x: metrics.davies_bouldin_score(x, make_blob_labels(x)),
    "trustworthiness": lambda x: metrics.trustworthiness(x, x[:, :2]),
    "neighbor_recall": lambda x: metrics.neighbor_recall(x, x[:, :2]),
    "novelty": lambda x: TSNE(max_iter=1).fit(x).novelty(x),
    "UMAP graph": lambda x: UMAP(n_epochs=0).fit(x).graph_.toarray(),
    "HDBSCAN": lambda x: lowdim.HDBSCAN(min_samples=min(5, len(x))).fit_predict(x),
    "HDBSCAN predict": lambda x: lowdim.HDBSCAN(min_samples=min(5, len(x))).fit(x).predict(x),
    "Leiden": lambda x: lowdim.Leiden(random_state=0).fit_predict(x),
    "UMAP novelty": lambda x: UMAP(n_epochs=0).fit(x).novelty(x),
}
POINCARE_OPERATIONS = {
    "CoSNE": lambda x: lowdim.CoSNE(random_state=0).fit_transform(x),
    "HoroPCA": lambda x: lowdim.HoroPCA(random_state=0).fit_transform(x),
    "poincare UMAP": lambda x: UMAP(metric="poincare", random_state=0).fit_transform(x),
    "poincare neighbors": lambda x: find_neighbor_indices(x, metric="poincare"),
    "poincare linkage": lambda x: AgglomerativeClustering(
        linkage="average", metric="poincare"
    ).fit_predict(x),
    "radius": poincare.radius,
    "distance": lambda x: poincare.distance(x, x[::-1]),
    "pairwise_distances": lambda x: poincare.pairwise_distances(x, x),
    "mobius_add": lambda x: poincare.mobius_add(x, x),
    "exp": lambda x: poincare.exp(x, x),
    "log": lambda x: poincare.log(x, x),
    "geodesic": lambda x: poincare.geodesic(x, x, 0.5),
    "frechet_mean": poincare.frechet_mean,
    "to_hyperboloid": poincare.to_hyperboloid,
    "lowdim map cosne": lambda x: run_command("map --method cosne", x, "cosne"),
    "lowdim map horopca": lambda x: run_command("map --method horopca", x, "horopca"),
}
THREE_CLUSTERINGS = {
    name: lambda x, operation=operation: operation(x, 3) for name, operation in CLUSTERINGS.items()
}
ENTRY_POINTS = (
    EMBEDDINGS | THREE_CLUSTERINGS | SEARCHES | PROJECTIONS | SCALERS | SCORES | POINCARE_OPERATIONS
)


def parametrize_entries(entries):
    return pytest.mark.parametrize("entry", entries)


def assert_same_partition(labels, expected):
    assert metrics.adjusted_rand_score(labels, expected) == 1


@parametrize_entries(EMBEDDINGS | THREE_CLUSTERINGS | SEARCHES | SCORES)
def test_entry_point_rejects_fill_value_that_underflows_distances(blobs, entry):
    blobs[57] = -np.finfo(float).max
    with pytest.raises((ValueError, SystemExit), match=r"fill value|too large for float64"):
        ENTRY_POINTS[entry](blobs)


@parametrize_entries(ENTRY_POINTS)
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_entry_point_reports_position_of_non_finite_value(blobs, entry, value):
    points = blobs / 20
    points[57, 2] = value
    if entry in SCALERS and np.isnan(value):
        assert_array_equal(np.isnan(ENTRY_POINTS[entry](points)), np.isnan(points))
        return
    position = "row 58 of column 'c2'" if entry.startswith("lowdim") else "row 57, column 2"
    with pytest.raises(ValueError, match=position):
        ENTRY_POINTS[entry](points)


@parametrize_entries(ENTRY_POINTS)
def test_entry_point_rejects_empty_input(entry):
    with pytest.raises(ValueError, match=r"has no samples|file has no rows|0 sample"):
        ENTRY_POINTS[entry](np.zeros((0, 6)))


@parametrize_entries(ENTRY_POINTS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_entry_point_returns_finite_output_for_identical_samples(entry):
    assert np.isfinite(
        ENTRY_POINTS[entry](np.full((40, 4), 0.25 if entry in POINCARE_OPERATIONS else 2.5))
    ).all()


DUPLICATES = np.tile(np.random.default_rng(0).normal(size=(7, 6)), (300, 1))


@parametrize_entries(EMBEDDINGS | CLUSTERINGS)
def test_entry_point_groups_duplicates(entry):
    if entry in CLUSTERINGS:
        assert_same_partition(CLUSTERINGS[entry](DUPLICATES, 7), np.arange(2100) % 7)
    else:
        assert (
            oracles.compute_label_agreement(EMBEDDINGS[entry](DUPLICATES), np.arange(2100) % 7)
            > 0.99
        )


@parametrize_entries(SEARCHES)
def test_kneighbors_excludes_query_by_index_among_duplicates(entry):
    assert_array_equal(SEARCHES[entry](DUPLICATES), oracles.find_neighbors(DUPLICATES, 5)[1])


@parametrize_entries(EMBEDDINGS)
@pytest.mark.parametrize("shape", [(2, 6), (3, 6), (12, 6), (31, 6), (90, 1)])
def test_embedding_accepts_few_samples_or_one_feature(entry, shape, rng):
    points = EMBEDDINGS[entry](rng.normal(size=shape))
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == shape[0]


AFFINE_TRANSFORMS = {
    "tiny": (1e-20, 0, np.float64, 1e-5),
    "huge": (1e20, 0, np.float64, 1e-5),
    "tiny float32": (1e-20, 0, np.float32, 1e-4),
    "huge float32": (1e20, 0, np.float32, 1e-4),
    "far": (1, 1e9, np.float64, 1e-5),
    "far float32": (1, 1e4, np.float32, 1e-4),
}


@parametrize_entries(EMBEDDINGS | THREE_CLUSTERINGS | SEARCHES | PROJECTIONS | SCALERS | SCORES)
@pytest.mark.parametrize("transform_name", AFFINE_TRANSFORMS)
def test_entry_point_is_invariant_to_scale_and_offset(blobs, entry, transform_name):
    scale, offset, dtype, tolerance = AFFINE_TRANSFORMS[transform_name]
    transformed = (blobs * scale + offset).astype(dtype)
    result = ENTRY_POINTS[entry](transformed)
    if entry in EMBEDDINGS:
        assert oracles.compute_label_agreement(result, make_blob_labels(blobs)) == 1
    elif entry in THREE_CLUSTERINGS:
        assert_same_partition(result, make_blob_labels(blobs))
    else:
        # Inverts the transform in float64, so that both inputs have the same rounding error.
        expected = ENTRY_POINTS[entry]((transformed.astype(float) - offset) / scale)
        result = result / (scale if entry in PROJECTIONS else 1)
        # A float32 model's mean has the same rounding error as its samples.
        rounding = np.spacing(dtype(offset)) if entry in PROJECTIONS else 0
        assert_allclose(result, expected, rtol=tolerance, atol=tolerance + rounding)


@parametrize_entries(EMBEDDINGS | CLUSTERINGS | SEARCHES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_entry_point_tolerates_extreme_outlier(blobs, entry, dtype):
    points = np.vstack([blobs, np.full(6, 1e7)]).astype(dtype)
    groups = np.append(make_blob_labels(blobs), 3)
    if entry in CLUSTERINGS:
        assert_same_partition(CLUSTERINGS[entry](points, 4), groups)
    elif entry in SEARCHES:
        assert_array_equal(SEARCHES[entry](points), oracles.find_neighbors(points, 5)[1])
    else:
        assert oracles.compute_label_agreement(EMBEDDINGS[entry](points)[:90], groups[:90]) == 1


@parametrize_entries(
    {name: operation for name, operation in CLUSTERINGS.items() if "KMeans" in name}
)
def test_kmeans_warns_on_more_clusters_than_distinct_samples(entry):
    with pytest.warns(ConvergenceWarning, match="only 3 of the 5"):
        labels = CLUSTERINGS[entry](np.tile(DUPLICATES[:3], (10, 1)), 5)
    assert_same_partition(labels, np.arange(30) % 3)


@parametrize_entries(CLUSTERINGS)
@pytest.mark.parametrize(
    "points", [np.indices((5, 5)).reshape(2, -1).T, np.arange(6)[:, None]], ids=["grid", "line"]
)
def test_clustering_returns_exactly_k_clusters_with_ties(entry, points):
    assert len(np.unique(CLUSTERINGS[entry](points, 3))) == 3


@parametrize_entries(SCALERS)
def test_scaler_maps_constant_feature_to_zero(blobs, entry):
    blobs[:, 1] = 0.37
    assert not SCALERS[entry](blobs)[:, 1].any()


@pytest.mark.parametrize("use_dask", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pca_whitening_is_bounded_for_rank_two_input(blobs, rng, use_dask, dtype):
    points = (blobs[:, :2] @ rng.normal(size=(2, 8))).astype(dtype)
    scores = (
        run_on_dask("PCA", "fit_transform", points, whiten=True)
        if use_dask
        else PCA(whiten=True).fit_transform(points)
    )
    assert abs(scores).max() < 6
    assert_allclose(scores[:, :2].std(axis=0, ddof=1), 1, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (PCA(2), "transform"),
        (lowdim.StandardScaler(), "transform"),
        (KMeans(3, random_state=0), "predict"),
        (KMeans(3, random_state=0), "transform"),
        (TSNE(random_state=0), "transform"),
        (UMAP(random_state=0), "transform"),
        (lowdim.CoSNE(random_state=0), "novelty"),
        (lowdim.HoroPCA(random_state=0), "transform"),
        (NearestNeighbors(), "kneighbors"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_query_result_is_independent_of_dtype(blobs, model, method, dtype):
    query = getattr(model.fit((blobs[::2] / 20).astype(dtype)), method)
    queries = (blobs[1::2] / 20).astype(np.float32)
    assert_allclose(query(queries), query(queries.astype(float)), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "operation",
    [
        lambda d: TSNE(metric="precomputed").fit_transform(d),
        lambda d: UMAP(metric="precomputed", random_state=0).fit_transform(d),
        lambda d: lowdim.HyperbolicTSNE(metric="precomputed").fit_transform(d),
        lambda d: AgglomerativeClustering(3, linkage="average", metric="precomputed").fit_predict(
            d
        )[:, None],
        lambda d: (
            make_blob_labels(d)[:, None]
            * (metrics.silhouette_samples(d, make_blob_labels(d), metric="precomputed") > 0.2)[
                :, None
            ]
        ),
    ],
)
def test_entry_point_does_not_modify_precomputed_distances(blobs, operation):
    distances = oracles.compute_distances(blobs, blobs)
    assert oracles.compute_label_agreement(operation(distances), make_blob_labels(blobs)) == 1
    assert_array_equal(distances, oracles.compute_distances(blobs, blobs))


@pytest.mark.parametrize("linkage", LINKAGES[1:])
def test_cosine_metric_handles_zero_and_parallel_vectors(linkage):
    points = np.array([[0, 0], [0, 0], [0.1, 0.7], [0.1, 0.7], [0.3, 2.1]])
    heights = AgglomerativeClustering(metric="cosine", linkage=linkage).fit(points).distances_
    assert heights.min() >= 0
    assert_allclose(heights, [0, 0, 0, 1], atol=1e-15)
    assert_same_partition(KMeans(2, metric="cosine").fit_predict(points), [0, 0, 1, 1, 1])
    assert_allclose(metrics.silhouette_samples(points, [0, 0, 1, 1, 1], metric="cosine"), 1)


def test_umap_cosine_metric_handles_zero_and_parallel_vectors():
    points = np.array([[0, 0], [0, 0], [0.1, 0.7], [0.1, 0.7], [0.3, 2.1]])
    model = UMAP(n_neighbors=2, metric="cosine").fit(points)
    assert np.isfinite(model.embedding_).all()
    assert model.graph_[0, 1] == 1
    assert model.graph_[:2, 2:].nnz == 0


@parametrize_entries(POINCARE_OPERATIONS)
def test_entry_point_accepts_points_near_boundary_and_rejects_unit_norm(blobs, entry):
    points = blobs / 20
    points[57] = np.eye(6)[0] * (1 - 1e-9)
    assert np.isfinite(POINCARE_OPERATIONS[entry](points)).all()
    points[57, 0] = 1
    with pytest.raises(ValueError, match="row 58" if entry.startswith("lowdim") else "row 57"):
        POINCARE_OPERATIONS[entry](points)
