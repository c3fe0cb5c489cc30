"""The tests that skip without anndata must still run wherever it can be installed."""

import sys
from importlib.util import find_spec

import pytest


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="h5py has no 3.15 build")
def test_test_extra_installs_anndata():
    assert find_spec("anndata") is not None
