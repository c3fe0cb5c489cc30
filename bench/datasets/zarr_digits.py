"""Shifted MNIST digits in a Zarr array, which can exceed the available memory."""

from pathlib import Path

import zarr

from bench.datasets.mnist import generate_shifted_batches
from bench.paths import CACHE_DIRECTORY

FEATURE_COUNT = 100
CHUNK_SIZE = 100_000


def ensure_zarr_cached(sample_count: int) -> Path:
    """Writes the array with Zarr's default compression unless it exists, and returns its path."""
    path = CACHE_DIRECTORY / f"shifted-{sample_count}.zarr"
    if not path.exists():
        temporary_path = path.with_suffix(".part")
        array = zarr.create_array(
            temporary_path,
            shape=(sample_count, FEATURE_COUNT),
            chunks=(CHUNK_SIZE, FEATURE_COUNT),
            dtype="f4",
            overwrite=True,
        )
        offset = 0
        for batch in generate_shifted_batches(FEATURE_COUNT):
            array[offset : offset + len(batch)] = batch[: sample_count - offset]
            offset += len(batch)
            if offset >= sample_count:
                break
        temporary_path.rename(path)
    return path
