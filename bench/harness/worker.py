"""Times one implementation. Standard input holds a pickled `WorkerTask` and an output path."""

import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np

from bench.harness.task import WorkerTask
from bench.resources import read_memory_megabytes, reset_peak_memory
from bench.timing import time_repeated_calls


def run_task(task: WorkerTask, output_path: Path) -> None:
    X = task.dataset.load().X
    call = partial(task.adapter, task.library, **task.options)
    call(X[: task.warm_up_sample_count], 0)

    reset_peak_memory()
    initial_megabytes = read_memory_megabytes("VmRSS")
    runs = [
        time_repeated_calls(partial(call, X, seed), task.repeat_seconds / task.seed_count)
        for seed in range(task.seed_count)
    ]
    peak_megabytes = read_memory_megabytes("VmHWM") - initial_megabytes

    results = [np.asarray(run.result) for run in runs if run.result is not None]
    np.savez(
        output_path,
        results=[task.checksum(X, result) for result in results] if task.checksum else results,
        seconds=[run.seconds for run in runs],
        peak_megabytes=peak_megabytes,
        input_shape=X.shape,
    )


if __name__ == "__main__":
    run_task(*pickle.load(sys.stdin.buffer))
