"""A scaler whose attributes were set by hand."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import preprocessing
from sklearn.exceptions import NotFittedError

import lowdim
from lowdim import StandardScaler


def make_scaler(**attributes):
    scaler = StandardScaler()
    vars(scaler).update(attributes)
    return scaler


@pytest.mark.parametrize("mean", [2, [1, 2, 3, 4, 5, 6], np.arange(6, dtype=np.float32)[None]])
def test_transform_reads_attributes_without_fit(blobs, mean, tmp_path):
    scaler = make_scaler(mean_=mean, scale_=np.arange(1, 7))
    expected = (blobs - mean) / np.arange(1, 7)
    assert_allclose(scaler.transform(blobs), expected)
    assert_allclose(scaler.inverse_transform(expected), blobs)
    assert_allclose(lowdim.dask.apply(scaler, da.from_array(blobs, (40, -1))), expected)
    lowdim.save(scaler, tmp_path / "scaler.lowdim")
    assert_allclose(lowdim.load(tmp_path / "scaler.lowdim").transform(blobs), expected)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_partial_fit_continues_from_attributes(blobs, is_fitted):
    scaler = StandardScaler().fit(blobs + 1) if is_fitted else StandardScaler()
    source = preprocessing.StandardScaler().fit(blobs[:50])
    for name in ("mean_", "var_", "scale_", "n_samples_seen_"):
        setattr(scaler, name, getattr(source, name))
    scaler.partial_fit(blobs[50:])
    assert_allclose([scaler.mean_, scaler.var_], [blobs.mean(axis=0), blobs.var(axis=0)])
    assert scaler.n_samples_seen_ == 90


def test_missing_or_mismatched_attribute_error_names_it(blobs):
    with pytest.raises(NotFittedError, match="has no scale_"):
        make_scaler(mean_=0).transform(blobs)
    with pytest.raises(ValueError, match="X has 6 features, but mean_ has 2"):
        make_scaler(mean_=[0, 0], scale_=1).transform(blobs)
