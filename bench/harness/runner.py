"""Runs each implementation of a case in its own process, and caches the measurements."""

import pickle
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.datasets import Array, ensure_cached
from bench.harness.case import BenchmarkCase, Implementation
from bench.harness.task import make_task
from bench.paths import CACHE_DIRECTORY
from bench.resources import make_environment


class Measurement(NamedTuple):
    name: str
    # One result or checksum per seed. Empty if the adapter returns None.
    results: Array
    # The mean over the seeds.
    seconds: float
    # The peak resident set size beyond the input.
    peak_megabytes: float
    input_shape: tuple[int, ...]


@dataclass
class Runner:
    run_slower_baselines: bool
    # A baseline's result from an earlier run is reused if it took longer than this.
    reuse_above_seconds: float
    save_plots: bool
    start_time: float = field(default_factory=time.time)

    def measure_lowdim(self, case: BenchmarkCase) -> Measurement:
        return self._measure(case, case.implementation, reuse_above_seconds=float("inf"))

    def measure_baselines(self, case: BenchmarkCase) -> list[Measurement]:
        baselines = case.baselines + (case.slower_baselines if self.run_slower_baselines else ())
        return [self._measure(case, baseline, self.reuse_above_seconds) for baseline in baselines]

    def _measure(
        self, case: BenchmarkCase, implementation: Implementation, reuse_above_seconds: float
    ) -> Measurement:
        task = make_task(case, implementation)
        path = CACHE_DIRECTORY / f"result-{task.compute_cache_key()}.npz"
        if not self._is_reusable(path, reuse_above_seconds):
            ensure_cached(case.dataset.name)  # building it in the worker would distort its memory
            subprocess.run(
                [sys.executable, "-m", "bench.harness.worker"],
                input=pickle.dumps((task, path)),
                env=make_environment() | dict(task.environment),
                check=True,
                stdout=sys.stderr,
            )
        with np.load(path) as archive:
            return Measurement(
                name=implementation.name,
                results=archive["results"],
                seconds=float(archive["seconds"].mean()),
                peak_megabytes=float(archive["peak_megabytes"]),
                input_shape=tuple(archive["input_shape"].tolist()),
            )

    def _is_reusable(self, path: Path, reuse_above_seconds: float) -> bool:
        return path.exists() and (
            path.stat().st_mtime > self.start_time
            or np.load(path)["seconds"].sum() > reuse_above_seconds
        )
