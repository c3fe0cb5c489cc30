import contextlib
import os
import pty
import sys
import termios
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import lowdim
from lowdim import TSNE, UMAP, NearestNeighbors, _core

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

THREAD_COUNT_SCRIPT = """
import os, numpy as np, threadpoolctl
from lowdim import TSNE, UMAP, NearestNeighbors
points = np.random.default_rng(0).normal(size=({rows}, 20))
{setup}
before = len(os.listdir("/proc/self/task"))
TSNE(perplexity=5, n_jobs={n_jobs}, max_iter=20).fit(points)
UMAP(n_jobs={n_jobs}, n_epochs=20).fit(points)
NearestNeighbors(n_jobs={n_jobs}).fit(points).kneighbors()
print(len(os.listdir("/proc/self/task")) - before)
"""
SINGLE_CPU_SETUP = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize(
    ("method", "rows"), [("auto", 6000), ("barnes_hut", 6000), ("fft", 2000), ("exact", 900)]
)
def test_tsne_is_deterministic_across_thread_counts(rng, dims, method, rows):
    points = rng.normal(size=(rows, 20)) + 3 * rng.integers(2, size=(rows, 20))
    serial, *parallel_models = (
        TSNE(dims, method=method, max_iter=80, n_jobs=n_jobs, random_state=0).fit(points)
        for n_jobs in (1, 2, 64)
    )
    for other in parallel_models:
        assert_array_equal(other.embedding_, serial.embedding_)
        assert other.kl_divergence_ == serial.kl_divergence_


@pytest.mark.parametrize(
    "options",
    [{}, {"n_components": 5}, {"densmap": True}, {"init": "spectral"}, {"target_metric": None}],
    ids=str,
)
def test_umap_is_deterministic_across_thread_counts(rng, options):
    points = rng.normal(size=(6000, 20)) + 3 * rng.integers(2, size=(6000, 20))
    labels = rng.integers(-1, 3, size=6000)
    serial, *parallel_models = (
        UMAP(n_epochs=30, n_jobs=n_jobs, random_state=0, **options).fit(points, labels)
        for n_jobs in (1, 2, 64)
    )
    for other in parallel_models:
        assert_array_equal(other.embedding_, serial.embedding_)
        assert (other.graph_ != serial.graph_).nnz == 0
        assert_array_equal(other.transform(points[:999] + 1), serial.transform(points[:999] + 1))


def make_linkage_runner(linkage):
    return lambda x, n_jobs: (
        lowdim.AgglomerativeClustering(linkage=linkage, n_jobs=n_jobs).fit(x).linkage_matrix_
    )


EUCLIDEAN_CALLS = {
    "scaler": lambda x, n_jobs: lowdim.StandardScaler(n_jobs=n_jobs).fit_transform(x),
    "tall": lambda x, n_jobs: lowdim.PCA(5, n_jobs=n_jobs).fit_transform(x),
    "wide": lambda x, n_jobs: lowdim.PCA(5, n_jobs=n_jobs).fit_transform(x.reshape(100, -1)),
    "sparse": lambda x, n_jobs: lowdim.PCA(5, n_jobs=n_jobs).fit_transform(
        sparse.csr_array(np.kron(np.eye(4), x.reshape(600, -1) * (x.reshape(600, -1) > 4.5)))
    ),
    "every component": lambda x, n_jobs: (
        lowdim.PCA(n_jobs=n_jobs).fit(x.reshape(800, -1)).components_
    ),
    "few queries": lambda x, n_jobs: NearestNeighbors(n_jobs=n_jobs).fit(x).kneighbors(x[:99] + 1),
    "k-means": lambda x, n_jobs: lowdim.KMeans(70, random_state=0, n_jobs=n_jobs).fit_transform(x),
    "silhouette": lambda x, n_jobs: lowdim.metrics.silhouette_samples(
        x, x[:, 0] > 1, n_jobs=n_jobs
    ),
    **{
        linkage: make_linkage_runner(linkage)
        for linkage in ("ward", "single", "average", "complete")
    },
}


@pytest.mark.parametrize("name", EUCLIDEAN_CALLS)
def test_euclidean_methods_are_deterministic_across_thread_counts(rng, name):
    points = rng.normal(size=(6000, 80)) + 3 * rng.integers(2, size=(6000, 80))
    assert_array_equal(EUCLIDEAN_CALLS[name](points, 2), EUCLIDEAN_CALLS[name](points, 1))


HYPERBOLIC_CALLS = {
    "cosne": lambda x, **options: lowdim.CoSNE(max_iter=40, **options).fit_transform(x),
    "3-D": lambda x, **options: lowdim.HyperbolicTSNE(3, max_iter=40, **options).fit_transform(x),
    "exact": lambda x, **options: lowdim.CoSNE(method="exact", **options).fit_transform(x[:900]),
    "horo": lambda x, **options: lowdim.HoroPCA(3, **options).fit_transform(x),
    "graph": lambda x, **options: lowdim.PoincareEmbedding(max_iter=25, **options).fit_transform(
        oracles.make_random_tree(np.random.default_rng(0), len(x))
    ),
    "distortion": lambda x, n_jobs, **_: lowdim.metrics.distortion(x, x[:, :2], n_jobs=n_jobs),
}


@pytest.mark.parametrize("name", HYPERBOLIC_CALLS)
def test_hyperbolic_methods_are_deterministic_across_thread_counts(rng, name):
    points = oracles.sample_poincare_points(rng, 6000, 6, 12)
    assert_array_equal(*(HYPERBOLIC_CALLS[name](points, n_jobs=n, random_state=0) for n in (1, 2)))


def test_concurrent_fits_match_serial_fit(digits):
    search = NearestNeighbors().fit(digits[0])

    def fit_and_search(_):
        embeddings = (model(random_state=0).fit_transform(digits[0]) for model in (TSNE, UMAP))
        return np.hstack([*embeddings, *search.kneighbors()])

    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(fit_and_search, range(4)):
            assert_array_equal(result, fit_and_search(None))


def test_lazy_index_construction_is_thread_safe(rng):
    points = rng.normal(size=(20_000, 12))
    search = NearestNeighbors().fit(points)
    counts = [10, 3000, 3000, 500] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda count: search.kneighbors(points[:count])[1], counts))
    expected = NearestNeighbors(algorithm="vp_tree").fit(points).kneighbors(points[:3000])[1]
    for result in results:
        assert_array_equal(result, expected[: len(result)])


@pytest.mark.parametrize(
    ("embed", "model"),
    [
        (_core.tsne, TSNE(max_iter=10**9, min_grad_norm=0, n_iter_without_progress=10**9)),
        (_core.umap, UMAP(n_epochs=10**9)),
    ],
    ids=["tsne", "umap"],
)
def test_embedding_releases_gil(digits, embed, model):
    # The progress callback cancels the fit only after this thread has run concurrently with it.
    started, observed = threading.Event(), threading.Event()
    context = _core.Context(1, lambda *_: started.set() or not observed.is_set())
    options = model._build_options()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that threads switch only when the GIL is released
    try:
        with ThreadPoolExecutor(1) as pool:
            fit = pool.submit(embed, digits[0].copy(), options, context)
            started.wait(60)
            observed.set()
            with pytest.raises(RuntimeError, match="cancelled"):
                fit.result()
    finally:
        sys.setswitchinterval(interval)


def test_forked_children_can_fit(run_python):
    run_python("""
        import multiprocessing, numpy as np
        from lowdim import TSNE, UMAP
        points = np.random.default_rng(0).normal(size=(2000, 10))
        def fit(_):
            models = TSNE(max_iter=50, random_state=0), UMAP(n_epochs=50, random_state=0)
            return [model.fit_transform(points) for model in models]
        parent = fit(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all(np.array_equal(child, parent) for child in pool.map(fit, range(4)))
        assert np.array_equal(fit(0), parent)
    """)


@linux_only
@pytest.mark.parametrize(
    ("rows", "n_jobs", "setup", "variables"),
    [
        (5000, 1, "", {}),
        (50, None, "", {}),
        (5000, None, "", {"OMP_NUM_THREADS": "1"}),
        (5000, None, "threadpoolctl.threadpool_limits(1)", {}),
        (5000, 64, SINGLE_CPU_SETUP, {}),
    ],
    ids=["n_jobs", "small job", "variable", "threadpoolctl", "affinity"],
)
def test_serial_fit_starts_no_threads(run_python, rows, n_jobs, setup, variables):
    script = THREAD_COUNT_SCRIPT.format(rows=rows, n_jobs=n_jobs, setup=setup)
    assert int(run_python(script, **variables).stdout) == 0


@linux_only
def test_large_fit_starts_worker_thread(run_python):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    script = THREAD_COUNT_SCRIPT.format(rows=5000, n_jobs=None, setup="")
    assert int(run_python(script, OMP_NUM_THREADS="2").stdout) == 1


@pytest.mark.parametrize(
    "call",
    [
        "TSNE(max_iter=10**9, min_grad_norm=0, n_iter_without_progress=10**9).fit(points[:3000])",
        "lowdim.UMAP(n_epochs=10**9).fit(points[:3000])",
        "NearestNeighbors(algorithm='vp_tree').fit(points).kneighbors()",
        "lowdim.AgglomerativeClustering().fit(points)",
        "lowdim.HDBSCAN().fit(points)",
        "lowdim.Leiden().fit(points)",
        "lowdim.KMeans(1000, n_init=1000).fit(points)",
        "lowdim.metrics.silhouette_score(points, points[:, 0] > 0.5)",
    ],
)
def test_sigint_interrupts_long_call(run_python, call):
    process = run_python(f"""
        import os, signal, threading, lowdim, numpy as np
        from lowdim import TSNE, NearestNeighbors
        signal.signal(signal.SIGINT, signal.default_int_handler)
        points = np.random.default_rng(0).random((500_000, 100), dtype=np.float32)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert process.stdout == "stopped\n"


LONG_FIT_SCRIPT = """
    import signal, numpy as np
    from lowdim import TSNE
    model = TSNE(max_iter=10**9, min_grad_norm=0, n_iter_without_progress=10**9, verbose={verbose})
    signal.signal(signal.SIGALRM, lambda *_: exit())
    signal.alarm({seconds})
    model.fit(np.random.default_rng(0).normal(size=(500, 5)))
"""


@pytest.mark.parametrize(("seconds", "expect_bar"), [(1, False), (4, True)])
def test_progress_bar_appears_on_terminal_after_delay(run_python, seconds, expect_bar):
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    run_python(LONG_FIT_SCRIPT.format(seconds=seconds, verbose=0), stderr=terminal)
    os.set_blocking(reader, False)
    text = b""
    with contextlib.suppress(BlockingIOError):
        text = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    assert (b"optimizing" in text) == expect_bar


@pytest.mark.parametrize("verbose", [0, 1])
def test_progress_bar_requires_verbose_without_terminal(run_python, verbose):
    assert bool(run_python(LONG_FIT_SCRIPT.format(seconds=3, verbose=verbose)).stderr) == bool(
        verbose
    )
