"""Thread limits and memory usage of a measured process."""

import os
import re
from pathlib import Path
from typing import Literal

DEFAULT_THREAD_COUNT = 2


def make_thread_limits(thread_count: int) -> dict[str, str]:
    variables = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS")
    return dict.fromkeys(variables, str(thread_count))


def make_environment() -> dict[str, str]:
    """Gives every library the same thread count, and lets OpenBLAS choose its own kernels."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")
    }
    return inherited | make_thread_limits(DEFAULT_THREAD_COUNT)


def get_thread_count() -> int:
    """Returns the limit that the harness set for this worker process."""
    return int(os.environ["OMP_NUM_THREADS"])


def read_memory_megabytes(field: Literal["VmRSS", "VmHWM"]) -> float:
    """Returns this process's current (VmRSS) or peak (VmHWM) resident set size."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def reset_peak_memory() -> None:
    Path("/proc/self/clear_refs").write_text("5")
