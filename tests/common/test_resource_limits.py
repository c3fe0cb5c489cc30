"""Behavior under memory and CPU limits. Each test runs in a subprocess."""

import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import re, resource, numpy as np, pytest, lowdim
from lowdim import *
from lowdim import _core, metrics, poincare

def read_status(field):
    return 1024 * int(re.findall(field + r":\\s+(\\d+)", open("/proc/self/status").read())[0])

def set_memory_headroom(headroom):
    limit = resource.RLIM_INFINITY if headroom is None else read_status("VmSize") + headroom
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))

rng = np.random.default_rng(0)
x = rng.normal(size=(30_000, 3)) @ rng.normal(size=(3, 200)) / 200
x = (x + rng.normal(size=x.shape) / 10_000).astype(np.float32)
"""
CALLS = [
    "TSNE(max_iter=5).fit(x)",
    "UMAP(n_epochs=5).fit(x)",
    "UMAP(50, 20, n_epochs=5, densmap=True).fit(x[:, :10])",
    "CoSNE(max_iter=5).fit(x)",
    "HoroPCA(n_init=2).fit(x)",
    "KMeans(max_iter=2).fit(x)",
    "AgglomerativeClustering().fit(x)",
    "HDBSCAN().fit(x)",
    "Leiden().fit(x)",
    "NearestNeighbors().fit(x).kneighbors(x[:3000], 1)",
    "StandardScaler().fit_transform(x)",
    "PCA(2).fit(x.T)",
    "metrics.silhouette_score(x, x[:, 0] > 0)",
    "metrics.neighbor_recall(x, x[:, :2])",
    "poincare.pairwise_distances(x[:3000], x[:3000])",
]


def test_memory_check_reports_accurate_estimate(run_python):
    run_python(f"""{PRELUDE}
import ctypes
for call in {CALLS}:
    eval(call, globals() | {{"x": x[:300]}})
    ctypes.CDLL(None).malloc_trim(0)
    set_memory_headroom(15_000_000)
    with pytest.raises(ValueError, match="the available memory is .*MB") as caught:
        eval(call)
    set_memory_headroom(None)
    estimated = 1e6 * int(re.findall(r"needs (\\d+) MB", str(caught.value))[0])
    open("/proc/self/clear_refs", "w").write("5")
    before = read_status("VmRSS")
    eval(call)
    used = read_status("VmHWM") - before
    assert 0.6 < estimated / used < 3, (call, estimated, used)
""")


def test_truncated_pca_fits_without_memory_for_covariance(run_python):
    script = f"""{PRELUDE}
from scipy import sparse
counts = sparse.random(30_000, 2500, 0.05, "csr", random_state=rng)
unlimited = PCA(3).fit(counts)
set_memory_headroom(100_000_000)  # the covariance takes 150 MB
limited = PCA(3).fit(counts)
np.testing.assert_allclose(limited.explained_variance_, unlimited.explained_variance_, rtol=1e-9)
"""
    # A worker thread's malloc arena would reserve 64 MB of the headroom, at an unpredictable time.
    run_python(script, MALLOC_ARENA_MAX="1")


def test_allocation_failure_in_parallel_region_raises_memory_error(run_python):
    run_python(f"""{PRELUDE}
index = NearestNeighbors().fit(x[:4000, :8])._index

def cap_memory(stage, fraction):
    set_memory_headroom(0)
    return True

# Each thread adds to the lists of its own queries.
with pytest.raises(MemoryError):
    index.radius_neighbors(0.002, np.tile(x[:4000, :8], (300, 1)), _core.Context(-1, cap_memory))
set_memory_headroom(None)
assert NearestNeighbors().fit(x[:4000]).kneighbors()[1].shape == (4000, 5)
""")


def test_repeated_fits_do_not_leak_memory(run_python):
    run_python(f"""{PRELUDE}
x = x[:200, :10].copy()
def fit_all():
    TSNE(max_iter=5).fit(x).transform(x)
    UMAP(n_epochs=5, densmap=True).fit(x).transform(x)
    CoSNE(max_iter=5).fit(x)
    HoroPCA(n_init=1, max_iter=2).fit_transform(x)
    PoincareEmbedding(max_iter=2).fit([(row, row // 2) for row in range(1, 100)])
    PCA().fit_transform(StandardScaler().fit_transform(x))
    sweep_clusters([KMeans(), AgglomerativeClustering()], x, [3])
    NearestNeighbors().fit(x).kneighbors()
    with pytest.raises(ValueError):
        TSNE().fit(x * np.nan)

for _ in range(100):
    fit_all()
before = read_status("VmRSS")
for _ in range(1000):
    fit_all()
assert read_status("VmRSS") - before < 500_000, read_status("VmRSS") - before
""")


CGROUP_VERSIONS = {
    1: (
        "4:memory:/job\n1:cpu,cpuacct:/job",
        "memory/job/memory.limit_in_bytes=600000000 "
        "cpu/cpu.cfs_quota_us=50000 cpu/cpu.cfs_period_us=100000",
    ),
    2: (
        "0::/slice/job",
        "slice/memory.max=600000000 slice/job/memory.max=max slice/job/cpu.max=50000_100000",
    ),
}


def run_in_mock_cgroup(directory, groups, files, script):
    """Runs `script` in a private mount namespace, with mock cgroup files bind-mounted."""
    if subprocess.run("unshare --map-root-user --mount true", shell=True).returncode:
        pytest.skip("needs a mount namespace")
    (directory / "groups").write_text(groups + "\n")
    for name, content in files.items():
        (directory / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / "tree" / name).write_text(content)
    (directory / "fit.py").write_text(PRELUDE + script)
    mounts = "mount --bind tree /sys/fs/cgroup && mount --bind groups /proc/$$/cgroup"
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f"{mounts} && exec {sys.executable} fit.py",
    ]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize("version", CGROUP_VERSIONS)
def test_fit_respects_cgroup_limits(version, tmp_path):
    groups, settings = CGROUP_VERSIONS[version]
    pairs = (setting.split("=") for setting in settings.split())
    files = {name: value.replace("_", " ") for name, value in pairs}
    script = """
before = read_status("Threads")
TSNE(max_iter=5).fit(x[:5000])
UMAP(n_epochs=5).fit(x[:5000])
assert read_status("Threads") == before
TSNE(perplexity=500).fit(x)
"""
    process = run_in_mock_cgroup(tmp_path, groups, files, script)
    assert re.search(
        r"needs 1\.1 GB of memory, but the available memory is [345]\d\d MB", process.stderr
    )


def format_counters(**megabytes):
    return "".join(f"{name} {value * 10**6}\n" for name, value in megabytes.items())


# The parent cgroup has the tighter limit. Of its 8,000 MB, 100 are free and 600 are reclaimable.
SHARED_CGROUPS = {
    "4:memory:/job/task": {
        "memory/job/task/memory.limit_in_bytes": "4000000000",
        "memory/job/task/memory.usage_in_bytes": "300000000",
        "memory/job/memory.limit_in_bytes": "8000000000",
        "memory/job/memory.usage_in_bytes": "7900000000",
        "memory/job/memory.kmem.usage_in_bytes": "50000000",
        "memory/job/memory.stat": format_counters(
            inactive_file=1,
            total_cache=2550,
            total_shmem=2000,
            total_inactive_file=350,
            total_active_file=200,
        ),
    },
    "0::/job/task": {
        "job/task/memory.max": "4000000000",
        "job/task/memory.current": "300000000",
        "job/memory.max": "8000000000",
        "job/memory.current": "7900000000",
        "job/memory.stat": format_counters(
            file=2550, shmem=2000, inactive_file=350, active_file=200, slab_reclaimable=50
        ),
    },
}


@pytest.mark.parametrize("groups", SHARED_CGROUPS, ids=["version 1", "version 2"])
def test_memory_check_counts_cgroup_usage_except_caches(groups, tmp_path):
    script = "TSNE(perplexity=500).fit(x)"
    process = run_in_mock_cgroup(tmp_path, groups, SHARED_CGROUPS[groups], script)
    assert "needs 1.1 GB of memory, but the available memory is 700 MB" in process.stderr


def test_fit_succeeds_when_thread_creation_fails(run_python):
    run_python(f"""{PRELUDE}
points = x[:2000, :30].copy()
expected = NearestNeighbors(n_jobs=1).fit(points).kneighbors()[1]
thread_count = read_status("Threads")
set_memory_headroom(4_000_000)  # a thread's stack takes 8 MB
np.testing.assert_array_equal(NearestNeighbors().fit(points).kneighbors()[1], expected)
assert read_status("Threads") == thread_count
""")
