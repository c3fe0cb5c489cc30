"""The libraries that the test extra omits on Python 3.15."""

import pytest


def import_anndata():
    """Returns the anndata module, or skips the test."""
    return pytest.importorskip("anndata", reason="anndata needs h5py, which has no 3.15 build")
