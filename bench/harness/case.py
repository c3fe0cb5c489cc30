"""The description of a benchmark case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bench.datasets import DatasetSpec
from bench.quality.checksums import ChecksumFunction
from bench.quality.evaluator import QualityEvaluator

# Called as adapter(library, X, seed, **options). It returns a result or a `TimedResult`.
type Adapter = Callable[..., object]

MAX_MULTI_SEED_SAMPLES = 10_000


@dataclass(frozen=True)
class Implementation:
    """A library, with the settings that apply to it alone."""

    library: str
    # Keyword arguments for the case's adapter.
    options: Mapping[str, object] = field(default_factory=dict)
    # The name in tables, if it differs from `library`.
    label: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    # Overrides the case's, for a library whose JIT compilation depends on the input size.
    warm_up_sample_count: int | None = None

    @property
    def name(self) -> str:
        return self.label or self.library


LOWDIM = Implementation("lowdim")


@dataclass(frozen=True)
class BenchmarkCase:
    """One task on one dataset, run by lowdim and by each baseline."""

    dataset: DatasetSpec
    adapter: Adapter
    # The fastest baselines, and any that are run for their quality.
    baselines: tuple[Implementation, ...] = ()
    # Scores the results in the parent process.
    evaluator: type[QualityEvaluator] | None = None
    # Reduces each result to one number in the worker, instead of storing it.
    checksum: ChecksumFunction | None = None
    implementation: Implementation = LOWDIM
    # Only --all-peers runs these.
    slower_baselines: tuple[Implementation, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    # By default, 3 up to `MAX_MULTI_SEED_SAMPLES` samples and 1 above.
    seed_count: int | None = None
    # Large enough for a library to load and compile the code that the timed call runs.
    warm_up_sample_count: int = 500
    # The time budget for repeating short calls, divided among the seeds.
    repeat_seconds: float = 4.0

    def get_seed_count(self) -> int:
        return self.seed_count or (3 if self.dataset.sample_count <= MAX_MULTI_SEED_SAMPLES else 1)
