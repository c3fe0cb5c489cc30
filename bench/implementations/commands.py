"""A `lowdim` command, or a baseline's script, as a new process that reads and writes files."""

import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bench.datasets import Array
from bench.paths import CACHE_DIRECTORY
from bench.timing import TimedResult, time_call

type TableBuilder = Callable[[Array], pa.Table]

TRAINING_ROW_COUNT = 1000


def make_script(modules: str, expression: str) -> str:
    """Returns a script that writes the value of `expression`, given the input's features as X."""
    return f"""
import pandas as pd, {modules}
X = pd.read_csv("in.csv", engine="pyarrow").to_numpy()
pd.DataFrame({expression}).to_csv("out.csv", index=False)
"""


def make_numeric_table(X: Array) -> pa.Table:
    return pa.table({f"pc{index}": values for index, values in enumerate(X.T)})


def make_mixed_table(X: Array) -> pa.Table:
    """Rounds the features, omits 1% of them, and adds an id, a date and two categorical columns."""
    rng = np.random.default_rng(0)
    columns = {
        "id": np.char.add("customer-", np.arange(len(X)).astype(str)),
        "date": np.datetime64("2020-01-01") + rng.integers(2000, size=len(X)),
        "region": rng.choice(["north", "south", "east", "west"], len(X)),
        "plan": rng.choice([f"plan {letter}" for letter in "ABCDEFGHIJKL"], len(X)),
    }
    for index, values in enumerate(X.round(2).T):
        columns[f"pc{index}"] = pa.array(values, mask=rng.random(len(X)) < 0.01)
    return pa.table(columns)


def ensure_csv_file(X: Array, make_table: TableBuilder) -> Path:
    path = CACHE_DIRECTORY / f"{make_table.__name__}-{zlib.crc32(X.tobytes()):x}.csv"
    if not path.exists():
        pyarrow.csv.write_csv(make_table(X), path)
    return path


def run_command(
    library: str,
    X: Array,
    seed: int,
    source: str,
    setup_source: str | None = None,
    make_table: TableBuilder = make_numeric_table,
) -> TimedResult:
    """Times `source`, which is lowdim's arguments or a baseline's script, with X in in.csv.

    `setup_source` runs first and is not timed. It has the first rows of X in training.csv.
    """

    def run_process(directory: str, text: str) -> None:
        arguments = ["-m", "lowdim", *text.split()] if library == "lowdim" else ["-c", text]
        subprocess.run([sys.executable, *arguments], cwd=directory, check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "in.csv").symlink_to(ensure_csv_file(X, make_table))
        if setup_source:
            pyarrow.csv.write_csv(make_table(X[:TRAINING_ROW_COUNT]), f"{directory}/training.csv")
            run_process(directory, setup_source)
        return TimedResult(None, time_call(run_process, directory, source).seconds)
