"""The input files of the command-line benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.datasets.cache import DatasetSpec
from bench.paths import CACHE_DIRECTORY


def prepare_input_directory() -> Path:
    directory = CACHE_DIRECTORY / "commands"
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / "nouns.csv").exists():  # written last
        write_input_files(directory)
    return directory


def write_input_files(directory: Path) -> None:
    X, labels = DatasetSpec("mnist", dtype="float64").load()
    components = pd.DataFrame(X).add_prefix("pc").assign(label=labels)
    components.to_csv(directory / "70000x50.csv", index=False)
    components.to_csv(directory / "decimal-commas.csv", index=False, sep=";", decimal=",")
    compression = {"method": "gzip", "compresslevel": 1}
    components.to_csv(directory / "70000x50.csv.gz", index=False, compression=compression)
    components.to_parquet(directory / "70000x50.parquet")
    components[:10_000].to_excel(directory / "10000x50.xlsx", index=False)
    components[:150].to_csv(directory / "150x50.csv", index=False)

    pixels = pd.DataFrame(DatasetSpec("pixels", dtype="uint8").load().X).add_prefix("pixel")
    pixels.assign(label=labels).to_csv(directory / "70000x784.csv", index=False)

    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 20_000)).round(4))
    genes = genes.add_prefix("gene").assign(label=labels[:300])
    genes.to_csv(directory / "300x20000.csv", index=False)

    edges = DatasetSpec("nouns", dtype="int64").load().X
    pd.DataFrame(edges, columns=["child", "parent"]).to_csv(directory / "nouns.csv", index=False)
