import json
import pickle
import zipfile

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import (
    EDGES,
    MODEL_DIRECTORY,
    SAMPLES,
    collect_outputs,
    fit_models,
    read_expected_outputs,
)
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.validation import check_is_fitted

import lowdim
from lowdim import PCA, TSNE, UMAP, load, save
from lowdim._io.dataset import detach_schema
from lowdim._serialization.migrations import VERSION
from lowdim._serialization.saved_state import export_state
from lowdim._utils.pipelines import get_pipeline_steps


def list_model_names(version):
    return sorted(path.stem for path in (MODEL_DIRECTORY / f"version{version}").glob("*.lowdim"))


NAMES = list_model_names(VERSION)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lowdim"


def test_every_estimator_has_saved_model_fixture():
    exported = (getattr(lowdim, name) for name in lowdim.__all__)
    assert {
        k.__name__ for k in exported if isinstance(k, type) and issubclass(k, BaseEstimator)
    } < set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_save_and_pickle_round_trip_preserves_outputs(name, path):
    model = fit_models()[name]
    save(model, path, include_data=True)
    copies = load(path), pickle.loads(pickle.dumps(model))
    expected = collect_outputs(name, model)
    for copy in copies:
        assert (type(copy), vars(copy).keys()) == (type(model), vars(model).keys())
        assert_array_equal(collect_outputs(name, copy), expected)
        assert clone(copy).get_params().keys() == model.get_params().keys()


@pytest.mark.parametrize(
    "file",
    sorted(MODEL_DIRECTORY.glob("*/*.lowdim")),
    ids=lambda file: f"{file.parent.name}-{file.stem}",
)
def test_load_reads_every_format_version(file):
    expected = read_expected_outputs(file.parent)[file.stem]
    assert_allclose(collect_outputs(file.stem, load(file)), expected, atol=5e-3)


def read_manifest(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def collect_key_paths(tree, prefix=""):
    """The paths of all keys in a manifest, which describe its layout without its values."""
    if isinstance(tree, dict):
        children = tree.items()
    else:
        children = enumerate(tree) if isinstance(tree, list) else ()
    return {prefix}.union(*(collect_key_paths(item, f"{prefix}/{key}") for key, item in children))


@pytest.mark.parametrize("name", NAMES)
def test_every_attribute_is_declared(name):
    model = fit_models()[name]
    collect_outputs(name, model)  # methods may cache attributes
    for estimator in (model, clone(model), *get_pipeline_steps(model)):
        assert export_state(estimator, include_data=True).custom_attributes == {}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("TSNE", {"perplexity": 5}), ("PCA", {}), ("StandardScaler", {}), ("KMeans", {})],
)
def test_every_attribute_of_a_dask_estimator_is_declared(name, parameters):
    model = getattr(lowdim.dask, name)(**parameters).fit(da.from_array(SAMPLES.to_numpy(), (20, 4)))
    assert export_state(model._to_local(), include_data=True).custom_attributes == {}


@pytest.mark.parametrize("name", NAMES)
def test_save_writes_every_key_of_the_current_version(name, path):
    save(fit_models()[name], path, include_data=True)
    expected = read_manifest(MODEL_DIRECTORY / f"version{VERSION}" / f"{name}.lowdim")
    assert collect_key_paths(expected) <= collect_key_paths(read_manifest(path))


@pytest.mark.parametrize("name", list_model_names(1))
def test_migration_restores_every_attribute(name):
    loaded = load(MODEL_DIRECTORY / "version1" / f"{name}.lowdim")
    for actual, expected in zip(
        get_pipeline_steps(loaded), get_pipeline_steps(fit_models()[name]), strict=True
    ):
        assert vars(actual).keys() == vars(expected).keys()


@pytest.mark.parametrize("name", NAMES)
def test_unfitted_estimator_round_trips(name, path):
    model = clone(fit_models()[name])
    save(model, path)
    loaded = load(path)
    assert (type(loaded), vars(loaded).keys()) == (type(model), vars(model).keys())
    with pytest.raises(NotFittedError):
        check_is_fitted(loaded)


def test_attributes_set_by_other_code_survive_migration_and_save(path):
    attributes = {
        "_sklearn_output_config": {"dict": {"transform": "pandas"}},
        "_input_categories": {"dict": {"color": {"list": ["red", "blue"]}}},
        "_input_medians": {"list": [0.5]},
        "source": "survey",
        "_revision": 7,
    }
    tree = {"estimator": ["PCA", {"dict": attributes}]}
    with zipfile.ZipFile(path, "w") as archive:
        manifest = {"format": "lowdim model", "version": 1, "arrays": 0, "model": tree}
        archive.writestr("model.json", json.dumps(manifest))
    migrated = load(path)
    custom_attributes = export_state(migrated, include_data=True).custom_attributes
    assert custom_attributes == {"source": "survey", "_revision": 7}
    save(migrated, path)
    for model in (migrated, load(path)):
        schema = detach_schema(model)
        assert (schema.categories, schema.medians) == ({"color": ["red", "blue"]}, [0.5])
        assert (model.source, model._revision) == ("survey", 7)
        assert list(model.fit_transform(SAMPLES).columns) == ["pca0", "pca1", "pca2", "pca3"]


def test_precomputed_tsne_keeps_transform_without_include_data(path):
    distances = pairwise_distances(SAMPLES)
    model = TSNE(perplexity=5, metric="precomputed").fit(distances)
    for include_data in (None, False):
        save(model, path, include_data=include_data)
        assert_array_equal(load(path).transform(distances + 0.1), model.transform(distances + 0.1))


def fit_umap_on_each_input():
    X = SAMPLES.to_numpy()
    lists = lowdim.NearestNeighbors(n_neighbors=15).fit(X).kneighbors(X)[::-1]
    return [
        UMAP(init=X[:, :2], densmap=True).fit(X, np.arange(40) % 3 - 1),
        UMAP(precomputed_knn=lists).fit(X),
        UMAP(metric="precomputed").fit(pairwise_distances(X)),
    ]


def test_umap_round_trip_preserves_graph_and_parameters(path):
    for model in fit_umap_on_each_input():
        save(model, path, include_data=True)
        loaded = load(path)
        assert type(loaded.graph_) is type(model.graph_)
        assert_array_equal(loaded.graph_.toarray(), model.graph_.toarray(), strict=True)
        assert (loaded.a_, loaded.b_, loaded.n_epochs_) == (model.a_, model.b_, model.n_epochs_)
        np.testing.assert_equal(loaded.get_params(), model.get_params())


def test_umap_saves_only_the_embedding_without_include_data(path):
    for model in fit_umap_on_each_input():
        with pytest.raises(ValueError, match=r"UMAP contains a copy.*include_data=True"):
            save(model, path)
        save(model, path, include_data=False)
        with np.load(path) as archive:
            arrays = [archive[name] for name in archive.files if name[0].isdigit()]
        assert {array.tobytes() for array in arrays} == {model.embedding_.tobytes()}
        assert_array_equal(load(path).embedding_, model.embedding_)
        save(load(path), path)
        assert hasattr(model, "graph_")


def test_save_preserves_node_names_and_random_state(path):
    rng = np.random.RandomState(3)
    model = lowdim.PoincareEmbedding(random_state=rng).fit([*EDGES, (np.inf, np.int8(7))])
    save(model, path)
    assert load(path).nodes_ == model.nodes_
    assert load(path).random_state.random() == rng.random()


def test_save_writes_training_data_only_with_include_data(path):
    model = make_pipeline(TSNE(perplexity=5, callback=lambda *_: False)).fit(SAMPLES)
    with pytest.raises(
        ValueError, match=r"TSNE contains a copy of its training data.*include_data=True"
    ):
        save(model, path)
    assert not list(path.parent.iterdir())
    for include_data in (True, False):
        save(model, path, include_data=include_data)
        assert (SAMPLES.to_numpy()[7].tobytes() in path.read_bytes()) == include_data
    assert_array_equal(load(path)[0].embedding_, model[0].embedding_)
    with pytest.raises(ValueError, match="saved with include_data=False"):
        load(path)[0].transform(SAMPLES)
    assert model.transform(SAMPLES).shape == (40, 2)
    for include_data in (None, False):
        with pytest.raises(ValueError, match="unusable without it"):
            save(lowdim.NearestNeighbors().fit(SAMPLES), path, include_data=include_data)


def test_failed_save_preserves_existing_file(path, monkeypatch):
    save(PCA(1), path)
    path.chmod(0o600)
    with pytest.raises(ValueError, match=r"Pipeline\.steps contains a Normalizer"):
        save(make_pipeline(Normalizer(), PCA()), path)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            save(PCA(2), path)
    assert (load(path).n_components, list(path.parent.iterdir())) == (1, [path])
    save(PCA(3), path)
    assert (load(path).n_components, path.stat().st_mode & 0o777) == (3, 0o600)


def test_load_rejects_corrupt_and_non_model_files(path):
    model = PCA(2).fit(SAMPLES)
    save(model, path)
    valid_content = path.read_bytes()
    corrupted = valid_content.replace(model.mean_.tobytes(), (2 * model.mean_).tobytes())
    npz_content = (MODEL_DIRECTORY / "version1" / "behaviour.npz").read_bytes()
    for content in (
        b"",
        valid_content[: len(valid_content) // 2],
        valid_content[:-5],
        corrupted,
        pickle.dumps(model),
        npz_content,
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a valid lowdim model"):
            load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "newer lowdim, in format version 3"),
        ({"format": "other"}, "its format is 'other'"),
        ({"model": {"estimator": ["Popen", {"dict": {}}]}}, "not a valid lowdim model.*Popen"),
        ({"arrays": 1}, "allow_pickle=False"),
    ],
)
def test_load_rejects_unsupported_archives(path, change, message):
    with zipfile.ZipFile(path, "w") as archive:
        manifest = {"format": "lowdim model", "version": 1, "arrays": 0, "model": None}
        archive.writestr("model.json", json.dumps(manifest | change))
        with archive.open("0.npy", "w") as member:
            np.save(member, np.array([None]))
    with pytest.raises(ValueError, match=message):
        load(path)


@pytest.mark.parametrize("include_data", [None, False])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_scatter_matrix_is_saved_only_on_request(path, include_data, method):
    model = getattr(PCA(2), method)(SAMPLES)
    scatter = model._scatter[2].tobytes()
    save(make_pipeline(model), path, include_data=include_data)
    assert scatter not in path.read_bytes()
    loaded = load(path)[0]
    with pytest.raises(ValueError, match="save the original model with include_data=True"):
        loaded.partial_fit(SAMPLES)
    assert_array_equal(loaded.transform(SAMPLES), model.transform(SAMPLES))
    assert_array_equal(loaded.score_samples(SAMPLES), model.score_samples(SAMPLES))

    save(model, path, include_data=True)
    assert scatter in path.read_bytes()
    assert load(path).partial_fit(SAMPLES).n_samples_ == 80


def test_initial_centers_and_edge_lengths_are_saved_only_on_request(path):
    X = np.ascontiguousarray(SAMPLES)
    graph = kneighbors_graph(X, 8, mode="distance")
    for model, sensitive_values in [
        (lowdim.KMeans(3, init=X[:3]), X[1]),
        (lowdim.AgglomerativeClustering(3, connectivity=graph), graph.data[:3]),
        (lowdim.AgglomerativeClustering(3, connectivity=graph.toarray()), graph.data[:1]),
    ]:
        model.fit(X)
        for include_data in (True, False, None):
            save(model, path, include_data=include_data)
            assert (sensitive_values.tobytes() in path.read_bytes()) == bool(include_data)
            assert_array_equal(load(path).fit(X).labels_, model.labels_)


# These two refuse include_data=False.
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"NearestNeighbors", "KNeighborsTransformer"}))
def test_no_model_saves_a_sample_without_include_data(name, path):
    save(fit_models()[name], path, include_data=False)
    content = path.read_bytes()
    assert not [value for value in SAMPLES.to_numpy().ravel()[1:] if value.tobytes() in content]
