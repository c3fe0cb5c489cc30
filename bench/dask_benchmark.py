"""Times lowdim.dask against dask-ml, on a Zarr array that exceeds the workers' memory."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import dask.array as da
import numpy as np
from distributed import Client, KilledWorker, LocalCluster, wait

import lowdim
from bench.datasets import load_labels
from bench.datasets.zarr_digits import ensure_zarr_cached
from bench.paths import CACHE_DIRECTORY
from bench.resources import read_memory_megabytes

CLUSTER_COUNT = 10
KMEANS_ITERATIONS = 10
MIN_STORED_SAMPLES = 10_000_000


@contextmanager
def start_cluster(memory_limit: str) -> Iterator[Client]:
    limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": memory_limit}
    with (
        LocalCluster(**limits, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        yield client


def get_module_name(library: str, dask_ml_module: str) -> str:
    return "lowdim.dask" if library == "lowdim" else f"dask_ml.{dask_ml_module}"


def run_sum(library: str, X: da.Array) -> str:
    return f"sum {X.sum().compute():.3g}"


def run_scaler(library: str, X: da.Array) -> str:
    scaler = import_module(get_module_name(library, "preprocessing")).StandardScaler().fit(X)
    return f"variance {np.asarray(scaler.var_).sum():.6g}"


def run_pca(library: str, X: da.Array) -> str:
    pca = import_module(get_module_name(library, "decomposition")).PCA(10).fit(X)
    return f"variance {pca.explained_variance_.sum():.6g}"


def run_kmeans(library: str, X: da.Array, fixed_init: bool) -> str:
    options = {}
    if fixed_init:
        options = {"init": X[:CLUSTER_COUNT].compute(), "max_iter": KMEANS_ITERATIONS, "tol": 0}
    estimator_class = import_module(get_module_name(library, "cluster")).KMeans
    model = estimator_class(CLUSTER_COUNT, random_state=0, **options).fit(X)
    return f"{model.n_iter_} iterations, inertia {model.inertia_ / len(X):.0f} per sample"


def run_tsne(library: str, X: da.Array) -> str:
    embedding = lowdim.dask.TSNE(random_state=0).fit_transform(X)
    embedding.to_zarr(CACHE_DIRECTORY / "map.zarr", overwrite=True)
    return f"{len(embedding):,} points in Zarr"


# Each returns a summary of its result.
ADAPTERS: dict[str, Callable[[str, da.Array], str]] = {
    "read": run_sum,
    "scaler": run_scaler,
    "pca": run_pca,
    "kmeans": partial(run_kmeans, fixed_init=True),
    "seeded": partial(run_kmeans, fixed_init=False),
    "map": run_tsne,
}
LOWDIM_ONLY_CASES = ("read", "map")
CASE_NAMES = [*ADAPTERS, "quality"]


def measure_case(case: str, library: str, X: da.Array, client: Client) -> str:
    """Returns a row of the Markdown table."""
    wait(X)
    start = time.perf_counter()
    try:
        summary = ADAPTERS[case](library, X)
    except KilledWorker:
        summary = "the workers ran out of memory"
    seconds = time.perf_counter() - start
    client_megabytes = read_memory_megabytes("VmHWM")
    worker_megabytes = max(client.run(read_memory_megabytes, "VmHWM").values())
    memory = f"{client_megabytes:.0f} | {worker_megabytes:.0f}"
    return f"| {case} | {len(X):,} | {library} | {seconds:.3g} | {memory} | {summary} |"


def print_embedding_quality(X: da.Array, memory_limit: str) -> None:
    """Compares t-SNE that is fitted on a subsample with t-SNE that is fitted on all samples."""
    samples, labels = X.compute(), np.resize(load_labels("pixels"), len(X))
    embeddings = {"joint": lowdim.TSNE(random_state=0).fit_transform(samples)}
    with start_cluster(memory_limit):
        for sample_size in (10_000, 100_000):
            model = lowdim.dask.TSNE(sample_size=sample_size, random_state=0)
            embeddings[f"a sample of {sample_size:,}"] = model.fit_transform(X).compute()
    print("\n| Map | Recall of 10 | of 100 | Nearest is the same digit |\n|---|---|---|---|")
    for name, embedding in embeddings.items():
        recalls = [
            lowdim.metrics.neighbor_recall(samples, embedding, n_neighbors=k, sample_size=4000)
            for k in (10, 100)
        ]
        nearest = lowdim.NearestNeighbors(n_neighbors=1).fit(embedding).kneighbors()[1][:, 0]
        accuracy = np.mean(labels[nearest] == labels)
        print(f"| {name} | {recalls[0]:.3f} | {recalls[1]:.3f} | {accuracy:.3f} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.dask_benchmark", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        choices=CASE_NAMES,
        default=CASE_NAMES,
        metavar="CASE",
        help=f"any of {', '.join(CASE_NAMES)} (default: all)",
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--libraries", nargs="+", default=["lowdim", "dask-ml"])
    parser.add_argument("--memory", default="1GB", help="the memory limit of each worker")
    parser.add_argument("--persist", action="store_true", help="keep the input in worker memory")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    all_samples = da.from_zarr(ensure_zarr_cached(max(*arguments.rows, MIN_STORED_SAMPLES)))
    print("| Job | Rows | Library | Seconds | Client's MB | Workers' | Result |\n|" + "---|" * 7)
    for library in arguments.libraries:
        with start_cluster(arguments.memory) as client:
            for case in arguments.cases:
                if case not in ADAPTERS or (library != "lowdim" and case in LOWDIM_ONLY_CASES):
                    continue
                ADAPTERS[case](library, all_samples[:2000].rechunk(1000))  # warms up both workers
                for sample_count in arguments.rows:
                    X = all_samples[:sample_count]
                    X = X.persist() if arguments.persist else X
                    print(measure_case(case, library, X, client), flush=True)
    if "quality" in arguments.cases:
        print_embedding_quality(all_samples[: min(arguments.rows)], arguments.memory)


if __name__ == "__main__":
    main()
