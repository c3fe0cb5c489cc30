"""Thread counts when other libraries load OpenMP runtimes. Each test runs in a subprocess."""

import os
import sys
from importlib.util import find_spec

import pytest

if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
    pytest.skip("needs Linux and two CPUs", allow_module_level=True)

FIRST_CPU, SECOND_CPU = CPUS = sorted(os.sched_getaffinity(0))[:2]

PRELUDE = f"""
import os
os.sched_setaffinity(0, {CPUS})

def get_worker_affinities(n_jobs=None, use_umap=False):
    '''Fits a model, and returns the CPUs of each thread that the fit started.'''
    import numpy as np, lowdim
    model = lowdim.UMAP(n_jobs=n_jobs) if use_umap else lowdim.TSNE(max_iter=20, n_jobs=n_jobs)
    thread_ids, caller_cpus = set(os.listdir("/proc/self/task")), os.sched_getaffinity(0)
    model.fit(np.random.default_rng(0).normal(size=(3000, 20)))
    assert os.sched_getaffinity(0) == caller_cpus
    new_ids = set(os.listdir("/proc/self/task")) - thread_ids
    return [sorted(os.sched_getaffinity(int(thread_id))) for thread_id in new_ids]
"""
BINDINGS = {
    "OMP_PROC_BIND": "spread",
    "OMP_PLACES": f"{{{FIRST_CPU}}},{{{SECOND_CPU}}}",
    "GOMP_CPU_AFFINITY": f"{SECOND_CPU} {FIRST_CPU}",
}


@pytest.fixture
def run_script(run_python, monkeypatch):
    for name in [*BINDINGS, "OMP_NUM_THREADS"]:
        monkeypatch.delenv(name, raising=False)
    return lambda script, **variables: run_python(PRELUDE + script, **variables).stdout.strip()


@pytest.mark.parametrize("imports", ["sklearn, lowdim", "lowdim, sklearn"])
@pytest.mark.parametrize("variable", BINDINGS)
def test_fit_uses_every_cpu_despite_openmp_binding(run_script, variable, imports):
    script = f"import {imports}\nprint(get_worker_affinities())"
    assert run_script(script, **{variable: BINDINGS[variable]}) == str([CPUS])


def test_umap_uses_every_cpu_despite_openmp_binding(run_script):
    script = "import sklearn\nprint(get_worker_affinities(use_umap=True))"
    assert run_script(script, OMP_PROC_BIND="true") == str([CPUS])


def test_fit_uses_every_cpu_from_bound_python_thread(run_script):
    script = """
import sklearn, threading
threading.Thread(target=lambda: print(get_worker_affinities(2))).start()
"""
    assert run_script(script, OMP_PLACES="threads") == str([CPUS])


def test_importing_lowdim_does_not_bind_the_thread(run_script):
    script = "import lowdim\nprint(sorted(os.sched_getaffinity(0)))"
    assert run_script(script, OMP_PLACES="threads") == str(CPUS)


@pytest.mark.parametrize(
    ("setup", "variables"),
    [
        (f"os.sched_setaffinity(0, [{FIRST_CPU}])", {"OMP_PLACES": "threads"}),
        (f"os.sched_setaffinity(0, [{SECOND_CPU}])", {"GOMP_CPU_AFFINITY": f"{SECOND_CPU},0-99"}),
        (f"import sklearn; os.sched_setaffinity(0, [{SECOND_CPU}])", {"OMP_PLACES": "threads"}),
        ("", {"OMP_PLACES": f"{{{SECOND_CPU}}}"}),
        ("", {"OMP_THREAD_LIMIT": "1"}),
    ],
    ids=["before imports", "longer CPU list", "after imports", "one place", "thread limit"],
)
def test_fit_respects_user_cpu_restriction(run_script, setup, variables):
    assert run_script(f"{setup}\nprint(get_worker_affinities(2))", **variables) == "[]"


def test_omp_num_threads_applies_with_binding(run_script):
    script = "import sklearn\nprint(get_worker_affinities(), get_worker_affinities(2))"
    assert run_script(script, OMP_PLACES="threads", OMP_NUM_THREADS="1") == f"[] {[CPUS]}"


@pytest.mark.parametrize("variables", [{}, {"OMP_PLACES": "threads"}], ids=["unbound", "bound"])
@pytest.mark.parametrize("module", ["lowdim", "sklearn"])
def test_threadpool_limits_apply_to_the_first_use(run_script, module, variables):
    script = f"""
import threadpoolctl, {module}
with threadpoolctl.threadpool_limits(1):
    print(get_worker_affinities())
print(get_worker_affinities())
"""
    assert run_script(script, **variables) == f"[]\n{[CPUS]}"


@pytest.mark.parametrize("parent_setup", ["", "import lowdim", "get_worker_affinities()"])
def test_forked_child_uses_threads_after_external_libgomp_use(run_script, parent_setup):
    script = f"""
import ctypes, signal
{parent_setup}
parallel_region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(parallel_region, None, 2, 0)
if os.fork() == 0:
    signal.alarm(120)
    print(get_worker_affinities(), flush=True)
    os._exit(0)
assert os.wait()[1] == 0
"""
    assert run_script(script) == str([CPUS])


def test_fork_is_safe_during_concurrent_calls(run_script):
    run_script("""
import signal, threading, numpy as np
from lowdim import NearestNeighbors
points = np.random.default_rng(0).normal(size=(2000, 30))
def find_neighbors():
    return NearestNeighbors().fit(points).kneighbors()[1]
def search_repeatedly():
    while True:
        find_neighbors()
expected = find_neighbors()
threading.Thread(target=search_repeatedly, daemon=True).start()
for _ in range(20):
    if os.fork() == 0:
        signal.alarm(120)
        os._exit(not np.array_equal(find_neighbors(), expected))
    assert os.wait()[1] == 0
os._exit(0)
""")


def test_threads_are_reused_and_stopped_before_a_fork(run_script):
    script = """
print(get_worker_affinities(), get_worker_affinities())
if os.fork() == 0:
    os._exit(0)
print(get_worker_affinities())
"""
    assert run_script(script) == f"{[CPUS]} []\n{[CPUS]}"


# Each imports a library, and defines a function that runs that library's OpenMP threads.
PARALLEL_LIBRARIES = {
    "sklearn": """
import numpy as np, sklearn.cluster
def run_library():
    points = np.repeat(np.eye(4), 5000, axis=0)
    assert sklearn.cluster.KMeans(4, random_state=0).fit(points).inertia_ < 1e-9
""",
    "numba": """
import numba
numba.config.THREADING_LAYER = "omp"
@numba.njit(parallel=True)
def sum_indices(count):
    total = 0
    for index in numba.prange(count):
        total += index
    return total
def run_library():
    assert sum_indices(100_001) == 5_000_050_000
    assert numba.threading_layer() == "omp"
""",
    "torch": """
import torch
def run_library():
    assert (torch.ones(2_000_000) * 2).sum() == 4_000_000
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("is_lowdim_first", [True, False], ids=["lowdim first", "lowdim last"])
@pytest.mark.parametrize("library", PARALLEL_LIBRARIES)
def test_fits_beside_other_runtime_and_in_forked_child(run_script, library, is_lowdim_first):
    if find_spec(library) is None:
        pytest.skip(f"needs {library}")
    script = f"""
{"import lowdim" if is_lowdim_first else ""}
{PARALLEL_LIBRARIES[library]}
import signal, lowdim, numpy as np
points = np.random.default_rng(0).normal(size=(3000, 20))
def embed(n_jobs=None):
    return lowdim.UMAP(n_epochs=20, random_state=0, n_jobs=n_jobs).fit_transform(points)
expected = embed(1)
{"" if is_lowdim_first else "run_library()"}
print(get_worker_affinities(), flush=True)
run_library()
assert np.array_equal(embed(), expected)
if os.fork() == 0:
    signal.alarm(120)
    print(get_worker_affinities(), flush=True)
    os._exit(not np.array_equal(embed(), expected))
assert os.wait()[1] == 0
run_library()
assert np.array_equal(embed(), expected)
"""
    assert run_script(script) == f"{[CPUS]}\n{[CPUS]}"
