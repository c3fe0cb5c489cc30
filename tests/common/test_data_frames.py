"""Polars input, and data frame output under `set_output`."""

from datetime import date

import dask.array as da
import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim import metrics, plot
from lowdim.errors import InputError

NAMES = list("abcdef")
TRANSFORMERS = [
    lowdim.StandardScaler(),
    lowdim.PCA(2),
    lowdim.HoroPCA(2, n_init=1, max_iter=2, random_state=0),
    lowdim.KMeans(3, random_state=0),
    lowdim.TSNE(perplexity=5, max_iter=5, random_state=0),
    lowdim.HyperbolicTSNE(perplexity=5, max_iter=5, random_state=0),
    lowdim.CoSNE(perplexity=5, max_iter=5, random_state=0),
    lowdim.UMAP(n_epochs=5, random_state=0),
]
CLUSTERERS = [lowdim.AgglomerativeClustering(3), lowdim.HDBSCAN(), lowdim.Leiden(random_state=0)]
FRAME_TYPES = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


def get_class_name(model):
    return type(model).__name__


@pytest.fixture
def X(blobs):
    """Samples inside the Poincaré ball."""
    return blobs / 20


@pytest.fixture
def frame(X):
    return pl.DataFrame(X, schema=NAMES)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("model", TRANSFORMERS + CLUSTERERS, ids=get_class_name)
def test_polars_frame_gives_the_result_of_its_array(model, X, frame):
    model = clone(model)
    fit = model.fit_transform if hasattr(model, "transform") else model.fit_predict
    assert_array_equal(fit(X), fit(frame))
    assert model.feature_names_in_.tolist() == NAMES


def test_polars_queries_must_have_the_fitted_feature_names(X, frame):
    index = lowdim.NearestNeighbors().fit(frame)
    assert_array_equal(index.kneighbors(frame), lowdim.NearestNeighbors().fit(X).kneighbors(X))
    with pytest.raises(ValueError, match="feature names should match"):
        index.kneighbors(frame.rename({"a": "z"}))


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Int64, pl.UInt16, pl.Decimal(9, 2)], ids=str)
def test_polars_column_types_are_converted_and_unchanged(rng, dtype):
    values = rng.integers(100, size=(20, 1))
    frame = pl.DataFrame(values).cast(dtype)
    scaled = lowdim.StandardScaler().fit_transform(frame)
    assert scaled.dtype == (np.float32 if dtype == pl.Float32 else np.float64)
    assert_allclose(scaled, (values - values.mean()) / values.std(), rtol=1e-6)
    assert_array_equal(frame.cast(pl.Int64), values)


def test_polars_column_of_arrays_is_a_matrix(X):
    assert_array_equal(lowdim.PCA(2).fit_transform(pl.Series(X)), lowdim.PCA(2).fit_transform(X))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int32, pl.Boolean], ids=str)
def test_polars_null_is_nan(frame, dtype):
    frame = frame.with_columns(g=pl.Series([1, 0, None] * 30).cast(dtype))
    assert_array_equal(lowdim.StandardScaler().fit_transform(frame)[:3, 6], [1, -1, np.nan])
    with pytest.raises(InputError, match="NaN at row 2, column 6"):
        lowdim.PCA().fit(frame)


@pytest.mark.parametrize(
    "call",
    [
        lambda frame: lowdim.PCA().fit(frame),
        lambda frame: lowdim.NearestNeighbors().fit(frame),
        lambda frame: metrics.silhouette_score(frame, np.arange(90) % 3),
        lambda frame: metrics.trustworthiness(np.ones((90, 2)), frame),
        lambda frame: lowdim.poincare.radius(frame),
        lambda frame: plot.scatter(frame),
        lambda frame: plot.explore(frame),
        lambda frame: plot.explore(np.eye(90, 2), X=frame),
    ],
)
def test_invalid_polars_frame_error_names_the_cause(call, frame):
    with pytest.raises(InputError, match=r"is a LazyFrame: call its collect\(\)"):
        call(frame.lazy())
    with pytest.raises(InputError, match="must be numeric, but column 'g' is String"):
        call(frame.with_columns(g=pl.lit("text")))
    with pytest.raises(InputError, match="must be numeric, but column 'g' is Date"):
        call(frame.with_columns(g=date(2020, 1, 1)))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["u", "v", "w"])], ids=str)
def test_polars_series_are_labels(X, frame, dtype):
    names = ["u", "v", "w"] * 30
    labels = pl.Series(names, dtype=dtype)
    assert metrics.silhouette_score(frame, labels) == metrics.silhouette_score(X, names)
    assert metrics.adjusted_rand_score(labels, names) == 1
    ticks = plot.silhouette(frame["a"], labels).get_yticklabels()
    assert [tick.get_text() for tick in ticks] == ["u", "v", "w"]
    assert {trace.name for trace in plot.interactive(frame[:, :2], labels).data} >= set(names)
    with pytest.raises(InputError, match="labels is missing at row 0"):
        metrics.silhouette_score(frame, labels.shift())
    with pytest.raises(InputError, match="labels is a LazyFrame"):
        plot.scatter(frame[:, :2], labels.to_frame().lazy())


def test_polars_frame_is_an_edge_list():
    edges = [("b", "a"), ("c", "a"), ("d", "b")]
    frame = pl.DataFrame(edges, orient="row")
    model = lowdim.PoincareEmbedding(random_state=0)
    assert_array_equal(model.fit_transform(frame), model.fit_transform(edges))
    with pytest.raises(InputError, match="edges is a LazyFrame"):
        model.fit(frame.lazy())


@pytest.mark.parametrize("container", FRAME_TYPES)
@pytest.mark.parametrize("model", TRANSFORMERS, ids=get_class_name)
def test_set_output_and_global_config_give_data_frames(model, container, X):
    model = clone(model)
    expected = [model.fit_transform(X), model.transform(X[:5])]
    with config_context(transform_output=container):
        results = [model.fit_transform(X)]
    results.append(model.set_output(transform=container).transform(X[:5]))
    for result, values in zip(results, expected, strict=True):
        assert isinstance(result, FRAME_TYPES[container])
        assert list(result.columns) == model.get_feature_names_out().tolist()
        assert_array_equal(result, values)


@pytest.mark.parametrize("container", FRAME_TYPES)
def test_global_config_does_not_affect_internal_transforms(container, make_cells, X):
    adata = make_cells(100)
    with config_context(transform_output=container):
        lowdim.anndata.pca(adata, 5, scale=True)
        lowdim.anndata.tsne(adata, perplexity=5, max_iter=5)
        lowdim.anndata.umap(adata)
        page = plot.explore(X)
    assert [type(values) for values in adata.obsm.values()] == [np.ndarray] * 3
    assert page.html == plot.explore(X).html


def fail_on_read(block):
    pytest.fail("a block of the input was computed")


def collect(lazy_frame):
    return lazy_frame.collect() if isinstance(lazy_frame, pl.LazyFrame) else lazy_frame.compute()


@pytest.mark.parametrize("container", FRAME_TYPES)
@pytest.mark.parametrize("name", ["StandardScaler", "PCA", "KMeans", "TSNE", "UMAP"])
def test_set_output_is_lazy_on_dask(name, container, X):
    (local_model,) = (model for model in TRANSFORMERS if get_class_name(model) == name)
    model = getattr(lowdim.dask, name)(**local_model.get_params())
    samples = da.from_array(X.astype(np.float32), (40, -1))
    expected = model.fit_transform(samples).compute()
    with config_context(transform_output=container):
        results = [model.fit_transform(samples)]
    results.append(model.set_output(transform=container).transform(samples))
    model.transform(samples.map_blocks(fail_on_read, meta=samples._meta))
    for result in map(collect, results):
        assert list(result.columns) == model.get_feature_names_out().tolist()
        assert_array_equal(result.to_numpy(), expected, strict=True)
    assert isinstance(model.transform(X), FRAME_TYPES[container])


@pytest.mark.parametrize("container", FRAME_TYPES)
def test_dask_pipeline_passes_lazy_frames_between_steps(container, X):
    frame = pd.DataFrame(X, columns=NAMES, index=np.arange(90) * 2)
    pipeline = make_pipeline(lowdim.dask.StandardScaler(), lowdim.dask.PCA(2))
    samples = dd.from_pandas(frame, npartitions=3)
    pipeline.set_output(transform=container).fit(samples)
    pipeline.transform(samples.map_partitions(fail_on_read, meta=frame[:0]))
    result = collect(pipeline.transform(samples))
    assert pipeline[1].feature_names_in_.tolist() == NAMES
    assert_allclose(result, pipeline.transform(frame), atol=1e-12)
    assert container == "polars" or result.index.equals(frame.index)


def test_dask_data_frame_output_rejects_sparse_result(X):
    scaler = lowdim.dask.StandardScaler(with_mean=False).set_output(transform="pandas")
    with pytest.raises(InputError, match="pandas output must be dense"):
        scaler.fit_transform(da.from_array(X).map_blocks(sparse.csr_array))
