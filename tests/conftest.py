import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from optional_libraries import import_anndata
from scipy.sparse import csr_matrix
from sklearn.datasets import load_digits

from lowdim import TSNE, UMAP, KNeighborsTransformer, NearestNeighbors, _core
from lowdim._cli import main
from lowdim.errors import InputError

# Inherited by xdist workers and subprocesses, whose idle BLAS threads would otherwise spin-wait.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
mpl.use("Agg")
settings.register_profile("lowdim", deadline=None, derandomize=True, database=None)
settings.load_profile("lowdim")


def pytest_addoption(parser):
    parser.addoption(
        "--cuda",
        action="store_true",
        help='make "cuda" the default device, and skip the tests whose options it refuses',
    )


def pytest_configure(config):
    if config.getoption("--cuda"):
        _core.get_cuda_device_name()
        for estimator_class in (TSNE, UMAP, NearestNeighbors, KNeighborsTransformer):
            estimator_class.__init__.__kwdefaults__["device"] = "cuda"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        # A test may have caught the refusal, in place of the error that it expects.
        cause = error if item.config.getoption("--cuda") else None
        while cause is not None:
            if isinstance(cause, InputError) and "the cuda device" in str(cause):
                pytest.skip(str(cause))
            cause = cause.__context__
        raise


def pytest_collection_modifyitems(items):
    """Schedules the slowest tests first to balance the load across xdist workers."""
    items.sort(key=lambda item: item.path.name != "test_simd.py")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def blobs(rng):
    """Three unit Gaussians in 6 dimensions, 8 apart, with 30 samples each."""
    return rng.normal(size=(90, 6)) + np.repeat(np.eye(3, 6) * 8 / np.sqrt(2), 30, axis=0)


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture(scope="session")
def data_directory():
    if "LOWDIM_DATA" not in os.environ:
        pytest.skip("LOWDIM_DATA is unset")
    return Path(os.environ["LOWDIM_DATA"])


@pytest.fixture(scope="session")
def mnist(data_directory):
    archive = np.load(data_directory / "mnist.npz")
    return archive["images"], archive["labels"]


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`, and returns its output table and its JSON summary."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, output="out.csv"):
        main([*arguments, "-o", output, "--json"])
        summary = json.loads(capsys.readouterr().out)
        if output.endswith(".parquet"):
            return pd.read_parquet(output), summary
        separator = "\t" if ".tsv" in output else ","
        return pd.read_csv(output, sep=separator, dtype=str, na_filter=False), summary

    return run


@pytest.fixture
def run_python():
    """Runs `script` in a subprocess, asserts exit status 0, and returns the CompletedProcess."""

    def run(script, stderr=subprocess.PIPE, **environment_variables):
        process = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=os.environ | environment_variables,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            timeout=240,
        )
        assert process.returncode == 0, process.stderr
        return process

    return run


@pytest.fixture
def make_cells(rng):
    """Builds an AnnData of sparse log counts. Type t has the markers 20 t to 20 t + 19."""

    def make(cell_count):
        types = rng.integers(4, size=cell_count)
        counts = rng.poisson(np.where(np.arange(120) // 20 == types[:, None], 6, 0.4))
        adata = import_anndata().AnnData(csr_matrix(np.log1p(counts), dtype=np.float32))
        adata.var_names = [f"gene{index}" for index in range(120)]
        adata.obs["type"] = [f"type{index}" for index in types]
        adata.obs["type"] = adata.obs["type"].astype("category")
        return adata

    return make
