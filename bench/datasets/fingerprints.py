"""Simulated molecular fingerprints. Labels are the families of analogs."""

from functools import partial

import numpy as np

from bench.datasets.cache import Dataset, register_builders

FINGERPRINT_COUNT = 100_000
BIT_COUNT = 2048
_FAMILY_COUNT = 10_000


def make_fingerprints(mean_bit_count: int) -> Dataset:
    """Each analog keeps 70% of its family's bits, and draws others. Bit frequencies follow Zipf's
    law, and family sizes are log-normal, so that many neighbors are in other families."""
    rng = np.random.default_rng(0)
    rates = 1 / rng.permutation(np.arange(3, BIT_COUNT + 3))
    rates *= mean_bit_count / rates.sum()

    def draw_bits(count: int, fraction: float) -> np.ndarray:
        sizes = rng.lognormal(0, 0.25, (count, 1))
        return np.asarray(rng.random((count, BIT_COUNT)) < -np.expm1(-fraction * sizes * rates))

    scaffolds = draw_bits(_FAMILY_COUNT, 1.15)
    weights = rng.lognormal(0, 1, _FAMILY_COUNT)
    families = rng.choice(_FAMILY_COUNT, FINGERPRINT_COUNT, p=weights / weights.sum())
    blocks = [
        scaffolds[batch] & (rng.random((len(batch), BIT_COUNT)) < 0.7) | draw_bits(len(batch), 0.35)
        for batch in np.array_split(families, 100)
    ]
    return Dataset(np.vstack(blocks), families)


register_builders(
    {
        "fingerprints": partial(make_fingerprints, 50),
        "dense-fingerprints": partial(make_fingerprints, 1000),
    }
)
