"""`BaseNeighborEmbedding` and its Dask subclass support an algorithm other than t-SNE."""

import pickle
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import lowdim
from lowdim import _core
from lowdim._serialization.saved_state import export_state, import_state
from lowdim._utils.registry import ESTIMATORS, EstimatorSpec
from lowdim.dask._embedding import SubsampledEmbedding
from lowdim.manifold._base import BaseNeighborEmbedding
from lowdim.manifold._reference import ReferenceData, SimilarityKernel


@dataclass(eq=False)
class EuclideanReference(ReferenceData):
    def _build_transformer(self, data, embedding, context):
        kernel = SimilarityKernel(hyperbolic=False, scale=1)
        return self._build_placer(data, embedding, context, kernel)


class FirstFeatures(BaseNeighborEmbedding):
    """Its embedding is the first two features. It has no perplexity and no loss."""

    __module__ = "lowdim.first_features"
    _reference_class = EuclideanReference

    def __init__(self, metric="euclidean", random_state=0, verbose=0, n_jobs=None):
        self.metric = metric
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def _build_options(self):
        return SimpleNamespace(metric=_core.Metric[self.metric])

    def fit(self, X, y=None):
        metric = self._build_options().metric
        samples = self._validate_training_data(X, metric)
        distances, _ = lowdim.NearestNeighbors(n_neighbors=15).fit(samples).kneighbors()
        data = self._copy_training_data(samples, metric)
        self._reference = EuclideanReference(data, metric.name, distances.mean(axis=1), 15)
        self.embedding_ = samples[:, :2].copy()
        return self


class DaskFirstFeatures(SubsampledEmbedding, FirstFeatures):
    def __init__(self, *, sample_size=100_000, **options):
        super().__init__(**options)
        self.sample_size = sample_size


@pytest.fixture(autouse=True)
def register_estimator(monkeypatch):
    spec = EstimatorSpec("FirstFeatures", "first_features", is_neighbor_embedding=True)
    monkeypatch.setitem(ESTIMATORS, spec.name, spec)
    monkeypatch.setitem(sys.modules, FirstFeatures.__module__, sys.modules[__name__])


def test_subclass_transforms_and_restores_its_state(blobs):
    model = FirstFeatures()
    assert_array_equal(model.fit_transform(blobs), blobs[:, :2])
    assert_array_equal(model.transform(blobs), blobs[:, :2])
    assert model.novelty(blobs + 50).min() > model.novelty_threshold()

    state = export_state(model, include_data=True)
    assert state.custom_attributes == {}
    restored = FirstFeatures()
    import_state(restored, state)
    for copy in (restored, pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(blobs + 0.1), model.transform(blobs + 0.1))


def test_dask_subclass_needs_only_a_constructor(blobs):
    model = clone(DaskFirstFeatures(sample_size=40))
    with dask.config.set(scheduler="sync"):
        embedding = model.fit_transform(da.from_array(blobs, (25, -1))).compute()
    assert len(np.unique(model.sample_indices_)) == 40
    expected = FirstFeatures().fit(blobs[model.sample_indices_]).transform(blobs)
    assert_array_equal(embedding, expected)
