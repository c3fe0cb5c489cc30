"""`device="cuda"` through each interface. cpp/tests/gpu tests the stages."""

import pickle
import signal
from functools import partial

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array

import lowdim
from lowdim import PCA, TSNE, UMAP, KNeighborsTransformer, NearestNeighbors, _core
from lowdim.errors import InputError

CLASSES = [TSNE, UMAP, NearestNeighbors, KNeighborsTransformer]
BLOB_LABELS = np.arange(90) // 30
parametrize_embedding = pytest.mark.parametrize(
    "make_model", [partial(TSNE, perplexity=10), UMAP], ids=["TSNE", "UMAP"]
)


def has_cuda():
    try:
        _core.get_cuda_device_name()
    except InputError:
        return False
    return True


requires_cuda = pytest.mark.skipif(not has_cuda(), reason="needs a CUDA build and a GPU")
requires_no_cuda = pytest.mark.skipif(has_cuda(), reason="the cuda device is available")


@requires_no_cuda
@pytest.mark.parametrize("estimator_class", CLASSES)
def test_unavailable_device_is_an_error(blobs, estimator_class):
    with pytest.raises(InputError, match=r"device is cuda, but .*(LOWDIM_CUDA=ON|no GPU)"):
        estimator_class(device="cuda").fit(blobs)


@requires_no_cuda
def test_command_reports_unavailable_device(blobs, run_cli, tmp_path, capsys):
    np.save(tmp_path / "x.npy", blobs)
    with pytest.raises(SystemExit) as raised:
        run_cli("map", "x.npy", "--device", "cuda")
    assert "device is cuda, but" in capsys.readouterr().err + str(raised.value)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("estimator_class", CLASSES)
def test_unsupported_input_is_refused_by_name(blobs, estimator_class):
    with pytest.raises(InputError, match=r"device must be .*cuda.* got 'gpu'"):
        estimator_class(device="gpu").fit(blobs)
    with pytest.raises(InputError, match=r"metric must be euclidean or cosine .* got manhattan"):
        estimator_class(device="cuda", metric="manhattan").fit(blobs)
    with pytest.raises(InputError, match="X must be dense on the cuda device"):
        estimator_class(device="cuda").fit(random_array((100, 5000), density=0.002, rng=0))


def test_unsupported_options_are_refused_by_name(blobs):
    with pytest.raises(InputError, match="n_components must be 2 or 3 on the cuda device"):
        TSNE(1, device="cuda").fit(blobs)
    with pytest.raises(InputError, match="densmap does not run on the cuda device"):
        UMAP(densmap=True, device="cuda").fit(blobs)


@requires_no_cuda
@pytest.mark.parametrize("estimator_class", [NearestNeighbors, KNeighborsTransformer])
def test_saved_index_loads_on_the_cpu_with_a_warning(blobs, tmp_path, estimator_class):
    # The state of a fitted index does not depend on the device.
    model = estimator_class().fit(blobs).set_params(device="cuda")
    lowdim.save(model, tmp_path / "model.lowdim", include_data=True)
    for load in (
        partial(lowdim.load, tmp_path / "model.lowdim"),
        partial(pickle.loads, pickle.dumps(model)),
    ):
        with pytest.warns(UserWarning, match='The loaded model has device="cpu"'):
            loaded = load()
        assert loaded.device == "cpu"
        assert_array_equal(loaded.kneighbors()[1], oracles.find_neighbors(blobs, 5)[1])


@requires_cuda
def test_saved_index_loads_on_the_device(blobs, tmp_path):
    model = NearestNeighbors(metric="cosine", device="cuda").fit(blobs)
    lowdim.save(model, tmp_path / "model.lowdim", include_data=True)
    loaded = lowdim.load(tmp_path / "model.lowdim")
    distances, indices = oracles.find_neighbors(blobs, 5, blobs[:9] + 1, "cosine")
    assert loaded.device == "cuda"
    assert_array_equal(loaded.kneighbors(blobs[:9] + 1)[1], indices)
    assert_allclose(loaded.kneighbors(blobs[:9] + 1)[0], distances)


@requires_cuda
@parametrize_embedding
def test_saved_embedding_transforms_without_a_gpu(blobs, rng, tmp_path, run_python, make_model):
    model = make_model(device="cuda", random_state=0).fit(blobs)
    queries = blobs + 0.05 * rng.normal(size=blobs.shape)
    expected = model.transform(queries)
    nearest = oracles.find_neighbors(model.embedding_, 1, expected)[1][:, 0]
    assert_array_equal(BLOB_LABELS[nearest], BLOB_LABELS)
    lowdim.save(model, tmp_path / "model.lowdim", include_data=True)
    np.savez(tmp_path / "arrays.npz", queries=queries, expected=expected)
    script = f"""
        import lowdim, numpy as np
        model = lowdim.load({str(tmp_path / "model.lowdim")!r})
        arrays = np.load({str(tmp_path / "arrays.npz")!r})
        assert model.device == "cuda"
        assert np.array_equal(model.transform(arrays["queries"]), arrays["expected"])
    """
    run_python(script, CUDA_VISIBLE_DEVICES="")


@requires_cuda
@pytest.mark.parametrize(
    ("method", "flags", "model"),
    [("tsne", ["--perplexity", "10"], TSNE(perplexity=10)), ("umap", [], UMAP())],
    ids=["tsne", "umap"],
)
def test_command_matches_estimator(blobs, run_cli, tmp_path, method, flags, model):
    np.save(tmp_path / "x.npy", blobs)
    arguments = "map", "x.npy", "--method", method, "--device", "cuda", *flags
    table, _ = run_cli(*arguments, output="out.parquet")
    expected = model.set_params(device="cuda", random_state=0).fit_transform(blobs)
    assert_array_equal(table.iloc[:, -2:], expected)


@requires_cuda
def test_anndata_functions_separate_cell_types(make_cells):
    adata = make_cells(200)
    lowdim.anndata.pca(adata, n_comps=10)
    lowdim.anndata.tsne(adata, device="cuda")
    lowdim.anndata.umap(adata, device="cuda", key_added="from_pca")
    lowdim.anndata.neighbors(adata)
    lowdim.anndata.umap(adata, device="cuda")
    for key in ("X_tsne", "from_pca", "X_umap"):
        assert oracles.compute_label_agreement(adata.obsm[key], adata.obs["type"].to_numpy()) > 0.99


@requires_cuda
def test_umap_embeds_given_neighbors(blobs):
    distances, indices = oracles.find_neighbors(blobs, 15, blobs)
    model = UMAP(precomputed_knn=(indices, distances), device="cuda", random_state=0).fit(blobs)
    assert_allclose(model.graph_.toarray(), oracles.compute_fuzzy_graph(blobs), atol=1e-5)
    assert oracles.compute_label_agreement(model.embedding_, BLOB_LABELS) > 0.95


@requires_cuda
@pytest.mark.parametrize(
    "model",
    [
        TSNE(perplexity=10, max_iter=10**9, min_grad_norm=0, n_iter_without_progress=10**9),
        UMAP(n_epochs=10**9),
    ],
    ids=["TSNE", "UMAP"],
)
def test_keyboard_interrupt_ends_a_fit(blobs, model):
    previous_handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.set_params(device="cuda").fit(blobs)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
    assert not hasattr(model, "embedding_")


@requires_cuda
@pytest.mark.slow
@pytest.mark.parametrize("estimator_class", [TSNE, UMAP])
def test_mnist_quality_matches_the_cpu(mnist, estimator_class):
    points = PCA(50, random_state=0).fit_transform(mnist[0].reshape(70_000, -1).astype(np.float32))
    cpu, cuda = (
        estimator_class(device=device, random_state=0).fit(points) for device in ("cpu", "cuda")
    )
    cpu_recall, cuda_recall = (
        lowdim.metrics.neighbor_recall(points, model.embedding_) for model in (cpu, cuda)
    )
    assert cuda_recall == pytest.approx(cpu_recall, abs=0.005)
    if estimator_class is TSNE:
        assert cuda.kl_divergence_ == pytest.approx(cpu.kl_divergence_, abs=0.01)
