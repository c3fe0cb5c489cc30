"""lowdim's C++ library, against a baseline that is called from Python."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial

import numpy as np

from bench.datasets import Array
from bench.paths import BUILD_DIRECTORY
from bench.timing import TimedResult, time_call

STAGES_EXECUTABLE = os.environ.get("LOWDIM_STAGES", BUILD_DIRECTORY / "native" / "lowdim_stages")


def run_native_stage(
    library: str,
    X: Array,
    seed: int,
    stage: str,
    baseline_adapter: Callable[..., object],
    **options: object,
) -> TimedResult:
    """Returns the median time that `lowdim_stages` reports, or times the baseline's adapter."""
    if library != "lowdim":
        timed = time_call(partial(baseline_adapter, library, X, seed, **options))
        return TimedResult(None, timed.seconds)
    with tempfile.NamedTemporaryFile() as file:
        X.astype(np.float32).tofile(file.name)
        command = [STAGES_EXECUTABLE, stage, file.name, str(X.shape[1])]
        output = subprocess.check_output(command, text=True)
    return TimedResult(None, float(re.findall(r"median (\S+) ms", output)[0]) / 1000)
