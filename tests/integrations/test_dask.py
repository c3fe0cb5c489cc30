"""The Dask estimators, on a local cluster of two worker processes."""

import os
import pickle
import signal
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import oracles
import pandas as pd
import pytest
from distributed import Client, LocalCluster, futures_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim.dask import PCA, TSNE, UMAP, KMeans, StandardScaler, apply
from lowdim.errors import InputError


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",  # test processes would race for the default port
    }
    # The cluster closes a worker permanently if it is absent this long after any earlier failure,
    # as it can be while a later test's failure restarts it.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def hide_chunk_sizes(X):
    """Returns the same array with unknown chunk sizes."""
    return X[da.ones(len(X), dtype=bool, chunks=X.chunks[:1])]


CHUNKINGS = {
    "one": lambda x: da.from_array(x, -1),
    "many": lambda x: da.from_array(x, (23, -1)),
    "columns": lambda x: da.from_array(x, (300, 4)),
    "uneven and empty": lambda x: da.from_array(x, ((0, 1, 0, 400, 2, len(x) - 403, 0), -1)),
    "unknown": lambda x: hide_chunk_sizes(da.from_array(x, ((100, 0, 1, len(x) - 101), -1))),
}


@pytest.fixture(params=CHUNKINGS)
def to_dask(request):
    return CHUNKINGS[request.param]


@pytest.fixture
def X(rng):
    return rng.normal(size=(600, 6)) + 8 * np.eye(3, 6)[np.arange(600) % 3]


def assert_same_fit(lazy, in_memory_model, tolerance=1e-9):
    fitted = [name for name in vars(in_memory_model) if name.endswith("_")]
    assert fitted
    for name in fitted:
        assert_allclose(
            np.asarray(getattr(lazy, name)), getattr(in_memory_model, name), tolerance, tolerance
        )


def assert_lazy_equal(lazy, expected, tolerance=1e-9):
    assert isinstance(lazy, da.Array)
    result = lazy.compute()
    assert (lazy.dtype, result.dtype, lazy.shape[1:]) == (
        expected.dtype,
        expected.dtype,
        expected.shape[1:],
    )
    assert_allclose(result, expected, tolerance, tolerance)


@pytest.mark.parametrize("model", [StandardScaler(), PCA(0.9, whiten=True)], ids=repr)
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4), (np.int16, 1e-9)]
)
def test_scaler_and_pca_match_in_memory_fit(X, to_dask, model, dtype, tolerance):
    X = (10 * X + 1000).astype(dtype)
    in_memory_model = clone(model)._to_local()
    scores, lazy = in_memory_model.fit_transform(X), model.fit_transform(to_dask(X))
    assert_same_fit(model, in_memory_model, tolerance)
    assert_lazy_equal(lazy, scores, tolerance)
    assert_lazy_equal(
        model.inverse_transform(lazy), in_memory_model.inverse_transform(scores), tolerance
    )


def test_partial_fit_and_weighted_fit_match_in_memory_fit(X, to_dask, rng):
    assert_same_fit(PCA(2).partial_fit(X[:9]).partial_fit(to_dask(X[9:])), lowdim.PCA(2).fit(X))
    weights = rng.random(600) * (np.arange(600) > 150)
    X[:200, 2] = np.nan
    assert_same_fit(
        StandardScaler().fit(to_dask(X), sample_weight=da.from_array(weights, 77)),
        lowdim.StandardScaler().fit(X, sample_weight=weights),
    )


def test_scaler_and_pca_accept_sparse_blocks(X):
    X = X * (X > 1)
    blocks = da.from_array(X, (70, -1)).map_blocks(sparse.csr_matrix)
    assert_lazy_equal(PCA(2).fit_transform(blocks), lowdim.PCA(2).fit_transform(X))
    scaled = StandardScaler(with_mean=False).fit_transform(blocks).compute()
    assert_allclose(scaled.toarray(), X / X.std(axis=0))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_kmeans_matches_in_memory_fit_with_same_init(X, to_dask, metric, rng):
    # The last cluster is initially empty.
    initial_centers = np.vstack([X[:4], np.full(6, -1e6)])
    weights = rng.random(600) if metric == "cosine" else None
    model = KMeans(5, init=initial_centers, metric=metric, max_iter=8).fit(
        to_dask(X), sample_weight=weights
    )
    in_memory_model = clone(model)._to_local().fit(X, sample_weight=weights)
    assert_same_fit(model, in_memory_model)
    assert_lazy_equal(model.predict(to_dask(X)), in_memory_model.labels_)
    assert_lazy_equal(model.transform(to_dask(X)), in_memory_model.transform(X))
    assert model.score(to_dask(X)) == pytest.approx(in_memory_model.score(X))


@pytest.mark.parametrize("tol", [0, 1e-2])
def test_kmeans_convergence_matches_in_memory_fit(X, tol):
    model = KMeans(5, init=X[:5], tol=tol).fit(da.from_array(X, (200, -1)))
    assert 2 < model.n_iter_ < 100
    assert_same_fit(model, clone(model)._to_local().fit(X))


def test_kmeans_initialization_finds_small_distant_cluster(rng, monkeypatch):
    monkeypatch.setattr("lowdim.dask._seeding._SAMPLE_VALUES", 400)
    groups = np.where(np.arange(40_000) % 10_000 == 7, 9, np.arange(40_000) % 9)
    centers = np.vstack([20 * rng.normal(size=(9, 4)), np.full(4, 3000)])
    X = rng.normal(size=(40_000, 4)) + centers[groups]
    labels = KMeans(10, random_state=0).fit_predict(da.from_array(X, (5000, -1)))
    assert lowdim.metrics.adjusted_rand_score(groups, labels.compute()) == 1


def test_kmeans_reports_too_few_samples(X):
    with pytest.warns(ConvergenceWarning, match="only 3 of the 5"):
        model = KMeans(5, random_state=0).fit(da.from_array(np.tile(X[:3], (9, 1)), (4, -1)))
    assert model.inertia_ < 1e-20
    with pytest.raises(ValueError, match="n_samples=3 must be at least n_clusters=50"):
        KMeans(50).fit(da.from_array(X[:3]))


@pytest.mark.parametrize(("dask_class", "local_class"), [(TSNE, lowdim.TSNE), (UMAP, lowdim.UMAP)])
def test_embedding_fits_subsample_and_transforms_all_samples(X, to_dask, dask_class, local_class):
    model = dask_class(sample_size=200, random_state=0)
    points = model.fit_transform(to_dask(X))
    single_chunk_model = dask_class(sample_size=200, random_state=0).fit(da.from_array(X))
    assert_array_equal(model.sample_indices_, single_chunk_model.sample_indices_)
    in_memory_model = local_class(random_state=0).fit(X[model.sample_indices_])
    assert_array_equal(model.embedding_, in_memory_model.embedding_)
    assert_lazy_equal(points, in_memory_model.transform(X), 0)
    assert_lazy_equal(model.novelty(to_dask(X + 9)), in_memory_model.novelty(X + 9), 0)
    assert (oracles.find_neighbors(points.compute(), 1)[1][:, 0] % 3 == np.arange(600) % 3).all()


LABEL_FORMATS = {
    "list": lambda y: [None if label < 0 else f"class {label}" for label in y],
    "array": CHUNKINGS["one"],
    "unknown chunks": lambda y: hide_chunk_sizes(da.from_array(y, 70)),
    "series": lambda y: dd.from_pandas(
        pd.Series(pd.Categorical.from_codes(y, ["a", "b"])), npartitions=3
    ),
}


@pytest.mark.parametrize("convert_labels", LABEL_FORMATS.values(), ids=LABEL_FORMATS)
def test_umap_is_supervised_by_labels_of_subsample(X, rng, convert_labels):
    y = rng.integers(-1, 2, len(X))
    model = UMAP(10, sample_size=200, random_state=0)
    model.fit_transform(da.from_array(X, (250, -1)), convert_labels(y))
    indices = model.sample_indices_
    expected = lowdim.UMAP(10, random_state=0).fit(X[indices], y[indices])
    assert_array_equal(model.graph_.toarray(), expected.graph_.toarray())
    assert_array_equal(model.embedding_, expected.embedding_)


def test_umap_rejects_continuous_target_unless_it_is_ignored(X):
    lazy = da.from_array(X, (250, -1))
    with pytest.raises(InputError, match="y is continuous"):
        UMAP(sample_size=200).fit(lazy, lazy[:, 0])
    model = UMAP(sample_size=200, target_metric=None, random_state=0)
    expected = clone(model).fit(lazy).embedding_
    assert_array_equal(model.fit(lazy, lazy[:, 0]).embedding_, expected)


def test_umap_loads_as_in_memory_estimator(X, tmp_path):
    model = UMAP(sample_size=200, min_dist=0.3, random_state=0).fit(da.from_array(X, (250, -1)))
    lowdim.save(model, tmp_path / "model", include_data=True)
    loaded = lowdim.load(tmp_path / "model")
    assert (type(loaded), loaded.min_dist) == (lowdim.UMAP, 0.3)
    assert_array_equal(loaded.graph_.toarray(), model.graph_.toarray())
    assert_array_equal(loaded.transform(X), model.transform(X))


MODELS = [
    StandardScaler(),
    PCA(2),
    KMeans(3, random_state=0),
    TSNE(sample_size=100, random_state=0),
    UMAP(sample_size=100, random_state=0),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_non_finite_error_message_has_global_row_index(X, to_dask, model):
    model = clone(model).fit(X)
    kind = "infinity" if isinstance(model, StandardScaler) else "NaN"
    X[[517, 590], 4] = np.inf if kind == "infinity" else np.nan
    with pytest.raises(ValueError, match=f"{kind} at row 517, column 4"):
        clone(model).fit(to_dask(X))
    X[590] = 0
    with pytest.raises(ValueError, match=f"{kind} at row 517, column 4"):
        model.transform(to_dask(X)).compute()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_fit_error_has_the_global_row_index(X, to_dask, model):
    X[517, 4] = np.inf
    with pytest.raises(InputError) as caught:
        clone(model).fit(to_dask(X))
    assert (caught.value.parameter, caught.value.row, caught.value.column) == ("X", 517, 4)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_transform_error_has_the_global_row_index(X, to_dask, model):
    model = clone(model).fit(X)
    X[517, 4] = np.inf
    with pytest.raises(InputError) as caught:
        model.transform(to_dask(X)).compute()
    assert (caught.value.parameter, caught.value.row, caught.value.column) == ("X", 517, 4)


def test_tsne_maps_the_row_index_of_an_error_in_its_sample(X):
    X /= 100
    lazy = da.from_array(X, (250, -1))
    model = TSNE(sample_size=100, metric="poincare", random_state=0)
    row = model.fit(lazy).sample_indices_[60]
    X[row] = 1
    with pytest.raises(InputError, match=f"row {row} of X has norm") as caught:
        model.fit(da.from_array(X, (250, -1)))
    assert caught.value.row == row


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: PCA().fit(x[:0]), "X has 0 samples"),
        (lambda x: PCA().fit(x[:, 0]), "2-D array"),
        (lambda x: PCA(2).fit(x).transform(x[:, :5]), "5 features"),
        (lambda x: KMeans(0).fit(x), "n_clusters must be positive"),
        (lambda x: KMeans(2, init=np.eye(3)).fit(x), r"init must have shape \(2, 6\)"),
        (lambda x: KMeans(2).fit(x, sample_weight=np.ones(3)), r"shape \(600,\), got \(3,\)"),
        (lambda x: KMeans(2).fit(x, sample_weight=399 - np.arange(600)), "got -1 at row 400"),
        (lambda x: TSNE(metric="precomputed").fit(x), "precomputed"),
        (lambda x: UMAP(sample_size=50).fit(x, np.zeros(50)), "y has 50 labels, but X has 600"),
        (lambda x: UMAP(sample_size=50).fit(x, x[1:, 0]), "y has 599 labels, but X has 600"),
        (lambda x: PCA().fit(dd.from_pandas(pd.DataFrame({"name": ["a"]}))), "column 'name'"),
    ],
)
def test_estimators_reject_invalid_input(X, call, message):
    with pytest.raises(ValueError, match=message):
        call(da.from_array(X, (250, -1)))


def test_dask_pipeline_loads_as_in_memory_pipeline(X, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path / "rows")
    lazy = dd.read_parquet(tmp_path / "rows")
    pipeline = make_pipeline(*map(clone, [*MODELS[:2], MODELS[3], MODELS[2]]))
    labels = pipeline.fit_predict(lazy).compute()
    assert lowdim.metrics.adjusted_rand_score(labels, np.arange(600) % 3) == 1

    lowdim.save(pipeline, tmp_path / "model", include_data=True)
    loaded = lowdim.load(tmp_path / "model")
    assert [type(step) for step in loaded] == [
        lowdim.StandardScaler,
        lowdim.PCA,
        lowdim.TSNE,
        lowdim.KMeans,
    ]
    assert_array_equal(loaded[-1].labels_, labels)
    assert_array_equal(loaded.predict(frame), labels)
    assert_lazy_equal(apply(loaded, lazy, "predict"), labels)
    with pytest.raises(ValueError, match="feature names should match"):
        apply(loaded, lazy[list("bacdef")], "predict")


def test_kmeans_labels_do_not_depend_on_cluster_futures(X):
    model = KMeans(3, random_state=0).fit(da.from_array(X, (100, -1)))
    assert not futures_of(model.labels_)
    assert_array_equal(model.labels_.compute(scheduler="sync"), model.predict(X))


def test_transform_is_lazy(X):
    def raise_read_error(block):
        raise OSError("the disk is gone")

    broken = da.from_array(X, (100, -1)).map_blocks(raise_read_error, meta=X[:0])
    result = lowdim.dask.PCA(2).fit(X).transform(hide_chunk_sizes(broken))
    with pytest.raises(OSError, match="the disk is gone"):
        result.compute()


@pytest.mark.parametrize("model", MODELS[1:], ids=lambda model: type(model).__name__)
def test_result_is_bitwise_equal_after_worker_failure(X, model, tmp_path, client):
    da.from_array(X, (50, -1)).to_zarr(tmp_path / "rows.zarr")
    stored = da.from_zarr(tmp_path / "rows.zarr")
    expected = clone(model).fit_transform(stored).compute()

    def kill_worker_once(block, trigger, block_id=None):
        if block_id[0] == 7 and trigger.exists():
            trigger.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    def make_failing_array(name):
        (tmp_path / name).touch()
        return stored.map_blocks(kill_worker_once, trigger=tmp_path / name, meta=X[:0])

    result = clone(model).fit(make_failing_array("fit")).transform(make_failing_array("transform"))
    assert_array_equal(result.compute(), expected)
    assert os.listdir(tmp_path) == ["rows.zarr"]
    client.wait_for_workers(2, timeout=120)


@pytest.mark.skipif(sys.platform != "linux", reason="lists the threads in /proc")
def test_dask_task_uses_one_thread(run_python):
    """Uses no worker, since a worker's environment would already limit OpenMP threads."""
    run_python("""
        import os, dask, dask.array as da, numpy as np
        from lowdim.dask import KMeans
        dask.config.set(scheduler="sync")
        X = np.random.default_rng(0).normal(size=(60_000, 100))
        model = KMeans(64, init=X[:64], max_iter=3)
        blocks = da.from_array(X, (30_000, -1))
        thread_ids = set(os.listdir("/proc/self/task"))
        model.fit(blocks).transform(blocks).compute()
        assert set(os.listdir("/proc/self/task")) <= thread_ids
    """)


def test_pca_resolves_small_variances_beside_a_large_feature(X, to_dask):
    X[:, 0] *= 1e9
    expected = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / 599
    model = PCA(4).fit(to_dask(X))
    assert_allclose(model.explained_variance_, expected[:4], rtol=1e-6)
    assert_allclose(model.noise_variance_, expected[4:].mean(), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("region", [np.s_[:7], np.s_[:400], np.s_[:7, 4]], ids=str)
def test_kmeans_matches_in_memory_fit_with_fill_values(X, dtype, region):
    X = X.astype(dtype)
    X[region] = 9.96921e36
    expected = lowdim.KMeans(4, random_state=0).fit(X)
    model = KMeans(4, random_state=0).fit(da.from_array(X, (97, -1)))
    assert lowdim.metrics.adjusted_rand_score(expected.labels_, model.labels_.compute()) == 1
    assert model.inertia_ == pytest.approx(expected.inertia_)


def test_kmeans_moves_an_empty_center_to_a_fill_value(X):
    X[300] = 9.96921e36
    model = KMeans(6, init=np.vstack([X[:5], np.full(6, -1e3)]))
    model.fit(da.from_array(X, (200, -1)))
    assert model.n_iter_ > 3
    assert_same_fit(model, clone(model)._to_local().fit(X))


def test_pickled_kmeans_holds_labels_but_no_samples(X):
    model = KMeans(3, random_state=0).fit(da.from_array(X, (200, -1)))
    for original in (model, model._to_local()):
        content = pickle.dumps(original)
        assert not [row for row in X if row.tobytes() in content]
        loaded = pickle.loads(content)
        assert type(loaded.labels_) is type(original.labels_)
        assert_array_equal(loaded.labels_, model.predict(X))
        assert_array_equal(loaded.predict(X), model.predict(X))
