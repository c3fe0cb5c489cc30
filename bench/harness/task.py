"""The input of a worker process."""

import hashlib
import pickle
from collections.abc import Mapping
from typing import NamedTuple

from bench.datasets import DatasetSpec
from bench.harness.case import Adapter, BenchmarkCase, Implementation
from bench.quality.checksums import ChecksumFunction


class WorkerTask(NamedTuple):
    """Holds only what affects a measurement, so cases with equal tasks share a cached result."""

    dataset: DatasetSpec
    adapter: Adapter
    library: str
    options: Mapping[str, object]
    environment: Mapping[str, str]
    checksum: ChecksumFunction | None
    seed_count: int
    warm_up_sample_count: int
    repeat_seconds: float

    def compute_cache_key(self) -> str:
        digest = hashlib.sha256(pickle.dumps(self)).hexdigest()[:16]
        return f"{self.dataset.name}-{self.library}-{digest}"


def make_task(case: BenchmarkCase, implementation: Implementation) -> WorkerTask:
    return WorkerTask(
        dataset=case.dataset,
        adapter=case.adapter,
        library=implementation.library,
        options=implementation.options,
        environment={**case.environment, **implementation.environment},
        checksum=case.checksum,
        seed_count=case.get_seed_count(),
        warm_up_sample_count=implementation.warm_up_sample_count or case.warm_up_sample_count,
        repeat_seconds=case.repeat_seconds,
    )
